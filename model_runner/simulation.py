"""A learner's answers on freshly drawn schedules of a design, with no participants or database."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from random import Random
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from model_runner.checks import check
from model_runner.engine import Jobs, Runner
from model_runner.jobs import Local, Pool
from model_runner.learner import Answer, Case, Learner, Script, Values, make_script
from model_runner.probabilities import completed, sample, seeded
from model_runner.runs import scored
from model_runner.yoking import CLUSTER_JOB
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.design import Design
from study.storage.records import trial_rows
from study.storage.tables import Source
from study.task.grid import CELLS
from study.task.likelihood import Array, Response
from study.task.schedule import Condition, Schedule

KEYS_TRIED = 100


@dataclass(frozen=True)
class DrawnParticipant:
    """The trials that a participant might be given."""

    id: str
    condition: Condition
    schedule: Schedule
    script: Script


def draw_participant(design: Design, number: int, seed: int = 0) -> DrawnParticipant:
    """Numbers from 0 take each condition in turn."""
    turn, place = divmod(number, len(design.conditions))
    curriculum, rotation = condition = design.conditions[place]
    name = f"drawn-{seed}-{curriculum}-{rotation}-{turn + 1}"
    schedule = design.schedule(curriculum, Random(name), rotation)
    script = make_script(schedule, rotation, design.stimuli, _key(name))
    return DrawnParticipant(name, condition, schedule, script)


def draw_participants(design: Design, seed: int = 0) -> Iterator[DrawnParticipant]:
    return (draw_participant(design, number, seed) for number in count())


def click(probabilities: Array, script: Script, response: Response, rng: Generator) -> Array:
    """Where somebody with these probabilities clicks on each trial, as rows of x and y."""
    meant = sample(Response(response.lapse, 0).clicks(completed(probabilities)), rng)
    errors = rng.normal(0, response.scatter, (len(meant), 2))
    return np.asarray(np.array(script.points)[meant] + errors)


def _key(name: str, attempt: int = 0) -> str:
    """A learner reads this, so it must neither name the condition nor seed the schedule."""
    return fingerprint(["script", name, attempt])


def _balanced(runner: Runner, people: Iterable[DrawnParticipant]) -> Iterator[DrawnParticipant]:
    """Change the scripts' keys, so that each condition meets each network about equally often."""
    met: Counter[tuple[Condition, str]] = Counter()
    for person in people:
        if runner.details(person.script):
            scripts = [replace(person.script, key=_key(person.id, n)) for n in range(KEYS_TRIED)]
            kinds = {(person.condition, str(runner.details(s))): s for s in scripts}
            rarest = min(kinds, key=met.__getitem__)
            met[rarest] += 1
            person = replace(person, script=kinds[rarest])
        yield person


def simulate(
    learner: Learner,
    design: Design,
    per_condition: int,
    *,
    seed: int = 0,
    progress: Progress = silent,
    pool: Pool | None = None,
    fitted: Sequence[Values] = (),
) -> pd.DataFrame:
    """A trial table of the learner's answers, with a column for each of its `details`.

    One seed gives every learner the same schedules. A learner that learns by chance makes one
    draw for each, as a person would. `fitted` holds some people's fitted parameters, with their
    scatter and lapse. Every condition then gets those people, in turn.
    """
    total, runner = per_condition * len(design.conditions), Runner(learner, progress)
    check(runner, (person.script for person in islice(draw_participants(design, seed), total)))
    people = _balanced(runner, islice(draw_participants(design, seed), total))
    tables: dict[int, pd.DataFrame] = {}
    Jobs(pool or Local(learner.workers), progress, learner.batch_size, CLUSTER_JOB).run(
        learner.label,
        partial(_answer, runner, design, fitted),
        enumerate(people),
        total,
        keep=lambda numbered, table: tables.update({numbered[0]: table}),
    )
    return pd.concat([tables[number] for number in range(total)], ignore_index=True)


def _as_person(answers: list[Answer], script: Script, values: Values) -> list[Answer]:
    """Answers with a fitted person's scatter and lapse."""
    response = Response(values["lapse"], values.get("scatter", 0))  # 0.2.0 fitted no scatter
    chances = response.clicks(completed(np.array([answer.probabilities for answer in answers])))
    pairs = zip(sample(chances, seeded(script.key, "clicks")), chances.tolist(), strict=True)
    return [Answer(script.locations[at], tuple(row)) for at, row in pairs]


def _answer(
    runner: Runner,
    design: Design,
    fitted: Sequence[Values],
    people: list[tuple[int, DrawnParticipant]],
) -> list[pd.DataFrame]:
    usual, cases, fits = runner.learner.parameter_values(), [], []
    for number, person in people:
        turn = number // len(design.conditions)
        fits.append(fit := fitted[turn % len(fitted)] if fitted else {})
        cases.append(Case(person.script, {name: fit.get(name, usual[name]) for name in usual}))
    tables = []
    for (_, person), answers, fit in zip(people, runner.answers(cases, draws=1), fits, strict=True):
        answers = _as_person(answers, person.script, fit) if fit else answers
        about = runner.details(person.script) | {"learner": runner.learner.label}
        tables.append(_trial_table(person, design, answers, about))
    return tables


def _trial_table(
    person: DrawnParticipant, design: Design, answers: list[Answer], about: dict[str, Any]
) -> pd.DataFrame:
    (curriculum, rotation), schedule = person.condition, person.schedule
    constant = about | {
        "participant": person.id,
        "source": Source.SIMULATED.value,
        "curriculum": curriculum,
        "rotation": rotation.value,
        "finished": True,
        "hit_radius": design.hit_radius,
        "arena_radius": design.arena_radius,
        "colour_sets_x": schedule.mapping.colour_sets_x,
    }
    asked, rows = trial_rows(schedule, rotation, design.stimuli), []
    for trial, row, answer in zip(schedule, asked, answers, strict=True):
        chances = answer.probabilities
        row |= scored(answer, trial.cell, rotation, design.hit_radius)
        row["p_target"] = chances[CELLS.index(trial.cell)] if chances else math.nan
        row["p_invalid"] = max(0, 1 - sum(chances)) if chances else math.nan
        rows.append(constant | row)
    return pd.DataFrame(rows).astype({"response_x": float, "response_y": float})
