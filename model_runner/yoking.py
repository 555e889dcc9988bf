"""Give a model each finished participant's own trials, and store its answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from model_runner import runs
from model_runner.jobs import Local, Pool, Slurm
from model_runner.learner import Answer, Learner, Script, answer_as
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
) -> YokingResult:
    """Yoke `learner` to those finishers who lack its answers. Each batch is saved as it ends.

    Jobs are given scripts and return answers. Only this process touches the database.
    """
    source = _choose_source(study, source)
    learner.prepare(progress)
    run = runs.Run(learner.name, learner.identity(), learner.description)
    missing = runs.finishers(study.engine, source, missing_from=run)
    done_before = len(runs.finishers(study.engine, source)) - len(missing)
    added = invalid = 0

    def save(scripts: list[Script], answers: list[list[Answer]]) -> None:
        nonlocal added, invalid
        by_participant = {script.key: own for script, own in zip(scripts, answers, strict=True)}
        added += runs.store(study.engine, run, by_participant)
        invalid += sum(answer.numbers is None for own in answers for answer in own)
        progress(learner.name, added, len(missing))

    if missing:
        learner.check(_scripts(study, missing))
        progress(learner.name, 0, len(missing))
        pool = pool or Local(learner.workers)
        size = CLUSTER_JOB if isinstance(pool, Slurm) else learner.batch_size
        pool.run(partial(answer_as, learner, run.identity), _batches(study, missing, size), save)
    label = runs.label(study.engine, run) or learner.name
    return YokingResult(label, source, added, done_before, invalid)


def dry_run(study: Study, learner: Learner, source: Source | None = None) -> str:
    """What `yoke` would involve, in the learner's own words. Nothing is stored."""
    source = _choose_source(study, source)
    missing = runs.finishers(study.engine, source, runs.Run(learner.name, learner.identity()))
    if not missing:
        return f"{learner.name} has already been yoked to every finished {source} participant."
    return learner.dry_run(_scripts(study, missing))


def _choose_source(study: Study, source: Source | None) -> Source:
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


def _batches(study: Study, ids: Sequence[str], size: int) -> Iterator[list[Script]]:
    """Schedules are read a batch at a time, so that memory does not grow with the study."""
    for start in range(0, len(ids), size):
        if batch := runs.load_scripts(study.engine, ids[start : start + size]):
            yield batch


def _scripts(study: Study, ids: Sequence[str]) -> Iterator[Script]:
    return (script for batch in _batches(study, ids, 32) for script in batch)
