"""Who counts: people or simulated participants, and the exclusion rules.

The server fills conditions and the report picks its sample with these same expressions.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, exists, func, select

from study.settings.screening import Exclusions
from study.storage.tables import Source, Status, participants
from study.task.filler import FillerResult, filler_accuracy
from study.task.grid import Point

SAME_SPOT_RADIUS = 0.4
REASONS = ("automated browser", "too fast", "same spot", "lost focus", "ignored filler")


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
    )
    broken = list(zip(tests, REASONS, strict=True))
    applied = broken if rules.automated_browser else broken[1:]
    return func.coalesce(person.excluded_elsewhere, case(*applied))


def usable(rules: Exclusions) -> ColumnElement[bool]:
    """Whether a row of `participants` finished and broke no rule."""
    return (participants.c.status == Status.FINISHED) & exclusion(rules).is_(None)


def exclusion_measures(answers: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    """What the rules look at, from a finisher's answers and trials. None where it is unknown."""
    away, xs, ys = (
        [answer[column] for answer in answers if answer.get(column) is not None]
        for column in ("focus_lost", "response_x", "response_y")
    )
    times = [a["rt_ms"] for a in answers if a.get("rt_ms") is not None and not a.get("interrupted")]
    fillers = [
        FillerResult(answer["pause_s"], answer["filler_answered"], answer["filler_correct"])
        for answer in answers
        if answer.get("filler_answered") is not None
    ]
    return {
        "median_rt_ms": median(times) if times else None,
        "same_spot": same_spot_share(list(map(Point, xs, ys))) if xs else None,
        "focus_lost": fmean(away) if away else None,
        "filler_accuracy": filler_accuracy(fillers),
    }


def same_spot_share(clicks: Sequence[Point]) -> float:
    """The largest share of the clicks near one point, trying up to 50 of them as that point."""
    centres = clicks[:: math.ceil(len(clicks) / 50)]
    most = max(sum(math.dist(c, click) <= SAME_SPOT_RADIUS for click in clicks) for c in centres)
    return most / len(clicks)
