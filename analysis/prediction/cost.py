"""What a sample would cost, before any recruiter's fee or tax."""

import math
from dataclasses import dataclass

from study.settings import Settings


@dataclass(frozen=True)
class SampleCost:
    settings: Settings
    minimum_hourly_cents: int
    """The least that the recruiter allows, or 0 if that is unknown."""

    @property
    def minutes(self) -> int:
        return self.settings.payment.minutes or self.settings.design.guessed_minutes

    @property
    def base_cents(self) -> int:
        """The study file's base pay. Until one is set, the minimum for this many minutes."""
        minimum = math.ceil(self.minimum_hourly_cents * self.minutes / 60)
        return self.settings.payment.base_cents or minimum

    def people(self, per_condition: float) -> int:
        return round(per_condition) * len(self.settings.design.conditions)

    def total(self, per_condition: float) -> str:
        """From nobody earning a bonus to everybody earning all of it."""
        if not self.base_cents:
            return "unknown"
        each = self.base_cents, self.base_cents + self.settings.payment.max_bonus_cents
        totals = dict.fromkeys(f"{self.people(per_condition) * c / 100:,.0f}" for c in each)
        return f"{' to '.join(totals)} {self.settings.payment.currency.upper()}"

    def summary(self) -> str:
        payment, planned = self.settings.payment, self.settings.recruitment.per_condition
        sample = (
            f"The plan is {planned} people in each condition, {self.people(planned):,} in all, for"
            f" about {self.minutes} minutes each."
        )
        if not self.base_cents:
            return f"{sample} Set payment.base in study.toml to see the cost."
        pay = f"base pay of {self.base_cents / 100:.2f}"
        if not payment.base_cents:
            pay += " (Prolific's minimum, as payment.base is not set)"
        if payment.max_bonus:
            pay += f" and a bonus of up to {payment.max_bonus:.2f}"
        return (
            f"{sample} With {pay}, that costs {self.total(planned)}. Fees, tax and the pay of"
            " excluded finishers come on top."
        )
