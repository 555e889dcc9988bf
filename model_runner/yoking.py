"""Give a model each finished participant's own trials, and store its answers."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from model_runner import runs
from model_runner.checks import check, check_can_be_fitted
from model_runner.engine import Jobs, Runner
from model_runner.jobs import Local, Pool
from model_runner.learner import Learner, Script
from model_runner.runs import Participant, Run, Yoking
from model_runner.user_code import reporting_errors
from study.folder import Study
from study.progress import Progress, silent
from study.storage.tables import Source

CLUSTER_JOB = 64

Work = Callable[[Runner, list[Participant]], list[Yoking]]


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
    sample = runs.Sample.of(study, source, limit)
    jobs = Jobs(pool or Local(learner.workers), progress, learner.batch_size, CLUSTER_JOB)
    runner = Runner(learner, progress)
    return complete(sample, Run.of(learner), runner, answer_each, jobs)


def dry_run(
    study: Study, learner: Learner, source: Source | None = None, limit: int | None = None
) -> str:
    """What `yoke` would involve, in the learner's own words. Nothing is stored."""
    sample = runs.Sample.of(study, source, limit)
    if not (missing := sample.missing_from(sample.stored(Run.of(learner)))):
        return f"{learner.label} has already been yoked to those {sample.source} participants."
    with reporting_errors(type(learner)):
        return learner.dry_run(scripts_of(runs.load(study.engine, missing)))


def answer_each(runner: Runner, people: list[Participant]) -> list[Yoking]:
    pairs = zip(people, runner.answers(runner.cases(scripts_of(people))), strict=True)
    return [Yoking(answers, runner.details(person.script)) for person, answers in pairs]


def scripts_of(people: Iterable[Participant]) -> Iterable[Script]:
    return (person.script for person in people)


def complete(sample: runs.Sample, run: Run, runner: Runner, work: Work, jobs: Jobs) -> YokingResult:
    """Do whoever a run, yoked or fitted, still lacks. Only this process touches the database."""
    engine, run, job = sample.engine, sample.stored(run), partial(work, runner)
    for earlier in runs.with_other_code(engine, run):
        if _repeats(sample, earlier, runner, work, jobs):
            runs.carry_on(engine, earlier, run)
            break
    missing, done_before = sample.missing_from(run), sample.done_by(run)
    check(runner, scripts_of(runs.load(engine, missing)))
    if run.fitted and missing:
        check_can_be_fitted(runner, scripts_of(runs.load(engine, sample.everyone)))
    invalid: list[int] = []  # for each participant who was added

    def keep(person: Participant, yoking: Yoking) -> None:
        if runs.store(engine, run, person.script, yoking):
            invalid.append(sum(answer.numbers is None for answer in yoking.answers))

    jobs.run(run.name, job, runs.load(engine, missing, run.fitted), len(missing), keep)
    label = runs.label(engine, run) or run.name
    return YokingResult(label, sample.source, len(invalid), done_before, sum(invalid))


class _OtherAnswers(Exception):
    pass


def _repeats(sample: runs.Sample, earlier: Run, runner: Runner, work: Work, jobs: Jobs) -> bool:
    """Whether today's code gives everybody in an earlier run the answers that are stored."""
    ids, job = runs.yoked(sample.engine, earlier), partial(work, runner)
    if lost := runner.learner.lost_replies(scripts_of(runs.load(sample.engine, ids))):
        logging.getLogger(__name__).warning(
            f"The cache no longer holds the replies of {earlier.name} for {lost} of its"
            f" {len(ids)} participants, so theirs are not checked against the new code."
        )
        ids = ids[lost:]

    def compare(person: Participant, yoking: Yoking) -> None:
        if not runs.is_stored(sample.engine, earlier, person.script, yoking):
            raise _OtherAnswers

    title = f"Checking {earlier.name}'s answers with the new code"
    try:
        jobs.run(title, job, runs.load(sample.engine, ids, earlier.fitted), len(ids), compare)
    except _OtherAnswers:
        return False
    return True
