"""Trials coming in and going out: `rehearse`, `import_` and `export`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from curriculab.api.base import StudyFolder, Summary
from curriculab.api.options import Option, Simulated, checked
from curriculab.progress import progress_bars
from study.errors import UserError


class Data(StudyFolder):
    @checked
    def rehearse(
        self,
        participants: Annotated[int, Option("Simulated participants who finish.", 1, 100_000)] = 48,
        url: Annotated[str | None, Option("This study's server.", otherwise="start one")] = None,
        dropout: Annotated[float, Option("The share who leave and are replaced.", 0, 0.9)] = 0,
        faults: Annotated[float, Option("The share of requests lost or sent twice.", 0, 0.9)] = 0,
        at_once: Annotated[int, Option("How many play together.", 1, 1000)] = 8,
        replace: Annotated[bool, Option("First erase the simulated participants so far.")] = False,
        no_return: Annotated[float, Option("The share who miss each later session.", 0, 1)] = 0,
    ) -> Summary:
        """Send simulated participants through the server. They never count as people."""
        from server.rehearsal import cleanup, crowd

        study = self.open()
        said = (
            [f"Erased {cleanup.erase_simulated(study)} simulated participants."] if replace else []
        )
        cleanup.require_same_design(study)
        plan = crowd.Crowd(participants, at_once, dropout, faults, no_return)
        with (
            nullcontext(url) if url else crowd.own_server(study) as address,
            progress_bars() as bars,
        ):
            visits = crowd.rehearse(study, address, plan, bars)
        answers = sum(len(visit.acknowledged) for visit in visits)
        said.append(
            f"{participants} simulated participants finished and {len(visits) - participants}"
            f" dropped out. The server acknowledged {answers:,} answers."
        )
        if not url:  # another server's database may not be this folder's
            lost, extra = crowd.discrepancies(study, visits)
            if lost or extra:
                raise UserError(f"{said[-1]} The database lacks {lost}, and holds {extra} others.")
            said.append("The database holds each of them, once.")
        if len(study.settings.design.sessions) > 1:
            missed = sum(visit.missed_a_session for visit in visits)
            said.append(f"{participants - missed} played every session, and {missed} missed one.")
        return Summary(said)

    @checked
    def import_(
        self,
        file: Annotated[Path, Option("Trials as CSV, or a participant's saved answers as JSON.")],
        /,
        y_axis: Annotated[
            Literal["up", "down"] | None, Option("Which way y points in responses.", otherwise="up")
        ] = None,
        scale: Annotated[
            float | None, Option("Multiply responses by this, for arena units.")
        ] = None,
        keep: Annotated[
            str | list[str] | None, Option("The file's own columns to keep, such as site,age.")
        ] = None,
    ) -> Summary:
        """Add people's trials that were collected elsewhere, so that models can be yoked to them.

        A CSV file needs the columns participant, curriculum, rotation, trial, round, phase, colour,
        animal, target_x, target_y, response_x and response_y. Places are in arena units, as
        `curriculab schedule` prints them. If anything is wrong, nothing is added.
        """
        study = self.open()
        if file.suffix.lower() == ".json":
            from server.participants.answer_files import import_answer_file

            return Summary([str(import_answer_file(study, file))])
        from analysis.importing import import_trials
        from analysis.importing.units import Units

        units = Units(y_axis == "down" if y_axis else None, scale)
        with progress_bars() as bars:
            return Summary([import_trials(study, file, bars, units=units, keep=keep or ())])

    @checked
    def export(
        self,
        out: Annotated[Path, Option("The file to write, or for psych-ds the folder.")],
        format: Annotated[
            str | None,
            Option("csv, parquet, psych-ds or psych-101.", otherwise="by the ending of --out"),
        ] = None,
        probabilities: Annotated[bool, Option("Add the models' 25 probabilities.")] = False,
        free_text: Annotated[bool, Option("Add questionnaires, and what models wrote.")] = False,
        simulated: Simulated = False,
    ) -> Summary:
        """Write the trial table: one row for each answer of a participant or a model.

        Everyone who answered is in it, marked `finished` or `excluded`. Recruiters' ids never are.
        """
        study = self.open()
        from analysis.export import export_trials

        wanted = {"simulated": simulated, "probabilities": probabilities, "free_text": free_text}
        with progress_bars() as bars:
            return Summary([export_trials(study, out, format, progress=bars, **wanted)])
