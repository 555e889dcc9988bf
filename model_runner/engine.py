"""The engine: it gives learners batches of cases, guards what they return, and runs the jobs.

It knows no database. A workflow says what is still to do, and where each result is kept.
"""

import json
import logging
import math
import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from model_runner.identity import identity_of
from model_runner.jobs import Pool, Slurm
from model_runner.learner import Answer, Case, Learner, OnlineLearner, Options, Script
from model_runner.probabilities import as_probabilities, check_range
from model_runner.user_code import (
    copied_from_memory,
    fault,
    is_built_in,
    load_class,
    loaded_kinds,
    reporting_errors,
)
from study.errors import UserError
from study.files import replacing
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.task.grid import CELLS
from study.task.likelihood import Array

Item = TypeVar("Item")
Result = TypeVar("Result")
Tables = dict[str, list[dict[str, Any]]]
"""Rows, by the name of the table that they belong in."""

LIMITS = {"draws": 1000, "batch_size": 100_000, "fitted_together": 1000, "workers": 1000}


class Runner:
    """A learner that is prepared and identified. Jobs hold this, and never the learner itself."""

    def __init__(self, learner: Learner, progress: Progress = silent) -> None:
        self.learner = learner
        with reporting_errors(type(learner)):
            for name, limit in LIMITS.items():
                value = getattr(learner, name)
                if not (isinstance(value, int | np.integer) and 1 <= value <= limit):
                    wanted = f"should be a whole number from 1 to {limit:,}"
                    raise UserError(f"{learner.label}: {name} = {value!r} {wanted}.")
            learner.prepare(progress)
        self.identity = identity_of(learner)

    def cases(self, scripts: Iterable[Script]) -> list[Case]:
        """These scripts, at the learner's own parameter values."""
        return [Case(script, self.learner.parameter_values()) for script in scripts]

    def answers(self, cases: Sequence[Case], **changes: int) -> list[list[Answer]]:
        """`changes` are to the learner's attributes, such as `draws=1`."""
        learner, answers = self.learner.with_values(**changes), []
        with reporting_errors(type(learner)):
            for start in range(0, len(cases), learner.batch_size):
                given = learner.answer_batch(batch := cases[start : start + learner.batch_size])
                answers += given if is_built_in(type(learner)) else _valid(learner, batch, given)
        return answers

    def probabilities(self, cases: Sequence[Case], **changes: int) -> list[Array]:
        """For each case, [asked step, location]. An error names the values that caused it."""
        learner = self.learner.with_values(**changes)
        method = learner.answer if type(learner).sweep is Learner.sweep else learner.sweep
        try:
            with reporting_errors(type(learner)):
                found = learner.sweep_batch(cases)
                for case, rows in zip(cases, found, strict=True):
                    rows = as_probabilities(rows, (case.script.asked, len(CELLS)), method)
                    check_range(rows, method, may_sum_below_1=True)
        except UserError as error:
            if len(cases) == 1:
                values = ", ".join(f"{name} = {v:g}" for name, v in cases[0].values.items())
                raise UserError(f"{error} The parameters were {values or 'none'}.") from None
            for half in cases[: len(cases) // 2], cases[len(cases) // 2 :]:
                self.probabilities(half, **changes)  # to find a case that fails by itself
            raise
        return found

    def details(self, script: Script) -> dict[str, Any]:
        with reporting_errors(type(self.learner)):
            return dict(json.loads(json.dumps(self.learner.details(script), allow_nan=False)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A learner travels to another process as its class and options, never as its weights."""
        learner = self.learner
        return _in_worker, (self._copy, learner.name, learner.options, self.identity)

    @cached_property
    def _copy(self) -> bytes | None:
        """The learner's class, unless a worker can load it by its name."""
        return None if self.learner.name in loaded_kinds else copied_from_memory(type(self.learner))


_built: dict[str, Runner] = {}
"""A worker keeps its learners from job to job, so that a model is loaded only once."""


def _in_worker(copy: bytes | None, name: str, options: Options, identity: dict[str, Any]) -> Runner:
    if (key := fingerprint([name, options.label, identity])) not in _built:
        kind = pickle.loads(copy) if copy else load_class(name, options.folder)
        with reporting_errors(kind):
            runner = Runner(kind(name, options))
        # A hash of a class in memory differs between processes, and a copy has no files.
        copied = copy and not kind.__module__.startswith("model_runner.")
        ignored = dict.fromkeys(["class", "source"] if copied else ["class"])
        if runner.identity | ignored != identity | ignored:
            raise UserError(
                f"{runner.learner.label} is not the same model in a job as where the command was"
                " started. Give every machine the same files and CURRICULAB_CACHE, and try again."
            )
        _built[key] = runner
    return _built[key]


def _valid(learner: Learner, cases: Sequence[Case], given: Any) -> list[list[Answer]]:
    """A user's answers in plain Python types, whatever arrays they came in."""
    if type(learner).answer is OnlineLearner.answer:  # which has checked them already
        return list(given)
    if not all(isinstance(own, Sequence) for own in given) or len(given) != len(cases):
        raise fault(learner.answer, "something else than a list of answers for each script")
    for own, (script, _) in zip(given, cases, strict=True):
        if len(own) != script.asked:
            raise fault(learner.answer, f"{len(own)} answers to {script.asked} asked steps")
    return [[_plain(answer, learner.answer) for answer in own] for own in given]


def _plain(answer: Any, method: Callable[..., Any]) -> Answer:
    if not (isinstance(answer, Answer) and isinstance(answer.text, str | None)):
        raise fault(method, f"{answer!r:.60} in place of an Answer, whose text is a str or None")
    numbers: Any = answer.numbers
    chances: Any = answer.probabilities
    if numbers is not None:
        pair = isinstance(numbers, tuple | list | np.ndarray) and len(numbers) == 2
        if not (pair and all(isinstance(n, Real) and math.isfinite(n) for n in numbers)):
            raise fault(method, f"{numbers!r:.60} in place of two numbers or None")
        numbers = tuple(np.asarray(numbers).tolist())
    if chances is not None:
        check_range(row := as_probabilities(chances, (len(CELLS),), method), method, True)
        chances = tuple(row.tolist())
    return Answer(numbers, chances, answer.text)


@dataclass(frozen=True)
class Jobs:
    """The one job loop: where jobs run, how many items each takes, and who hears of progress."""

    pool: Pool
    progress: Progress = silent
    size: int = 1
    size_on_cluster: int = 1
    """Enough items to be worth a wait in the queue."""
    passes: int = 0
    """About how many an item takes, where its job counts them. They get a bar of their own."""

    def run(
        self,
        title: str,
        work: Callable[[list[Item]], list[Result]],
        items: Iterable[Item],
        total: int,
        keep: Callable[[Item, Result], object],
        done: int = 0,
    ) -> None:
        """Items are read only as they are needed. `keep` is called here, as each job ends."""
        size = self.size_on_cluster if isinstance(self.pool, Slurm) else self.size
        waiting, made, expected = iter(items), 0, self.passes * (total - done)

        def count(passes: int) -> None:
            nonlocal made
            made += passes
            self.progress(f"{title}, passes", made, max(expected, made + 1))

        def finish(batch: list[Item], results: list[Result]) -> None:
            nonlocal done
            for item, result in zip(batch, results, strict=True):
                keep(item, result)
            self.progress(title, done := done + len(batch), total)

        if total:
            self.progress(title, done, total)
            self.pool.run(work, iter(lambda: list(islice(waiting, size)), []), finish, count)
        if made:
            self.progress(f"{title}, passes", made, made)

    def resume(self, title: str, parts: Sequence["Part"]) -> Tables:
        """Do the parts that have no file yet, and join all their rows in the order of `parts`."""
        missing = [part for part in parts if part.saved() is None]
        self.run(title, _do, missing, len(parts), Part.save, done=len(parts) - len(missing))
        joined: Tables = {}
        for part in parts:
            for name, rows in (part.saved() or {}).items():
                joined.setdefault(name, []).extend(rows)
        return joined


@dataclass(frozen=True)
class Part:
    """A piece of work whose rows are kept in a file of their own, so that it is not done twice."""

    folder: Path
    name: str
    inputs: Any
    """All else that decides the rows, as JSON. Other inputs give another file."""
    work: Callable[[], Tables]

    @property
    def path(self) -> Path:
        return self.folder / f"{self.name}-{fingerprint(self.inputs)}.json"

    def save(self, tables: Tables) -> None:
        checksum = fingerprint([self.path.name, tables])
        with replacing(self.path) as scratch:
            scratch.write_text(json.dumps({"checksum": checksum, "tables": tables}))

    def saved(self) -> Tables | None:
        if not self.path.exists():
            return None
        with suppress(ValueError, TypeError, KeyError):
            kept = json.loads(self.path.read_bytes())
            if kept["checksum"] == fingerprint([self.path.name, kept["tables"]]):
                return dict(kept["tables"])
        logging.getLogger(__name__).warning("%s is damaged, and is being done again.", self.path)
        return None


def _do(parts: list[Part]) -> list[Tables]:
    return [part.work() for part in parts]
