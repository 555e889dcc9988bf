"""The paper's figures, drawn from a replication's tables."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.figures.style import FAINT, GREY, INK, WIDTH, colours, styled
from analysis.replication import published
from analysis.replication.claims import EFFECT, HOLDS, LEARNED
from analysis.replication.diagram import GROUP_COLOURS
from analysis.replication.published import ResultKey
from analysis.replication.results import ReplicationResults, accuracy
from study.task.grid import CELLS
from study.task.schedule import Group

STEP_ORDERS = ("blocked", "interleaved")
BLUE = colours(["network"])["network"]
MARKERS = ("D", "s")


@styled()
def few_shot(results: ReplicationResults) -> Figure:
    tasks, curricula = (results.distinct(c, stage="few-shot") for c in ("rotation", "curriculum"))
    rows = len(tasks) // 2
    figure = Figure(figsize=(WIDTH, 0.9 + 2.4 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, sharey=True, squeeze=False)
    for ax, task in zip(grid.flat, tasks, strict=True):
        _bars(
            ax, results, [ResultKey(results.model, "few-shot", "novel", task, c) for c in curricula]
        )
        ax.axhline(1 / len(CELLS), color=GREY, linewidth=0.8, linestyle=":")
        ax.set_title(task)
    for ax in grid[:, 0]:
        ax.set_ylabel("accuracy on novel cues")
    _legend(figure, results, "few-shot")
    return figure


@styled()
def finetuned(results: ReplicationResults) -> Figure:
    figure = Figure(figsize=(WIDTH, 5), layout="constrained")
    learners, tasks = (results.distinct(c, stage="finetuned") for c in ("learner", "rotation"))
    panels = list(product(sorted(learners), tasks))
    grid = figure.subplots(2, len(panels), sharey=True)
    for axes, cues in zip(grid, ("study", "novel"), strict=True):
        for ax, (learner, task) in zip(axes, panels, strict=True):
            _bars(
                ax, results, [ResultKey(learner, "finetuned", cues, task, c) for c in STEP_ORDERS]
            )
            if cues == "study":
                ax.set_title(f"{learner}, {task}" if len(learners) > 1 else task, pad=10)
        axes[0].set_ylabel(f"accuracy on {cues} cues")
    _legend(figure, results, "finetuned")
    return figure


@styled()
def forgetting(results: ReplicationResults) -> Figure:
    """A row for each learner or, where there is only one, for each order of steps."""
    figure = Figure(figsize=(WIDTH, 4.6), layout="constrained")
    rule = results.finetuning
    length, end = rule["steps_per_block"], rule["blocks"] * rule["steps_per_block"]
    learners, tasks = (results.distinct(c, stage="finetuned") for c in ("learner", "rotation"))
    if several := len(learners) > 1:
        panels = list(product(sorted(learners), tasks, STEP_ORDERS))
    else:
        panels = [(learners[0], task, order) for order in STEP_ORDERS for task in tasks]
    grid = figure.subplots(2, len(panels) // 2, sharex=True, sharey=True)
    for ax, (learner, task, order) in zip(grid.flat, panels, strict=True):
        for first, group in enumerate((Group.A, Group.B)):
            where = {"learner": learner, "rotation": task, "curriculum": order}
            curve = accuracy(results.rows("curves", **where, group=group), ["step"])
            ax.plot(curve, color=GROUP_COLOURS[group], label=f"group {group}")
            for start in range(first * length, end, 2 * length) if order == "blocked" else ():
                ax.axvspan(start, start + length, color=GROUP_COLOURS[group], alpha=0.09, lw=0)
        ax.set(xlim=(0, end), ylim=(0, 1.04), title=f"{task}, {order}")
        if ax in grid[:, 0]:
            ax.set_ylabel(f"{learner}\naccuracy" if several else "accuracy")
    figure.supxlabel("fine-tuning steps", fontsize="medium")
    figure.legend(handles=figure.axes[0].get_lines(), loc="outside upper right", ncols=2)
    return figure


@styled()
def sweep(effects: pd.DataFrame, chosen: float) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.3), layout="constrained")
    panels = {
        "blocking": ("Blocking advantage\nunrotated, novel cues", "blocked − interleaved", EFFECT),
        "interleaving": (
            "Interleaving advantage\nrotated, study cues",
            "interleaved − blocked",
            EFFECT,
        ),
        "intact": ("What is left intact\nunrotated blocked, study cues", "accuracy", LEARNED),
    }
    places = np.arange(len(effects))
    names = [f"{rate:g}" + ("\nin use" if rate == chosen else "") for rate in effects["rate"]]
    for ax, (column, (title, label, bar)) in zip(
        figure.subplots(1, 3), panels.items(), strict=True
    ):
        ours = pd.DataFrame(list(effects[column]))
        for place in places[effects["verdict"] == HOLDS]:
            ax.axvspan(place - 0.5, place + 0.5, color="#009e73", alpha=0.13, lw=0)
        ax.axhline(0, color=FAINT)
        ax.axhline(bar, color=GREY, linewidth=0.8, linestyle=":")
        ax.vlines(places, ours["ci_low"], ours["ci_high"], color=INK, linewidth=1)
        ax.plot(places, ours["estimate"], "o-", color=BLUE, markersize=4)
        ax.set(title=title, ylabel=label, xlim=(-0.5, len(places) - 0.5))
        ax.set_xticks(places, names, fontsize=7.5)
    figure.supxlabel("fine-tuning rate", fontsize="medium")
    return figure


@styled()
def metalearning(results: ReplicationResults) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.6), layout="constrained")
    ax = figure.subplots()
    for _, checks in results.tables["metalearning"].groupby("seed"):
        curve = checks.set_index("step")["accuracy"]
        ax.plot(curve, "o-", color=BLUE, alpha=0.6, linewidth=1, markevery=[-1], markersize=4)
    ax.set(
        xlabel="metalearning steps", ylabel="validation accuracy", ylim=(0, 1.04), xlim=(0, None)
    )
    return figure


def _bars(ax: Axes, results: ReplicationResults, cells: Sequence[ResultKey]) -> None:
    """Each cell's mean, its interval and its units, with the published values alongside."""
    colour = colours([cells[0].learner])[cells[0].learner]
    theirs = published.counterparts(cells[0].learner)
    for place, cell in enumerate(cells):
        values, ours = results.cell(cell), results.level(**cell._asdict())
        ax.bar(place, ours.estimate, 0.5, color=colour, alpha=0.35, linewidth=0)
        spread = place + np.linspace(-0.19, 0.19, len(values))
        ax.scatter(spread, values, s=9, color=colour, linewidths=0, clip_on=False)
        ax.vlines(place, ours.ci_low, ours.ci_high, color=INK, linewidth=1.2)
        for index, (name, marker) in enumerate(zip(theirs, MARKERS, strict=False)):
            value = published.accuracy(cell._replace(learner=name))
            ax.plot(place + 0.34 + 0.13 * index, value, **_published(marker), clip_on=False)
    ax.set_xticks(range(len(cells)), [cell.curriculum for cell in cells])
    ax.set(ylim=(0, 1.02), xlim=(-0.5, len(cells) - 0.4))


def _published(marker: str) -> dict[str, Any]:
    return {"marker": marker, "color": INK, "markerfacecolor": "white", "markersize": 5, "ls": ""}


def _legend(figure: Figure, results: ReplicationResults, stage: str) -> None:
    ours = Line2D([], [], marker="o", markersize=3, ls="", color=GREY, label=f"one {results.unit}")
    others = [
        Line2D([], [], **_published(marker), label=f"published: {name}")
        for name, marker in zip(published.counterparts(results.model), MARKERS, strict=False)
        if any((cell.learner, cell.stage) == (name, stage) for cell in published.COUNTS)
    ]
    figure.legend(handles=[ours, *others], loc="outside upper right", ncols=3)
