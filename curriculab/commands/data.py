"""Commands that move trials in and out: `export` and `import`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from curriculab.terminal import (
    SimulatedOption,
    StudyOption,
    load,
    progress_bars,
    suggest,
)


class YAxis(StrEnum):
    UP = "up"
    DOWN = "down"


def export(
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The file to write, or for psych-ds the folder.")
    ],
    format_: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="csv, parquet, psych-ds (a folder with a codebook) or psych-101 (transcripts).",
            show_default="by the ending of --out, or else csv",
        ),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add the models' 25 probabilities.")
    ] = False,
    free_text: Annotated[
        bool, typer.Option("--free-text", help="Add questionnaire replies, and what models wrote.")
    ] = False,
    simulated: SimulatedOption = False,
    folder: StudyOption = Path(),
) -> None:
    """Write the trial table: one row for each answer of a participant or a model.

    Everyone who answered is in it, marked `finished` or `excluded`. Recruiters' ids never are.
    """
    study = load(folder)
    from analysis.export import export_trials

    with progress_bars() as progress:
        summary = export_trials(
            study,
            out,
            format_,
            simulated=simulated,
            probabilities=probabilities,
            free_text=free_text,
            progress=progress,
        )
    print(summary)
    print(f"Next: analyse it as you like, or run `{suggest('report', folder)}`.")


def import_(
    file: Annotated[
        Path, typer.Argument(help="Trials as CSV, or a participant's downloaded answers as JSON.")
    ],
    y_axis: Annotated[
        YAxis | None,
        typer.Option(
            case_sensitive=False, help="Which way the responses' y points.", show_default="up"
        ),
    ] = None,
    scale: Annotated[
        float | None,
        typer.Option(help="Multiply the responses by this, to give arena units.", show_default="1"),
    ] = None,
    folder: StudyOption = Path(),
) -> None:
    """Add people's trials that were collected elsewhere, so that models can be yoked to them.

    A CSV file needs the columns participant, curriculum, rotation, trial, round, phase, colour,
    animal, target_x, target_y, response_x and response_y. Places are in arena units, as
    `curriculab schedule` prints them. If anything is wrong, nothing is added.
    """
    study = load(folder)
    if file.suffix.lower() == ".json":
        from server.participants.recovery import import_answer_file

        print(import_answer_file(study, file))
        return
    from analysis.importing import import_trials
    from analysis.importing.units import Units

    units = Units(y_axis is YAxis.DOWN if y_axis else None, scale)
    with progress_bars() as progress:
        summary = import_trials(study, file, progress, units=units)
    print(summary)
    print(f"Next: `{suggest('run network', folder)}`, then `{suggest('report', folder)}`.")


COMMANDS = (export, import_)
