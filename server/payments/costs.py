"""What a study owes, what it will cost, and what it pays an hour. Recruiters' fees come on top."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from sqlalchemy import Connection, select

from server.participants.people import Person
from server.payments.earnings import all_payees, money_text, payees
from server.payments.ledger import ON_A_LIST, Entry, entries, total_cents
from server.payments.promises import still_to_come
from server.recruiters.prolific import MINIMUM_HOURLY_CENTS
from study.settings import Settings
from study.settings.recruitment import Payment
from study.storage.sample import usable
from study.storage.tables import Source, Status, later_sessions, participants
from study.storage.tables.money import NOT_OWED, PayKind, PayStage, SubmissionStatus

STAGES = {
    PayStage.OWED: "not yet listed or paid",
    PayStage.RECORDED: "in batch {}, whose list `curriculab payments` has yet to write",
    PayStage.LISTED: "listed in batch {}, and not yet confirmed as paid",
    PayStage.SENT: "sent to Prolific in batch {}, with no answer",
    PayStage.ACCEPTED: "accepted by Prolific in batch {}",
    PayStage.PAID: "paid in batch {}",
}


@dataclass(frozen=True)
class MoneyFigures:
    people_to_pay: int
    """People who are owed base pay, a bonus or both."""
    base_owed_cents: int
    """Neither seen approved on Prolific, nor confirmed as paid by hand."""
    bonuses_owed_cents: int
    """Neither sent nor confirmed as paid by hand. Part payments are among them."""
    people_listed: int
    """Those to pay who are on a list that nobody has confirmed as paid."""
    projected_total_cents: int
    """All that was earned, and base pay and the mean bonus for each place still wanted. Later
    sessions that are still to come count at `payment.return_rate`."""
    median_minutes: float | None
    """This and the hourly pay are of the first session."""
    hourly_base_cents: float | None
    """At the median of the base pay that finishers were promised."""
    below_minimum: bool
    """The study recruits on Prolific, and pays less an hour than Prolific allows."""
    bonuses_in_doubt: int
    """Sent to Prolific, with no answer."""
    returned_with_data: int
    """Finishers who returned the study, which can be a withdrawal of consent."""


def money_figures(db: Connection, settings: Settings, wanted: int) -> MoneyFigures:
    """`wanted` is the number of places still wanted."""
    payment = settings.payment
    found = [entry for entry in entries(db, payment) if not entry.is_forfeited]
    unpaid = [entry for entry in found if entry.stage in (PayStage.OWED, *ON_A_LIST)]
    finishers = db.execute(payees().where(participants.c.finished_at.is_not(None))).all()
    hit_rates = [r.hit_rate or 0 for r in finishers if r.submission_status not in NOT_OWED]
    hit_rate = fmean(hit_rates or [1])

    def expected(pay: Payment, returns_needed: int) -> float:
        earned = pay.base_cents + pay.max_bonus_cents * hit_rate
        return earned * settings.share_expected_at(1 + returns_needed)

    next_one = sum(expected(payment.of_session(n), n - 1) for n in settings.design.sessions)
    to_come = sum(expected(p.pay, p.returns_needed) for p in still_to_come(db, payment))

    times = minutes_taken(db, settings)
    minutes = median(times) if times else None
    promised = [e.cents for e in found if e.kind is PayKind.BASE and e.session == 1]
    base = median(promised or [payment.base_cents])
    hourly = 60 * base / minutes if minutes and base else None
    return MoneyFigures(
        people_to_pay=len({entry.participant for entry in unpaid}),
        base_owed_cents=total_cents(e for e in unpaid if e.kind is PayKind.BASE),
        bonuses_owed_cents=total_cents(e for e in unpaid if e.kind is PayKind.BONUS),
        people_listed=len({e.participant for e in unpaid if e.stage in ON_A_LIST}),
        projected_total_cents=round(total_cents(found) + to_come + wanted * next_one),
        median_minutes=minutes,
        hourly_base_cents=hourly,
        below_minimum=hourly is not None and hourly < minimum_hourly_cents(settings),
        bonuses_in_doubt=sum(entry.stage is PayStage.SENT for entry in found),
        returned_with_data=sum(
            r.status == Status.FINISHED and r.submission_status == SubmissionStatus.RETURNED
            for r in finishers
        ),
    )


def minutes_taken(db: Connection, settings: Settings, session: int = 1) -> list[float]:
    """From consent to the last answer, for usable finishers. Those who rushed would flatter it."""
    person = participants.c
    seconds = select(person.finished_at - person.enrolled_at).where(
        person.source == Source.HUMAN, person.design.is_not(None), usable(settings.exclusions)
    )
    if session > 1:
        later = later_sessions.c
        seconds = seconds.with_only_columns(later.finished_at - later.started_at)
        seconds = seconds.join_from(participants, later_sessions).where(later.session == session)
    return [taken / 60 for taken in db.scalars(seconds) if taken is not None]


def minimum_hourly_cents(settings: Settings) -> int:
    if settings.recruitment.prolific is None:
        return 0
    return MINIMUM_HOURLY_CENTS.get(settings.payment.currency.upper(), 0)


def describe_pay(db: Connection, settings: Settings, participant: str) -> str:
    """One participant's pay, and their submission if one has been seen."""
    found = [e for e in entries(db, settings.payment, participant) if not e.is_reward]
    described = [
        (f"Session {record.session}: " if len(settings.design.sessions) > 1 else "")
        + _describe(settings, record, [e for e in found if e.session == record.session])
        for record in all_payees(db, participant)
    ]
    return " ".join(described) or "No bonus."


def _describe(settings: Settings, record: Person, found: Sequence[Entry]) -> str:
    bonus = "A bonus" if record.finished_at else "A part payment"
    sentences = [
        f"{'Base pay' if entry.kind is PayKind.BASE else bonus} of"
        f" {money_text(entry.cents, settings.payment.currency)},"
        f" {STAGES[entry.stage].format(entry.batch)}."
        for entry in found
    ]
    if all(entry.kind is PayKind.BASE for entry in found):
        sentences.append("No bonus.")
    if record.submission_status:
        sentences.append(f"Their submission was last seen as: {record.submission_status}.")
    return " ".join(sentences)
