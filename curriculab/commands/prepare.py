"""Commands for before launch: `init`, `schedule` and `check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curriculab.api import Study, new_study
from curriculab.terminal import StudyOption, load, options_from, suggest
from study.sheets import csv_text

if TYPE_CHECKING:
    from study.settings.design import Design


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the study.")],
    preset: Annotated[
        str, typer.Option(help="standard, forgetting (the whole theory), retention or short.")
    ] = "standard",
) -> None:
    """Write a new study's folder: commented settings, consent and debrief texts, and secrets."""
    print(f"Made {folder}: {_size(new_study(folder, preset).settings.design)}")
    print("Next: edit study.toml and consent.md there.")
    print(f"To see what the models expect, and the sample needed: `{suggest('predict', folder)}`.")
    print(f"To try the task yourself: `{suggest('serve', folder)}`.")


@options_from(Study.schedule)
def schedule(study: Study, **options: Any) -> None:
    rows = study.schedule(**options)
    print(csv_text([list(rows), *rows.itertuples(index=False)]), end="")


def check(folder: StudyOption = Path()) -> None:
    """Say what would go wrong at launch. It changes nothing, and fails if it finds a problem."""
    from server.admin.launch_check import cautions, problems

    study = load(folder)
    found = problems(study)
    print(_size(study.settings.design))
    for heading, sentences in found.items():
        print(f"{'PROBLEM' if sentences else 'ok':8} {heading}")
        for sentence in sentences:
            print(f"{'':8} - {sentence}")
    for sentence in cautions(study):
        print(f"{'note':8} {sentence}")
    if any(found.values()):
        print(f"Not ready. Mend these, then run `{suggest('check', folder)}` again.")
        raise typer.Exit(1)
    print(f"Ready to launch. Next: `{suggest('serve', folder)}`.")


def _size(design: "Design") -> str:
    return (
        f"{len(design.conditions)} conditions of {design.trial_count} trials, which take about"
        f" {design.guessed_minutes} minutes at 2 s a response."
    )


COMMANDS = (init, schedule, check)
