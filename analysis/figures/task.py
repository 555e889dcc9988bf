"""The task, for a reader who has never seen it: each rotation, and each curriculum."""

import math
from collections.abc import Mapping
from itertools import groupby, islice
from random import Random
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from analysis.figures.panels import wrapped
from analysis.figures.style import FAINT, GREY, INK, JOURNAL_WIDTH, for_print
from study.settings.design import Design
from study.task.grid import CELLS, SIZE, Cell, Rotation
from study.task.schedule import Group, Phase
from study.task.stages import KIND_OF_GROUP, rounds_of

_COLOURS = dict(zip(Group, ["#0072b2", "#e69f00", "#009e73", "#cc79a7", FAINT], strict=True))
_SHAPES = "o^sDP"
_ABREAST, _SEED, _MOST_STRIPS = 6, 4, 6
_TILE, _SIDE, _STRIP = JOURNAL_WIDTH / _ABREAST, 0.75, 0.24
"""In inches. All the tiles share one set of axes whose unit is the inch."""


class _Tile(NamedTuple):
    taught: dict[Cell, Group]
    strips: dict[str, list[Group]]
    """The order of a round's study trials, under its label."""


@for_print()
def task_diagram(design: Design, given: Mapping[str, pd.DataFrame] | None = None) -> Figure:
    """One example mapping in each rotation, and each curriculum's study cues and their order.

    A curriculum that is `given` one participant's study trials is drawn from those instead.
    """
    count = len(design.rotations) + len(design.curricula)
    given = given or {}
    tiles = {
        name: _as_given(given[name]) if name in given else _as_designed(design, name)
        for name in design.curricula
    }
    row = 0.42 + _SIDE + _STRIP * max(len(tile.strips) for tile in tiles.values())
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
            _curriculum(ax, tiles[name], x - _SIDE / 2, top - 0.03)
    taught = {group for tile in tiles.values() for group in tile.taught.values()}
    labels = {g: f"{kind} cues, group {g}" for g, kind in KIND_OF_GROUP.items() if g in taught}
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


def _as_designed(design: Design, name: str) -> _Tile:
    """With a strip for the first of each run of study phases that are alike."""
    studied = [t for t in design.schedule(name, Random(_SEED)) if t.phase is Phase.STUDY]
    rounds = (r for r in rounds_of(design.all_stages, design.definitions[name]) if r.stage.teach)
    alike = groupby(rounds, lambda each: (each.stage.teach, each.stage.repeats, each.order))
    firsts = [next(run).number for _, run in alike]
    labels = {first: "order" if len(firsts) == 1 else f"from round {first}" for first in firsts}
    strips = {label: [t.group for t in studied if t.round == n] for n, label in labels.items()}
    return _Tile({trial.cell: trial.group for trial in studied}, strips)


def _as_given(studied: pd.DataFrame) -> _Tile:
    """With a strip for each round that differs from the last in its cues, length or blocking."""

    def kind(strip: tuple[str, list[Group]]) -> tuple[set[Group], int, bool]:
        _, groups = strip
        return set(groups), len(groups), len(list(groupby(groups))) <= 2

    rounds = [(f"round {n}", list(map(Group, own))) for n, own in studied.groupby("round")["group"]]
    firsts = (next(run) for _, run in groupby(rounds, kind))
    cells = map(Cell, studied["cell_x"], studied["cell_y"])
    taught = dict(zip(cells, map(Group, studied["group"]), strict=True))
    return _Tile(taught, dict(islice(firsts, _MOST_STRIPS)))


def _curriculum(ax: Axes, tile: _Tile, x: float, y: float) -> None:
    """The grid from its top left corner, and under it a strip for each order of study trials."""
    step = _SIDE / SIZE
    for cell in CELLS:
        group = tile.taught.get(cell, Group.NOVEL)
        corner = x + step * cell.x, y - _SIDE + step * cell.y
        ax.add_patch(Rectangle(corner, step, step, facecolor=_COLOURS[group], edgecolor="white"))
    for index, (label, groups) in enumerate(tile.strips.items()):
        bottom, width = y - _SIDE - _STRIP * (index + 1), _SIDE / len(groups)
        ax.text(x + _SIDE / 2, bottom + 0.11, label, ha="center", color=GREY)
        bars = [(x + width * place, width * 0.85) for place in range(len(groups))]
        ax.broken_barh(bars, (bottom, 0.07), facecolors=[_COLOURS[group] for group in groups])
