"""Commands that run models: `run`, `fit`, `delete-run`, `train` and `replicate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from curriculab.api import Study
from curriculab.api.base import Summary
from curriculab.terminal import StudyOption, options_from, suggest


@options_from(Study.run)
def run(study: Study, *models: str, **options: Any) -> None:
    _print_stored(study, study.run(*models, **options), options["simulated"])


@options_from(Study.fit)
def fit(study: Study, *models: str, **options: Any) -> None:
    _print_stored(study, study.fit(*models, **options), options["simulated"])


def _print_stored(study: Study, done: Summary, simulated: bool) -> None:
    print(done)
    if done.labels:
        print(f"Next: `{suggest('report --simulated' if simulated else 'report', study.folder)}`.")


def delete_run(
    label: Annotated[str, typer.Argument(help="The run's name in the report, such as mine#2.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    folder: StudyOption = Path(),
) -> None:
    """Erase one model's run. The report's record still says that it existed."""
    from study.storage.database import snapshot
    from study.storage.deleted_runs import describe_run

    study = Study(folder)
    with snapshot(study.open().engine) as db:
        question = f"Erase the answers of {describe_run(db, label)} for good?"
    if yes or typer.confirm(question, abort=True):
        print(study.delete_run(label))


@options_from(Study.train)
def train(study: Study, **options: Any) -> None:
    print(study.train(**options))
    preset, seed = options["preset"], options["seed"]
    needs = f'put preset = "{preset}" under [network] in study.toml, then run ' if preset else ""
    command = "run network" if seed is None else f"run network --seed {seed}"
    if not options["rebuild"]:
        print(f"Next: {needs}`{suggest(command, study.folder)}`.")


@options_from(Study.replicate)
def replicate(study: Study, **options: Any) -> None:
    print(found := study.replicate(**options))
    if not isinstance(found, Summary):
        print(f"Wrote {options['out'] / 'results.csv'}. Next: open {found.address} in a browser.")


COMMANDS = (run, fit, delete_run, train, replicate)
