"""The parameter values that a fit chooses among, and the order in which it tries them."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from model_runner.learner import Case, Learner, Script
from model_runner.probabilities import seeded
from model_runner.user_code import reporting_errors

Point = tuple[int, ...]
"""For each free parameter, an index into the values that are searched."""

STARTING_POINTS = 128

FIRST_DRAWS, LEADING_SHARE, FEWEST_LEADERS = 2, 0.15, 3
"""A race tries every point on a few draws. Each fold's leaders then get all the others."""


class Round(NamedTuple):
    """Some of a learner's draws. A search that is no race has one round, with all of them."""

    first_draw: int
    draws: int
    kept: int = 1
    """How many points each fold keeps afterwards."""


class Grid:
    """One learner's grid on one script."""

    def __init__(self, learner: Learner, script: Script, own_draw: bool = True) -> None:
        """Without `own_draw`, the draw that gives the participant's own answers is left out."""
        self.script, self.held = script, learner.parameter_values()
        with reporting_errors(type(learner)):
            free, idle = learner.free_parameters(), set(learner.idle_parameters(script))
        self.axes = {
            name: [p.default] if name in idle else p.searched() for name, p in free.items()
        }
        self.sizes = tuple(map(len, self.axes.values()))
        gaps = (np.abs(np.subtract(self.axes[name], p.default)) for name, p in free.items())
        self.start = _starting_points(self.sizes, tuple(int(gap.argmin()) for gap in gaps))

        first = 0 if own_draw else 1
        total = max(1, learner.draws - first)
        whole_grid = math.prod(self.sizes) <= STARTING_POINTS
        self.races = learner.races and whole_grid and total > FIRST_DRAWS
        self.rounds = [Round(first, total)]
        if self.races:
            leaders = max(FEWEST_LEADERS, round(LEADING_SHARE * len(self.start)))
            rest = Round(first + FIRST_DRAWS, total - FIRST_DRAWS)
            self.rounds = [Round(first, FIRST_DRAWS, leaders), rest]

    def values(self, point: Point) -> dict[str, float]:
        return {name: self.axes[name][at] for name, at in zip(self.axes, point, strict=True)}

    def case(self, point: Point) -> Case:
        return Case(self.script, self.held | self.values(point))

    def passes_in(self, round_: Round) -> int:
        """For one point. Outside a race, all its draws count as one pass."""
        return round_.draws if self.races else 1

    @property
    def likely_passes(self) -> int:
        """What a search typically needs. Its folds keep about half as many points again as one."""
        if math.prod(self.sizes) > STARTING_POINTS:
            return len(self.start) + 13 * sum(size > 1 for size in self.sizes) ** 3
        points = [len(self.start), *(min(len(self.start), 1.5 * r.kept) for r in self.rounds[:-1])]
        return int(np.dot(points, list(map(self.passes_in, self.rounds))))

    def neighbours(self, point: Point, stride: int) -> Iterator[Point]:
        """A stride along one parameter or two. Moving two at once can follow a diagonal ridge."""
        for count in 1, 2:
            for axes in combinations(range(len(point)), count):
                for moves in product((-stride, stride), repeat=count):
                    moved = list(point)
                    for axis, move in zip(axes, moves, strict=True):
                        moved[axis] = min(max(point[axis] + move, 0), self.sizes[axis] - 1)
                    yield tuple(moved)


@cache
def _starting_points(sizes: tuple[int, ...], default: Point) -> list[Point]:
    """The whole grid if it is small, or else a Latin hypercube. The default wins any tie."""
    if math.prod(sizes) <= STARTING_POINTS:
        points = set(product(*map(range, sizes)))
    else:
        rng = seeded("starting points")
        columns = [rng.permutation(STARTING_POINTS) * size // STARTING_POINTS for size in sizes]
        points = {default, *map(tuple, np.transpose(columns).tolist())}
    return sorted(points, key=lambda point: (math.dist(point, default), point))
