"""A learner's accuracy across its parameters' ranges, for `predict --sweep` and `choose`.

Both get a table with a row for each schedule and point. Its `accuracy` holds a number for each of
the design's `trial_sets`. Work is kept in files of one learner, one condition and a few schedules,
so designs that share a condition share its simulations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from model_runner.checks import check
from model_runner.engine import Jobs, Part, Runner, Tables
from model_runner.fitting import default_pool
from model_runner.identity import our_code
from model_runner.jobs import Pool
from model_runner.learner import Case, Learner, OnlineLearner, Values
from model_runner.parameters import Parameter
from model_runner.runs import scored
from model_runner.simulation import DrawnParticipant, draw_participant
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.design import Design
from study.task.grid import CELLS
from study.task.likelihood import Array
from study.task.trial_sets import TrialSet, trial_sets

MOST_POINTS = 125
MOST_LEVELS = {True: 9, False: 4}
"""The values of each parameter that a sweep tries, by whether one pass can try many."""

POINTS_A_SCHEDULE = {True: 8, False: 1}
"""The same for `choose`, where every schedule gets points of its own."""

SCHEDULES_A_SWEPT_PART = 5
SCHEDULES_A_DRAWN_PART = 12
PARTS_A_CLUSTER_JOB = 8


@dataclass(frozen=True)
class Request:
    """One learner on one design, with the points to try on each schedule of every condition."""

    runner: Runner
    design: Design
    points: Sequence[Sequence[Values]]
    seed: int
    schedules_a_part: int


class Sweeper:
    """Runs these learners through the job loop, and keeps their work in `cache`."""

    def __init__(
        self,
        learners: Sequence[Learner],
        cache: Path,
        progress: Progress = silent,
        pool: Pool | None = None,
    ) -> None:
        self.runners, self.cache = [Runner(learner, progress) for learner in learners], cache
        self.jobs = Jobs(pool or default_pool(learners), progress, 1, PARTS_A_CLUSTER_JOB)

    def sweep(self, design: Design, schedules: int) -> list[pd.DataFrame]:
        """Each learner at every point of its grid, whose `values` are in a column of that name.

        A learner with nothing to vary gets an empty table.
        """
        grids = [grid_of(runner.learner, design) for runner in self.runners]
        requests = [
            Request(runner, design, [grid] * schedules * bool(grid), 0, SCHEDULES_A_SWEPT_PART)
            for runner, grid in zip(self.runners, grids, strict=True)
        ]
        title = f"Sweeping {', '.join(runner.learner.label for runner in self.runners)}"
        return [
            table.assign(values=[grid[point] for point in table.get("point", ())])
            for table, grid in zip(self._tables(title, requests), grids, strict=True)
        ]

    def draw(
        self, title: str, designs: Sequence[Design], schedules: int, seed: int
    ) -> list[list[pd.DataFrame]]:
        """For each design and learner, people whose free parameters lie all over their ranges.

        `shares` says how far along its range each parameter is, for those that can matter. One
        seed gives every learner the same schedules, and more schedules add to fewer.
        """
        by_learner = []
        for runner in self.runners:
            free = runner.learner.free_parameters()
            each = POINTS_A_SCHEDULE[bool(free) and _broadcasts(runner.learner)]
            shares = _spread_out(len(free), schedules * each, seed).reshape(schedules, each, -1)
            points = [[_values_at(point, free) for point in own] for own in shares]
            by_learner.append((runner, free, shares, points))
        requests = [
            Request(runner, design, points, seed, SCHEDULES_A_DRAWN_PART)
            for design in designs
            for runner, _, _, points in by_learner
        ]
        tables = iter(self._tables(title, requests))
        found: list[list[pd.DataFrame]] = [[] for _ in designs]
        for design, own in zip(designs, found, strict=True):
            for (runner, free, shares, _), table in zip(by_learner, tables, strict=False):
                idle = _idle(runner.learner, design)
                used = shares[..., [at for at, name in enumerate(free) if name not in idle]]
                own.append(table.assign(shares=list(used[table["schedule"], table["point"]])))
        return found

    def _tables(self, title: str, requests: Sequence[Request]) -> list[pd.DataFrame]:
        for runner in self.runners:
            own = (request for request in requests if request.runner is runner)
            check(runner, (person.script for request in own for person in _examples(request)))
        parts = [dict(self._parts(request)) for request in requests]
        distinct = {key: part for own in parts for key, part in own.items()}
        rows = self.jobs.resume(title, list(distinct.values()))
        return [pd.DataFrame([row for key in own for row in rows[key]]) for own in parts]

    def _parts(self, request: Request) -> Iterator[tuple[str, Part]]:
        """Each part, and the key that its rows come under. No learner's label is in a key."""
        runner, size, seed = request.runner, request.schedules_a_part, request.seed
        model = runner.identity | {"kind": runner.learner.name}
        code = our_code("model_runner/sweeping.py", "study/task/*.py")
        for design in _one_condition_each(request.design):
            for first in range(0, len(request.points), size):
                points = request.points[first : first + size]
                key = fingerprint([model, code, design.hashable(), seed, first, points])
                work = partial(_play, key, runner, design, seed, first, points)
                yield key, Part(self.cache, "schedules", key, work)


def grid_of(learner: Learner, design: Design) -> list[Values]:
    """Even steps from end to end of each parameter that is not fixed, and can matter."""
    left_out = {*learner.options.fixed, *_idle(learner, design)}
    varied = {name: p for name, p in learner.parameters().items() if name not in left_out}
    if not varied:
        return []
    most = MOST_LEVELS[_broadcasts(learner)]
    levels = max(count for count in range(1, most + 1) if count ** len(varied) <= MOST_POINTS)
    if levels == 1:  # even the corners would be too many
        return [_values_at(point, varied) for point in _spread_out(len(varied), MOST_POINTS, 0)]
    steps = product(np.linspace(0, 1, levels), repeat=len(varied))
    return [_values_at(np.array(point), varied) for point in steps]


def _spread_out(dimensions: int, count: int, seed: int) -> Array:
    """Random points in a unit cube that cover it evenly, however few of the first are taken."""
    return np.asarray(qmc.Halton(max(dimensions, 1), seed=seed).random(count)[:, :dimensions])


def _values_at(shares: Array, parameters: dict[str, Parameter]) -> Values:
    return {name: p.at(share) for share, (name, p) in zip(shares, parameters.items(), strict=True)}


def _broadcasts(learner: Learner) -> bool:
    return isinstance(learner, OnlineLearner) and learner.broadcasts


def _idle(learner: Learner, design: Design) -> set[str]:
    people = (draw_participant(design, number) for number in range(len(design.conditions)))
    return set.intersection(*(learner.idle_parameters(person.script) for person in people))


def _one_condition_each(design: Design) -> Iterator[Design]:
    for curriculum, rotation in design.conditions:
        yield design.model_copy(update={"curricula": (curriculum,), "rotations": (rotation,)})


def _examples(request: Request) -> Iterator[DrawnParticipant]:
    return (_person(design, 0, request.seed) for design in _one_condition_each(request.design))


def _person(design: Design, number: int, seed: int) -> DrawnParticipant:
    """A number has one key in every condition, so that all conditions meet the same networks."""
    person = draw_participant(design, number, seed)
    return replace(person, script=replace(person.script, key=fingerprint(["swept", seed, number])))


def _play(
    key: str,
    runner: Runner,
    design: Design,
    seed: int,
    first: int,
    points: Sequence[Sequence[Values]],
) -> Tables:
    people = [_person(design, first + at, seed) for at in range(len(points))]
    usual, sizes = runner.learner.parameter_values(), trial_sets(people[0].schedule)
    cases = [
        Case(person.script, usual | dict(values))
        for person, own in zip(people, points, strict=True)
        for values in own
    ]
    each, rows = len(points[0]), []
    hits = _hits(runner, cases, [person for person in people for _ in range(each)], design)
    for at, person in enumerate(people):
        sets = list(map(TrialSet.of, person.schedule))
        means = np.array([[(own == one) / size for own in sets] for one, size in sizes.items()])
        who = {"curriculum": person.condition.curriculum, "rotation": design.rotations[0].value}
        rows += [
            who | {"schedule": first + at, "point": point, "accuracy": own.tolist()}
            for point, own in enumerate((hits[at * each : (at + 1) * each] @ means.T).round(5))
        ]
    return {key: rows}


def _hits(
    runner: Runner, cases: Sequence[Case], people: Sequence[DrawnParticipant], design: Design
) -> Array:
    """The chance that each case's answer to each trial is right. All are of one condition.

    An `OnlineLearner` draws its answer from its probabilities, so those give that chance exactly.
    """
    rotation, radius = design.rotations[0], design.hit_radius
    if isinstance(runner.learner, OnlineLearner):
        points = np.array(cases[0].script.points)
        near = np.linalg.norm(points[:, None] - points, axis=-1) <= radius
        right = {p.id: p for p in people}.items()
        counts = {name: near[[CELLS.index(t.cell) for t in p.schedule]] for name, p in right}
        given = zip(runner.probabilities(cases, draws=1), people, strict=True)
        return np.array([(chances * counts[person.id]).sum(axis=1) for chances, person in given])
    # Points can share a network's passes only within one batch.
    size = len(cases) if runner.learner.parameters() else runner.learner.batch_size
    answers = runner.answers(cases, draws=1, batch_size=size)
    return np.array(
        [
            [
                scored(answer, trial.cell, rotation, radius)["correct"]
                for answer, trial in zip(own, p.schedule, strict=True)
            ]
            for own, p in zip(answers, people, strict=True)
        ],
        dtype=float,
    )
