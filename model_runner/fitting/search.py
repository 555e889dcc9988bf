"""Find the parameters under which one participant's clicks are likeliest, for each fold.

A learner's probabilities do not depend on the clicks. So the search moves on a fixed grid, where a
pass at any point serves every fold, and it asks for all the folds' next points in one sweep. What a
fold tries, and so what it finds, still depends on its own training clicks alone.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np

from model_runner.checks import checked_sweep
from model_runner.learner import Learner, Script
from model_runner.parameters import Parameter
from model_runner.probabilities import Array, completed, seeded, with_lapse
from study.task.folds import FOLDS, LAPSES

GridPoint = tuple[int, ...]
"""For each free parameter, an index into the values that are searched."""

STARTING_POINTS = 128
FIRST_STRIDE = 8
"""In grid steps. The stride halves whenever no neighbour is better."""

NO_CLICK = -1
_LAPSES = np.array(LAPSES[::-1])  # largest first, so that it wins a tie


@dataclass(frozen=True)
class Fit:
    parameters: dict[str, float]
    """The free parameters and the lapse, fitted to all the clicks. No prediction uses them."""
    held_out: Array
    """Each trial's probabilities, lapse included, from the fit that did not see its fold."""
    log_likelihood: float
    """Of the clicks under `held_out`, in nats."""


def free_parameters(learner: Learner) -> dict[str, Parameter]:
    return {k: p for k, p in learner.parameters().items() if k not in learner.options.fixed}


class Passes:
    """A learner's probabilities on one script, computed once at each grid point asked for."""

    def __init__(self, learner: Learner, script: Script) -> None:
        self.learner, self.script = learner, script
        free = free_parameters(learner)
        self.grid = {name: parameter.searched() for name, parameter in free.items()}
        self.sizes = tuple(map(len, self.grid.values()))
        self.default = tuple(
            int(np.abs(np.subtract(self.grid[name], free[name].default)).argmin()) for name in free
        )
        self.probabilities: dict[GridPoint, Array] = {}

    def values(self, point: GridPoint) -> dict[str, float]:
        return {name: self.grid[name][at] for name, at in zip(self.grid, point, strict=True)}

    def compute(self, points: Iterable[GridPoint]) -> None:
        if new := [point for point in points if point not in self.probabilities]:
            held = self.learner.parameter_values()
            swept = checked_sweep(self.learner, self.script, [held | self.values(p) for p in new])
            self.probabilities.update(zip(new, completed(swept.astype(np.float32)), strict=True))


def fit_clicks(passes: Passes, clicks: Array, folds: Array) -> Fit:
    """`clicks` holds each trial's nearest location or `NO_CLICK`, and `folds` each trial's fold."""
    clicked = np.flatnonzero(clicks != NO_CLICK)
    # The last fit holds nothing out.
    training = folds[clicked, None] != np.arange(FOLDS + 1)
    scores: dict[GridPoint, Array] = {}  # log-likelihoods, as [lapse, fit]
    peaks: dict[GridPoint, list[float]] = {}  # each fit's, at its best lapse

    def score(points: Iterable[GridPoint]) -> None:
        new = [point for point in dict.fromkeys(points) if point not in scores]
        passes.compute(new)
        for point in new:
            p_click = passes.probabilities[point][clicked, clicks[clicked]]
            # Rounded, so that a tie is not broken by the order in which a sum was added up.
            scores[point] = (np.log(with_lapse(p_click, _LAPSES[:, None])) @ training).round(6)
            peaks[point] = scores[point].max(axis=0).tolist()

    def likeliest(points: Sequence[GridPoint], fit: int) -> GridPoint:
        return max(points, key=lambda point: peaks[point][fit])

    score(start := _starting_points(passes.sizes, passes.default))
    best = [likeliest(start, fit) for fit in range(FOLDS + 1)]
    strides = dict.fromkeys(range(FOLDS + 1), FIRST_STRIDE)
    while strides:
        near = {fit: list(_neighbours(best[fit], by, passes.sizes)) for fit, by in strides.items()}
        score(point for points in near.values() for point in points)
        for fit, points in near.items():
            found = likeliest([best[fit], *points], fit)
            if found == best[fit]:
                strides[fit] //= 2
            best[fit] = found
        strides = {fit: stride for fit, stride in strides.items() if stride}

    lapses = [float(_LAPSES[scores[point][:, fit].argmax()]) for fit, point in enumerate(best)]
    by_fit = [with_lapse(passes.probabilities[p], w) for p, w in zip(best, lapses, strict=True)]
    held_out = np.array(by_fit)[folds, np.arange(len(folds))]
    return Fit(
        passes.values(best[FOLDS]) | {"lapse": lapses[FOLDS]},
        held_out,
        float(np.log(held_out[clicked, clicks[clicked]], dtype=float).sum()),
    )


@cache
def _starting_points(sizes: tuple[int, ...], default: GridPoint) -> list[GridPoint]:
    """The whole grid if it is small, or else a Latin hypercube. The default wins any tie."""
    if math.prod(sizes) <= STARTING_POINTS:
        points = set(product(*map(range, sizes)))
    else:
        rng = seeded("starting points")
        columns = [rng.permutation(STARTING_POINTS) * size // STARTING_POINTS for size in sizes]
        points = {default, *map(tuple, np.transpose(columns).tolist())}
    return sorted(points, key=lambda point: (math.dist(point, default), point))


def _neighbours(point: GridPoint, stride: int, sizes: tuple[int, ...]) -> Iterator[GridPoint]:
    """A stride along one parameter or two. Moving two at once can follow a diagonal ridge."""
    for count in 1, 2:
        for axes in combinations(range(len(point)), count):
            for moves in product((-stride, stride), repeat=count):
                moved = list(point)
                for axis, move in zip(axes, moves, strict=True):
                    moved[axis] = min(max(point[axis] + move, 0), sizes[axis] - 1)
                yield tuple(moved)
