"""What a participant has earned, from what they were promised and what they did."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, case, func, insert, literal, select

from server.participants.links import Recruiter
from server.participants.people import Person
from server.participants.sessions import last_begun, sessions_of
from server.payments.promises import stored_promise
from study.settings.recruitment import Outcome, Payment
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
from study.storage.tables.money import PAID_STATUSES, early_exits, submissions

SYMBOLS = {"GBP": "£", "USD": "$", "EUR": "€"}


@cache
def pay_records(session: int) -> Select[Any]:
    """A row for each participant, with all that bears on their pay for one session."""
    person, later, spans = participants.c, later_identities, later_sessions

    def own(table: Table, number: int = session) -> ColumnElement[bool]:
        return (table.c.participant == person.id) & (table.c.session == number)

    columns: dict[str, ColumnElement[Any]]
    if session == 1:
        count = func.coalesce(spans.c.first_trial - 1, person.trial_count)
        answered: ColumnElement[int] = person.answered
        columns = {name: identities.c[name] for name in ("listing", "session_hash", "hit_rate")}
        columns |= {name: person[name] for name in ("status", "enrolled_at", "finished_at")}
    else:
        count = func.coalesce(spans.c.last_trial - spans.c.first_trial + 1, 0)
        answered = func.coalesce(person.answered - spans.c.first_trial + 1, 0)
        columns = {n: later.c[n] for n in ("listing", "session_hash", "hit_rate", "finished_at")}
        under_way = (person.status == Status.FINISHED) & later.c.finished_at.is_(None)
        columns["status"] = case((under_way, Status.ACTIVE.value), else_=person.status)
        # The time at which they began does not outlive a withdrawal.
        columns["enrolled_at"] = func.coalesce(later.c.finished_at, person.enrolled_at)
    columns |= {
        "session": literal(session),
        "trial_count": count,
        "answered": case((answered > count, count), (answered > 0, answered), else_=0),
        "first_listing": identities.c.listing,
        "early_outcome": early_exits.c.outcome,
        "submission": submissions.c.id,
        "submission_status": submissions.c.status,
    }
    return (
        select(*identities.c["participant", "recruiter", "recruiter_id", "promised"])
        .add_columns(*early_exits.c["share_answered", "share_hit"])
        .add_columns(*(column.label(name) for name, column in columns.items()))
        .select_from(participants.join(identities))
        .outerjoin(later, own(later))
        .outerjoin(spans, own(spans, max(session, 2)))  # the first ends where the second begins
        .outerjoin(early_exits, own(early_exits))
        .outerjoin(submissions, own(submissions))
        .order_by(person.enrolled_at, person.id)
    )


def payees(session: int = 1) -> Select[Any]:
    """The same for people who enrolled here and came to that session, as nobody else is paid."""
    human = participants.c.source == Source.HUMAN, participants.c.design.is_not(None)
    came = [later_identities.c.session == session] if session > 1 else []
    return pay_records(session).where(*human, *came)


def all_payees(db: Connection, participant: str | None = None) -> list[Person]:
    """The rows of `payees` for every session, or one participant's."""
    last = db.scalar(select(func.max(later_identities.c.session))) or 1
    chosen = [participants.c.id == participant] if participant else []
    return [row for n in range(1, last + 1) for row in db.execute(payees(n).where(*chosen))]


def pay_record(db: Connection, participant: str, session: int) -> Person:
    return db.execute(pay_records(session).where(participants.c.id == participant)).one()


@dataclass(frozen=True)
class Earnings:
    outcome: Outcome | None
    """Which code they get, or None while they are under way. A later withdrawal changes nothing."""
    hit_rate: float | None = None
    """A finisher's share of hits."""
    base_cents: int = 0
    bonus_cents: int = 0
    """All that reaches them as a bonus. After a withdrawal, that includes a share of base pay."""


def earnings(payment: Payment, record: Person) -> Earnings:
    """From a row of `pay_records`. `payment` matters only where no promise was stored."""
    promised = stored_promise(payment, record.promised).of_session(record.session)
    outcome = _outcome(record)
    if record.hit_rate is not None:
        base = 0 if record.recruiter == Recruiter.SONA else promised.base_cents
        return Earnings(outcome, record.hit_rate, base, bonus_cents(promised, record.hit_rate))
    if not record.share_answered or not pays_part(promised, record.recruiter):
        return Earnings(outcome)
    paid_in_full = record.submission_status in PAID_STATUSES
    part_pay = 0 if paid_in_full else round(promised.base_cents * record.share_answered)
    return Earnings(outcome, bonus_cents=part_pay + bonus_cents(promised, record.share_hit))


def bonus_cents(payment: Payment, hit_rate: float) -> int:
    return round(100 * payment.max_bonus * hit_rate)


def pays_part(payment: Payment, recruiter: str) -> bool:
    """Whether withdrawing during the task is paid. A SONA credit cannot be given in part."""
    has_pay = payment.base > 0 or payment.max_bonus > 0
    return payment.pay_withdrawn and has_pay and recruiter != Recruiter.SONA


def note_early_exit(db: Connection, person: Person) -> None:
    """Keep what somebody's code and pay depend on. Call this before a withdrawal erases it."""
    if not db.scalar(select(identities.c.participant).filter_by(participant=person.id)):
        return  # they were imported under an anonymous id, and nobody pays them here
    begun = last_begun(sessions_of(db, person.id))
    record = pay_record(db, person.id, begun.session if begun else 1)
    if record.finished_at or record.status in (Status.FINISHED, Status.WITHDRAWN):
        return
    own = trials.c.participant == person.id, trials.c.session == record.session
    counts = select(func.count()).join_from(responses, trials)
    hits = db.execute(counts.where(*own, responses.c.correct)).scalar_one()
    trial_count = record.trial_count or 1  # which is 0 until a schedule is assigned
    failed = person.status == Status.FAILED_CHECK
    db.execute(
        insert(early_exits).values(
            participant=person.id,
            session=record.session,
            outcome=Outcome.FAILED_CHECK if failed else Outcome.WITHDRAWN,
            share_answered=record.answered / trial_count,
            share_hit=hits / trial_count,
        )
    )


def money_text(cents: float, currency: str) -> str:
    """Such as "£1.50", or "1.50 CHF"."""
    amount, code = f"{cents / 100:.2f}", currency.upper()
    return SYMBOLS[code] + amount if code in SYMBOLS else f"{amount} {code}"


def _outcome(record: Person) -> Outcome | None:
    if record.finished_at:
        return Outcome.COMPLETED
    if record.status in (Status.FAILED_CHECK, Status.WITHDRAWN):
        return Outcome(record.early_outcome or record.status)
    return None
