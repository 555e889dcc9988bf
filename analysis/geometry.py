"""The arena's geometry on whole columns at once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.task import likelihood
from study.task.grid import CELLS, SIZE, Cell, Rotation

Floats = NDArray[np.float64]
MIDDLE = SIZE // 2


def on_grid(trials: pd.DataFrame, point: str) -> Floats:
    """Each row's `target` or `response` along the grid's own x and y, with the rotation undone.

    The result has shape (rows, 2). The origin is still the centre of the arena.
    """
    points = trials[[f"{point}_x", f"{point}_y"]].to_numpy(dtype=float, copy=True)
    for rotation in Rotation:
        steps = Cell(MIDDLE + 1, MIDDLE), Cell(MIDDLE, MIDDLE + 1)
        axes = np.array([rotation.location(cell) for cell in steps])
        rows = (trials["rotation"] == rotation).to_numpy()
        points[rows] = points[rows] @ axes.T
    return points


def target_index(trials: pd.DataFrame) -> NDArray[np.int64]:
    """The index in `CELLS` of each row's cell."""
    return (trials["cell_x"] * SIZE + trials["cell_y"]).to_numpy(dtype=np.int64)


def nearest_location(trials: pd.DataFrame) -> NDArray[np.int64]:
    """The index in `CELLS` nearest to each row's response; -1 if there is none."""
    clicks, index = trials[["response_x", "response_y"]].to_numpy(float), np.zeros(len(trials), int)
    for rotation in Rotation:
        rows = (trials["rotation"] == rotation).to_numpy()
        index[rows] = likelihood.nearest_location(clicks[rows], rotation)
    return index


def chance(trials: pd.DataFrame) -> float:
    """How often a click anywhere in the arena is correct, over all 25 locations.

    Only the part of a hit disc that lies inside the arena counts. It is the lens where two circles
    overlap: a sector of each, less the kite between their centres and their crossing points.
    """
    shares = trials[["hit_radius", "arena_radius"]].value_counts(normalize=True).reset_index()
    hit, arena = shares[["hit_radius"]].to_numpy(float), shares[["arena_radius"]].to_numpy(float)
    apart = np.linalg.norm(np.array(CELLS) - MIDDLE, axis=1).clip(1e-9)
    hit_angle, arena_angle = (
        np.arccos(np.clip((apart**2 + own**2 - other**2) / (2 * apart * own), -1, 1))
        for own, other in ((hit, arena), (arena, hit))
    )
    inside = hit**2 * hit_angle + arena**2 * arena_angle - apart * arena * np.sin(arena_angle)
    return float((inside / (np.pi * arena**2)).mean(axis=1) @ shares["proportion"])
