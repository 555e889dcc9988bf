"""Approving finishers and paying bonuses through the API, so that nobody is ever paid twice.

A submission can be approved only once, so asking again is safe. A bonus is paid as often as it is
asked for. So it is claimed in the database first, asked for once, and released only when it is
certain that nothing was paid. Wherever the command dies, a bonus is unclaimed and unpaid, or paid,
or named as in doubt.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import time

from server.participants.people import Person
from server.payments import ledger
from server.payments.earnings import earnings
from server.payments.ledger import Bonus
from server.payments.reconciliation import (
    Case,
    Finding,
    anybody_matches,
    by_finding,
    reconcile,
    remember,
)
from server.recruiters.prolific import MAX_BONUSES
from server.recruiters.prolific.api import MAX_APPROVALS, NotDone, ProlificApi, ProlificError
from server.recruiters.prolific.drafting import listing_id
from server.recruiters.prolific.places import HANDED_IN
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import snapshot, transaction
from study.storage.tables.money import PAID_STATUSES, BonusStage, SubmissionStatus

SETTLING_SECONDS = 3600
"""Prolific pays some minutes after it is asked. Until this has passed, no sign is no evidence."""

APPROVAL_ROUNDS = 3

_APPROVED_OR_AWAITING = (*PAID_STATUSES, SubmissionStatus.AWAITING_REVIEW)


@dataclass(frozen=True)
class PayPlan:
    approvals: list[str]
    """Submissions' ids."""
    bonuses: list[Bonus]
    """Each payee is a submission's id."""
    other_bonuses: dict[str, list[int]]
    """Those who are left alone, with the cents of each bonus that somebody else has sent them."""


def read_cases(study: Study, api: ProlificApi) -> list[Case]:
    """Reconcile with Prolific as it is now, and remember what it shows."""
    asked_at, shown = time(), api.submissions(listing_id(study))
    handed_in = sum(submission.status in HANDED_IN for submission in shown)
    with transaction(study.engine, exclusive=True) as db:
        cases = reconcile(db, shown, listing_id(study))
        if handed_in and not anybody_matches(cases):
            raise UserError(
                f"This database holds nobody from the Prolific study, where {handed_in} handed it"
                " in. If they all left before consent, wait for the first participant. Otherwise"
                " run this where the server's database is, with the same DATABASE_URL."
            )
        remember(db, cases, as_of=asked_at)
    with snapshot(study.engine) as db:
        return reconcile(db, shown, listing_id(study))


def unsettled_elsewhere(study: Study, cases: Sequence[Case]) -> Counter[str]:
    """By listing, the people of other listings, such as a pilot, who may still be owed."""

    def may_be_owed(record: Person) -> bool:
        status = record.submission_status
        if status in (SubmissionStatus.ABSENT, SubmissionStatus.REJECTED):
            return False
        reward = record.finished_at and status in (None, SubmissionStatus.AWAITING_REVIEW)
        bonus = not record.bonus_batch and earnings(study.settings.payment, record).extra_cents
        return bool(reward or bonus or record.bonus_stage == BonusStage.SENT)

    others = [case.record for case in cases if case.record and case.elsewhere]
    return Counter(record.listing for record in others if record.listing and may_be_owed(record))


def follow_up(
    study: Study, api: ProlificApi, cases: Sequence[Case], progress: Progress = silent
) -> list[Person]:
    """Record the bonuses that Prolific now shows as paid, and return those that it does not."""
    unconfirmed = {
        case.submission.id: case.record
        for case in cases
        if case.record and case.submission.id and not case.elsewhere
        if case.record.bonus_stage in (BonusStage.SENT, BonusStage.ACCEPTED)
    }
    shown = _bonuses_shown(api, list(unconfirmed), progress)
    paid = {i: record for i, record in unconfirmed.items() if record.bonus_cents in shown[i]}
    with transaction(study.engine) as db:
        ledger.advance(db, [record.participant for record in paid.values()], BonusStage.PAID)
    return [record for i, record in unconfirmed.items() if i not in paid]


def in_doubt(record: Person) -> bool:
    """Of a bonus that Prolific does not show: whether it had no answer, or is overdue."""
    return record.bonus_stage == BonusStage.SENT or _has_settled(record)


def declare_unpaid(study: Study, unconfirmed: Sequence[Person], batch: str) -> None:
    """The researcher has seen that a batch was never paid, so its bonuses are owed again."""
    records = [record for record in unconfirmed if record.bonus_batch == batch]
    if not records:
        raise UserError(f"No bonus of batch {batch!r} is in doubt.")
    if not all(map(_has_settled, records)):
        raise UserError(f"Batch {batch} was sent less than an hour ago, and may yet be paid. Wait.")
    with transaction(study.engine, exclusive=True) as db:
        ledger.release(db, [record.participant for record in records], batch)


def plan_payment(
    study: Study, api: ProlificApi, cases: Sequence[Case], progress: Progress = silent
) -> PayPlan:
    """Prolific is asked about each bonus, as a person or a copy of the study may have paid it."""
    payable = {
        case.record.participant: case.submission
        for case in cases
        if case.record and _may_have_a_bonus(case)
    }
    with snapshot(study.engine) as db:
        due = [
            replace(bonus, payee=payable[bonus.participant].id)
            for bonus in ledger.unclaimed(db, study.settings.payment)
            if bonus.cents and not bonus.held_back and bonus.participant in payable
        ]
    shown = _bonuses_shown(api, [bonus.payee for bonus in due], progress)
    if paid := [bonus for bonus in due if bonus.cents in shown[bonus.payee]]:
        with transaction(study.engine, exclusive=True) as db:
            ledger.claim(db, paid, BonusStage.PAID)
    return PayPlan(
        [case.submission.id for case in by_finding(cases)[Finding.READY]],
        [bonus for bonus in due if not shown[bonus.payee]],
        {
            payable[bonus.participant].prolific_id: shown[bonus.payee]
            for bonus in due
            if shown[bonus.payee] and bonus not in paid
        },
    )


def approve(study: Study, api: ProlificApi, submission_ids: Sequence[str]) -> list[Case]:
    """Approve those of these that still await review, and return how things then stand."""
    for rounds_left in reversed(range(APPROVAL_ROUNDS)):
        try:
            for start in range(0, len(submission_ids), MAX_APPROVALS):
                api.approve(submission_ids[start : start + MAX_APPROVALS])
            break
        except ProlificError:  # one may have been returned since, or approved by a lost request
            ready = {c.submission.id for c in by_finding(read_cases(study, api))[Finding.READY]}
            submission_ids = [each for each in submission_ids if each in ready]
            if submission_ids and not rounds_left:
                raise
    return read_cases(study, api)


def still_payable(due: Sequence[Bonus], cases: Sequence[Case]) -> list[Bonus]:
    payable = {case.submission.id for case in cases if _may_have_a_bonus(case)}
    return [bonus for bonus in due if bonus.payee in payable]


def pay_batch(study: Study, api: ProlificApi, due: Sequence[Bonus]) -> str:
    """Pay up to `MAX_BONUSES` bonuses, and return their batch's name."""
    lines = ledger.bonus_lines({bonus.payee: bonus.cents for bonus in due})
    bulk, cents = api.set_up_bonuses(listing_id(study), lines), sum(bonus.cents for bonus in due)
    if not cents <= bulk.total_amount <= 2 * cents + len(due):  # fees and tax add about half
        raise UserError(
            f"Prolific would charge {bulk.total_amount / 100:.2f} for bonuses of {cents / 100:.2f},"
            " so they were not paid. List them with `curriculab payments` instead."
        )
    people = [bonus.participant for bonus in due]
    with transaction(study.engine, exclusive=True) as db:
        ledger.require_live(db)
        batch = ledger.claim(db, due, BonusStage.SENT)
    try:
        api.pay_bonuses(bulk)
    except NotDone as error:
        with transaction(study.engine, exclusive=True) as db:
            ledger.release(db, people, batch)
        raise UserError(f"{error} These bonuses were not paid, and are still owed.") from None
    except ProlificError as error:
        raise BonusesInDoubt(str(error)) from None
    with transaction(study.engine) as db:
        ledger.advance(db, people, BonusStage.ACCEPTED)
    return batch


class BonusesInDoubt(UserError):
    """A request to pay went out, and nothing says whether it was carried out."""


def in_batches(due: Sequence[Bonus]) -> list[Sequence[Bonus]]:
    return [due[start : start + MAX_BONUSES] for start in range(0, len(due), MAX_BONUSES)]


def _may_have_a_bonus(case: Case) -> bool:
    """A finisher's goes with their approval. One who cannot be approved needs a look first."""
    if case.elsewhere or not case.submission.id:
        return False
    return case.submission.status in _APPROVED_OR_AWAITING or not case.finished


def _bonuses_shown(
    api: ProlificApi, submission_ids: Sequence[str], progress: Progress
) -> dict[str, list[int]]:
    shown = {}
    for done, submission_id in enumerate(submission_ids, 1):
        shown[submission_id] = api.bonuses_paid(submission_id)
        progress("Reading bonuses on Prolific", done, len(submission_ids))
    return shown


def _has_settled(record: Person) -> bool:
    return bool(time() > record.bonus_at + SETTLING_SECONDS)
