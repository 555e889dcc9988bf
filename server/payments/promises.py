"""The pay that each person was offered, which no later edit of the study file changes.

A page can stay open while the server is restarted with other pay. So the offer goes to the page
with the consent form, sealed, and comes back with the consent.
"""

from dataclasses import dataclass
from http import HTTPStatus
from itertools import groupby, takewhile
from typing import Any

from sqlalchemy import Connection, select

from server.participants.sessions import Attendance, attendance, is_expected_back
from server.refusal import Refusal
from server.site import Site
from study.settings.recruitment import LaterPayment, Payment
from study.storage.tables import Source, identities, later_sessions, participants


@dataclass(frozen=True)
class Promise:
    """What one person was offered for a later session that they have yet to finish."""

    recruiter: str
    session: int
    returns_needed: int
    """How many more sessions they must finish to earn it, this one included."""
    pay: Payment


def offer_version(site: Site) -> str:
    """Name the consent text and the pay that a new visitor is shown."""
    payment = site.study.settings.payment
    amounts = [payment.base_cents, payment.max_bonus_cents, int(payment.pay_withdrawn)]
    for session in _with_pay_set(payment):
        later = payment.of_session(session)
        amounts += [session, later.base_cents, later.max_bonus_cents]
    return _sealed(site, ".".join([site.consent_version, *map(str, amounts)]))


def read_offer(site: Site, version: str) -> tuple[str, Payment]:
    """Return the consent text's version and the pay that `offer_version` named."""
    payment, (consent, *rest) = site.study.settings.payment, version.split(".")
    if not rest:  # the page was opened under a release that named only the text
        return consent, payment
    if version != _sealed(site, version.rpartition(".")[0]):
        raise Refusal(HTTPStatus.CONFLICT, "refusals.consent_changed")
    base, bonus, part, *later = map(int, rest[:-1])
    offered = {"base": base / 100, "max_bonus": bonus / 100, "pay_withdrawn": bool(part)}
    sessions = {
        session: {"base": cents / 100, "max_bonus": most / 100}
        for session, cents, most in zip(later[::3], later[1::3], later[2::3], strict=True)
    }
    return consent, stored_promise(payment, offered | {"sessions": sessions})


def promised_to(db: Connection, payment: Payment, participant: str | None) -> Payment:
    """What a participant was offered. A visitor who has yet to enrol is offered `payment`."""
    stored = select(identities.c.promised).filter_by(participant=participant)
    return stored_promise(payment, db.scalar(stored) if participant else None)


def stored_promise(payment: Payment, stored: dict[str, Any] | None) -> Payment:
    """The study file stands in where nothing was promised, as under release 0.1.0."""
    sessions = dict(payment.sessions)
    for number, offered in (stored or {}).get("sessions", {}).items():
        if offered["base"] is not None:
            amounts = {key: offered[key] for key in ("base", "max_bonus")}
            in_file = sessions.get(int(number), LaterPayment())
            sessions[int(number)] = in_file.model_copy(update=amounts)
    return payment.model_copy(update=(stored or {}) | {"sessions": sessions})


def still_to_come(db: Connection, payment: Payment) -> list[Promise]:
    """The later sessions that people who finished the first may yet finish."""
    later = later_sessions.c
    unfinished = (
        select(identities, later.session, attendance().label("attendance"))
        .select_from(participants.join(identities).join(later_sessions))
        .where(participants.c.source == Source.HUMAN, participants.c.design.is_not(None))
        .where(participants.c.finished_at.is_not(None), later.finished_at.is_(None))
        .where(is_expected_back())
        .order_by(later.participant, later.session)
    )
    return [
        Promise(
            r.recruiter, r.session, ahead, stored_promise(payment, r.promised).of_session(r.session)
        )
        for _, rows in groupby(db.execute(unfinished), key=lambda row: row.participant)
        for ahead, r in enumerate(takewhile(lambda row: row.attendance != Attendance.LATE, rows), 1)
    ]


def _with_pay_set(payment: Payment) -> list[int]:
    return [session for session, later in payment.sessions.items() if later.base is not None]


def _sealed(site: Site, offer: str) -> str:
    return f"{offer}.{site.keys.seal(offer)[:20]}"
