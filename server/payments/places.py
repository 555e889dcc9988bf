"""Opening places on Prolific, at launch and to replace people, and what they can cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from server.participants.assignment import places_wanted
from server.participants.links import Recruiter
from server.payments.budget import within_budget
from server.payments.ledger import Entry, total_cents
from server.payments.promises import still_to_come
from server.payments.reconciliation import HANDED_IN, Case
from server.payments.review import cases_here, read_entries
from server.recruiters.prolific.api import Cost, Listing, ProlificApi, ProlificError
from server.recruiters.prolific.study_file import prolific_table
from server.state import PAUSED, get_state
from study.errors import UserError
from study.folder import Study
from study.storage.database import snapshot
from study.storage.tables.money import SubmissionStatus

UNDER_WAY = (SubmissionStatus.ACTIVE, SubmissionStatus.RESERVED)


@dataclass(frozen=True)
class MaximumCost:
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
    """The total that the budget allows."""
    now: int
    stalled: int
    """Places that were given back after the study stopped, which only starting it reopens."""

    @property
    def total(self) -> int:
        """Places can be raised, and never lowered."""
        return max(self.now, min(self.needed, self.allowed))

    @property
    def opened(self) -> int:
        return self.total - self.now + self.stalled if self.total <= self.allowed else 0


def maximum_cost(
    study: Study, listing: Listing, cost: Cost, cases: Sequence[Case] = ()
) -> MaximumCost:
    """`listing` is the first session's. Each of its places can bring somebody to all the others."""
    payment, here = study.settings.payment, cases_here(cases)
    later = study.settings.design.sessions[1:]
    beyond_reward = payment.max_bonus_cents + sum(payment.of_session(n).most_cents for n in later)
    found = read_entries(study) if here or later else []
    earned = total_cents(e for e in found if e.sitting in here and not e.is_reward)
    no_longer_at_stake = places_spent(cases) * beyond_reward
    fixed = earned + (_most_for_later_sessions(study, found) if later else 0) - no_longer_at_stake
    return MaximumCost(cost.with_fees(fixed), cost.with_fees(listing.reward + beyond_reward))


def _most_for_later_sessions(study: Study, found: Sequence[Entry]) -> int:
    """What the first session's finishers have earned since, and can still earn."""
    payment = study.settings.payment

    def reward(session: int, promised_cents: int) -> int:
        """Prolific pays everybody the same, so a rise reaches those who were promised less."""
        return max(promised_cents, payment.of_session(session).base_cents)

    with snapshot(study.engine) as db:
        to_come = [p for p in still_to_come(db, payment) if p.recruiter == Recruiter.PROLIFIC]
    earned = [e for e in within_budget(study, found) if e.session > 1 and not e.is_forfeited]
    return sum(reward(e.session, e.cents) if e.is_reward else e.cents for e in earned) + sum(
        reward(p.session, p.pay.base_cents) + p.pay.max_bonus_cents for p in to_come
    )


def places_spent(cases: Sequence[Case]) -> int:
    """Places that can bring no more data. One that is returned or timed out can be used again."""
    return sum(
        (case.submission.status in HANDED_IN and not case.submission.awaits_return)
        or (case.submission.status in UNDER_WAY and case.finished)
        for case in cases
    )


def holds_a_place(case: Case) -> bool:
    return case.submission.status in (*HANDED_IN, *UNDER_WAY)


def places_stalled(listing: Listing, cases: Sequence[Case]) -> int:
    held = sum(map(holds_a_place, cases))
    return max(0, listing.total_available_places - held) if listing.has_stopped else 0


def set_going(api: ProlificApi, study_id: str, action: Literal["PUBLISH", "START"]) -> Listing:
    """Return the study once its status has changed, or has had a minute to."""
    refusal = None
    try:
        api.transition(study_id, action)
    except ProlificError as error:
        refusal = error  # unless only the reply was lost
    listing = api.listing(study_id)
    if listing.is_draft or (action == "START" and listing.has_stopped):
        raise refusal or UserError(
            f"Prolific took the request, but the study is still {listing.status.lower()}. Look at"
            " it on Prolific's site: its project may lack the funds."
        )
    return listing


def plan_top_up(study: Study, listing: Listing, cases: Sequence[Case], most: MaximumCost) -> TopUp:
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
    stalled = places_stalled(listing, cases) if wanted else 0
    now = listing.total_available_places
    return TopUp(wanted, needed, most.places_within(budget), now, stalled)


def open_places(api: ProlificApi, listing: Listing, total: int) -> Listing:
    """Publish a draft with this many places, or raise a study's to it and start it again."""
    if listing.is_draft or total > listing.total_available_places:
        api.change(listing.id, {"total_available_places": total})
    listing = api.listing(listing.id)
    if listing.is_draft:
        return set_going(api, listing.id, "PUBLISH")
    return set_going(api, listing.id, "START") if listing.has_stopped else listing
