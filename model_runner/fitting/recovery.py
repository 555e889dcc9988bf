"""Plant parameters in simulated participants, and fit every model to each as `fit` would.

Nothing here touches a study's database, so these participants can never be taken for people.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from model_runner.checks import check, check_can_be_fitted
from model_runner.engine import Jobs, Part, Runner, Tables
from model_runner.fitting import default_pool, fitted_run
from model_runner.fitting.grid import Grid
from model_runner.fitting.search import fit_clicks
from model_runner.identity import our_code
from model_runner.jobs import Pool
from model_runner.learner import Case, Learner
from model_runner.probabilities import seeded
from model_runner.runs import Participant, folds_of
from model_runner.simulation import DrawnParticipant, click, draw_participant, draw_participants
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.design import Design
from study.task.likelihood import GUESS, Array, Response, nearest_location

LARGEST_PLANTED_LAPSE = 0.2

PLANTED_SCATTERS = (0.2, 0.5)
"""Below the first, hardly any click lands nearer to another location."""


def simulate_and_fit(
    learners: Sequence[Learner],
    design: Design,
    participants: int,
    cache: Path,
    progress: Progress = silent,
    pool: Pool | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Planted against fitted parameters, and each model's held-out likelihood for everybody.

    Each schedule's results are kept in `cache`, so that running again does only what is missing.
    """
    runners = [Runner(learner, progress) for learner in learners]
    models = [fitted_run(learner).fingerprint for learner in learners]
    for runner in runners:
        check(runner, (each.script for each in islice(draw_participants(design), participants)))
        check_can_be_fitted(runner, (each.script for each in draw_participants(design)))
    inputs = fingerprint([design.hashable(), models, our_code("model_runner/simulation.py")])
    parts = [
        Part(cache, f"schedule-{number}", inputs, partial(_recover, runners, design, number))
        for number in range(participants)
    ]
    passes = sum(Grid(each, draw_participant(design, 0).script).likely_passes for each in learners)
    jobs = Jobs(pool or default_pool(learners), progress, passes=passes)
    tables = jobs.resume("Simulating and fitting", parts)
    return pd.DataFrame(tables["parameters"]), pd.DataFrame(tables["fits"])


def simulate_clicks(runner: Runner, drawn: DrawnParticipant) -> tuple[dict[str, float], Array]:
    """Parameters from anywhere in their ranges, and the locations that such a person would click.

    A learner that learns by chance makes the participant's own draw, with their own network.
    """
    learner = runner.learner
    rng = seeded(drawn.script.key, learner.label, "planted")
    planted = {name: p.at(rng.random()) for name, p in learner.free_parameters().items()}
    response = Response(rng.uniform(0, LARGEST_PLANTED_LAPSE), rng.uniform(*PLANTED_SCATTERS))
    case = Case(drawn.script, learner.parameter_values() | planted)
    [probabilities] = runner.probabilities([case], draws=1)
    points = click(probabilities, drawn.script, response, rng)
    for name in learner.idle_parameters(drawn.script):
        planted.pop(name, None)
    return planted | response._asdict(), nearest_location(points, drawn.condition.rotation)


def _recover(runners: Sequence[Runner], design: Design, number: int) -> Tables:
    """Every model plays this one schedule, so one model's passes serve all its fits to them."""
    drawn = draw_participant(design, number)
    planted, clicks = zip(*(simulate_clicks(each, drawn) for each in runners), strict=True)
    people = [Participant(drawn.script, folds_of(drawn.schedule), own) for own in clicks]
    who = {"participant": drawn.id, **drawn.condition._asdict()}
    tables: Tables = {"parameters": [], "fits": []}
    for runner, truth in zip(runners, planted, strict=True):
        label, declared = runner.learner.label, runner.learner.parameters()
        for generating, found in zip(
            runners, fit_clicks(runner, people, own_draw=False), strict=True
        ):
            tables["fits"].append(
                {"generating": generating.learner.label, "fitted": label, **who}
                | {"log_likelihood": found.log_likelihood}
                | {"pseudo_r2": 1 - found.log_likelihood / (len(clicks[0]) * math.log(GUESS))}
            )
            if generating is runner:
                tables["parameters"] += [
                    {"learner": label, **who, "parameter": name}
                    | {"planted": value, "fitted": found.parameters[name]}
                    | {"scale": "log" if name in declared and declared[name].log else "linear"}
                    for name, value in truth.items()
                ]
    return tables
