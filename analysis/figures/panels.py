"""What the report's figures have in common: a grid of panels, names, and the rehearsal label."""

import re
import textwrap
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis.figures.style import WIDTH
from analysis.page import learner_label
from study.storage.tables import Source

LEFT = 1.9
"""Inches beside the panels, for the learners' names."""


def new_figure(table: pd.DataFrame, height: float) -> Figure:
    """A figure that says so in its corner if `table` rests on simulated participants."""
    figure = Figure(figsize=(WIDTH, height))
    if "source" in table and (table["source"] == Source.SIMULATED).any():
        label = "Rehearsal: simulated participants"
        figure.text(0.003, 0.04 / height, label, color="#9a5b00", size=8.5, va="bottom")
    return figure


def grid(
    table: pd.DataFrame, rows: int, columns: int, row_height: float, top: float, **sharing: Any
) -> tuple[Figure, Any]:
    """Panels with margins in inches, which is several times quicker than an automatic layout."""
    height = top + rows * row_height + 0.6
    figure = new_figure(table, height)
    margins = {"left": LEFT / WIDTH, "right": 0.985, "top": 1 - top / height}
    spacing = {"bottom": 0.6 / height, "wspace": 0.12, "hspace": 0.22}
    axes = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | spacing, **sharing)
    return figure, axes


def wrapped(learner: str, width: int = 15) -> str:
    """A learner's name on short lines, broken at colons, slashes, hyphens and spaces."""
    spaced = re.sub("([:/])", "\\1\t", learner_label(learner))
    return "\n".join(
        textwrap.wrap(spaced, width, expand_tabs=False, replace_whitespace=False)
    ).replace("\t", "")
