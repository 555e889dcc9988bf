"""Accuracy over rounds: learning curves, and the retention of groups A and B."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from analysis.contrasts import named_contrasts
from analysis.figures.panels import grid, wrapped
from analysis.figures.style import GREY, styled
from study.task.curricula import CURRICULA

Panel = tuple[str, pd.DataFrame, list[str]]
"""A column's title, its rows of the table, and the names of its one or two lines."""


@styled()
def learning_curves(curves: pd.DataFrame, colours: Mapping[str, str], chance: float) -> Figure:
    """Draw `mean_accuracy(trials, by=["round"])` for one kind of cue."""
    panels = [
        (str(rotation).capitalize(), rows, curricula)
        for rotation, rows in curves.groupby("rotation", sort=False)
        for curricula in _side_by_side(curves)
    ]
    label = f"Accuracy on\n{curves['cues'].iloc[0]} cues"
    return _by_round(curves, panels, "curriculum", label, colours, chance)


@styled()
def retention(curves: pd.DataFrame, colours: Mapping[str, str], chance: float) -> Figure:
    """Draw `mean_accuracy(trials, by=["group", "round"])` for the study cues.

    Where a contrast is about the order of trials, only its curricula are drawn.
    """
    curves = curves[curves["cues"] == "study"]
    present = list(curves["curriculum"].unique())
    pairs = named_contrasts(present).values()
    ordered = [pair for pair in pairs if len({CURRICULA[name].order for name in pair}) == 2]
    curricula = dict.fromkeys([name for pair in ordered for name in pair] or present)
    panels = [
        (f"{rotation}, {name}".capitalize(), rows[rows["curriculum"] == name], ["A", "B"])
        for rotation, rows in curves.groupby("rotation", sort=False)
        for name in curricula
    ]
    return _by_round(curves, panels, "group", "Accuracy on\ngroups A and B", colours, chance)


def _side_by_side(table: pd.DataFrame) -> list[list[str]]:
    """The table's curricula in their contrasts' pairs, then alone if they are in none."""
    present = list(table["curriculum"].unique())
    pairs = [list(pair) for pair in named_contrasts(present).values()]
    return pairs + [[name] for name in present if not any(name in pair for pair in pairs)]


def _by_round(
    table: pd.DataFrame,
    panels: list[Panel],
    split: str,
    label: str,
    colours: Mapping[str, str],
    chance: float,
) -> Figure:
    """A row of panels for each learner, with a line for each value of the column `split`."""
    learners = [name for name in colours if (table["learner"] == name).any()]
    figure, axes = grid(table, len(learners), len(panels), 1.4, top=0.6)
    first, last = table["round"].min(), table["round"].max()
    ticks = MaxNLocator(7, integer=True, min_n_ticks=1).tick_values(first, last)
    for row, learner in zip(axes, learners, strict=True):
        for ax, (_, rows, lines) in zip(row, panels, strict=True):
            own = rows[rows["learner"] == learner]
            for index, line in enumerate(lines):
                _curve(ax, own[own[split] == line], colours[learner], index)
            if not own[split].isin(lines).any():
                ax.text(0.5, 0.5, "no data", color=GREY, ha="center", transform=ax.transAxes)
            ax.axhline(chance, color=GREY, linewidth=0.8, linestyle=":")
            ax.set_xticks([round(tick) for tick in ticks])
            ax.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
            ax.set(xlim=(first - 0.4, last + 0.4), ylim=(-0.04, 1.05))
            ax.grid(axis="y")
            ax.label_outer()
        row[0].annotate(
            wrapped(learner), (0.003, 0.5), xycoords=("figure fraction", "axes fraction"),
            va="center", weight="bold", size=9,
        )  # fmt: skip
    for ax, (title, _, lines) in zip(axes[0], panels, strict=True):
        ax.set_title(title, pad=22, weight="bold")
        keys = [Line2D([], [], color=GREY, **_line_style(index)) for index in range(len(lines))]
        ax.legend(
            keys, lines, loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2,
            fontsize=8, columnspacing=0.8, handletextpad=0.4, borderaxespad=0,
        )  # fmt: skip
    for ax in axes[-1]:
        ax.set_xlabel("Round")
    figure.text(0.003, 1 - 0.1 / figure.get_figheight(), label, va="top", color=GREY)
    return figure


def _line_style(index: int) -> dict[str, Any]:
    solid = {"marker": "o", "markersize": 3.2}
    return solid | {"linestyle": (0, (2.5, 1.5)), "markerfacecolor": "white"} if index else solid


def _curve(ax: Axes, rows: pd.DataFrame, colour: str, index: int) -> None:
    x, low, high = rows["round"], rows["ci_low"], rows["ci_high"]
    if len(rows) == 1:
        ax.vlines(x, low, high, color=colour, alpha=0.2, linewidth=6)
    ax.fill_between(x, low, high, color=colour, alpha=0.14 if index else 0.22, linewidth=0)
    ax.plot(x, rows["accuracy"], color=colour, **_line_style(index))
