"""A command's folder of results: whose it is, writing it, and what a script or notebook gets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis.export.tables import write_csv
from analysis.figures.style import save, styled
from analysis.page import write_page
from study.errors import UserError
from study.progress import Progress, silent

_FOR_A_PAPER = [
    "paper/tables.html",
    *(f"paper/{name}.tex" for name in ("hypotheses", "effects", "models", "ranking", "flow")),
]
OUTPUTS = {
    "report": ("tables/flow.csv", "index.html", "effects.csv", *_FOR_A_PAPER),
    "predict": ("tables/disagreements.csv", "index.html", "effects.csv", "power.csv"),
    "recover": ("recovery.csv", "index.html", "parameters.csv", "fits.csv", "confusion.csv"),
    "choose": ("designs.csv", "index.html", "best.toml"),
    "replicate": ("replication.json", "index.html"),
    "power": ("power.png", "power.csv"),
}
"""For each command, a file that only it writes, and then those that it could take from another.

It writes the first before the others, so that it also knows a folder that it left unfinished.
"""
_FORMATS = "png", "pdf", "svg"


@dataclass(frozen=True, repr=False)
class Results:
    """What a command found. Each table is also an attribute, as in `results.effects`."""

    findings: Sequence[str]
    tables: Mapping[str, pd.DataFrame]
    figures: Mapping[str, Figure]
    page: Path | None = None

    def __post_init__(self) -> None:
        for figure in self.figures.values():  # Jupyter shows only pyplot's figures by itself
            vars(figure)["_repr_png_"] = partial(_png, figure)
        vars(self).update(self.tables)

    @property
    def address(self) -> str:
        """The page's, for a browser."""
        return self.page.resolve().as_uri() if self.page else ""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        if self.page is None:
            return f"<pre>{escape(repr(self))}</pre>"
        page = escape('<!doctype html><base href="about:srcdoc">' + self.page.read_text("utf-8"))
        return f'<iframe sandbox style="width: 100%; height: 45em" srcdoc="{page}"></iframe>'


@styled()
def _png(figure: Figure) -> bytes:
    figure.savefig(image := BytesIO(), format="png", dpi=120)
    return image.getvalue()


def require_own_folder(
    out: Path, command: str, tables: Iterable[str] = (), figures: Iterable[str] = ()
) -> None:
    """Refuse to replace a file that another command, or the user, has written."""
    own, *shared = OUTPUTS[command]
    shared += [f"{name}.csv" for name in tables]
    shared += [f"figures/{name}.{suffix}" for name in figures for suffix in _FORMATS]
    if out.is_file():
        raise UserError(f"{out} is a file. Name a folder with --out.")
    if not (out / own).exists() and (taken := [name for name in shared if (out / name).exists()]):
        raise UserError(
            f"{out} holds {taken[0]}, which `{command}` did not write and would replace. Choose"
            " another --out."
        )


def write_results(
    command: str,
    out: Path,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Figure | None],
    findings: Sequence[str],
    template: str,
    progress: Progress = silent,
    /,
    **values: Any,
) -> Results:
    """Write each table as NAME.csv, each figure under figures/, and the page as index.html.

    A figure that is None has no data, and an earlier copy of it is removed.
    """
    require_own_folder(out, command, tables, figures)
    for name in sorted(tables, key=lambda name: f"{name}.csv" != OUTPUTS[command][0]):
        write_csv(tables[name], out / f"{name}.csv")
    drawn, images = {name: figure for name, figure in figures.items() if figure}, {}
    for name in figures.keys() - drawn:
        for suffix in _FORMATS:
            (out / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)
    for name, figure in drawn.items():
        images[name] = save(figure, out / "figures", name)
        progress("Saving figures", len(images), len(drawn))
    write_page(template, out / "index.html", findings=findings, images=images, **values)
    named = {PurePath(name).name: table for name, table in tables.items()}
    return Results(findings, named, drawn, out / "index.html")
