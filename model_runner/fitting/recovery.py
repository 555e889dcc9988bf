"""Plant parameters in simulated participants, and fit every model to each as `fit` would.

Nothing here touches a study's database, so these participants can never be taken for people.
"""

import json
import math
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from model_runner.checks import check_before_running, check_identity, checked_sweep, prepare
from model_runner.fitting import default_pool, fitted_run, folds_of
from model_runner.fitting.search import Passes, fit_clicks, free_parameters
from model_runner.jobs import Pool
from model_runner.learner import Learner, Script, versions
from model_runner.probabilities import GUESS, Array, completed, sample, seeded, with_lapse
from model_runner.runs import Run
from model_runner.simulation import DrawnParticipant, draw_participants
from study.files import replacing
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.design import Design

LARGEST_PLANTED_LAPSE = 0.2

UNSEEN_DRAW = 1_000_000
"""Far beyond the draws that any fit averages."""

Tables = dict[str, list[dict[str, Any]]]
"""One schedule's rows of `parameters` and of `fits`."""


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
    for learner in learners:
        prepare(learner, progress)
        scripts = (person.script for person in draw_participants(design))
        check_before_running(learner, islice(scripts, participants), fitting=True)
    models = [fitted_run(learner).fingerprint for learner in learners]
    folder = cache / fingerprint([design.hashable(), models, versions()["curriculab"]])
    keys = [person.id for person in islice(draw_participants(design), participants)]
    missing = {key for key in keys if not (folder / f"{key}.json").exists()}

    def keep(person: DrawnParticipant, tables: Tables) -> None:
        with replacing(folder / f"{person.id}.json") as scratch:
            scratch.write_text(json.dumps(tables))
        missing.remove(person.id)
        progress("Simulating and fitting", participants - len(missing), participants)

    progress("Simulating and fitting", participants - len(missing), participants)
    work = partial(_recover, learners, [Run.of(learner).identity for learner in learners])
    jobs = (p for p in islice(draw_participants(design), participants) if p.id in missing)
    (pool or default_pool(learners)).run(work, jobs, keep)
    kept = [json.loads((folder / f"{key}.json").read_text()) for key in keys]
    parameters, fits = ([row for own in kept for row in own[t]] for t in ("parameters", "fits"))
    return pd.DataFrame(parameters), pd.DataFrame(fits)


def simulate_clicks(learner: Learner, script: Script) -> tuple[dict[str, float], Array]:
    """Parameters from anywhere in their ranges, and the locations that such a person would click.

    A learner that learns by chance makes one draw, which is none of those that a fit averages.
    """
    rng = seeded(script.key, learner.label, "planted")
    planted = {name: p.at(rng.random()) for name, p in free_parameters(learner).items()}
    lapse = rng.uniform(0, LARGEST_PLANTED_LAPSE)
    person = learner.with_values(draws=1, first_draw=UNSEEN_DRAW)
    [probabilities] = checked_sweep(person, script, [learner.parameter_values() | planted])
    return planted | {"lapse": lapse}, sample(with_lapse(completed(probabilities), lapse), rng)


def _recover(
    learners: Sequence[Learner], identities: list[dict[str, Any]], person: DrawnParticipant
) -> Tables:
    """Every model plays this one schedule, so one model's passes serve all its fits to them."""
    for learner, identity in zip(learners, identities, strict=True):
        check_identity(learner, identity)
    script, folds = person.script, folds_of(person.schedule)
    simulated = {learner.label: simulate_clicks(learner, script) for learner in learners}
    who = {"participant": person.id, **person.condition._asdict()}
    tables: Tables = {"parameters": [], "fits": []}
    for learner in learners:
        passes = Passes(learner, script)
        for generating, (planted, clicks) in simulated.items():
            found = fit_clicks(passes, clicks, folds)
            scores = {
                "log_likelihood": found.log_likelihood,
                "pseudo_r2": 1 - found.log_likelihood / (len(clicks) * math.log(GUESS)),
            }
            tables["fits"].append(
                {"generating": generating, "fitted": learner.label} | who | scores
            )
            if generating == learner.label:
                ranges = learner.parameters()
                tables["parameters"] += [
                    {"learner": generating, **who, "parameter": name}
                    | {"planted": value, "fitted": found.parameters[name]}
                    | {"scale": "log" if name in ranges and ranges[name].log else "linear"}
                    for name, value in planted.items()
                ]
    return tables
