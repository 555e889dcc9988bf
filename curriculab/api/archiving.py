"""Publishing a study, and checking one that was published: `archive` and `reproduce`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.api.base import StudyFolder, Summary
from curriculab.api.options import Option, Simulated, checked
from curriculab.progress import progress_bars
from study.errors import UserError
from study.progress import Progress

if TYPE_CHECKING:
    from analysis.archive.records import Record
    from study.folder import Study

_QUESTION = (
    "--models runs the Python code in this archive, which can do anything that you can, and"
    " downloads any language models that it names. Do you trust its authors?"
)


class Archiving(StudyFolder):
    @checked
    def archive(
        self,
        out: Annotated[Path, Option("A new folder.")],
        free_text: Annotated[
            bool, Option("Add questionnaires, what models wrote, and imported files' own columns.")
        ] = False,
        simulated: Simulated = False,
    ) -> Summary:
        """Write a folder to publish: the data, models, plans and report, with nothing private.

        It holds no recruiter's id, code, password, path or time of day. `curriculab reproduce`
        makes every table again from it.
        """
        study = self.open()
        from analysis.archive.writing import write_archive
        from server.admin.materials import shown_materials

        wanted, shown = {"simulated": simulated, "free_text": free_text}, shown_materials(study)
        with progress_bars() as bars:
            return Summary(write_archive(study, out, shown, progress=bars, **wanted))


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` found, in sentences. As a condition, it is true if everything matches."""

    findings: Sequence[str]
    differences: Sequence[str]

    @property
    def matches(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.matches

    def __repr__(self) -> str:
        verdict = ["The archive does not reproduce."] * (not self.matches)
        return "\n".join([*self.findings, *self.differences, *verdict])


@checked
def reproduce(
    archive: Annotated[Path, Option("A folder that `curriculab archive` wrote.")],
    /,
    models: Annotated[
        bool, Option("Also run and fit the local models again. This runs the archive's code.")
    ] = False,
    yes: Annotated[bool, Option("With --models, do not ask first.")] = False,
) -> Reproduction:
    """Make every table of an archive again from its data, and say which differ.

    The command exits with 1 if any does. Without --models, none of the archive's code is run.
    """
    from analysis.archive.loading import opened
    from analysis.archive.reproducing import blaming, changed_files, compare_tables, read_manifest

    manifest = read_manifest(archive)
    if models and not yes:
        _require_trust()
    said = ["The participants in this archive were simulated."] * (manifest.source == "simulated")
    with progress_bars() as bars, opened(archive, bars) as (study, record):
        changed = changed_files(archive, manifest, bars)
        count, differences = compare_tables(archive, manifest, study, bars)
        said.append(
            f"Made {count} tables again from the data."
            if differences
            else f"All {count} tables match those made again from the data."
        )
        if models:
            with blaming(archive):
                findings, different = _rerun(study, record, bars)
            said, differences = said + findings, differences + different
    return Reproduction(said, differences + changed)


def _require_trust() -> None:
    try:
        typer.confirm(_QUESTION, abort=True)
    except typer.Abort:
        raise UserError(
            "Nothing was run. Leave out --models to check the tables alone, or add --yes."
        ) from None


def _rerun(study: "Study", record: "Record", progress: Progress) -> tuple[list[str], list[str]]:
    """Sentences on the models that match or cannot be run, and on those that differ."""
    from analysis.page import counted
    from model_runner.rerunning import rerun
    from study.model_files import why_not_rerunnable
    from study.storage.database import snapshot
    from study.storage.deleted_runs import labelled_runs

    with snapshot(study.engine) as db:
        stored = labelled_runs(db)
    said, different = ["The archive holds no model's run."] * (not stored), []
    for run in record.runs:
        name = run.learner
        if reason := why_not_rerunnable(name, run.identity, study.folder):
            said.append(f"{name} was not run again: {reason}.")
            continue
        try:  # a fit's answers are drawn with its name as the seed
            found = rerun(study, stored[name], progress, not (run.fitted and run.renamed))
        except UserError as error:
            different.append(f"{name} could not be run again. {error}")
            continue
        whom = counted(found.participants, "participant")
        moved = f"{found.moved:,} of its {found.answers:,} answers"
        if not found.participants:
            said.append(f"{name} was not compared: it covers no participant's trials in full.")
        elif found.matches:
            rounding = f", apart from {moved}, which is as few as rounding can move"
            said.append(f"{name} matches for {whom}{rounding * bool(found.moved)}.")
        else:
            different.append(f"{name} differs in {moved}. First, {found.first}.")
            if found.other_software:
                different[-1] += f" It was run with other versions: {found.other_software!r:.200}."
    return said, different
