"""Who counts: people or simulated participants, and the exclusion rules.

The server fills conditions and the report picks its sample with these same expressions.
"""

from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, exists, func, select

from study.settings.screening import Exclusions
from study.storage.tables import Source, Status, later_sessions, participants, responses, trials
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
_OWN_SESSIONS = later_sessions.c.participant == participants.c.id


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
    """Whether a row of `participants` finished their first session, and broke no rule in it."""
    return (participants.c.status == Status.FINISHED) & exclusion(rules).is_(None)


def sessions_finished() -> ColumnElement[int]:
    """How many sessions a row of `participants` has finished."""
    later = select(func.count(later_sessions.c.finished_at)).where(_OWN_SESSIONS)
    finished = participants.c.status == Status.FINISHED
    return case((finished, 1 + later.correlate(participants).scalar_subquery()), else_=0)


def later_exclusion(rules: Exclusions) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    """The first later session in which a row of `participants` breaks a rule, and that rule.

    That session and any after it are left out. Earlier ones still count, as they would have if the
    participant had never come back.
    """
    later = later_sessions.c
    broken = case(
        (later.median_rt_ms < rules.min_median_rt_ms, "too fast"),
        (later.focus_lost > rules.max_focus_lost, "lost focus"),
        (later.filler_accuracy < rules.min_filler_accuracy, "ignored filler"),
    )
    reason = func.coalesce(later.excluded_elsewhere, broken)
    first = select(later.session).where(_OWN_SESSIONS, reason.is_not(None)).order_by(later.session)
    first = first.limit(1).correlate(participants)
    return first.scalar_subquery(), first.with_only_columns(reason).scalar_subquery()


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


def session_measures(answers: Sequence[dict[str, Any]], session: int) -> dict[str, float | None]:
    """The `exclusion_measures` of one session, for the row that describes that session."""
    found = exclusion_measures([answer for answer in answers if answer["session"] == session])
    return {k: value for k, value in found.items() if session == 1 or k in later_sessions.c}


def stored_measures(db: Connection, participant: str, session: int = 1) -> dict[str, float | None]:
    query = select(trials, responses).join(responses).where(trials.c.participant == participant)
    rows = db.execute(query.order_by(trials.c.trial))
    return session_measures([row._asdict() for row in rows], session)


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
