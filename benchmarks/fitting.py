"""Fitting: its speed beside scipy.optimize, its cost as a command, and random clicks.

python -m benchmarks.fitting speed [PARTICIPANTS]
python -m benchmarks.fitting cost PARTICIPANTS MODEL...
python -m benchmarks.fitting random [PARTICIPANTS [MODEL...]]

Every participant is simulated, on the `standard` design.
"""

import math
import sys
import tempfile
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from sqlalchemy import insert

from benchmarks.processes import cost_of
from model_runner.engine import Runner
from model_runner.fitting.recovery import simulate_clicks
from model_runner.fitting.search import fit_clicks
from model_runner.learner import Array, Learner, Options, Script
from model_runner.probabilities import seeded
from model_runner.registry import load_learner
from model_runner.runs import Participant, folds_of
from model_runner.simulation import draw_participants
from study.folder import create_study
from study.settings import Settings
from study.settings.design import Design
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import mapping_columns, new_participant_id, trial_rows
from study.task.folds import FOLDS, LAPSES
from study.task.grid import Point, is_correct
from study.task.likelihood import GUESS, SCATTERS, Response, nearest_location

DESIGN = Design()
RIVALS = ("exemplar", "additive", "rule")
OPTIMISERS = {
    # Both stop at about the precision of our grid, so that neither pays for digits that we skip.
    "L-BFGS-B": {"ftol": 1e-4},
    "Nelder-Mead": {"xatol": 0.02, "fatol": 0.02},
}


def scipy_fit(learner: Learner, script: Script, clicks: Array, folds: Array, method: str) -> float:
    """The held-out log-likelihood, from one optimisation a fold, started mid-range."""
    declared = learner.parameters()

    def log_p_click(shares: Array) -> Array:
        values = {name: p.at(at) for (name, p), at in zip(declared.items(), shares, strict=False)}
        [rows] = learner.with_values(broadcasts=False).sweep(script, [values])
        return np.log(Response(*shares[-2:]).clicks(rows)[np.arange(len(clicks)), clicks])

    def loss(shares: Array, training: Array) -> float:
        return -log_p_click(shares)[training].sum()

    start = [0.5] * len(declared) + [0.1, 0.3]
    bounds = [(0, 1)] * len(declared) + [(LAPSES[0], 1), (SCATTERS[0], SCATTERS[-1])]
    total = 0.0
    for fold in range(FOLDS):
        options = OPTIMISERS[method]
        best = minimize(loss, start, (folds != fold,), method, bounds=bounds, options=options)
        total += log_p_click(best.x)[folds == fold].sum()
    return total


def speed(participants: str = "4") -> None:
    for name in RIVALS:
        runner = Runner(learner := load_learner(name, Options()))
        seconds, scores = defaultdict(float), defaultdict(list)
        for person in islice(draw_participants(DESIGN, seed=1), int(participants)):
            _, clicks = simulate_clicks(runner, person)
            folds = folds_of(person.schedule)
            for way in "ours", *OPTIMISERS:
                start = time.process_time()
                if way == "ours":
                    [found] = fit_clicks(runner, [Participant(person.script, folds, clicks)])
                    score = found.log_likelihood
                else:
                    score = scipy_fit(learner, person.script, clicks, folds, way)
                seconds[way] += time.process_time() - start
                scores[way].append(score)
        for way, spent in seconds.items():
            print(
                f"{name:9}{way:12}{spent / int(participants):6.2f} s of CPU a participant"
                f" ({spent / seconds['ours']:4.1f}×), held-out {np.mean(scores[way]):.1f} nats;"
                f" ours is better by {_mean(np.subtract(scores['ours'], scores[way]))}",
                flush=True,
            )


def cost(participants: str, *models: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _fill(Path(folder), int(participants))
        print(*models, cost_of("fit", *models, "--study", folder))


def _fill(folder: Path, participants: int) -> None:
    """A study whose participants follow each of the rivals in turn."""
    rivals = cycle([Runner(load_learner(name, Options())) for name in RIVALS])
    with transaction(create_study(folder, Settings()).engine) as db:
        for person in islice(draw_participants(DESIGN, seed=2), participants):
            (curriculum, rotation), who = person.condition, {"participant": new_participant_id()}
            record = tables.ParticipantRecord(
                id=who["participant"],
                source=tables.Source.SIMULATED,
                status=tables.Status.FINISHED,
                curriculum=curriculum,
                rotation=rotation,
                colours=list(DESIGN.colours),
                animals=list(DESIGN.animals),
                hit_radius=DESIGN.hit_radius,
                arena_radius=DESIGN.arena_radius,
                trial_count=DESIGN.trial_count,
                answered=DESIGN.trial_count,
                enrolled_at=0,
                last_seen_at=0,
                **mapping_columns(person.schedule.mapping),
            )
            db.execute(insert(tables.participants), record.model_dump())
            rows = trial_rows(person.schedule, rotation, DESIGN.stimuli)
            db.execute(insert(tables.trials), [who | row for row in rows])
            answers = []
            for row, click in zip(rows, simulate_clicks(next(rivals), person)[1], strict=True):
                point, target = person.script.points[click], Point(row["target_x"], row["target_y"])
                answers.append(
                    who
                    | {"trial": row["trial"], "response_x": point.x, "response_y": point.y}
                    | {"correct": is_correct(point, target, DESIGN.hit_radius), "saved_at": 0}
                )
            db.execute(insert(tables.responses), answers)


def random(participants: str = "24", *models: str) -> None:
    """Clicks anywhere in the arena favour the outer locations, which a model might exploit."""
    count, schedules = DESIGN.trial_count, list(islice(draw_participants(DESIGN, seed=3), 8))
    for name in models or RIVALS:
        runner, gains = Runner(load_learner(name, Options())), defaultdict(list)
        for drawn in schedules:
            rng, people = seeded(drawn.id), []
            for _ in range(int(participants) // len(schedules)):
                radii, angles = DESIGN.arena_radius * np.sqrt(rng.random(count)), rng.random(count)
                places = (radii * np.exp(2j * np.pi * angles)).view(float).reshape(count, 2)
                for clicks in (
                    rng.integers(25, size=count),
                    nearest_location(places, drawn.condition.rotation),
                ):
                    people.append(Participant(drawn.script, folds_of(drawn.schedule), clicks))
            ways = cycle(["on random locations", "anywhere in the arena"])
            for where, found in zip(ways, fit_clicks(runner, people), strict=False):
                gains[where].append(found.log_likelihood - count * math.log(GUESS))
        for where, own in gains.items():
            print(f"{name}, clicks {where}: {_mean(own)} nats over a uniform guess", flush=True)


def _mean(values: Array | list[float]) -> str:
    error = np.std(values, ddof=1) / math.sqrt(len(values))
    return f"{np.mean(values):+.2f} (standard error {error:.2f})"


if __name__ == "__main__":
    {"speed": speed, "cost": cost, "random": random}[sys.argv[1]](*sys.argv[2:])
