"""Every learner's curriculum effects, side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from analysis.accuracy import MEASURE
from analysis.contrasts import TableRow
from analysis.figures.panels import LINE, grid, present, wrapped
from analysis.figures.style import GREY, INK, SMALL_TYPE, for_print
from analysis.page import learner_label, measure_label, points
from analysis.verdicts import CLEAR, UNJUDGED
from study.task.measures import Measure

_REMARK = 0.4
"""Inches at the right of a panel for a word such as `floor`, which then hides no interval."""


@for_print()
def effects_side_by_side(
    effects: pd.DataFrame, colours: Mapping[str, str], smallest: float | None = None
) -> Figure:
    """Draw rows of `effects`, `interactions` or `hypotheses`, with a panel for each contrast.

    A filled marker is an effect that survives correction. Effects under `smallest` are shaded.
    """
    keys = ["hypothesis"] if "hypothesis" in effects else [*MEASURE, "rotation", "contrast"]
    panels = [rows.to_dict("records") for _, rows in effects.groupby(keys, sort=False)]
    learners = present(colours, effects)
    names = [wrapped(learner_label(learner), 24) for learner in learners]
    row_height = 0.03 + LINE * max(len(name.splitlines()) for name in names)
    figure, axes = grid(
        effects,
        [_title(rows[0]) for rows in panels],
        0.06 + row_height * len(learners),
        left=0.2 + 0.055 * max(len(line) for name in names for line in name.splitlines()),
        gap=0.14,
        below="Difference in accuracy (percentage points)",
    )
    ends = effects[["estimate", "ci_low", "ci_high"]].to_numpy(dtype=float)
    least = max(smallest or 0, 0.1)
    low, high = np.nanmin(ends, initial=-least), np.nanmax(ends, initial=least)
    low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
    if effects["verdict"].isin(UNJUDGED).any():
        inches = axes[0].get_position().width * figure.get_figwidth()
        high += (high - low) * _REMARK / (inches - _REMARK)
    for ax, rows in zip(axes, panels, strict=True):
        found = {row["learner"]: row for row in rows}
        for y, (learner, colour) in enumerate(learners.items()):
            if learner in found:
                _effect(ax, y, found[learner], colour)
        if smallest:
            ax.axvspan(-smallest, smallest, color="#eef0f3", linewidth=0, zorder=0)
        ax.axvline(0, color=GREY, linewidth=0.7, zorder=1)
        ax.set_yticks(range(len(learners)), names, color=INK, linespacing=1)
        ax.set_xlim(low, high)
        ax.set_ylim(len(learners) - 0.4, -0.6)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: points(x, digits=0)))
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
    return figure


def _title(row: TableRow) -> str:
    number = f"H{row['hypothesis']}: " if "hypothesis" in row else ""
    rotations = row["rotation"].replace("-", "\u00a0−\u00a0")  # no line breaks between the two
    return (
        f"{row['curriculum_first']} − {row['curriculum_second']}\n"
        f"{number}{measure_label(Measure(*(row[key] for key in MEASURE)))}, {rotations}"
    )


def _effect(ax: Axes, y: int, row: TableRow, colour: str) -> None:
    fill = colour if row["verdict"] in CLEAR else "white"
    ax.plot([row["ci_low"], row["ci_high"]], [y, y], color=colour, solid_capstyle="butt")
    ax.plot(row["estimate"], y, "o", color=colour, mfc=fill, mew=1, markersize=3.8)
    if row["verdict"] in UNJUDGED:
        ax.text(
            0.99, y, row["verdict"], transform=ax.get_yaxis_transform(),
            color=GREY, size=SMALL_TYPE, ha="right", va="center",
        )  # fmt: skip
