"""The look that every figure shares, and saving figures for papers and pages."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from study.files import replacing
from study.storage.tables import Source

WIDTH = 10.0
"""Inches. A figure this wide fills a page's column with its text at the page's own size."""

JOURNAL_WIDTH = 7.0
"""Inches, or 178 mm: two columns of a journal. The report's figures go into a paper unscaled."""

SMALL_TYPE = 7
"""Points: the smallest type in a figure of that width."""

INK, GREY, FAINT = "#1f2937", "#6b7280", "#e5e7eb"

# Okabe and Ito's colour-blind-safe colours, then some of Paul Tol's.
_FIXED = {
    Source.HUMAN.value: INK,
    Source.SIMULATED.value: INK,
    "network": "#0072b2",
    "network-frozen": "#56b4e9",
    "network-scratch": "#009e73",
}
_OTHERS = (
    "#d55e00",
    "#cc79a7",
    "#e69f00",
    "#882255",
    "#999933",
    "#332288",
    "#44aa99",
    "#aa4499",
    "#117733",
    "#cc6677",
)

_STYLE = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # a model's name may hold a dollar sign
    "axes.titlesize": 10,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9ca3af",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.6,
    "svg.hashsalt": "curriculab",  # the same data gives the same file
    "svg.fonttype": "none",  # with the next line, text stays text that a drawing program can edit
    "pdf.fonttype": 42,
}
_PRINT = dict.fromkeys(("font.size", "axes.titlesize", "legend.fontsize"), SMALL_TYPE) | {
    "lines.linewidth": 1.2,
    "axes.linewidth": 0.6,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this, as a block or a decorator. The user's own style is untouched."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        yield


@contextmanager
def for_print() -> Iterator[None]:
    """`styled`, with the smaller type of a figure that is `JOURNAL_WIDTH` wide."""
    with mpl.rc_context(_STYLE | _PRINT):  # type: ignore[arg-type]
        yield


def colours(learners: Iterable[str]) -> dict[str, str]:
    """A colour for each learner. Participants and the networks always get the same ones."""
    others = cycle(_OTHERS)
    return {name: _FIXED.get(name) or next(others) for name in dict.fromkeys(learners)}


@styled()
def save(figure: Figure, folder: Path, name: str) -> str:
    """Write the figure as PNG, PDF and SVG. Return the SVG as an address that a page can embed."""
    with replacing(folder / f"{name}.png") as path:
        figure.savefig(path, dpi=2100 / figure.get_figwidth())
    with replacing(folder / f"{name}.pdf") as path:
        figure.savefig(path, metadata={"CreationDate": None})
    with replacing(folder / f"{name}.svg") as path:
        figure.savefig(path, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{b64encode(path.read_bytes()).decode()}"
