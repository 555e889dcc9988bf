"""Opening places on Prolific, at launch and to replace people, and what they can cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from server.participants.assignment import places_wanted
from server.payments.earnings import earnings
from server.payments.reconciliation import Case
from server.recruiters.prolific.api import Cost, Listing, ProlificApi, ProlificError
from server.recruiters.prolific.drafting import prolific_table
from server.state import PAUSED, get_state
from study.errors import UserError
from study.folder import Study
from study.storage.database import snapshot
from study.storage.tables.money import PAID_STATUSES, SubmissionStatus

HANDED_IN = (*PAID_STATUSES, SubmissionStatus.AWAITING_REVIEW, SubmissionStatus.UNKNOWN)
UNDER_WAY = (SubmissionStatus.ACTIVE, SubmissionStatus.RESERVED)


@dataclass(frozen=True)
class Outlay:
    """The most that a listing can cost, with fees and tax, if every bonus to come is a full one."""

    fixed_cents: float
    cents_a_place: float

    def cents_for(self, places: int) -> float:
        return self.fixed_cents + places * self.cents_a_place

    def places_within(self, budget: float) -> int:
        spare = 100 * budget - self.fixed_cents + 0.5  # sums are shown to the nearest cent
        return int(spare // self.cents_a_place)


@dataclass(frozen=True)
class TopUp:
    wanted: int
    """Usable participants who are still wanted."""
    needed: int
    """The total of places on Prolific that would bring them."""
    allowed: int
    """As many of those as the budget allows."""


def outlay(study: Study, listing: Listing, cost: Cost, cases: Sequence[Case] = ()) -> Outlay:
    payment = study.settings.payment
    here = [c for c in cases if not c.elsewhere and c.submission.id]
    earned = sum(earnings(payment, case.record).extra_cents for case in here if case.record)
    no_longer_at_stake = places_spent(cases) * payment.max_bonus_cents
    return Outlay(
        cost.with_fees(earned - no_longer_at_stake),
        cost.with_fees(listing.reward + payment.max_bonus_cents),
    )


def places_spent(cases: Sequence[Case]) -> int:
    """Places that can bring no more data. Prolific itself reopens a returned or timed-out one."""
    return sum(
        case.submission.status in HANDED_IN
        or (case.submission.status in UNDER_WAY and case.finished)
        for case in cases
    )


def publish(api: ProlificApi, study_id: str) -> None:
    try:
        api.publish(study_id)
    except ProlificError:
        if api.listing(study_id).is_draft:  # or else only the reply was lost
            raise


def plan_top_up(study: Study, cases: Sequence[Case], most: Outlay) -> TopUp:
    """The result is a total and not an increase, so asking twice adds nothing twice."""
    if (budget := prolific_table(study).budget) is None:
        raise UserError(
            "Set recruitment.prolific.budget to the most that the study may cost, with bonuses,"
            " fees and tax. Places are added only within it."
        )
    with snapshot(study.engine) as db:
        wanted, paused = places_wanted(db, study.settings), get_state(db, PAUSED)
    if paused:
        raise UserError("Enrolment is paused, so newcomers would be turned away. Resume it first.")
    needed = places_spent(cases) + wanted if wanted else 0
    return TopUp(wanted, needed, min(needed, most.places_within(budget)))
