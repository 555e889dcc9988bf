"""What a participant has earned, from what they were promised and what they did."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select

from server.participants.links import Recruiter
from server.participants.people import Person
from server.payments.promises import stored_promise
from study.settings.recruitment import Outcome, Payment
from study.storage.tables import Source, Status, identities, participants, responses
from study.storage.tables.money import PAID_STATUSES, early_exits, submissions

SYMBOLS = {"GBP": "£", "USD": "$", "EUR": "€"}

PAY_RECORDS = (
    select(
        *participants.c["status", "enrolled_at", "finished_at", "answered", "trial_count"],
        identities,
        early_exits.c.outcome.label("early_outcome"),
        *early_exits.c["share_answered", "share_hit"],
        submissions.c.id.label("submission"),
        submissions.c.status.label("submission_status"),
    )
    .select_from(participants.join(identities))
    .outerjoin(early_exits, early_exits.c.participant == participants.c.id)
    .outerjoin(submissions, submissions.c.participant == participants.c.id)
    .order_by(participants.c.enrolled_at, participants.c.id)
)
"""A row for each participant, with all that bears on their pay."""

PAYEES = PAY_RECORDS.where(
    participants.c.source == Source.HUMAN, participants.c.design.is_not(None)
)
"""The same for people who enrolled here, as nobody else is ever paid."""


@dataclass(frozen=True)
class Earnings:
    outcome: Outcome | None
    """Which code they get, or None while they are under way. A later withdrawal changes nothing."""
    hit_rate: float | None = None
    """A finisher's share of hits."""
    base_cents: int = 0
    bonus_cents: int = 0
    """All that reaches them as a bonus. After a withdrawal, that includes a share of base pay."""


def earnings_of(db: Connection, payment: Payment, participant: str) -> Earnings:
    return earnings(payment, db.execute(PAY_RECORDS.where(participants.c.id == participant)).one())


def earnings(payment: Payment, record: Person) -> Earnings:
    """From a row of `PAY_RECORDS`. `payment` matters only where no promise was stored."""
    promised, outcome = stored_promise(payment, record.promised), _outcome(record)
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
    if person.finished_at or person.status in (Status.FINISHED, Status.WITHDRAWN):
        return
    hits = select(func.count()).where(responses.c.participant == person.id, responses.c.correct)
    trial_count = person.trial_count or 1  # which is 0 until a schedule is assigned
    failed = person.status == Status.FAILED_CHECK
    db.execute(
        insert(early_exits).values(
            participant=person.id,
            outcome=Outcome.FAILED_CHECK if failed else Outcome.WITHDRAWN,
            share_answered=person.answered / trial_count,
            share_hit=db.execute(hits).scalar_one() / trial_count,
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
