"""The paper's figures, drawn from a replication's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.figures.style import FAINT, GREY, INK, WIDTH, colours, styled
from analysis.inference import mean
from analysis.replication import published
from analysis.replication.diagram import GROUP_COLOURS
from analysis.replication.published import ResultKey
from analysis.replication.results import ReplicationResults, accuracy
from study.task.grid import CELLS, ROTATIONS_WITH_A_RULE
from study.task.schedule import Group

NETWORKS = ("network", "network-scratch")
STEP_ORDERS = ("blocked", "interleaved")
BLUE = colours(NETWORKS)["network"]
MARKERS = ("D", "s")


@styled()
def few_shot(results: ReplicationResults) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.3), layout="constrained")
    curricula = list(results.tables["results"]["curriculum"].unique())
    for ax, rotation in zip(figure.subplots(1, 2, sharey=True), ROTATIONS_WITH_A_RULE, strict=True):
        cells = [ResultKey(results.model, "few-shot", "novel", rotation, c) for c in curricula]
        _bars(ax, results, cells)
        ax.axhline(1 / len(CELLS), color=GREY, linewidth=0.8, linestyle=":")
        ax.set_title(rotation.value)
    figure.axes[0].set_ylabel("accuracy on novel cues")
    _legend(figure, results)
    return figure


@styled()
def finetuned(results: ReplicationResults) -> Figure:
    figure = Figure(figsize=(WIDTH, 5), layout="constrained")
    panels = [(learner, rotation) for learner in NETWORKS for rotation in ROTATIONS_WITH_A_RULE]
    for axes, cues in zip(figure.subplots(2, 4, sharey=True), ("study", "novel"), strict=True):
        for ax, (learner, rotation) in zip(axes, panels, strict=True):
            cells = [ResultKey(learner, "finetuned", cues, rotation, c) for c in STEP_ORDERS]
            _bars(ax, results, cells)
            ax.set_title(f"{learner}, {rotation}" if cues == "study" else "", pad=10)
        axes[0].set_ylabel(f"accuracy on {cues} cues")
    _legend(figure, results)
    return figure


@styled()
def forgetting(results: ReplicationResults) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.6), layout="constrained")
    rule = results.about["settings"]["finetuning"]
    length, end = rule["steps_per_block"], rule["blocks"] * rule["steps_per_block"]
    panels = [(rotation, order) for rotation in ROTATIONS_WITH_A_RULE for order in STEP_ORDERS]
    for axes, learner in zip(
        figure.subplots(2, 4, sharex=True, sharey=True), NETWORKS, strict=True
    ):
        for ax, (rotation, order) in zip(axes, panels, strict=True):
            for first, group in enumerate((Group.A, Group.B)):
                where = {"learner": learner, "rotation": rotation, "curriculum": order}
                curve = accuracy(results.rows("curves", **where, group=group), ["step"])
                ax.plot(curve, color=GROUP_COLOURS[group], label=f"group {group}")
                for start in range(first * length, end, 2 * length) if order == "blocked" else ():
                    ax.axvspan(start, start + length, color=GROUP_COLOURS[group], alpha=0.09, lw=0)
            ax.set(xlim=(0, end), ylim=(0, 1.04))
            ax.set_title(f"{rotation}, {order}" if learner == NETWORKS[0] else "")
        axes[0].set_ylabel(f"{learner}\naccuracy")
    figure.supxlabel("fine-tuning steps", fontsize="medium")
    figure.legend(handles=figure.axes[0].get_lines(), loc="outside upper right", ncols=2)
    return figure


@styled()
def sweep(effects: pd.DataFrame, chosen: float) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.3), layout="constrained")
    panels = {
        "blocking": ("Blocking advantage\nunrotated, novel cues", "blocked − interleaved", 0.25),
        "interleaving": (
            "Interleaving advantage\nrotated, study cues",
            "interleaved − blocked",
            0.25,
        ),
        "intact": ("What is left intact\nunrotated blocked, study cues", "accuracy", 0.95),
    }
    places = np.arange(len(effects))
    names = [f"{rate:g}" + ("\nin use" if rate == chosen else "") for rate in effects["rate"]]
    for ax, (column, (title, label, bar)) in zip(
        figure.subplots(1, 3), panels.items(), strict=True
    ):
        ours = pd.DataFrame(list(effects[column]))
        for place in places[effects["both"]]:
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
        values = results.cell(cell)
        ours = mean(values)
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


def _legend(figure: Figure, results: ReplicationResults) -> None:
    ours = Line2D([], [], marker="o", markersize=3, ls="", color=GREY, label=f"one {results.unit}")
    others = [
        Line2D([], [], **_published(marker), label=f"published: {name}")
        for name, marker in zip(published.counterparts(results.model), MARKERS, strict=False)
    ]
    figure.legend(handles=[ours, *others], loc="outside upper right", ncols=3)
