"""The task, for a reader who has never seen it: each rotation, and each curriculum."""

import math
from itertools import groupby
from random import Random

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from analysis.figures.panels import wrapped
from analysis.figures.style import FAINT, GREY, INK, JOURNAL_WIDTH, for_print
from study.settings.design import Design
from study.task.grid import CELLS, SIZE, Rotation
from study.task.schedule import Group, Phase
from study.task.stages import KIND_OF_GROUP, rounds_of

_COLOURS = dict(zip(Group, ["#0072b2", "#e69f00", "#009e73", "#cc79a7", FAINT], strict=True))
_SHAPES = "o^sDP"
_ABREAST, _SEED = 6, 4
_TILE, _SIDE, _STRIP = JOURNAL_WIDTH / _ABREAST, 0.75, 0.2
"""In inches. All the tiles share one set of axes whose unit is the inch."""


@for_print()
def task_diagram(design: Design) -> Figure:
    """One example mapping in each rotation, and each curriculum's study cues and their order."""
    count = len(design.rotations) + len(design.curricula)
    changes = {name: _rounds_that_change_order(design, name) for name in design.curricula}
    row = 0.42 + _SIDE + _STRIP * max(map(len, changes.values()))
    height = row * math.ceil(count / _ABREAST) + 0.2
    figure = Figure(figsize=(JOURNAL_WIDTH, height))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, JOURNAL_WIDTH), ylim=(-height, 0))
    ax.set_axis_off()
    margin = _TILE * max(0, _ABREAST - count) / 2
    for index, name in enumerate([*design.rotations, *design.curricula]):
        down, across = divmod(index, _ABREAST)
        x, top = margin + _TILE * (across + 0.5), -row * down - 0.28
        ax.text(x, top + 0.05, wrapped(name, 18), ha="center", weight="bold", linespacing=1)
        if isinstance(name, Rotation):
            _arena(ax, design, name, x, top - 0.5)
        else:
            _curriculum(ax, design, name, changes[name], x - _SIDE / 2, top - 0.03)
    taught = {stage.teach for stage in design.all_stages}
    labels = {g: f"{kind} cues, group {g}" for g, kind in KIND_OF_GROUP.items() if kind in taught}
    labels[Group.NOVEL] = "novel cues: never any feedback"
    keys = [Rectangle((0, 0), 1, 1, color=_COLOURS[group]) for group in labels]
    spacing = {"handlelength": 0.8, "borderaxespad": 0, "columnspacing": 1.2}
    figure.legend(keys, labels.values(), loc="lower center", ncols=len(keys), **spacing)
    return figure


def _arena(ax: Axes, design: Design, rotation: Rotation, x: float, y: float) -> None:
    ax.add_patch(Circle((x, y), 0.5, facecolor="#f6f7f9", edgecolor="#c4c9d1", linewidth=0.7))
    mapping = design.schedule(design.curricula[0], Random(_SEED), rotation).mapping
    for cue, cell in mapping.cells.items():
        at = rotation.location(cell)
        ax.plot(
            x + 0.148 * at.x, y + 0.148 * at.y, _SHAPES[cue.animal],
            color=design.inks[cue.colour], markersize=5, mec=INK, mew=0.25,
        )  # fmt: skip


def _rounds_that_change_order(design: Design, name: str) -> list[int]:
    """The first round of each run of study phases that are alike."""
    rounds = (r for r in rounds_of(design.all_stages, design.definitions[name]) if r.stage.teach)
    alike = groupby(rounds, lambda each: (each.stage.teach, each.stage.repeats, each.order))
    return [next(run).number for _, run in alike]


def _curriculum(ax: Axes, design: Design, name: str, rounds: list[int], x: float, y: float) -> None:
    """The grid from its top left corner, and under it a strip for each order of study trials."""
    trials, step = design.schedule(name, Random(_SEED)), _SIDE / SIZE
    taught = {trial.cell: trial.group for trial in trials if trial.phase is Phase.STUDY}
    for cell in CELLS:
        group = taught.get(cell, Group.NOVEL)
        corner = x + step * cell.x, y - _SIDE + step * cell.y
        ax.add_patch(Rectangle(corner, step, step, facecolor=_COLOURS[group], edgecolor="white"))
    for index, round_ in enumerate(rounds):
        groups = [t.group for t in trials if t.round == round_ and t.phase is Phase.STUDY]
        bottom, width = y - _SIDE - _STRIP * (index + 1), _SIDE / len(groups)
        label = "order" if len(rounds) == 1 else f"from round {round_}"
        ax.text(x + _SIDE / 2, bottom + 0.095, label, ha="center", color=GREY)
        bars = [(x + width * place, width * 0.85) for place in range(len(groups))]
        ax.broken_barh(bars, (bottom, 0.07), facecolors=[_COLOURS[group] for group in groups])
