"""What a sample would cost, before any recruiter's fee or tax."""

import math
from dataclasses import dataclass

from study.settings import Settings
from study.settings.recruitment import base_key


@dataclass(frozen=True)
class SampleCost:
    settings: Settings
    minimum_hourly_cents: int
    """The least that the recruiter allows, or 0 if that is unknown."""

    def base_cents(self, session: int = 1) -> int:
        """The study file's base pay. Until one is set, the minimum for this many minutes."""
        minutes = self.settings.advertised_minutes(session)
        minimum = math.ceil(self.minimum_hourly_cents * minutes / 60)
        return self.settings.payment.of_session(session).base_cents or minimum

    def people(self, per_condition: float) -> int:
        return round(per_condition) * len(self.settings.design.conditions)

    def total(self, per_condition: float, all_return: bool = False) -> str:
        """From nobody earning a bonus to everybody earning all of it."""
        if not self.base_cents():
            return "unknown"
        payment, least, most = self.settings.payment, 0.0, 0.0
        for session in self.settings.design.sessions:
            share = 1 if all_return else self.settings.share_expected_at(session)
            come, base = share * self.people(per_condition), self.base_cents(session)
            least += come * base
            most += come * (base + payment.of_session(session).max_bonus_cents)
        totals = dict.fromkeys(f"{cents / 100:,.0f}" for cents in (least, most))
        return f"{' to '.join(totals)} {payment.currency.upper()}"

    def summary(self) -> str:
        settings, sessions = self.settings, self.settings.design.sessions
        planned = settings.recruitment.per_condition
        minutes = sum(map(settings.advertised_minutes, sessions))
        sample = (
            f"The plan is {planned} people in each condition, {self.people(planned):,} in all, for"
            f" about {minutes} minutes each"
            + (f", over {len(sessions)} sessions." if len(sessions) > 1 else ".")
        )
        if not self.base_cents():
            return f"{sample} Set payment.base in study.toml to see the cost."
        pay, cost = self._pay(1), self.total(planned)
        if len(sessions) > 1:
            pay = ", and ".join(
                f"{self._pay(session)} in session {session}" for session in sessions
            )
            cost += (
                f" if {settings.payment.return_rate:.0%} return each time (payment.return_rate),"
                f" and {self.total(planned, all_return=True)} if all do"
            )
        return (
            f"{sample} With {pay}, that costs {cost}. Fees, tax and the pay of excluded finishers"
            " come on top."
        )

    def _pay(self, session: int) -> str:
        payment = self.settings.payment.of_session(session)
        pay = f"base pay of {self.base_cents(session) / 100:.2f}"
        if self.base_cents(session) != payment.base_cents:
            pay += f" (Prolific's minimum, as {base_key(session)} is not set)"
        if payment.max_bonus:
            pay += f" and a bonus of up to {payment.max_bonus:.2f}"
        return pay
