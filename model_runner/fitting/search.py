"""Find the parameters under which one participant's clicks are likeliest, for each fold.

A learner's probabilities do not depend on the clicks. So the search moves on a fixed grid, where a
pass at any point serves every fold, and it asks for all the folds' next points in one sweep. What a
fold tries, and so what it finds, still depends on its own training clicks alone.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np

from model_runner.engine import Runner
from model_runner.learner import Case
from model_runner.probabilities import completed, seeded
from model_runner.runs import Participant
from study.task.folds import FOLDS, LAPSES
from study.task.likelihood import NO_CLICK, Array, with_lapse

GridPoint = tuple[int, ...]
"""For each free parameter, an index into the values that are searched."""

STARTING_POINTS = 128
FIRST_STRIDE = 8
"""In grid steps. The stride halves whenever no neighbour is better."""

_LAPSES = np.array(LAPSES[::-1])  # largest first, so that it wins a tie


@dataclass(frozen=True)
class Fit:
    parameters: dict[str, float]
    """The free parameters and the lapse, fitted to all the clicks. No prediction uses them."""
    held_out: Array
    """Each trial's probabilities, lapse included, from the fit that did not see its fold."""
    log_likelihood: float
    """Of the clicks under `held_out`, in nats."""


def fit_clicks(runner: Runner, people: Sequence[Participant]) -> list[Fit]:
    """Everybody's searches advance together, and those with one script share their passes."""
    held, free = runner.learner.parameter_values(), runner.learner.free_parameters()
    grid = {name: parameter.searched() for name, parameter in free.items()}
    default = tuple(int(np.abs(np.subtract(grid[k], p.default)).argmin()) for k, p in free.items())
    start = _starting_points(sizes := tuple(map(len, grid.values())), default)
    known: dict[str, dict[GridPoint, Array]] = {person.script.key: {} for person in people}
    searches = [_Search(person, known[person.script.key], sizes) for person in people]
    climbs = [(search.script, search.climb(start)) for search in searches]

    def values(point: GridPoint) -> dict[str, float]:
        return {name: grid[name][at] for name, at in zip(grid, point, strict=True)}

    while asked := [(script, point) for script, climb in climbs for point in next(climb, [])]:
        new = {(s.key, p): Case(s, held | values(p)) for s, p in asked if p not in known[s.key]}
        for (key, point), rows in zip(new, runner.probabilities([*new.values()]), strict=True):
            known[key][point] = completed(np.asarray(rows, np.float32))
    return [search.result(values(search.best[FOLDS])) for search in searches]


class _Search:
    """One participant's fits: one for each fold, and a last one that holds nothing out."""

    def __init__(
        self, person: Participant, known: dict[GridPoint, Array], sizes: tuple[int, ...]
    ) -> None:
        assert person.clicks is not None
        self.script, self.folds, self.known, self.sizes = person.script, person.folds, known, sizes
        clicked = np.flatnonzero(person.clicks != NO_CLICK)
        self.clicks = clicked, person.clicks[clicked]
        self.training = person.folds[clicked, None] != np.arange(FOLDS + 1)
        self.scores: dict[GridPoint, Array] = {}  # log-likelihoods, as [lapse, fit]
        self.peaks: dict[GridPoint, list[float]] = {}  # each fit's, at its best lapse

    def climb(self, start: list[GridPoint]) -> Iterator[list[GridPoint]]:
        """Find each fit's `best` point. Points are yielded when they need to be `known`."""
        yield start
        self.best = [self._likeliest(start, fit) for fit in range(FOLDS + 1)]
        strides = dict.fromkeys(range(FOLDS + 1), FIRST_STRIDE)
        while strides:
            near = {f: list(_neighbours(self.best[f], by, self.sizes)) for f, by in strides.items()}
            yield [point for points in near.values() for point in points]
            for fit, points in near.items():
                found = self._likeliest([self.best[fit], *points], fit)
                if found == self.best[fit]:
                    strides[fit] //= 2
                self.best[fit] = found
            strides = {fit: stride for fit, stride in strides.items() if stride}

    def _likeliest(self, points: list[GridPoint], fit: int) -> GridPoint:
        for point in set(points) - self.scores.keys():
            chances = with_lapse(self.known[point][self.clicks], _LAPSES[:, None])
            # Rounded, so that a tie is not broken by the order in which a sum was added up.
            self.scores[point] = (np.log(chances) @ self.training).round(6)
            self.peaks[point] = self.scores[point].max(axis=0).tolist()
        return max(points, key=lambda point: self.peaks[point][fit])

    def result(self, values: dict[str, float]) -> Fit:
        lapses = _LAPSES[
            [self.scores[at][:, n].argmax() for n, at in enumerate(self.best)]
        ].tolist()
        by_fit = [with_lapse(self.known[at], w) for at, w in zip(self.best, lapses, strict=True)]
        held_out = np.array(by_fit)[self.folds, np.arange(len(self.folds))]
        log_likelihood = float(np.log(held_out[self.clicks], dtype=float).sum())
        return Fit(values | {"lapse": lapses[FOLDS]}, held_out, log_likelihood)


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
