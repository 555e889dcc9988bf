"""The likelihood of a person's clicks: one definition for every model, fitted or not.

This is the only module of `study` that needs NumPy, and a server never imports it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from study.task.folds import LAPSES
from study.task.grid import CELLS, Rotation

Array = NDArray[Any]

GUESS = 1 / len(CELLS)
NO_CLICK = -1


def nearest_location(clicks: Array, rotation: Rotation) -> Array:
    """For each row of x and y, the index in `CELLS` of the nearest location, or `NO_CLICK`."""
    locations = np.array([rotation.location(cell) for cell in CELLS])
    # A click's own distance from the centre adds the same to all 25 squared distances.
    nearest = (np.square(locations).sum(axis=1) - 2 * clicks @ locations.T).argmin(axis=1)
    return np.where(np.isnan(clicks[:, 0]), NO_CLICK, nearest)


def with_lapse(probabilities: Array, lapse: Array | float) -> Array:
    """Mix in a uniform guess."""
    return np.asarray((1 - lapse) * probabilities + lapse * GUESS)


def cross_validate(
    p_click: Array, groups: Array, folds: Array, lapses: Sequence[float] = LAPSES
) -> tuple[Array, Array]:
    """Each fold's log-likelihood, and its lapse: the one that best fits its group's other folds.

    `groups` and `folds` number each click from 0. Both results are [group, fold].
    """
    lapses = sorted(lapses, reverse=True)  # the first wins a tie
    shape = groups.max(initial=0) + 1, folds.max(initial=0) + 1
    cells = np.ravel_multi_index((groups, folds), shape)
    sums = [np.bincount(cells, np.log(with_lapse(p_click, w)), np.prod(shape)) for w in lapses]
    own = np.reshape(sums, (len(lapses), *shape))
    best = (own.sum(axis=2, keepdims=True) - own).argmax(axis=0)
    return np.take_along_axis(own, best[None], axis=0)[0], np.array(lapses)[best]
