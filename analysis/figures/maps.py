"""Where clicks on novel cues land: in the arena, and around each cue's own location."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from scipy.ndimage import gaussian_filter

from analysis.figures.panels import new_figure, present, wrapped
from analysis.figures.style import GREY, INK, JOURNAL_WIDTH, for_print
from analysis.page import learner_label
from study.task.grid import CELLS, Rotation

_BINS, _ABREAST = 64, 8
_LEFT, _MARGIN, _HEADING, _STEP, _RADIUS = 1.1, 0.2, 0.4, 0.735, 0.34
"""The layout, in inches. All the maps share one set of axes whose unit is the inch."""

Centre = tuple[float, float]


@for_print()
def click_maps(clicks: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Draw `novel_clicks(trials)` in the arena, with dots at the 25 locations."""
    figure, ax = _canvas(clicks, "Clicks on novel cues, in the arena")
    reach = clicks["arena_radius"].max()
    for centre, rows, colour in _panels(ax, clicks, colours):
        outline = Circle(centre, _RADIUS, fill=False, color="#c4c9d1", linewidth=0.8)
        _density(ax, outline, centre, rows[["response_x", "response_y"]] / reach, colour)
        rotation = Rotation(rows["rotation"].iloc[0])
        dots = np.array([rotation.location(cell) for cell in CELLS]) * _RADIUS / reach + centre
        ax.plot(*dots.T, "o", markersize=1.2, mfc="white", mec=INK, mew=0.25)
    return figure


@for_print()
def error_maps(clicks: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Draw `click_errors(trials)` around the right answer, with the colour's axis across."""
    title = "Errors on novel cues (across: along the colour's axis; up: along the animal's)"
    figure, ax = _canvas(clicks, title)
    for (x, y), rows, colour in _panels(ax, clicks, colours):
        corner, side = (x - _RADIUS, y - _RADIUS), 2 * _RADIUS
        outline = Rectangle(corner, side, side, fill=False, color="#c4c9d1", linewidth=0.8)
        ticks = [x, x, x - _RADIUS, x + _RADIUS], [y - _RADIUS, y + _RADIUS, y, y]
        ax.plot(*ticks, "+", color=GREY, markersize=3.5, markeredgewidth=0.6)
        _density(ax, outline, (x, y), rows[["colour_error", "animal_error"]] / 4.5, colour)
    return figure


def _canvas(clicks: pd.DataFrame, title: str) -> tuple[Figure, Axes]:
    bands = math.ceil(len(clicks.groupby(["rotation", "curriculum"]).size()) / _ABREAST)
    height = 2 * _MARGIN + bands * (_HEADING + _STEP * clicks["learner"].nunique())
    figure = new_figure(clicks, height, JOURNAL_WIDTH)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, JOURNAL_WIDTH), ylim=(-height, 0))
    ax.set_axis_off()
    ax.text(0.03, -0.05, title, va="top", color=GREY)
    return figure, ax


def _panels(
    ax: Axes, clicks: pd.DataFrame, colours: Mapping[str, str]
) -> Iterator[tuple[Centre, pd.DataFrame, str]]:
    """Label a row for each learner and a column for each condition, and yield each map's part."""
    learners, conditions = present(colours, clicks), clicks.groupby(["rotation", "curriculum"])
    for index, ((rotation, curriculum), rows) in enumerate(conditions):
        band, column = divmod(index, _ABREAST)
        x = _LEFT + _STEP * (column + 0.5)
        top = -_MARGIN - _HEADING - band * (_HEADING + _STEP * len(learners))
        ax.text(x, top + 0.03, wrapped(f"{curriculum}\n{rotation}", 12), ha="center")
        for row, (name, colour) in enumerate(learners.items()):
            y = top - _STEP * (row + 0.5)
            if column == 0:
                ax.text(0.03, y, wrapped(learner_label(name), 16), va="center", weight="bold")
            if (own := rows[rows["learner"] == name]).empty:
                ax.text(x, y, "no data", color=GREY, ha="center", va="center")
            else:
                yield (x, y), own, colour


def _density(
    ax: Axes, outline: Circle | Rectangle, centre: Centre, points: pd.DataFrame, colour: str
) -> None:
    """Shade the outline by the square root of the density of points between -1 and 1."""
    counts, _ = np.histogramdd(points.to_numpy(), bins=_BINS, range=[(-1, 1), (-1, 1)])
    density = gaussian_filter(counts.T, 1.1)
    pixels = np.empty((_BINS, _BINS, 4))
    pixels[..., :3], pixels[..., 3] = to_rgb(colour), np.sqrt(density / (density.max() or 1))
    x, y = centre
    extent = x - _RADIUS, x + _RADIUS, y - _RADIUS, y + _RADIUS
    image = ax.imshow(pixels, extent=extent, origin="lower", aspect="auto", interpolation="none")
    image.set_clip_path(ax.add_patch(outline))
