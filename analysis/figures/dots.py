"""Each participant as a dot, beside their group's average: accuracies and fitted parameters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from analysis.accuracy import MEASURE, condition_means, is_own
from analysis.figures.panels import DOTS, LINE, accuracy_axis, grid, jitter, present, wrapped
from analysis.figures.style import GREY, INK, for_print
from analysis.page import measure_label
from analysis.parameters import Status
from study.task.measures import Measure


@for_print()
def accuracy_dots(each: pd.DataFrame, colours: Mapping[str, str], chance: float) -> Figure:
    """Draw `accuracy(trials)`: the participants' dots, and each learner's mean and interval."""
    means, learners = condition_means(each), present(colours, each)
    curricula = list(each["curriculum"].sort_values().unique())
    keys = [*each.columns.intersection(MEASURE), "rotation"]
    panels, columns = means.groupby(keys), max(1, min(4, 8 // len(curricula)))
    titles = [f"{measure_label(Measure(*map(str, key[:-1])))}, {key[-1]}" for key, _ in panels]
    figure, axes = grid(each, titles, 1.15, columns=columns, legend=learners)
    offsets = dict(zip(learners, np.linspace(-0.04, 0.36, max(len(learners), 4)), strict=False))
    for ax, (key, rows) in zip(axes, panels, strict=True):
        own = each[is_own(each) & (each[keys] == list(key)).all(axis="columns")]
        x = pd.Index(curricula).get_indexer(pd.Index(own["curriculum"]))
        ax.plot(x - 0.24 + jitter(len(own), 0.12), own["accuracy"], color=GREY, **DOTS)
        for learner, colour in learners.items():
            mine = rows[rows["learner"] == learner]
            at = pd.Index(curricula).get_indexer(pd.Index(mine["curriculum"])) + offsets[learner]
            ax.vlines(at, mine["ci_low"], mine["ci_high"], color=colour, linewidth=1.1)
            ax.plot(at, mine["accuracy"], "o", color=colour, markersize=3.8, mew=0)
        accuracy_axis(ax, chance, "Accuracy")
        labels = [wrapped(name, max(6, 105 // (columns * len(curricula)))) for name in curricula]
        ax.set_xticks(range(len(curricula)), labels, color=INK, linespacing=1)
        ax.set_xlim(-0.5, len(curricula) - 0.5)
    return figure


@for_print()
def parameter_dots(values: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """A panel for each fitted parameter, with each condition's dots and median.

    A value on an end of its range is a cross.
    """
    conditions = values.groupby(["rotation", "curriculum"])
    names = [f"{curriculum}, {rotation}" for (rotation, curriculum), _ in conditions]
    panels = values.assign(y=conditions.ngroup()).groupby(["learner", "parameter"], sort=False)
    titles = [f"{learner}\n{parameter}" for (learner, parameter), _ in panels]
    left = 0.2 + 0.055 * max(map(len, names))
    figure, axes = grid(values[["source"]], titles, LINE * (len(names) + 1), left=left, gap=0.2)
    for ax, ((learner, _), rows) in zip(axes, panels, strict=True):
        x, y, colour = rows["value"], rows["y"] + jitter(len(rows), 0.25), colours[str(learner)]
        at_limit = rows["status"] == Status.AT_LIMIT
        ax.plot(x[~at_limit], y[~at_limit], color=colour, **DOTS)
        ax.plot(x[at_limit], y[at_limit], "x", color=colour, markersize=3, mew=0.6)
        medians = rows.groupby("y")["value"].median()
        ax.plot(medians, medians.index, "|", color=INK, markersize=7, mew=1.4)
        ax.set_yticks(range(len(names)), names, color=INK)
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.xaxis.set_major_locator(MaxNLocator(3))
        if rows["log"].any() and 30 * rows["value"].min() < rows["value"].max():
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(numticks=4))
            ax.minorticks_off()
        ax.xaxis.set_major_formatter("{x:g}")
    return figure
