"""Approving finishers and paying bonuses through the API, so that nobody is ever paid twice.

A submission can be approved only once, so asking again is safe. A bonus is paid as often as it is
asked for. So it is claimed in the ledger first, asked for once, and released only when it is
certain that nothing was paid. Wherever the command dies, a bonus is unclaimed and unpaid, or paid,
or named as in doubt.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from server.participants.links import Recruiter
from server.payments import ledger
from server.payments.budget import bonuses_spent, committed, require_within_budget, within_budget
from server.payments.home import stored_takeover
from server.payments.ledger import Entry, total_cents
from server.payments.lists import bonus_lines
from server.payments.payer import Payer
from server.payments.reconciliation import Case, Finding, by_finding
from server.payments.review import (
    Review,
    cases_here,
    describe_bonuses,
    look_up_bonuses,
    read_cases,
    read_entries,
)
from server.recruiters.prolific import MAX_BONUSES
from server.recruiters.prolific.api import (
    MAX_APPROVALS,
    Cost,
    Listing,
    NotDone,
    ProlificApi,
    ProlificError,
)
from server.recruiters.prolific.study_file import listing_id
from study.errors import UserError
from study.folder import Study
from study.storage.database import snapshot, transaction
from study.storage.tables.money import PAID_STATUSES, PayStage

APPROVAL_ROUNDS = 3


@dataclass(frozen=True)
class PayPlan:
    session: int
    approvals: list[str]
    """Submissions' ids."""
    bonuses: list[Entry]
    held_back: list[Entry]
    """This listing's other bonuses that are owed."""
    cents: float
    """What carrying it out costs, with fees and tax."""
    must_run_again: bool
    """Somebody is left out for a reason that only time will remove."""


class BonusesInDoubt(UserError):
    """A request to pay went out, and nothing says whether it was carried out."""


def plan_payment(study: Study, review: Review, listing: Listing, cost: Cost) -> PayPlan:
    """Plan for the one session that was reviewed. Raise if it would go over the budget."""
    session, here = review.session or 1, cases_here(review.cases)
    found = [entry for entry in review.entries if entry.sitting in here]

    def held_back(entry: Entry) -> str | None:
        if others := review.other_bonuses.get(entry.sitting):
            return describe_bonuses(study, others)
        return entry.held_back or _why_no_bonus(here[entry.sitting])

    owed = [replace(entry, held_back=held_back(entry)) for entry in ledger.owed(found)]
    bonuses = [entry for entry in owed if not entry.held_back]
    approvals = [case.submission.id for case in by_finding(review.cases)[Finding.READY]]
    if new := len(approvals) * listing.reward + total_cents(bonuses):
        approved = sum(case.submission.status in PAID_STATUSES for case in review.cases)
        others = [e for e in within_budget(study, review.entries) if e.session != session]
        spent = approved * listing.reward + bonuses_spent(found) + committed(others)
        require_within_budget(study, cost.with_fees(spent + new))
    held = [entry for entry in owed if entry.held_back]
    changing = any(case.submission.is_changing for case in here.values())
    too_soon = bool(held and review.minutes_to_wait)
    return PayPlan(session, approvals, bonuses, held, cost.with_fees(new), changing or too_soon)


def unsettled_elsewhere(review: Review) -> Counter[str]:
    """By listing, the people of other listings, such as a pilot, who may still be owed."""
    others = {(c.record.participant, c.session) for c in review.cases if c.record and c.elsewhere}
    listings = {
        entry.participant: entry.record.listing
        for entry in review.entries
        if entry.sitting in others and entry.stage in (PayStage.OWED, PayStage.SENT)
        if entry.record.listing and not entry.is_forfeited
    }
    return Counter(listings.values())


def unsettled_in_other_sessions(review: Review) -> Counter[int]:
    """By session, the people from Prolific who may still be owed."""
    sittings = {
        entry.sitting
        for entry in review.entries
        if entry.session != review.session and entry.stage is PayStage.OWED
        if entry.record.recruiter == Recruiter.PROLIFIC and not entry.is_forfeited
    }
    return Counter(session for _, session in sorted(sittings))


def promised_more(review: Review, listing: Listing) -> list[Entry]:
    """Rewards that approving leaves short. Only a later session's is promised before its advert."""
    here = cases_here(review.cases)
    later = [entry for entry in review.entries if entry.session > 1 and entry.sitting in here]
    return [entry for entry in later if entry.is_reward and entry.cents > round(listing.reward)]


def carry_out(
    payer: Payer, api: ProlificApi, plan: PayPlan, on_batch: Callable[[str, list[Entry]], None]
) -> list[Entry]:
    """Approve and pay. Returns the bonuses that were left out, as things changed meanwhile."""
    study, changed = payer.study, []
    payer.require_right()
    with snapshot(study.engine) as db:
        if plan.bonuses and stored_takeover(db).minutes_to_wait:
            raise UserError("Another copy of the study paid while this one waited. Run this again.")
    _approve(study, api, plan.session, plan.approvals)
    for start in range(0, len(plan.bonuses), MAX_BONUSES):
        planned = plan.bonuses[start : start + MAX_BONUSES]
        here = cases_here(read_cases(study, api, plan.session))
        # An approval since the plan was made shrinks a part payment.
        amounts = {e.key: e.cents for e in ledger.owed(read_entries(study)) if not e.held_back}
        due = {}
        for entry in planned:
            case = here.get(entry.sitting)
            if case and not _why_no_bonus(case) and amounts.get(entry.key) == entry.cents:
                due[case.submission.id] = entry
            else:
                changed.append(replace(entry, held_back="their status has just changed"))
        if due:
            on_batch(_pay_batch(payer, api, plan.session, due), list(due.values()))
    return changed


def _approve(study: Study, api: ProlificApi, session: int, submission_ids: Sequence[str]) -> None:
    """Approve those of these that still await review."""
    for rounds_left in reversed(range(APPROVAL_ROUNDS)):
        try:
            for start in range(0, len(submission_ids), MAX_APPROVALS):
                api.approve(submission_ids[start : start + MAX_APPROVALS])
            break
        except ProlificError:  # one may have been returned since, or approved by a lost request
            cases = read_cases(study, api, session)
            ready = {case.submission.id for case in by_finding(cases)[Finding.READY]}
            submission_ids = [each for each in submission_ids if each in ready]
            if submission_ids and not rounds_left:
                raise
    read_cases(study, api, session)  # so that the dashboard has the approvals


def _pay_batch(
    payer: Payer, api: ProlificApi, session: int, by_submission: dict[str, Entry]
) -> str:
    study, due = payer.study, list(by_submission.values())
    lines = bonus_lines({submission: entry.cents for submission, entry in by_submission.items()})
    bulk, cents = api.set_up_bonuses(listing_id(study, session), lines), total_cents(due)
    if not cents <= bulk.total_amount <= 2 * cents + len(due):  # fees and tax add about half
        raise UserError(
            f"Prolific would charge {bulk.total_amount / 100:.2f} for bonuses of {cents / 100:.2f},"
            " so they were not paid. List them with `curriculab payments` instead."
        )
    batch, asked = "", False
    try:
        with payer.recording() as db:
            batch = ledger.claim(db, study.settings.payment, due, PayStage.SENT)
        asked = True
        api.pay_bonuses(bulk)
    except ProlificError as error:
        if asked and not isinstance(error, NotDone):
            _require_shown(study, api, session, batch, error)
            return batch
        with transaction(study.engine, exclusive=True) as db:
            ledger.release(db, due, batch)
        raise UserError(f"{error} These bonuses were not paid, and are still owed.") from None
    with transaction(study.engine) as db:
        ledger.advance(db, due, batch, PayStage.ACCEPTED)
    return batch


def _require_shown(
    study: Study, api: ProlificApi, session: int, batch: str, error: ProlificError
) -> None:
    """After a request to pay has had no answer, ask Prolific what was paid."""
    look_up_bonuses(study, api, read_cases(study, api, session))
    if any(e.batch == batch and e.stage is not PayStage.PAID for e in read_entries(study)):
        raise BonusesInDoubt(f"{error} Stopped. Run this again to pay anybody who is left.")


def _why_no_bonus(case: Case) -> str | None:
    """A finisher's goes with their approval. One who cannot be approved needs a look first."""
    if case.finished and case.findings[0] not in (Finding.READY, Finding.SETTLED):
        return f"finished, and cannot be approved yet: {case.submission.status}"
    if case.submission.is_changing:
        return "Prolific is still changing their status"
    return None
