"""Who counts: people or simulated participants, and the exclusion rules.

The server fills conditions and the report picks its sample with these same expressions.
"""

from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, exists, func, select

from study.settings.screening import Exclusions
from study.storage.tables import Source, Status, participants, responses, trials
from study.task.clicking import StudyClick, first_sight_share, same_spot_share
from study.task.filler import FillerResult, filler_accuracy
from study.task.grid import Point
from study.task.schedule import Phase

REASONS = (
    "automated browser",
    "too fast",
    "same spot",
    "lost focus",
    "ignored filler",
    "knew the locations",
)


def default_source(db: Connection) -> Source:
    """People as soon as any has answered a trial, and simulated participants until then."""
    real = exists().where(participants.c.source == Source.HUMAN, participants.c.answered > 0)
    return Source.HUMAN if db.scalar(select(real)) else Source.SIMULATED


def exclusion(rules: Exclusions) -> ColumnElement[str | None]:
    """The first rule that a row of `participants` breaks, or NULL."""
    person = participants.c
    tests = (
        person.automated,
        person.median_rt_ms < rules.min_median_rt_ms,
        person.same_spot > rules.max_same_spot,
        person.focus_lost > rules.max_focus_lost,
        person.filler_accuracy < rules.min_filler_accuracy,
        person.first_sight > rules.max_first_sight,
    )
    broken = list(zip(tests, REASONS, strict=True))
    applied = broken if rules.automated_browser else broken[1:]
    return func.coalesce(person.excluded_elsewhere, case(*applied))


def usable(rules: Exclusions) -> ColumnElement[bool]:
    """Whether a row of `participants` finished and broke no rule."""
    return (participants.c.status == Status.FINISHED) & exclusion(rules).is_(None)


def exclusion_measures(answers: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    """What the rules look at, from a finisher's answers and trials, in order. None if unknown."""
    away = [answer["focus_lost"] for answer in answers if answer.get("focus_lost") is not None]
    times = [a["rt_ms"] for a in answers if a.get("rt_ms") is not None and not a.get("interrupted")]
    fillers = [
        FillerResult(answer["pause_s"], answer["filler_answered"], answer["filler_correct"])
        for answer in answers
        if answer.get("filler_answered") is not None
    ]
    return click_measures(answers) | {
        "median_rt_ms": median(times) if times else None,
        "focus_lost": fmean(away) if away else None,
        "filler_accuracy": filler_accuracy(fillers),
    }


def stored_measures(db: Connection, participant: str) -> dict[str, float | None]:
    query = select(trials, responses).join(responses).where(trials.c.participant == participant)
    return exclusion_measures([row._asdict() for row in db.execute(query.order_by(trials.c.trial))])


def click_measures(answers: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    studied = [
        StudyClick(
            (a["colour"], a["animal"]),
            Point(a["target_x"], a["target_y"]),
            None if a["response_x"] is None else Point(a["response_x"], a["response_y"]),
        )
        for a in answers
        if a["phase"] == Phase.STUDY
    ]
    return {"same_spot": same_spot_share(studied), "first_sight": first_sight_share(studied)}
