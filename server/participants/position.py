"""Where a participant has got to: their session, and what their page should show."""

from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select

from server.api.messages import Stage
from server.participants.links import LIST_EACH_SESSION
from server.participants.people import Person, change_person
from server.participants.sessions import (
    Attendance,
    LaterSession,
    change_session,
    last_begun,
    may_begin,
    next_session,
    sessions_of,
)
from study.storage.tables import Status, identities, later_identities

STAGES: dict[str, Stage] = {Status.CONSENTED: "check", Status.ACTIVE: "task"}


@dataclass(frozen=True)
class Position:
    stage: Stage
    session: int = 1
    """The one that they are about to begin, are playing, or have ended."""
    upcoming: LaterSession | None = None
    """The one after that, for somebody who is between sessions."""
    missed: bool = False
    """Whether it has closed."""
    saw_ending: bool = False
    """Whether somebody between sessions has seen the code for the last one."""


def position_of(db: Connection, person: Person) -> Position:
    if person.status == Status.WITHDRAWN:
        came_to = select(func.max(later_identities.c.session)).filter_by(participant=person.id)
        return Position("ended", db.scalar(came_to) or 1)
    if person.status != Status.FINISHED:
        return Position(STAGES.get(person.status, "ended"))
    sessions = sessions_of(db, person.id)
    begun, upcoming = last_begun(sessions), next_session(sessions)
    number = begun.session if begun else 1
    if begun and not begun.finished_at:
        return Position("task", number)
    if not upcoming:
        return Position("closing" if person.questionnaire is None else "ended", number)
    saw_ending = bool((begun or person).saw_ending)
    if not may_begin(person, upcoming):
        missed = upcoming.attendance == Attendance.LATE
        return Position("ended", number, upcoming, missed, saw_ending)
    # Nobody is led past a code that they have yet to see, or into a session that would not be paid.
    listed = recruiter_of(db, person.id) in LIST_EACH_SESSION
    if _came_through_its_link(db, upcoming) if listed else saw_ending:
        return Position("returning", upcoming.session)
    return Position("ended", number, upcoming, saw_ending=saw_ending)


def note_ending_seen(db: Connection, person: Person) -> None:
    position = position_of(db, person)
    if position.stage != "ended":
        return
    if position.session == 1:
        change_person(db, person.id, saw_ending=True)
    else:
        change_session(db, person.id, position.session, saw_ending=True)
    if position.missed:
        change_session(db, person.id, position.session + 1, saw_ending=True)


def recruiter_of(db: Connection, participant: str) -> str:
    return db.scalar(select(identities.c.recruiter).filter_by(participant=participant)) or ""


def _came_through_its_link(db: Connection, session: LaterSession) -> bool:
    came = later_identities.c
    own = came.participant == session.participant, came.session == session.session
    return bool(db.scalar(select(exists().where(*own))))
