"""From a first visit to a condition: recognising visitors, consent, and the comprehension check.

Nothing is stored before consent, and nobody who has consented is turned away for want of a place.
"""

from http import HTTPStatus
from random import SystemRandom
from time import time

from sqlalchemy import Connection, func, insert, select, update

from server.admin.freezing import require_frozen_design
from server.api.messages import Attempt, Consent
from server.participants.assignment import assign, emptiest_condition, is_full
from server.participants.links import Visitor
from server.participants.people import change_person, load_person, log_event
from server.refusal import Refusal
from server.site import Site
from server.state import PAUSED, get_state
from study.settings.recruitment import Outcome
from study.storage.records import new_participant_id
from study.storage.tables import (
    ParticipantRecord,
    Source,
    Status,
    consents,
    identities,
    participants,
)
from study.task.grid import Rotation
from study.task.schedule import Condition


def recognise(db: Connection, visitor: Visitor) -> str | None:
    """Find a returning visitor's participant id. A recruiter's id alone opens nobody's run."""
    known = db.execute(
        select(identities).where(
            identities.c.recruiter == visitor.recruiter,
            func.lower(identities.c.recruiter_id) == visitor.recruiter_id.lower(),
        )
    ).first()
    if known is None:
        return None
    same_session = visitor.session_hash and visitor.session_hash == known.session_hash
    if known.browser_hash != visitor.browser_hash and not same_session:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "This id has already been used in another browser. Open the link in that browser, or"
            " ask the researcher for a link that lets you carry on here.",
        )
    if known.listing and visitor.listing and known.listing != visitor.listing:
        _change_listing(db, known.participant, visitor.listing)
    return str(known.participant)


def _change_listing(db: Connection, participant: str, listing: str) -> None:
    """Move somebody from one listing, such as a pilot, to another, which will then pay them."""
    if load_person(db, participant, to_change=True).finished_at:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "You have already completed this study under another listing, and can take part only"
            " once. Please return this submission. This does not count as a rejection.",
        )
    db.execute(update(identities).filter_by(participant=participant).values(listing=listing))


def closed_to(db: Connection, site: Site, visitor: Visitor) -> Outcome | None:
    """Why a new visitor cannot start. Previews and rehearsals always can."""
    if visitor.source is not Source.HUMAN:
        return None
    if get_state(db, PAUSED):
        return Outcome.PAUSED
    return Outcome.FULL if is_full(db, site.study.settings) else None


def note_return(db: Connection, participant: str) -> None:
    person = load_person(db, participant, to_change=True)
    if person.status in (Status.CONSENTED, Status.ACTIVE):
        change_person(db, participant, last_seen_at=time(), page_closed=False)
        log_event(db, participant, "reload", f"with {person.answered} answers saved")


def enrol(db: Connection, site: Site, visitor: Visitor, consent: Consent) -> str:
    """Call this, and the checks that allow it, in one exclusive transaction."""
    if visitor.source is Source.HUMAN:
        require_frozen_design(db, site)  # another server may have been started on another file
    shown = select(consents.c.version).where(consents.c.version == consent.consent_version)
    if not db.scalar(shown):
        raise Refusal(HTTPStatus.CONFLICT, "The consent form has changed. Please reload the page.")
    curriculum, rotation = visitor.condition or (None, None)
    person = ParticipantRecord(
        id=new_participant_id(),
        source=visitor.source,
        status=Status.CONSENTED,
        design=site.design_id,
        consent=consent.consent_version,
        device=consent.device.model_dump(),
        automated=consent.device.automated,
        curriculum=curriculum,
        rotation=rotation,
        enrolled_at=time(),
        last_seen_at=time(),
    )
    db.execute(insert(participants), person.model_dump())
    identity = ("recruiter", "recruiter_id", "listing", "browser_hash", "session_hash")
    known_as = {column: getattr(visitor, column) for column in identity}
    db.execute(insert(identities).values(participant=person.id, **known_as))
    return person.id


def take_check(db: Connection, site: Site, participant: str, attempt: Attempt) -> None:
    """Mark an attempt, and assign a condition on a pass. Call this in an exclusive transaction."""
    settings, person = site.study.settings, load_person(db, participant, to_change=True)
    if person.status != Status.CONSENTED or attempt.attempt <= person.check_attempts:
        return  # a resend
    questions = settings.comprehension.questions
    if len(attempt.choices) != len(questions) or not all(
        0 <= choice < len(q.options) for q, choice in zip(questions, attempt.choices, strict=True)
    ):
        raise Refusal(HTTPStatus.BAD_REQUEST, "Those answers do not fit. Please reload the page.")

    attempts = person.check_attempts + 1
    change_person(db, participant, check_attempts=attempts, last_seen_at=time(), page_closed=False)
    if attempt.choices == [q.options.index(q.answer) for q in questions]:
        rng = SystemRandom()
        condition = (
            Condition(person.curriculum, Rotation(person.rotation))
            if person.curriculum
            else emptiest_condition(db, settings, person.source, rng)
        )
        assign(db, settings, participant, condition, rng)
    elif attempts >= settings.comprehension.attempts:
        change_person(db, participant, status=Status.FAILED_CHECK)
