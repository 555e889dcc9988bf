"""Fit a learner to each participant, and store its held-out predictions as `NAME-fitted`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import Engine, select

from model_runner import runs
from model_runner.checks import (
    check_before_running,
    check_identity,
    checked_details,
    prepare,
)
from model_runner.fitting.search import NO_CLICK, Passes, fit_clicks, free_parameters
from model_runner.jobs import Local, Pool, Slurm, cores
from model_runner.learner import Answer, Learner, Options, Script
from model_runner.probabilities import Array, sample, seeded
from model_runner.registry import resolve
from model_runner.runs import Run, Yoking
from model_runner.user_code import is_built_in
from model_runner.yoking import Pending, YokingResult, choose_source
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import snapshot
from study.storage.tables import Source, responses
from study.task.folds import FOLDS, LAPSES, fold
from study.task.schedule import Trial

CLUSTER_JOB = 8
"""Participants in a SLURM job. It is fewer than for yoking, as each takes many passes."""


@dataclass(frozen=True)
class Clicks:
    """One participant's data. Of this, only `script` is ever given to the learner."""

    script: Script
    locations: Array
    """For each trial, the index of the location nearest the click, or `NO_CLICK`."""
    folds: Array


def fit(
    study: Study,
    learner: Learner,
    source: Source | None = None,
    progress: Progress = silent,
    pool: Pool | None = None,
    limit: int | None = None,
) -> YokingResult:
    """Fit those finishers who have no fit yet. Each is saved as soon as it is done."""
    source = choose_source(study, source)
    prepare(learner, progress)
    pending = Pending.find(study, fitted_run(learner), source, limit)
    check_before_running(learner, pending.scripts(), fitting=True)
    work = partial(_fit_each, learner, Run.of(learner).identity)
    jobs = pending.batches(_load_clicks, CLUSTER_JOB if isinstance(pool, Slurm) else 1)
    return pending.complete(work, jobs, pool or default_pool([learner]), progress)


def require_parameters(names: Sequence[str], options: Options) -> None:
    """Refuse a model that cannot be fitted before any model is loaded or run."""
    for name in names:
        kind, _, _ = resolve(name, options)
        if not kind.parameters():
            raise UserError(
                f"{name} has no parameters to fit. Use `curriculab run`: the report then scores its"
                " probabilities with the same lapse and folds as a fitted model's."
            )


def default_pool(learners: Sequence[Learner]) -> Local:
    """A process for each core, unless a network says that its device or memory allows fewer."""
    return Local(min(each.workers if is_built_in(type(each)) else cores() for each in learners))


def fitted_run(learner: Learner) -> Run:
    """The values that the study file gives to free parameters play no part in a fit."""
    free = free_parameters(learner)
    held = {name: value for name, value in learner.parameter_values().items() if name not in free}
    method = {
        "free": {name: [p.low, p.high, p.log, list(p.grid)] for name, p in free.items()},
        "folds": FOLDS,
        "lapses": list(LAPSES),
    }
    ranges = [f"{name} ({p.searched()[0]:g} to {p.searched()[-1]:g})" for name, p in free.items()]
    what = f"{', '.join(ranges)} and a uniform lapse" if free else "a uniform lapse"
    run = Run.of(learner)
    identity = run.identity | {"parameters": held, "fit": method}
    sentences = [
        learner.description,
        f"For each participant, we fitted {what} to their clicks by maximum likelihood.",
        *(f"We held {name} at {value:g}." for name, value in held.items()),
        f"Each trial was predicted from a fit that left out its fold, one of {FOLDS}.",
        "The fitted model's answer was drawn from those probabilities, lapse included.",
    ]
    about = " ".join(sentences).strip()
    return Run(f"{learner.label}-fitted", identity, about, fitted=True, settings=run.settings)


def folds_of(trials: Sequence[Trial]) -> Array:
    return np.array([fold(trial.trial, trial.round) for trial in trials])


def _load_clicks(engine: Engine, ids: Sequence[str]) -> list[Clicks]:
    loaded, answer = [], responses.c
    with snapshot(engine) as db:
        for schedule in runs.load_schedules(db, ids):
            script = runs.script_of(schedule)
            query = select(answer.trial, answer.response_x, answer.response_y).where(
                answer.participant == schedule.participant, answer.response_x.is_not(None)
            )
            points = np.array(script.points)
            nearest = {
                trial: np.square(points - click).sum(axis=1).argmin()
                for trial, *click in db.execute(query)
            }
            locations = np.array([nearest.get(trial.trial, NO_CLICK) for trial in schedule.trials])
            loaded.append(Clicks(script, locations, folds_of(schedule.trials)))
    return loaded


def _fit_each(learner: Learner, identity: dict[str, Any], people: list[Clicks]) -> list[Yoking]:
    check_identity(learner, identity)
    yokings = []
    for person in people:
        script = person.script
        found = fit_clicks(Passes(learner, script), person.locations, person.folds)
        drawn = sample(found.held_out, seeded(script.key, learner.label, "fitted answers"))
        pairs = zip(drawn, found.held_out.tolist(), strict=True)
        answers = [Answer(script.locations[at], tuple(row)) for at, row in pairs]
        details = checked_details(learner, script)
        yokings.append(Yoking(script.key, answers, details, found.parameters))
    return yokings
