"""Holding a Prolific study to `recruitment.prolific.budget`, before launch and at each payment."""

from collections.abc import Iterator, Sequence

from server.participants.links import Recruiter
from server.payments.earnings import money_text
from server.payments.ledger import Entry, total_cents
from server.recruiters.prolific.api import Cost
from study.errors import UserError
from study.folder import Study
from study.storage.tables.money import PayStage


def budget_problems(study: Study) -> Iterator[str]:
    """For `check`, which cannot ask Prolific what its fees are."""
    settings, payment = study.settings, study.settings.payment
    people = settings.recruitment.per_condition * len(settings.design.conditions)
    most = people * (payment.base_cents + payment.max_bonus_cents)
    if (budget := _budget_cents(study)) and most > budget:
        yield (
            f"{people:,} people can earn {money_text(most, payment.currency)} before Prolific's"
            f" fees and tax, and recruitment.prolific.budget is"
            f" {money_text(budget, payment.currency)}. Raise it, or check [payment] and"
            " recruitment.per_condition."
        )


def require_within_budget(study: Study, cents: float) -> None:
    """`cents` is all that one Prolific study will have cost after a payment."""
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


def require_lists_within_budget(
    study: Study, found: Sequence[Entry], due: Sequence[Entry], cost: Cost | None
) -> None:
    """Each Prolific study has the budget to itself. Fees count where its `cost` is known."""
    for listing in {entry.record.listing for entry in due if _is_prolific(entry)}:
        so_far, new = (
            [entry for entry in some if _is_prolific(entry) and entry.record.listing == listing]
            for some in (found, due)
        )
        rewards = total_cents(e for e in so_far if e.is_reward and not e.is_forfeited)
        cents = rewards + bonuses_spent(so_far) + total_cents(new)
        require_within_budget(study, cost.with_fees(cents) if cost else cents)


def _is_prolific(entry: Entry) -> bool:
    return bool(entry.record.recruiter == Recruiter.PROLIFIC)


def _budget_cents(study: Study) -> int | None:
    table = study.settings.recruitment.prolific
    return round(100 * table.budget) if table and table.budget else None
