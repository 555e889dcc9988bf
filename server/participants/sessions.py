"""The sessions after the first: when each opens, who is due, and beginning and ending one.

A session's trials are held back until its participant begins it, which they can do only between
its opening and its closing. Once they have begun, they may finish at any time.
"""

from collections.abc import Sequence
from enum import StrEnum
from http import HTTPStatus
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, exists, func, insert, select, update

from server.keys import HOUR
from server.participants.people import Person, change_person, load_person
from server.refusal import Refusal
from study.settings.design import Design
from study.storage.records import later_session_rows
from study.storage.sample import stored_measures
from study.storage.tables import (
    Source,
    Status,
    identities,
    later_identities,
    later_sessions,
    participants,
    responses,
    trials,
)
from study.storage.tables.money import NOT_OWED, submissions
from study.task.schedule import Trial

LaterSession = Row[*tuple[Any, ...]]
"""A row of `later_sessions`, with its `attendance`."""

_later = later_sessions.c


class Attendance(StrEnum):
    """Where somebody stands with a later session, once they have finished the one before it."""

    WAITING = "waiting"
    DUE = "due"
    BEGUN = "begun"
    LATE = "late"
    DONE = "done"


def attendance() -> ColumnElement[Any]:
    """The `Attendance` of a row of `later_sessions` just now, or NULL."""
    now = time()
    return case(
        (_later.finished_at.is_not(None), Attendance.DONE.value),
        (_later.started_at.is_not(None), Attendance.BEGUN.value),
        (_later.closes_at <= now, Attendance.LATE.value),
        (_later.opens_at <= now, Attendance.DUE.value),
        (_later.opens_at > now, Attendance.WAITING.value),
    )


_PEOPLE = (
    select(*identities.c["participant", "recruiter", "recruiter_id", "listing"])
    .add_columns(*_later["session", "opens_at", "closes_at"])
    .select_from(participants.join(identities).join(later_sessions))
    .where(participants.c.source == Source.HUMAN, participants.c.design.is_not(None))
    .order_by(_later.closes_at, _later.participant)
)


def is_expected_back() -> ColumnElement[bool]:
    """A test on a row of `participants`: Prolific knows them, and no session was rejected.

    The exclusion rules play no part, as everybody was promised every session and its pay.
    """
    own = submissions.c.participant == participants.c.id
    return ~exists().where(own, submissions.c.status.in_(NOT_OWED))


def people_who_are(db: Connection, session: int, *states: Attendance) -> Sequence[Person]:
    """List those who are expected back, with the `listing` of their first session."""
    chosen = _later.session == session, attendance().in_([state.value for state in states])
    return db.execute(_PEOPLE.where(*chosen, is_expected_back())).all()


def due(db: Connection, session: int) -> Sequence[Person]:
    return people_who_are(db, session, Attendance.DUE)


def undebriefed(db: Connection) -> Sequence[Person]:
    """List those whose session closed unfinished, and who have not been shown the debrief."""
    missed = _later.finished_at.is_(None) & (_later.closes_at <= time())
    return db.execute(_PEOPLE.where(missed, _later.saw_ending.is_not(True))).all()


def sessions_of(db: Connection, participant: str) -> Sequence[LaterSession]:
    """List somebody's later sessions, in order."""
    own = select(later_sessions, attendance().label("attendance"))
    return db.execute(own.where(_later.participant == participant).order_by(_later.session)).all()


def last_begun(sessions: Sequence[LaterSession]) -> LaterSession | None:
    """None for somebody who has begun no session but the first."""
    return next((session for session in reversed(sessions) if session.started_at), None)


def next_session(sessions: Sequence[LaterSession]) -> LaterSession | None:
    """The one that somebody between sessions is waiting for, due for, or late for."""
    return next((s for s in sessions if s.opens_at and not s.started_at), None)


def may_begin(person: Person, session: LaterSession) -> bool:
    """A simulated participant's session closes at once, so it is late until it chooses to begin."""
    return bool(session.attendance == Attendance.DUE or person.source == Source.SIMULATED)


def hold_back(db: Connection, design: Design, participant: str, schedule: Sequence[Trial]) -> None:
    """Store the later sessions of a new schedule. Only people have to wait for them."""
    if not (rows := later_session_rows(schedule)):
        return
    source = load_person(db, participant).source
    for row in rows:
        least, most = hours_before(design, row["session"])
        row["opens_after_s"] = HOUR * least if source == Source.HUMAN else 0
        row["closes_after_s"] = 0 if source == Source.SIMULATED else HOUR * most
    db.execute(insert(later_sessions), [row | {"participant": participant} for row in rows])
    change_person(db, participant, trials_held_back=len(schedule) - rows[0]["first_trial"] + 1)


def hours_before(design: Design, session: int) -> tuple[float, float]:
    """The least and the most hours between a later session and the end of the one before it."""
    hours = design.stages_in(session)[0].after_hours
    assert hours, "only the first session has no wait"
    return hours


def begin_session(db: Connection, participant: str, number: int) -> None:
    """Release a later session's trials. A resend changes nothing."""
    person = load_person(db, participant, to_change=True)
    sessions = {session.session: session for session in sessions_of(db, participant)}
    session = sessions.get(number)
    if person.status == Status.WITHDRAWN or (session and session.started_at):
        return
    if not (session and session.opens_at and may_begin(person, session)):
        raise Refusal(HTTPStatus.CONFLICT, "refusals.session_not_open")
    now = time()
    change_session(db, participant, number, started_at=now, saw_ending=False)
    change_later_identity(db, participant, number)
    held_back = person.trial_count - session.last_trial
    change_person(db, participant, trials_held_back=held_back, last_seen_at=now, page_closed=False)


def end_session(db: Connection, participant: str, at: float) -> None:
    """Take the measures behind exclusions and the bonus, and set when the next session opens."""
    begun = last_begun(sessions_of(db, participant))
    number = begun.session if begun else 1
    measures = stored_measures(db, participant, number)
    own = trials.c.participant == participant, trials.c.session == number
    counts = select(func.count(case((responses.c.correct, 1))), func.count())
    hits, answers = db.execute(counts.join_from(responses, trials).where(*own)).one()
    if begun:
        change_session(db, participant, number, finished_at=at, **measures)
        change_later_identity(db, participant, number, finished_at=at, hit_rate=hits / answers)
    else:
        change_person(db, participant, status=Status.FINISHED, finished_at=at, **measures)
        identity = update(identities).filter_by(participant=participant)
        db.execute(identity.values(hit_rate=hits / answers))
    times = {"opens_at": _later.opens_after_s + at, "closes_at": _later.closes_after_s + at}
    change_session(db, participant, number + 1, **times)


def change_session(db: Connection, participant: str, number: int, **values: Any) -> None:
    row = update(later_sessions).filter_by(participant=participant, session=number)
    db.execute(row.values(values))


def change_later_identity(db: Connection, participant: str, number: int, **values: Any) -> None:
    """Add the row if it is new. Call this with the participant's own row locked."""
    key = {"participant": participant, "session": number}
    if not db.execute(update(later_identities).filter_by(**key).values(key | values)).rowcount:
        db.execute(insert(later_identities).values({"listing": ""} | key | values))
