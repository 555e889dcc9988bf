"""Commands for before launch: `init`, `schedule` and `check`."""

from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import OptionalStudyOption, StudyOption, load, suggest
from study.errors import UserError
from study.sheets import csv_text
from study.task.curricula import CURRICULA
from study.task.grid import Rotation

if TYPE_CHECKING:
    from study.settings.design import Design


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the study.")],
    preset: Annotated[
        str, typer.Option(help="standard (350 trials), forgetting (158) or short (50).")
    ] = "standard",
) -> None:
    """Write a new study's folder: commented settings, consent and debrief texts, and secrets."""
    from study.folder import create_study
    from study.settings import Settings
    from study.settings.design import PRESETS

    if preset.lower() not in PRESETS:
        raise UserError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    design = PRESETS[preset.lower()]
    create_study(folder, Settings(design=design))
    print(f"Made {folder}: {_size(design)}")
    print(f"Next: edit study.toml and consent.md there, then run `{suggest('serve', folder)}`.")


def schedule(
    curriculum: Annotated[str, typer.Option(help=f"One of {', '.join(CURRICULA)}.")],
    rotation: Annotated[
        Rotation, typer.Option(case_sensitive=False, help="How the grid lies in the arena.")
    ] = Rotation.UNROTATED,
    seed: Annotated[int, typer.Option(help="The same seed gives the same schedule.")] = 1,
    folder: OptionalStudyOption = None,
) -> None:
    """Print one schedule as CSV, to see what a participant would get."""
    from study.folder import settings_or_defaults
    from study.storage.records import trial_rows

    if curriculum.lower() not in CURRICULA:
        raise UserError(f"There is no curriculum {curriculum!r}. Choose: {', '.join(CURRICULA)}.")
    design = settings_or_defaults(folder).design
    rows = trial_rows(design.schedule(curriculum.lower(), Random(seed)), rotation, design.stimuli)
    columns = [column for column in rows[0] if not column.startswith("cell_")]
    print(csv_text([columns, *([row[c] for c in columns] for row in rows)]), end="")


def check(folder: StudyOption = Path()) -> None:
    """Say what would go wrong at launch. It changes nothing, and fails if it finds a problem."""
    from server.admin.launch_check import problems

    study = load(folder)
    found = problems(study)
    print(_size(study.settings.design))
    for heading, sentences in found.items():
        print(f"{'PROBLEM' if sentences else 'ok':8} {heading}")
        for sentence in sentences:
            print(f"{'':8} - {sentence}")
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
