"""Signs that a running study works: arrivals, answers being saved and learned from, and errors."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Row, case, func, select

from study.storage.tables import Source, events, participants, responses, trials
from study.task.schedule import Phase

COLUMNS = 24
MINUTE, HOUR, DAY = 60, 3600, 24 * 3600

RECENT_PEOPLE = 500
"""Answers are read from the people who were heard from last, which bounds the cost of a page."""


@dataclass(frozen=True)
class Arrivals:
    seconds: int
    """The length of each period."""
    counts: dict[int, int]
    """People who consented, by the moment at which the period starts."""


@dataclass(frozen=True)
class RecentAnswers:
    """Study trials are pooled over conditions, and test trials are never scored here."""

    last_saved_at: float | None
    study_accuracy: float | None
    study_accuracy_by_round: dict[int, float]


def arrival_charts(moments: Sequence[float], now: float) -> dict[str, Arrivals]:
    """Count the `recent` arrivals, and `all` of them if there are any earlier ones."""
    if not moments:
        return {}
    charts = {"recent": _count_by_period(moments, now - 2 * HOUR, now)}
    if min(moments) < now - 2 * HOUR:
        charts["all"] = _count_by_period(moments, min(moments), max(moments))
    return charts


def _count_by_period(moments: Sequence[float], since: float, until: float) -> Arrivals:
    """Use about `COLUMNS` periods, of a round length."""
    needed = round(until - since) / COLUMNS
    lengths = (5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, math.ceil(needed / DAY) * DAY)
    seconds = next(length for length in lengths if length >= needed)
    counts = Counter(int(moment // seconds) for moment in moments)
    periods = range(int(since // seconds), int(until // seconds) + 1)
    return Arrivals(seconds, {period * seconds: counts[period] for period in periods})


def recent_answers(db: Connection, source: Source) -> RecentAnswers:
    person = participants.c
    recent = (
        select(person.id)
        .where(person.source == source, person.design.is_not(None), person.answered > 0)
        .order_by(person.last_seen_at.desc())
        .limit(RECENT_PEOPLE)
    )
    studied = trials.c.phase == Phase.STUDY
    rounds = db.execute(
        select(
            trials.c.round,
            func.count(case((studied, 1))).label("answers"),
            func.count(case((studied & responses.c.correct, 1))).label("hits"),
            func.max(responses.c.saved_at).label("saved_at"),
        )
        .join(responses)
        .where(trials.c.participant.in_(recent))
        .group_by(trials.c.round)
        .order_by(trials.c.round)
    ).all()
    answers = sum(row.answers for row in rounds)
    return RecentAnswers(
        last_saved_at=max((row.saved_at for row in rounds), default=None),
        study_accuracy=sum(row.hits for row in rounds) / answers if answers else None,
        study_accuracy_by_round={
            row.round: row.hits / row.answers for row in rounds if row.answers
        },
    )


def browser_errors(db: Connection, source: Source) -> Sequence[Row[int, str, int, float]]:
    """List the latest distinct errors, each with the number of participants who met it."""
    latest = func.max(events.c.at).label("latest")
    met_by = func.count(events.c.participant.distinct()).label("met_by")
    return db.execute(
        select(func.min(events.c.id).label("id"), events.c.detail, met_by, latest)
        .join(participants)
        .where(events.c.kind == "error", participants.c.source == source)
        .group_by(events.c.detail)
        .order_by(latest.desc())
        .limit(20)
    ).all()


def error_message(db: Connection, event_id: str) -> str | None:
    """Find the message of an error that `browser_errors` listed."""
    if not re.fullmatch("[0-9]{1,9}", event_id):
        return None
    message: str | None = db.scalar(
        select(events.c.detail).filter_by(id=int(event_id), kind="error")
    )
    return message
