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
    from study.settings.design import PRESETS
    from study.settings.presets import preset_settings

    if preset.lower() not in PRESETS:
        raise UserError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    study = create_study(folder, preset_settings(preset.lower()))
    print(f"Made {folder}: {_size(study.settings.design)}")
    print(f"Next: edit study.toml and consent.md there, then run `{suggest('serve', folder)}`.")
    print(f"To see what the models expect, and the sample needed: `{suggest('predict', folder)}`.")


def schedule(
    curriculum: Annotated[
        str, typer.Option(help=f"One of {', '.join(CURRICULA)}, or the study's own.")
    ],
    rotation: Annotated[
        Rotation, typer.Option(case_sensitive=False, help="How locations follow from cues.")
    ] = Rotation.UNROTATED,
    seed: Annotated[int, typer.Option(help="The same seed gives the same schedule.")] = 1,
    folder: OptionalStudyOption = None,
) -> None:
    """Print one schedule as CSV, to see what a participant would get."""
    from study.folder import settings_or_defaults
    from study.storage.records import trial_rows

    design = settings_or_defaults(folder).design
    if curriculum.lower() not in design.definitions:
        known = ", ".join(design.definitions)
        raise UserError(f"There is no curriculum {curriculum!r}. Choose from: {known}.")
    trials = design.schedule(curriculum.lower(), Random(seed), rotation)
    rows = trial_rows(trials, rotation, design.stimuli)
    columns = [column for column in rows[0] if not column.startswith("cell_")]
    print(csv_text([columns, *([row[c] for c in columns] for row in rows)]), end="")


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
