"""Find the parameters under which each participant's clicks are likeliest, for each fold.

A learner's probabilities do not depend on the clicks. So the search moves on a fixed grid, where a
pass at any point serves every fold, and it asks for all the folds' next points in one batch. What a
fold tries, and so what it finds, still depends on its own training clicks alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from model_runner.engine import Runner
from model_runner.fitting.estimates import estimates
from model_runner.fitting.grid import Grid, Point
from model_runner.jobs import count_steps
from model_runner.learner import Learner, OnlineLearner
from model_runner.probabilities import completed
from model_runner.runs import Participant
from study.task.folds import FOLDS
from study.task.likelihood import (
    NO_CLICK,
    RESPONSES,
    TIE_DIGITS,
    Array,
    log_likelihoods,
    near_clicks,
)

FITS = range(FOLDS + 1)
"""One for each fold, and a last one that holds nothing out."""

FIRST_STRIDE = 8
"""In grid steps. The stride halves whenever no neighbour is better."""

Known = dict[tuple[int, Point], Array]
"""For a round and a point, the probabilities as a mean over all the draws up to that round's."""


@dataclass(frozen=True)
class Fit:
    parameters: dict[str, float]
    """The free parameters, scatter and lapse, fitted to all the clicks. No prediction uses them."""
    flat: list[str]
    """Those that the clicks did not determine."""
    at_limit: list[str]
    """The others that lie on an end of their range."""
    held_out: Array
    """Each trial's probabilities of clicks, from the fit that did not see its fold."""
    log_likelihood: float
    """Of the clicks under `held_out`, in nats."""


def fit_clicks(runner: Runner, people: Sequence[Participant], own_draw: bool = True) -> list[Fit]:
    """Everybody's searches advance together, and those with one script share their passes."""
    grids = {each.script.key: Grid(runner.learner, each.script, own_draw) for each in people}
    known: dict[str, Known] = {key: {} for key in grids}
    searches = [_Search(each, grids[each.script.key], known[each.script.key]) for each in people]
    running = {search: search.run() for search in searches}
    while wanted := _next_points(running):
        for number, pairs in wanted.items():
            size = max(1, len(pairs)) if shares_passes(runner.learner) else 1
            for start in range(0, len(pairs), size):
                _compute(runner, number, pairs[start : start + size], grids, known)
    return [search.result() for search in searches]


def _next_points(
    running: "dict[_Search, Iterator[tuple[int, list[Point]]]]",
) -> dict[int, list[tuple[str, Point]]]:
    """Advance each search. For each round: the scripts' keys and points that now need a pass."""
    wanted: dict[int, list[tuple[str, Point]]] = defaultdict(list)
    for search, steps in running.items():
        if step := next(steps, None):
            (number, points), key = step, search.grid.script.key
            wanted[number] += [(key, p) for p in points if (number, p) not in search.known]
    return {number: list(dict.fromkeys(pairs)) for number, pairs in wanted.items()}


def shares_passes(learner: Learner) -> bool:
    """Whether it gains from many cases at once. Otherwise each is counted as soon as it is done."""
    own_batches = type(learner).sweep_batch is not Learner.sweep_batch
    own_sweep = type(learner).sweep not in (Learner.sweep, OnlineLearner.sweep)
    return own_batches or own_sweep or getattr(learner, "broadcasts", False)


def _compute(
    runner: Runner,
    number: int,
    pairs: list[tuple[str, Point]],
    grids: dict[str, Grid],
    known: dict[str, Known],
) -> None:
    grid = grids[pairs[0][0]]
    round_ = grid.rounds[number]
    share = round_.draws / sum(each.draws for each in grid.rounds[: number + 1])
    cases = [grids[key].case(point) for key, point in pairs]
    found = runner.probabilities(cases, first_draw=round_.first_draw, draws=round_.draws)
    for (key, point), rows in zip(pairs, found, strict=True):
        so_far = known[key].get((number - 1, point), 0)
        new = completed(np.asarray(rows, np.float32))
        known[key][number, point] = share * new + (1 - share) * so_far
    count_steps(len(cases) * grid.passes_in(round_))


class _Search:
    """One participant's `FITS`."""

    def __init__(self, person: Participant, grid: Grid, known: Known) -> None:
        assert person.clicks is not None
        self.folds, self.grid, self.known = person.folds, grid, known
        self.clicked = np.flatnonzero(person.clicks != NO_CLICK)
        self.clicks = person.clicks[self.clicked]
        self.training = (person.folds[self.clicked, None] != np.array(FITS)).astype(float)
        # For each round and point: log-likelihoods as [response, fit], and each fit's highest.
        self.scores: list[dict[Point, Array]] = [{} for _ in grid.rounds]
        self.peaks: list[dict[Point, list[float]]] = [{} for _ in grid.rounds]

    def run(self) -> Iterator[tuple[int, list[Point]]]:
        """Find each fit's `best` point. It yields a round, and points that must be `known`."""
        leaders = [self.grid.start for _ in FITS]
        for number, round_ in enumerate(self.grid.rounds):
            yield number, [point for points in leaders for point in points]
            leaders = [self._ranked(leaders[fit], fit, number)[: round_.kept] for fit in FITS]
        self.best = [point for [point] in leaders]
        if not self.grid.races:
            yield from self._climb()
            best, sizes = self.best[FOLDS], enumerate(self.grid.sizes)
            ends = [(*best[:n], end, *best[n + 1 :]) for n, size in sizes for end in (0, size - 1)]
            yield 0, ends
            self._ranked(ends, FOLDS)  # their scores show whether the likelihood is flat

    def _climb(self) -> Iterator[tuple[int, list[Point]]]:
        strides = dict.fromkeys(FITS, FIRST_STRIDE)
        while strides:
            near = {fit: [*self.grid.neighbours(self.best[fit], by)] for fit, by in strides.items()}
            yield 0, [point for points in near.values() for point in points]
            for fit, points in near.items():
                found = self._ranked([self.best[fit], *points], fit)[0]
                if found == self.best[fit]:
                    strides[fit] //= 2
                self.best[fit] = found
            strides = {fit: stride for fit, stride in strides.items() if stride}

    def _ranked(self, points: list[Point], fit: int, number: int = 0) -> list[Point]:
        """The likeliest first, in a round. A tie keeps its order."""
        scores, peaks = self.scores[number], self.peaks[number]
        for point in points:
            if point not in scores:
                near = near_clicks(self.known[number, point][self.clicked], self.clicks)
                scores[point] = (log_likelihoods(near) @ self.training).round(TIE_DIGITS)
                peaks[point] = scores[point].max(axis=0).tolist()
        return sorted(points, key=lambda point: -peaks[point][fit])

    def result(self) -> Fit:
        last, by_fold = len(self.scores) - 1, []
        for fold, point in enumerate(self.best[:FOLDS]):
            response = RESPONSES[self.scores[last][point][:, fold].argmax()]
            by_fold.append(response.clicks(self.known[last, point]))
        held_out = np.array(by_fold)[self.folds, np.arange(len(self.folds))]
        rounds = [{point: own[:, FOLDS] for point, own in each.items()} for each in self.scores]
        log_likelihood = float(np.log(held_out[self.clicked, self.clicks]).sum())
        return Fit(*estimates(self.grid, rounds), held_out, log_likelihood)
