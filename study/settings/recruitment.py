"""`[recruitment]` and `[payment]`: who may enter, how many, and their completion codes and pay."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from study.settings.section import Section

PLACEHOLDER = "REPLACE_ME"

Code = Annotated[str, Field(pattern=r"^[\w-]{1,64}$", coerce_numbers_to_str=True)]
WebAddress = Annotated[str, Field(pattern=r"^https?://\S+$", max_length=2000)]


class Outcome(StrEnum):
    """The ways in which a visit can end."""

    COMPLETED = "completed"
    DECLINED = "declined"
    UNSUITABLE_DEVICE = "unsuitable_device"
    FAILED_CHECK = "failed_check"
    WITHDRAWN = "withdrawn"
    FULL = "full"
    PAUSED = "paused"


class Codes(Section):
    """A completion code for each outcome. The fields are named as `Outcome`'s values."""

    completed: Code | None = None
    """For people whose every answer is saved."""

    declined: Code | None = None
    """For people who do not consent."""

    unsuitable_device: Code | None = None
    """For people whose screen is too small."""

    failed_check: Code | None = None
    """For people who fail the comprehension check."""

    withdrawn: Code | None = None
    """For people who withdraw."""

    full: Code | None = None
    """For people who arrive when no place is free."""

    paused: Code | None = None
    """For people who arrive while enrolment is paused."""


class Prolific(Codes):
    """Prolific's completion codes. Without a code for an outcome, people are asked to return the
    study."""

    completed: Code = PLACEHOLDER
    """For people whose every answer is saved."""


class Connect(Prolific):
    """CloudResearch Connect's completion codes, one for each outcome."""

    redirect: WebAddress | None = None
    """The project's redirect address, followed on completion in place of the code."""


class Plain(Codes):
    """People who come with no recruiter's id. The table's heading alone lets them in."""

    redirect: WebAddress | None = None
    """An address to go on to after completion, in place of the code."""


class Sona(Section):
    """SONA, which grants credit by redirect."""

    site: WebAddress = f"https://{PLACEHOLDER}.sona-systems.com"
    """The address of any page of your school's SONA site."""

    experiment_id: Code = PLACEHOLDER
    """From the study's client-side completion URL."""

    credit_token: Code = PLACEHOLDER
    """From the same URL."""


class Recruitment(Section):
    """Who takes part. To use a recruiter, uncomment its table below and fill it in. Once there is
    any such table, only those ways in are open."""

    per_condition: int = Field(default=50, ge=1, le=100_000)
    """Usable participants wanted in each condition."""

    abandoned_after_minutes: float = Field(default=10, gt=0, le=10_080)
    """A place reopens when its participant closes the page, or is silent for this long."""

    prolific: Prolific | None = None
    sona: Sona | None = None
    connect: Connect | None = None
    plain: Plain | None = None

    @property
    def recruiters(self) -> dict[str, Codes | Sona]:
        """The recruiters that are set up."""
        return {name: table for name, table in self if isinstance(table, Codes | Sona)}


class Payment(Section):
    """Amounts are in whole currency units: 4.5 is 4 pounds 50, or 4 dollars 50."""

    currency: str = Field(default="GBP", pattern=r"^[A-Za-z]{3}$")
    """The three-letter code of your recruiter account's currency."""

    base: float = Field(default=0, ge=0, le=100)
    """What the recruiter pays for finishing. Used only to show hourly pay."""

    max_bonus: float = Field(default=0, ge=0, le=50)
    """The bonus for a perfect score. Each finisher earns this times their share of hits."""
