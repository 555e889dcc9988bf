"""Give a model each finished participant's own trials, and store its answers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Self

from sqlalchemy import Engine

from model_runner import runs
from model_runner.checks import (
    check_before_running,
    check_identity,
    checked_answers,
    checked_details,
    prepare,
)
from model_runner.jobs import Job, Local, Pool, Slurm, Work
from model_runner.learner import Learner, Script
from model_runner.runs import Run, Yoking
from model_runner.user_code import ModelError, reporting_errors
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import snapshot
from study.storage.sample import default_source
from study.storage.tables import Source

CLUSTER_JOB = 64
"""Participants in a SLURM job: enough to be worth its wait in the queue."""


@dataclass(frozen=True)
class YokingResult:
    label: str
    """The learner's name, with `#2` and so on if a run with other settings already has it."""
    source: Source
    added: int
    done_before: int
    invalid: int
    """Answers in this pass that were not two numbers. They count as wrong."""


def yoke(
    study: Study,
    learner: Learner,
    source: Source | None = None,
    progress: Progress = silent,
    pool: Pool | None = None,
    limit: int | None = None,
) -> YokingResult:
    """Yoke `learner` to those finishers who lack its answers. Each batch is saved as it ends."""
    source = choose_source(study, source)
    prepare(learner, progress)
    pending = Pending.find(study, Run.of(learner), source, limit)
    check_before_running(learner, pending.scripts())
    work = partial(_answer, learner, pending.run.identity)
    size = CLUSTER_JOB if isinstance(pool, Slurm) else learner.batch_size
    jobs = pending.batches(runs.load_scripts, size)
    return pending.complete(work, jobs, pool or Local(learner.workers), progress)


def dry_run(
    study: Study, learner: Learner, source: Source | None = None, limit: int | None = None
) -> str:
    """What `yoke` would involve, in the learner's own words. Nothing is stored."""
    pending = Pending.find(study, Run.of(learner), choose_source(study, source), limit)
    if not pending.missing:
        return f"{learner.label} has already been yoked to those {pending.source} participants."
    with reporting_errors(type(learner)):
        return learner.dry_run(pending.scripts())


def _answer(learner: Learner, identity: dict[str, Any], scripts: list[Script]) -> list[Yoking]:
    check_identity(learner, identity)
    pairs = zip(scripts, checked_answers(learner, scripts), strict=True)
    return [Yoking(script.key, own, checked_details(learner, script)) for script, own in pairs]


@dataclass(frozen=True)
class Pending:
    """The participants that a run, yoked or fitted, has still to do."""

    engine: Engine
    run: Run
    source: Source
    missing: list[str]
    done_before: int

    @classmethod
    def find(cls, study: Study, run: Run, source: Source, limit: int | None) -> Self:
        """A limit picks the same participants for every model, and however often it is run."""
        missing = runs.finishers(study.engine, source, missing_from=run)
        everyone = runs.spread_over_conditions(study.engine, source, study.settings.exclusions)
        wanted = set(everyone[:limit])
        done = len(everyone) - len(missing)
        return cls(study.engine, run, source, [who for who in missing if who in wanted], done)

    def batches(
        self, load: Callable[[Engine, Sequence[str]], list[Job]], size: int
    ) -> Iterator[list[Job]]:
        """Participants are read a batch at a time, so that memory does not grow with the study."""
        for start in range(0, len(self.missing), size):
            if batch := load(self.engine, self.missing[start : start + size]):
                yield batch

    def scripts(self) -> Iterator[Script]:
        return chain.from_iterable(self.batches(runs.load_scripts, 8))

    def complete(
        self, work: Work[Job, list[Yoking]], jobs: Iterable[Job], pool: Pool, progress: Progress
    ) -> YokingResult:
        """Run the jobs, and store what they return. Only this process touches the database."""
        added: list[str] = []
        invalid = 0

        def save(_job: Job, yokings: list[Yoking]) -> None:
            nonlocal invalid
            for yoking in yokings:
                if runs.store(self.engine, self.run, yoking):
                    added.append(yoking.participant)
                    invalid += sum(answer.numbers is None for answer in yoking.answers)
            progress(self.run.name, len(added), len(self.missing))

        if self.missing:
            progress(self.run.name, 0, len(self.missing))
            try:
                pool.run(work, jobs, save)
            except ModelError:
                runs.discard(self.engine, self.run, added)
                raise
        label = runs.label(self.engine, self.run) or self.run.name
        return YokingResult(label, self.source, len(added), self.done_before, invalid)


def choose_source(study: Study, source: Source | None) -> Source:
    with snapshot(study.engine) as db:
        source = source or default_source(db)
    if runs.finishers(study.engine, source):
        return source
    if source is Source.HUMAN:
        raise UserError(
            "No person has finished this study yet, so there are no trials to give a model."
            " Wait for one, or pass --simulated to use simulated participants."
        )
    raise UserError(
        "No simulated participant has finished this study, so there are no trials to give a"
        " model. Collect data with `curriculab serve`, or try `curriculab rehearse`."
    )
