"""Fit a learner to each participant, and store its held-out predictions as `NAME-fitted`."""

import time
from collections.abc import Sequence

from model_runner import runs
from model_runner.engine import Jobs, Runner
from model_runner.fitting.grid import Grid
from model_runner.fitting.search import fit_clicks, shares_passes
from model_runner.identity import our_code
from model_runner.jobs import Local, Pool, cores
from model_runner.learner import Answer, Learner, Options
from model_runner.probabilities import sample, seeded
from model_runner.registry import Model, resolve
from model_runner.runs import Participant, Run, Yoking
from model_runner.user_code import is_built_in
from model_runner.yoking import YokingResult, complete, scripts_of
from study.errors import UserError
from study.fingerprint import fingerprint
from study.folder import Study
from study.progress import Progress, silent
from study.storage.tables import Source
from study.task.folds import FOLDS, LAPSES
from study.task.likelihood import SCATTERS

CLUSTER_JOB = 8
"""Participants in a SLURM job. It is fewer than for yoking, as each takes many passes."""

CODE = (
    "model_runner/fitting/*.py",
    "model_runner/parameters.py",
    "study/task/folds.py",
    "study/task/likelihood.py",
)

RACED = "Values were compared on a few draws first, and the leaders on all."


def fit(
    study: Study,
    learner: Learner,
    source: Source | None = None,
    progress: Progress = silent,
    pool: Pool | None = None,
    limit: int | None = None,
) -> YokingResult:
    """Fit those finishers who have no fit yet. Each is saved as soon as it is done."""
    people, runner = runs.Sample.of(study, source, limit), Runner(learner, progress)
    passes = Grid(learner, next(runs.load(study.engine, people.everyone)).script).likely_passes
    jobs = Jobs(
        pool or default_pool([learner]), progress, learner.fitted_together, CLUSTER_JOB, passes
    )
    return complete(people, fitted_run(learner), runner, fit_each, jobs)


def dry_run(
    study: Study, learner: Learner, source: Source | None = None, limit: int | None = None
) -> str:
    """The passes that `fit` would make, and their likely time, from timing a few of them."""
    people, runner = runs.Sample.of(study, source, limit), Runner(learner)
    if not (missing := people.missing_from(people.stored(fitted_run(learner)))):
        return f"{learner.label} has already been fitted to those {people.source} participants."
    grid = Grid(learner, next(runs.load(study.engine, missing)).script)
    timed, first_round = grid.start if shares_passes(learner) else grid.start[:2], grid.rounds[0]
    cases = [grid.case(point) for point in timed]
    runner.probabilities(cases[:1], draws=1)  # the first pass may load weights
    began = time.perf_counter()
    runner.probabilities(cases, draws=first_round.draws)
    each = (time.perf_counter() - began) / (len(cases) * grid.passes_in(first_round))
    seconds, workers = each * grid.likely_passes * len(missing), default_pool([learner]).workers
    takes = f"{_duration(seconds)} in one process"
    if workers > 1:
        takes += f", or {_duration(seconds / min(workers, len(missing)))} in {workers}"
    return (
        f"{learner.label} would be fitted to {len(missing):,} of the {people.source} participants,"
        f" with about {grid.likely_passes:,} passes through each one's trials. A pass took"
        f" {each:.2g} s here, so that is about {takes}. Nothing has been stored."
    )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def require_parameters(models: Sequence[Model], options: Options) -> None:
    """Refuse a model that cannot be fitted before any model is loaded or run."""
    for kind, _, named in (resolve(model, options) for model in models):
        if not kind.parameters():
            raise UserError(
                f"{named.label} has no parameters to fit. Use `curriculab run`: the report then"
                " scores its probabilities with the same scatter, lapse and folds as a fit's."
            )


def default_pool(learners: Sequence[Learner]) -> Local:
    """A process for each core, unless a network says that its device or memory allows fewer."""
    return Local(min(each.workers if is_built_in(type(each)) else cores() for each in learners))


def fitted_run(learner: Learner) -> Run:
    """The values that the study file gives to free parameters play no part in a fit."""
    run, free = Run.of(learner), learner.free_parameters()
    held = {name: value for name, value in learner.parameter_values().items() if name not in free}
    grids = {name: [p.low, p.high, p.log, list(p.grid)] for name, p in free.items()}
    method = {"free": grids, "folds": FOLDS, "lapses": list(LAPSES), "scatters": list(SCATTERS)}
    code = fingerprint([run.identity["code"], our_code(*CODE)])
    ranges = [f"{name} ({p.searched()[0]:g} to {p.searched()[-1]:g})" for name, p in free.items()]
    what = f"{', '.join([*ranges, 'a scatter of clicks'])} and a uniform lapse"
    sentences = [
        learner.description,
        f"For each participant, we fitted {what} to their clicks by maximum likelihood.",
        *([RACED] if learner.races else []),
        *(f"We held {name} at {value:g}." for name, value in held.items()),
        f"Each trial was predicted from a fit that left out its fold, one of {FOLDS}.",
        "The fitted model's answer was drawn from those probabilities, scatter and lapse included.",
    ]
    identity = run.identity | {"parameters": held, "fit": method, "code": code}
    return Run(f"{run.name}-fitted", identity, " ".join(sentences).strip(), True, run.settings)


def fit_each(runner: Runner, people: list[Participant]) -> list[Yoking]:
    yokings = []
    for script, found in zip(scripts_of(people), fit_clicks(runner, people), strict=True):
        drawn = sample(found.held_out, seeded(script.key, runner.learner.label, "fitted answers"))
        pairs = zip(drawn, found.held_out.tolist(), strict=True)
        answers = [Answer(script.locations[at], tuple(row)) for at, row in pairs]
        details = runner.details(script) | {"flat": found.flat, "at_limit": found.at_limit}
        details["log"] = [name for name, p in runner.learner.free_parameters().items() if p.log]
        details.pop("network_seed", None)  # a fit is a mean over all the networks
        yokings.append(Yoking(answers, details, found.parameters))
    return yokings
