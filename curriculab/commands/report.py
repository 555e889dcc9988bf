"""`report`: people beside the models."""

from pathlib import Path
from typing import Annotated

import typer

from curriculab.terminal import SimulatedOption, StudyOption, load, progress_bars


def report(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write it.", show_default="report/ in the study"),
    ] = None,
    simulated: SimulatedOption = False,
    folder: StudyOption = Path(),
) -> None:
    """Compare the participants with each model: one page, its figures, and effects.csv."""
    study = load(folder)
    from analysis.report import write_report

    with progress_bars() as progress:
        page = write_report(study, out or folder / "report", simulated=simulated, progress=progress)
    print(f"Wrote {page}, with effects.csv, tables/ and figures/ beside it.")
    print(f"Next: open {page.resolve().as_uri()} in a browser.")


COMMANDS = (report,)
