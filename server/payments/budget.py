"""Holding a Prolific study to `recruitment.prolific.budget`, before launch and at each payment.

One budget covers every session. Everybody is promised them all, so it must allow for everybody to
return, whatever `payment.return_rate` expects.
"""

from collections.abc import Iterator, Sequence

from server.participants.links import Recruiter
from server.payments.earnings import money_text
from server.payments.ledger import Entry, total_cents
from server.recruiters.prolific.api import Cost
from server.recruiters.prolific.study_file import listing_ids
from study.errors import UserError
from study.folder import Study
from study.storage.tables.money import PayStage


def budget_problems(study: Study) -> Iterator[str]:
    """For `check`, which cannot ask Prolific what its fees are."""
    settings, payment = study.settings, study.settings.payment
    people = settings.recruitment.per_condition * len(settings.design.conditions)
    sessions = settings.design.sessions
    most = people * sum(payment.of_session(session).most_cents for session in sessions)
    returning = " if all come to every session," if len(sessions) > 1 else ""
    if (budget := _budget_cents(study)) and most > budget:
        yield (
            f"{people:,} people can earn {money_text(most, payment.currency)}{returning} before"
            " Prolific's fees and tax, and recruitment.prolific.budget is"
            f" {money_text(budget, payment.currency)}. Raise it, or check [payment] and"
            " recruitment.per_condition."
        )


def require_within_budget(study: Study, cents: float) -> None:
    """`cents` is what a Prolific study and its later sessions will have cost after a payment."""
    budget, currency = _budget_cents(study), study.settings.payment.currency
    if budget and round(cents) > budget:
        raise UserError(
            f"Nothing was spent. This would bring the total cost to {money_text(cents, currency)},"
            f" and recruitment.prolific.budget is {money_text(budget, currency)}. People are owed"
            " what they were offered, so check [payment] for a mistake before more enrol. To pay"
            " them, raise the budget."
        )


def bonuses_spent(found: Sequence[Entry]) -> int:
    return total_cents(e for e in found if not e.is_reward and e.stage is not PayStage.OWED)


def committed(found: Sequence[Entry]) -> int:
    """The bonuses spent, and the rewards earned, which Prolific pays even if nobody approves."""
    rewards = total_cents(entry for entry in found if entry.is_reward and not entry.is_forfeited)
    return rewards + bonuses_spent(found)


def within_budget(study: Study, found: Sequence[Entry]) -> list[Entry]:
    """Those that the studies named in the study file pay. A link may not have named its study."""
    named = {"", *(study_id.lower() for study_id in listing_ids(study).values())}
    return [entry for entry in found if _is_prolific(entry) and entry.record.listing in named]


def require_lists_within_budget(
    study: Study, found: Sequence[Entry], due: Sequence[Entry], cost: Cost | None
) -> None:
    """A pilot and a main study each have the whole budget. Fees count where `cost` is known."""
    for listing in {entry.record.first_listing for entry in due if _is_prolific(entry)}:
        so_far, new = (
            [e for e in some if _is_prolific(e) and e.record.first_listing == listing]
            for some in (found, due)
        )
        cents = committed(so_far) + total_cents(new)
        require_within_budget(study, cost.with_fees(cents) if cost else cents)


def _is_prolific(entry: Entry) -> bool:
    return bool(entry.record.recruiter == Recruiter.PROLIFIC)


def _budget_cents(study: Study) -> int | None:
    table = study.settings.recruitment.prolific
    return round(100 * table.budget) if table and table.budget else None
