"""What the report's figures have in common: a grid of panels, names, and the rehearsal label."""

import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.accuracy import is_own
from analysis.figures.style import GREY, JOURNAL_WIDTH, SMALL_TYPE, WIDTH
from analysis.geometry import Floats
from analysis.page import learner_label
from study.storage.tables import Source

LINE = 0.125
"""Inches for a line of small type."""

DOTS: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 2.2, "mew": 0, "alpha": 0.4}
"""How participants are drawn, one dot each."""


def new_figure(table: pd.DataFrame, height: float, width: float = WIDTH) -> Figure:
    """A figure that says so in its corner if `table` rests on simulated participants."""
    figure = Figure(figsize=(width, height))
    if "source" in table and (table["source"] == Source.SIMULATED).any():
        label = "Rehearsal: simulated participants"
        if "learner" in table and not is_own(table).any():
            label = "Prediction: models only, no participants"
        figure.text(0.003, 0.04 / height, label, color="#9a5b00", va="bottom")
    return figure


def grid(
    table: pd.DataFrame,
    titles: list[str],
    height: float,
    *,
    columns: int = 4,
    left: float = 0.55,
    gap: float = 0.12,
    legend: Mapping[str, str] | None = None,
    below: str = "",
) -> tuple[Figure, list[Axes]]:
    """A titled panel `height` inches high for each title, in rows, at a journal's width.

    `legend` gives learners' colours, and `below` labels the horizontal axes. Margins are in inches,
    which is several times quicker than an automatic layout.
    """
    columns = min(columns, len(titles))
    step = (JOURNAL_WIDTH - left) / columns
    titles = [wrapped(title, int(18 * step)) for title in titles]
    heading = 0.08 + LINE * max(len(title.splitlines()) for title in titles)
    names = [learner_label(name) for name in legend or ()]
    abreast = max(1, 110 // (8 + max(map(len, names), default=0)))
    top = 0.03 + 0.17 * math.ceil(len(names) / abreast)
    row = heading + height + 0.25
    total = top + row * math.ceil(len(titles) / columns) + 0.16

    figure, axes = new_figure(table, total, JOURNAL_WIDTH), []
    for index, title in enumerate(titles):
        down, across = divmod(index, columns)
        x, y = left + step * across, total - top - row * down - heading - height
        box = x / JOURNAL_WIDTH, y / total, (step - gap) / JOURNAL_WIDTH, height / total
        ax = figure.add_axes(box)
        ax.set_title(title, y=1, pad=4)
        ax.tick_params(labelsize=SMALL_TYPE, length=2, pad=2, labelleft=across == 0)
        ax.xaxis.set_label_coords(0.5, 0)  # it is empty, so no tick need be measured to place it
        if across:
            ax.yaxis.set_label_coords(0, 0.5)
        axes.append(ax)
    if legend:
        keys = [Line2D([], [], color=colour, linewidth=2.5) for colour in legend.values()]
        figure.legend(
            keys, names, loc="upper center", ncols=abreast, borderaxespad=0, borderpad=0.2
        )
    figure.text((1 + left / JOURNAL_WIDTH) / 2, 0.07 / total, below, ha="center")
    return figure, axes


def accuracy_axis(ax: Axes, chance: float, label: str) -> None:
    """From 0 to 100%, with a dotted line at chance."""
    ax.axhline(chance, color=GREY, linewidth=0.7, linestyle=":")
    ax.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
    ax.set_ylim(-0.04, 1.05)
    ax.grid(axis="y")
    if ax.yaxis.get_tick_params()["labelleft"]:
        ax.set_ylabel(label, labelpad=1)


def jitter(count: int, reach: float) -> Floats:
    """Offsets that keep dots apart, and are the same each time."""
    return np.random.default_rng(0).uniform(-reach, reach, count)


def present(colours: Mapping[str, str], table: pd.DataFrame) -> dict[str, str]:
    """The colours of the learners that have rows."""
    learners = set(table["learner"].unique())
    return {name: colour for name, colour in colours.items() if name in learners}


def wrapped(text: str, width: int) -> str:
    """On short lines, broken at colons, slashes, hyphens and spaces."""
    lines = re.sub("([:/])(?! )", "\\1\t", text).splitlines()
    options: dict[str, Any] = {"expand_tabs": False, "replace_whitespace": False}
    return "\n".join(textwrap.fill(line, width, **options) for line in lines).replace("\t", "")
