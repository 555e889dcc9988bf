"""From a first visit to a condition: recognising visitors, consent, and the comprehension check.

Nothing is stored before consent, and nobody who has consented is turned away for want of a place.
"""

from collections.abc import Sequence
from http import HTTPStatus
from random import SystemRandom
from time import time

from sqlalchemy import Connection, delete, func, insert, select, update

from server.admin.freezing import require_frozen_design
from server.api.messages import Attempt, Consent
from server.keys import HOUR, digest
from server.participants.assignment import assign, emptiest_condition, is_full
from server.participants.instructions import check_questions
from server.participants.links import Recruiter, Visitor
from server.participants.people import Person, change_person, load_person, log_event
from server.participants.position import position_of
from server.payments.home import settle_if_new
from server.payments.promises import read_offer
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
from study.storage.tables.access import resumed_browsers
from study.task.grid import Rotation
from study.task.schedule import Condition

MAX_STARTS_AN_HOUR = 30
"""In one browser. A lab's shared computer seats far fewer, and a script would start far more."""


def recognise(db: Connection, visitor: Visitor) -> str | None:
    """Find a returning visitor's participant id. A recruiter's id alone opens nobody's run."""
    if visitor.recruiter is Recruiter.PLAIN and (here := _resumed_in(db, visitor.browser_hash)):
        return here[-1]
    known = identity_of(db, visitor)
    if known is None or (visitor.source is Source.PREVIEW and _retire_if_ended(db, known)):
        return None
    same_session = visitor.session_hash and visitor.session_hash == known.session_hash
    if not same_session and not is_own_browser(db, known, visitor):
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.id_in_use")
    if known.listing and visitor.listing and known.listing != visitor.listing:
        _change_listing(db, known.participant, visitor)
    return str(known.participant)


def identity_of(db: Connection, visitor: Visitor) -> Person | None:
    """Find the row of `identities` that a visitor claims as theirs."""
    return db.execute(
        select(identities).where(
            identities.c.recruiter == visitor.recruiter,
            func.lower(identities.c.recruiter_id) == visitor.recruiter_id.lower(),
        )
    ).first()


def is_own_browser(db: Connection, known: Person, visitor: Visitor) -> bool:
    enrolled_here = known.browser_hash == visitor.browser_hash
    return enrolled_here or known.participant in _resumed_in(db, visitor.browser_hash)


def resume(db: Connection, participant: str, browser_key: str) -> None:
    """Follow a link to a run, and let the participant's first link open it in this browser too."""
    note_return(db, participant)
    tie = {"browser_hash": digest(browser_key), "participant": participant}
    db.execute(delete(resumed_browsers).filter_by(**tie))
    db.execute(insert(resumed_browsers).values(**tie, at=time()))


def _resumed_in(db: Connection, browser_hash: str) -> Sequence[str]:
    """List the people whose resume links this browser has followed, the latest last."""
    return db.scalars(
        select(resumed_browsers.c.participant)
        .join(participants)
        .where(resumed_browsers.c.browser_hash == browser_hash)
        .where(participants.c.source == Source.HUMAN)
        .order_by(resumed_browsers.c.at)
    ).all()


def _retire_if_ended(db: Connection, preview: Person) -> bool:
    """Free the link of a preview that has ended, so that it can be taken again."""
    person = load_person(db, preview.participant, to_change=True)
    stopped = person.status in (Status.FAILED_CHECK, Status.WITHDRAWN)
    if ended := stopped or person.questionnaire is not None:
        identity = update(identities).filter_by(participant=person.id)
        db.execute(identity.values(recruiter_id=person.id))
    return ended


def _change_listing(db: Connection, participant: str, visitor: Visitor) -> None:
    """Move somebody from one listing, such as a pilot, to another, which will then pay them."""
    if load_person(db, participant, to_change=True).finished_at:
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.already_finished")
    identity = update(identities).filter_by(participant=participant)
    db.execute(identity.values(listing=visitor.listing, session_hash=visitor.session_hash))


def closed_to(db: Connection, site: Site, visitor: Visitor) -> Outcome | None:
    """Why a new visitor cannot start. Previews and rehearsals always can."""
    if visitor.source is not Source.HUMAN:
        return None
    if get_state(db, PAUSED):
        return Outcome.PAUSED
    return Outcome.FULL if is_full(db, site.study.settings) else None


def note_return(db: Connection, participant: str) -> None:
    person = load_person(db, participant, to_change=True)
    if position_of(db, person).stage in ("check", "task"):
        change_person(db, participant, last_seen_at=time(), page_closed=False)
        log_event(db, participant, "reload", f"with {person.answered} answers saved")


def enrol(db: Connection, site: Site, visitor: Visitor, consent: Consent) -> str:
    """Call this, and the checks that allow it, in one exclusive transaction."""
    if visitor.source is Source.HUMAN:
        require_frozen_design(db, site)  # another server may have been started on another file
        if _starts_in_last_hour(db, visitor.browser_hash) >= MAX_STARTS_AN_HOUR:
            raise Refusal(HTTPStatus.FORBIDDEN, "refusals.too_many_starts")
        site.study.note_participants()
        settle_if_new(db)
    version, promised = read_offer(site, consent.consent_version)
    shown = select(consents.c.version).where(consents.c.version == version)
    if not db.scalar(shown):
        raise Refusal(HTTPStatus.CONFLICT, "refusals.consent_changed")
    curriculum, rotation = visitor.condition or (None, None)
    person = ParticipantRecord(
        id=new_participant_id(),
        source=visitor.source,
        status=Status.CONSENTED,
        design=site.design_id,
        consent=version,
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
    known_as["promised"] = promised.model_dump()
    db.execute(insert(identities).values(participant=person.id, **known_as))
    return person.id


def _starts_in_last_hour(db: Connection, browser_hash: str) -> int:
    person = participants.c
    return db.execute(
        select(func.count())
        .join_from(participants, identities)
        .where(identities.c.browser_hash == browser_hash)
        .where(person.source == Source.HUMAN, person.enrolled_at > time() - HOUR)
    ).scalar_one()


def take_check(db: Connection, site: Site, participant: str, attempt: Attempt) -> None:
    """Mark an attempt, and assign a condition on a pass. Call this in an exclusive transaction."""
    settings, person = site.study.settings, load_person(db, participant, to_change=True)
    if person.status != Status.CONSENTED or attempt.attempt <= person.check_attempts:
        return  # a resend
    questions = check_questions(settings)
    if len(attempt.choices) != len(questions) or not all(
        0 <= choice < len(q.options) for q, choice in zip(questions, attempt.choices, strict=True)
    ):
        raise Refusal(HTTPStatus.BAD_REQUEST, "refusals.check_changed")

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
