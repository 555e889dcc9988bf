"""The likelihood of a person's clicks: one definition for every model and reference.

A model gives a probability for each location. Its answer then becomes a click through one response
model, which has two parameters: the scatter of clicks around the answer, and a lapse.

This is the only module of `study` that needs NumPy, and a server never imports it.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from study.task.folds import LAPSES
from study.task.grid import CELLS, SIZE, Rotation

Array = NDArray[Any]

GUESS = 1 / len(CELLS)
NO_CLICK = -1

TIE_DIGITS = 6
"""Log-likelihoods are rounded, so that the order in which a sum was added up breaks no tie."""

SCATTERS = (0, 0.25, 0.3, 0.4, 0.5, 0.7, 1)
"""The standard deviations of clicks, in arena units, that a fit chooses among."""

NEAR_COLUMNS = ["p_click", "p_beside", "p_diagonal"]
"""The trial table's names for what `near_clicks` gives."""

# A step off the grid stays in place. So scatter leaves a uniform guess uniform, and no model gains
# from it by favouring the edges.
_STAY = np.eye(SIZE)
_STEP = (_STAY[[0, *range(SIZE - 1)]] + _STAY[[*range(1, SIZE), SIZE - 1]]) / 2
NEAR = np.array(
    [
        np.kron(_STAY, _STAY),
        (np.kron(_STEP, _STAY) + np.kron(_STAY, _STEP)) / 2,
        np.kron(_STEP, _STEP),
    ]
)
"""[axes slipped on, from, to]: where a click ends if it slips a step on no axis, one or both."""


class Response(NamedTuple):
    """How a model's answers become clicks."""

    lapse: float
    """The share of clicks that are uniform guesses."""
    scatter: float
    """The standard deviation of the others around the answer. On each of the grid's axes, a click
    slips to the next location when such an error would carry it past the midpoint."""

    @property
    def weights(self) -> Array:
        """The shares of clicks that slip on no axis, one or both, and of guesses."""
        slip = 2 * NormalDist(0, self.scatter).cdf(-0.5) if self.scatter else 0
        aimed = np.array([(1 - slip) ** 2, 2 * slip * (1 - slip), slip**2])
        return np.append((1 - self.lapse) * aimed, self.lapse)

    def clicks(self, probabilities: Array) -> Array:
        """The probabilities of the locations nearest a click, from those of the model's answer."""
        moves = np.tensordot(self.weights[:-1], NEAR, 1)
        return np.asarray(probabilities @ moves + self.lapse * GUESS)


RESPONSES = [Response(lapse, scatter) for lapse in LAPSES[::-1] for scatter in SCATTERS]
"""Those that a fit chooses among. The first wins a tie."""

_WEIGHTS = np.array([response.weights for response in RESPONSES])


def nearest_location(clicks: Array, rotation: Rotation) -> Array:
    """For each row of x and y, the index in `CELLS` of the nearest location, or `NO_CLICK`."""
    locations = np.array([rotation.location(cell) for cell in CELLS])
    # A click's own distance from the centre adds the same to all 25 squared distances.
    nearest = (np.square(locations).sum(axis=1) - 2 * clicks @ locations.T).argmin(axis=1)
    return np.where(np.isnan(clicks[:, 0]), NO_CLICK, nearest)


def near_clicks(probabilities: Array, clicks: Array) -> Array:
    """For each trial: the probability of the clicked location, and the means of the four beside it
    and of the four diagonal to it. That is all that any `Response` needs. NaN without a click."""
    near = np.transpose([(probabilities @ moves)[np.arange(len(clicks)), clicks] for moves in NEAR])
    return np.where(clicks[:, None] == NO_CLICK, np.nan, near)


def log_likelihoods(near: Array, responses: slice = slice(None)) -> Array:
    """Of each click under each of `RESPONSES`, as [response, click], from `near_clicks`."""
    shares = np.vstack([near.T, np.full(len(near), GUESS)])
    return np.asarray(np.log(_WEIGHTS[responses] @ shares))


def cross_validate(near: Array, groups: Array, folds: Array) -> tuple[Array, Array]:
    """Each fold's log-likelihood, under the response that best fits its group's other folds.

    `groups` and `folds` number each click from 0. Both results are [group, fold], and the second
    holds indices into `RESPONSES`.
    """
    shape = groups.max(initial=0) + 1, folds.max(initial=0) + 1
    cells = np.ravel_multi_index((groups, folds), shape)
    some = (slice(at, at + len(SCATTERS)) for at in range(0, len(RESPONSES), len(SCATTERS)))
    logs = (row for each in some for row in log_likelihoods(near, each))  # to save memory
    own = np.reshape([np.bincount(cells, row, np.prod(shape)) for row in logs], (-1, *shape))
    best = (own.sum(axis=2, keepdims=True) - own).round(TIE_DIGITS).argmax(axis=0)
    return np.take_along_axis(own, best[None], axis=0)[0], best
