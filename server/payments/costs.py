"""What a study owes, what it will cost, and what it pays an hour. Recruiters' fees come on top."""

from dataclasses import dataclass
from statistics import fmean, median

from sqlalchemy import Connection, select

from server.participants.links import Recruiter
from server.participants.people import Person
from server.payments.earnings import PAY_RECORDS, PAYEES, earnings, money_text
from server.recruiters.prolific import MINIMUM_HOURLY_CENTS
from study.settings import Settings
from study.storage.sample import usable
from study.storage.tables import Source, Status, participants
from study.storage.tables.money import PAID_STATUSES, BonusStage, SubmissionStatus

NOT_OWED = (SubmissionStatus.REJECTED, SubmissionStatus.ABSENT)

STAGES = {
    BonusStage.RECORDED: "in batch {}, whose list `curriculab payments` has yet to write",
    BonusStage.LISTED: "listed in batch {}",
    BonusStage.SENT: "sent to Prolific in batch {}, with no answer",
    BonusStage.ACCEPTED: "accepted by Prolific in batch {}",
    BonusStage.PAID: "paid in batch {}",
}


@dataclass(frozen=True)
class MoneyFigures:
    people_to_pay: int
    """People who are owed base pay, a bonus or both."""
    base_owed_cents: int
    """For finishers whom no reconciliation has seen approved, rejected or absent."""
    bonuses_owed_cents: int
    """Neither listed nor sent. Part payments are among them."""
    projected_total_cents: int
    """All that was earned, and base pay and the mean bonus for each place still wanted."""
    median_minutes: float | None
    hourly_base_cents: float | None
    below_minimum: bool
    """The study recruits on Prolific, and pays less an hour than Prolific allows."""
    bonuses_in_doubt: int
    """Sent to Prolific, with no answer."""
    returned_with_data: int
    """Finishers who returned the study, which can be a withdrawal of consent."""


def money_figures(db: Connection, settings: Settings, wanted: int) -> MoneyFigures:
    """`wanted` is the number of places still wanted."""
    payment = settings.payment
    records = [r for r in db.execute(PAYEES) if r.submission_status not in NOT_OWED]
    extra = {r.participant: earnings(payment, r).extra_cents for r in records}
    bonus_owed = {r.participant for r in records if extra[r.participant] and not _has_gone(r)}
    salaried = [r for r in records if r.finished_at and r.recruiter != Recruiter.SONA]
    base_owed = {r.participant for r in salaried if r.submission_status not in PAID_STATUSES}
    so_far = [extra[r.participant] for r in records if r.finished_at]
    next_one = payment.base_cents + (fmean(so_far) if so_far else payment.max_bonus_cents)
    earned = payment.base_cents * len(salaried) + sum(extra.values())

    times = minutes_taken(db, settings)
    minutes = median(times) if times else None
    hourly = 60 * payment.base_cents / minutes if minutes and payment.base else None
    return MoneyFigures(
        people_to_pay=len(base_owed | bonus_owed),
        base_owed_cents=payment.base_cents * len(base_owed),
        bonuses_owed_cents=sum(extra[participant] for participant in bonus_owed),
        projected_total_cents=round(earned + wanted * next_one),
        median_minutes=minutes,
        hourly_base_cents=hourly,
        below_minimum=hourly is not None and hourly < minimum_hourly_cents(settings),
        bonuses_in_doubt=sum(r.bonus_stage == BonusStage.SENT for r in records),
        returned_with_data=sum(
            r.status == Status.FINISHED and r.submission_status == SubmissionStatus.RETURNED
            for r in records
        ),
    )


def minutes_taken(db: Connection, settings: Settings) -> list[float]:
    """From consent to the last answer, for usable finishers. Those who rushed would flatter it."""
    person = participants.c
    seconds = select(person.finished_at - person.enrolled_at).where(
        person.source == Source.HUMAN, person.design.is_not(None), usable(settings.exclusions)
    )
    return [taken / 60 for taken in db.scalars(seconds) if taken is not None]


def advertised_minutes(settings: Settings) -> int:
    return settings.payment.minutes or settings.design.guessed_minutes


def minimum_hourly_cents(settings: Settings) -> int:
    if settings.recruitment.prolific is None:
        return 0
    return MINIMUM_HOURLY_CENTS.get(settings.payment.currency.upper(), 0)


def describe_pay(db: Connection, settings: Settings, participant: str) -> str:
    """One participant's bonus, and their submission if one has been seen."""
    record = db.execute(PAY_RECORDS.where(participants.c.id == participant)).one_or_none()
    if record is None:
        return "No bonus."
    cents, sentence = earnings(settings.payment, record).extra_cents, "No bonus."
    if cents:
        kind = "A bonus" if record.finished_at else "A part payment"
        stage = STAGES[record.bonus_stage or BonusStage.LISTED].format(record.bonus_batch)
        where = stage if record.bonus_batch else "not yet listed or paid"
        sentence = f"{kind} of {money_text(cents, settings.payment.currency)}, {where}."
    if record.submission_status:
        sentence += f" Their submission was last seen as: {record.submission_status}."
    return sentence


def _has_gone(record: Person) -> bool:
    return bool(record.bonus_batch) and record.bonus_stage != BonusStage.RECORDED
