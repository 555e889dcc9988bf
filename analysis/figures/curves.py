"""Accuracy over rounds: learning curves, and the retention of each group of cues."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.accuracy import is_own
from analysis.figures.panels import accuracy_axis, grid, present
from analysis.figures.style import FAINT, for_print
from analysis.geometry import Floats
from analysis.page import cues_label, listed


@for_print()
def learning_curves(curves: pd.DataFrame, colours: Mapping[str, str], chance: float) -> Figure:
    """Draw `learning_curve(trials)` for one kind of cue."""
    return _by_round(curves, "cues", colours, chance)


@for_print()
def retention(curves: pd.DataFrame, colours: Mapping[str, str], chance: float) -> Figure:
    """Draw `learning_curve(trials, by=["group"])` for the cues that get feedback."""
    return _by_round(curves[curves["cues"] != "novel"], "group", colours, chance)


def _by_round(table: pd.DataFrame, cues: str, colours: Mapping[str, str], chance: float) -> Figure:
    """A panel for each condition and value of the column `cues`, with a line for each learner.

    Only the participants' lines get a band, unless the table holds models alone. A line ends with
    its stage, as the next stage may measure in another way.
    """
    panels, learners = table.groupby([cues, "rotation", "curriculum"]), present(colours, table)
    several = table[cues].nunique() > 1
    label = "Accuracy" if several else f"Accuracy on\n{cues_label(table[cues].iloc[0])}"
    titles = [
        f"{curriculum}, {rotation}" + (f"\n{cues_label(str(kind))}" if several else "")
        for (kind, rotation, curriculum), _ in panels
    ]
    columns = 3 if table["curriculum"].nunique() % 3 == 0 else 4
    stage = "stage" if "stage" in table else "source"
    starts = table.groupby(stage)["round"].min().sort_values()
    stages = listed([f"“{name}”" for name in starts.index])
    below = "Round" if len(starts) == 1 else f"Round, in stages {stages}"
    figure, axes = grid(
        table, titles, 0.85, columns=columns, left=0.65, legend=learners, below=below
    )
    first, last = table["round"].min(), table["round"].max()
    ticks = MaxNLocator(7, integer=True, min_n_ticks=1).tick_values(first, last)
    banded = set(table["learner"][is_own(table)]) or set(learners)
    for ax, (_, rows) in zip(axes, panels, strict=True):
        values = rows[["round", "accuracy", "ci_low", "ci_high"]].to_numpy(dtype=float)
        lines = rows.groupby(["learner", stage]).indices
        for learner, colour in learners.items():
            for name in sorted(starts.index):
                if (learner, name) in lines:
                    _curve(ax, values[lines[learner, name]], colour, banded=learner in banded)
        for start in starts[starts > first]:
            ax.axvline(start - 0.5, color=FAINT, linewidth=0.8, zorder=0)
        accuracy_axis(ax, chance, label)
        ax.set_xticks([round(tick) for tick in ticks])
        ax.set_xlim(first - 0.4, last + 0.4)
    return figure


def _curve(ax: Axes, rows: Floats, colour: str, *, banded: bool) -> None:
    x, accuracy, low, high = rows.T
    if banded and len(rows) == 1:
        ax.vlines(x, low, high, color=colour, alpha=0.2, linewidth=6)
    elif banded:
        ax.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
    size = 2.6 if banded or len(rows) < 4 else 0
    ax.plot(x, accuracy, "o-", color=colour, markersize=size, mew=0, linewidth=1.1)
