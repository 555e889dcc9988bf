"""Letting somebody in through a later session's own link, on Prolific or Connect.

There a later session is another study, so its link has a submission id that the server has never
seen, and perhaps comes from a new browser too. The recruiter's id alone must not open the run. The
link therefore also holds a key, which the recruiter shows only to those who were invited. The key
opens a run only while the session is due, and only for the first submission that asks.
"""

from http import HTTPStatus

from sqlalchemy import Connection, select

from server.participants.enrolment import identity_of, is_own_browser
from server.participants.links import Visitor
from server.participants.people import load_person
from server.participants.sessions import (
    Attendance,
    change_later_identity,
    change_session,
    next_session,
    sessions_of,
)
from server.refusal import Refusal
from study.settings.recruitment import Outcome
from study.storage.tables import Status, later_identities


def come_back(db: Connection, visitor: Visitor) -> tuple[str | None, Outcome | None]:
    """Return who the visitor is, if they are known, and any reason to turn them away."""
    known = identity_of(db, visitor)
    if known is None:
        return None, Outcome.NEVER_BEGAN
    person = load_person(db, known.participant, to_change=True)
    key = {"participant": person.id, "session": visitor.session}
    came = db.execute(select(later_identities).filter_by(**key)).first()
    same_submission = came and visitor.session_hash and visitor.session_hash == came.session_hash
    first_to_ask = visitor.vouched_for and not came
    if not (first_to_ask or same_submission or is_own_browser(db, known, visitor)):
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.id_in_use")
    if came and came.finished_at and came.listing not in ("", visitor.listing):
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.already_finished")
    if person.status == Status.WITHDRAWN:
        return person.id, None if came else Outcome.WITHDRAWN
    closed = _why_closed(db, person.id, visitor.session)
    if not closed and not (came and came.finished_at):
        submission = {"listing": visitor.listing, "session_hash": visitor.session_hash}
        change_later_identity(db, person.id, visitor.session, **submission)
    return person.id, closed


def _why_closed(db: Connection, participant: str, number: int) -> Outcome | None:
    sessions = sessions_of(db, participant)
    wanted = next((session.attendance for session in sessions if session.session == number), None)
    if wanted in (Attendance.DUE, Attendance.BEGUN, Attendance.DONE):
        return None
    if wanted == Attendance.WAITING:
        return Outcome.TOO_EARLY
    missed = next_session(sessions)  # this session, or one before it
    if missed and missed.attendance == Attendance.LATE:
        change_session(db, participant, missed.session, saw_ending=True)  # it holds the debrief
        return Outcome.TOO_LATE
    return Outcome.NEVER_BEGAN
