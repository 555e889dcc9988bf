"""`[recruitment]` and `[payment]`: who may enter, how many, and their completion codes and pay."""

from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from study.settings.section import Section
from study.settings.stages import MAX_SESSIONS

PLACEHOLDER = "REPLACE_ME"


def _as_typed(value: Any) -> Any:
    """TOML reads 1234E567 as infinity and 12.50 as 12.5, and the code that was meant is lost."""
    if isinstance(value, float):
        raise ValueError('was read as a number. Put the code in "quotes"')
    return value


Code = Annotated[
    str, Field(pattern=r"^[\w-]{1,64}$", coerce_numbers_to_str=True), BeforeValidator(_as_typed)
]
WebAddress = Annotated[str, Field(pattern=r"^https?://\S+$", max_length=2000)]
LaterNumber = Annotated[int, Field(ge=2, le=MAX_SESSIONS)]


class Outcome(StrEnum):
    """The ways in which a visit can end."""

    COMPLETED = "completed"
    DECLINED = "declined"
    UNSUITABLE_DEVICE = "unsuitable_device"
    FAILED_CHECK = "failed_check"
    WITHDRAWN = "withdrawn"
    FULL = "full"
    PAUSED = "paused"
    TOO_EARLY = "too_early"
    TOO_LATE = "too_late"
    NEVER_BEGAN = "never_began"


class Codes(Section):
    """A completion code for each way in which a session can end, named as `Outcome`'s values."""

    completed: Code | None = None
    """For people whose every answer is saved."""

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for outcome in Outcome if outcome in type(self).model_fields]

    @property
    def unpaid(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome is not Outcome.COMPLETED]

    def code(self, outcome: Outcome) -> str | None:
        code: str | None = getattr(self, outcome, None)
        return code


class FirstCodes(Codes):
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


class LaterCodes(Codes):
    unsuitable_device: Code | None = None
    """For people whose screen is too small."""

    withdrawn: Code | None = None
    """For people who withdraw."""

    too_early: Code | None = None
    """For people who come before the session has opened for them."""

    too_late: Code | None = None
    """For people who come after it has closed for them."""

    never_began: Code | None = None
    """For people who did not finish the session before it."""


class LaterProlific(LaterCodes):
    """A later session's own Prolific study. `prolific draft --session N` fills it in."""

    completed: Code = PLACEHOLDER
    """For people whose every answer in this session is saved."""

    description: str = Field(default="", max_length=10_000)
    """The advert, as plain text. If it is empty, `draft` writes a short one."""

    study_id: Code | None = None
    """Prolific's id for this session's study."""

    group_id: Code | None = None
    """The participant group that the study is limited to. The commands change its members."""


class LaterConnect(LaterCodes):
    """A later session's own Connect project."""

    completed: Code = PLACEHOLDER
    """For people whose every answer in this session is saved."""

    redirect: WebAddress | None = None
    """The project's redirect address, followed on completion in place of the code."""


class LaterPlain(LaterCodes):
    """What people who came with no recruiter's id are given after a later session."""

    redirect: WebAddress | None = None
    """An address to go on to after completion, in place of the code."""


class Prolific(FirstCodes):
    """Prolific. `curriculab prolific draft` fills in the codes and study_id. If you set the study
    up by hand, give `completed` the action "Manually review", and every other code the action
    "Request a return": with any other, Prolific pays in full after 21 days."""

    completed: Code = PLACEHOLDER
    """For people whose every answer is saved."""

    address: Annotated[str, Field(pattern=r"^https?://[^\s?#]+$", max_length=2000)] | None = None
    """Where participants reach your server, such as "https://example.org/", with no ? part."""

    description: str = Field(default="", max_length=10_000)
    """The advert, as plain text. If it is empty, `draft` writes a short one in English."""

    study_id: Code | None = None
    """Prolific's id for the study that the `prolific` commands work on."""

    project: Code | None = None
    """The id of the Prolific project that `draft` puts the study in, which is the end of the
    project's address. Without it, Prolific takes your first project, which may have no funds."""

    budget: float | None = Field(default=None, gt=0, le=10_000_000)
    """The most that this Prolific study and any later sessions may cost, with bonuses, fees and
    tax. No command spends more, and `top-up` needs it."""

    signed_links: bool = False
    """Let in only links that Prolific has signed. Only some workspaces can sign them."""

    sessions: dict[LaterNumber, LaterProlific] = Field(default={})
    """Each later session is a study of its own, under [recruitment.prolific.sessions.2] and so on.
    `curriculab prolific draft --session 2` writes that table."""

    def of_session(self, session: int) -> "Prolific | LaterProlific":
        return self if session == 1 else self.sessions.get(session, LaterProlific())

    @model_validator(mode="after")
    def _each_session_has_its_own_ids(self) -> Self:
        later = self.sessions.values()
        given = [self.study_id, *(t.study_id for t in later), *(t.group_id for t in later)]
        if len(ids := [each.lower() for each in given if each]) > len(set(ids)):
            raise ValueError("no two sessions can have the same study_id or group_id")
        return self

    @model_validator(mode="after")
    def _signatures_name_an_address(self) -> Self:
        if self.signed_links and not self.address:
            raise ValueError("signed_links needs address, which each signature is checked against")
        return self


class Connect(FirstCodes):
    """CloudResearch Connect. Set a code other than `completed` only if your project has one for
    that outcome."""

    completed: Code = PLACEHOLDER
    """For people whose every answer is saved."""

    redirect: WebAddress | None = None
    """The project's redirect address, followed on completion in place of the code."""

    sessions: dict[LaterNumber, LaterConnect] = Field(default={})
    """Each later session is a project of its own. Put its codes under
    [recruitment.connect.sessions.2] and so on."""

    def of_session(self, session: int) -> "Connect | LaterConnect":
        return self if session == 1 else self.sessions.get(session, LaterConnect())


class Plain(FirstCodes):
    """People who come with no recruiter's id. The table's heading alone lets them in."""

    redirect: WebAddress | None = None
    """An address to go on to after completion, in place of the code."""

    sessions: dict[LaterNumber, LaterPlain] = Field(default={})
    """A later session's codes go under [recruitment.plain.sessions.2] and so on."""

    def of_session(self, session: int) -> "Plain | LaterPlain":
        return self if session == 1 else self.sessions.get(session, LaterPlain())


class Sona(Section):
    """SONA, which grants credit by redirect."""

    site: WebAddress = f"https://{PLACEHOLDER}.sona-systems.com"
    """The address of any page of your school's SONA site."""

    experiment_id: Code = PLACEHOLDER
    """From the study's client-side completion URL."""

    credit_token: Code = PLACEHOLDER
    """From the same URL."""


class Recruitment(Section):
    """Who takes part. To use a recruiter, uncomment its table and fill it in. Once there is any
    such table, only those ways in are open."""

    per_condition: int = Field(default=50, ge=1, le=100_000)
    """Usable participants wanted in each condition."""

    abandoned_after_minutes: float = Field(default=10, gt=0, le=10_080)
    """A place reopens when its participant closes the page, or is silent for this long."""

    prolific: Prolific | None = None
    sona: Sona | None = None
    connect: Connect | None = None
    plain: Plain | None = None

    @property
    def recruiters(self) -> dict[str, Prolific | Connect | Plain | Sona]:
        """The recruiters that are set up."""
        kinds = Prolific, Connect, Plain, Sona
        return {name: table for name, table in self if isinstance(table, kinds)}


class LaterPayment(Section):
    """A later session's pay. Nothing is taken over from the first session's."""

    base: float | None = Field(default=None, ge=0, le=100)
    """What the recruiter pays for finishing this session."""

    max_bonus: float = Field(default=0, ge=0, le=50)
    """The bonus for a perfect score in this session."""

    minutes: int | None = Field(default=None, ge=1, le=600)
    """The time to advertise, and to judge hourly pay by. Without it, the design's guess is used."""


class Payment(Section):
    """Amounts are in whole currency units: 4.5 is 4 pounds 50, or 4 dollars 50. A change applies
    only to people who arrive after it."""

    currency: str = Field(default="GBP", pattern=r"^[A-Za-z]{3}$")
    """The three-letter code of your recruiter account's currency."""

    base: float = Field(default=0, ge=0, le=100)
    """What the recruiter pays for finishing. Prolific calls it the reward."""

    max_bonus: float = Field(default=0, ge=0, le=50)
    """The bonus for a perfect score. Each finisher earns this times their share of hits."""

    minutes: int | None = Field(default=None, ge=1, le=600)
    """The time to advertise, and to judge hourly pay by. Without it, the design's guess is used."""

    pay_withdrawn: bool = True
    """Somebody who withdraws during the task is paid for the trials that they did, as a bonus."""

    return_rate: float = Field(default=0.8, gt=0, le=1)
    """The share of a session's finishers whom you expect at the next. It is only for estimates of
    cost and power: a budget must allow for everybody to return."""

    sessions: dict[LaterNumber, LaterPayment] = Field(default={})
    """base, max_bonus and minutes above are the first session's. Give each later session its own,
    under [payment.sessions.2] and so on."""

    def of_session(self, session: int) -> Self:
        """The same table, with that session's `base`, `max_bonus` and `minutes`."""
        if session == 1:
            return self
        own = self.sessions.get(session, LaterPayment())
        return self.model_copy(update=dict(own) | {"base": own.base or 0})

    @property
    def base_cents(self) -> int:
        return round(100 * self.base)

    @property
    def max_bonus_cents(self) -> int:
        return round(100 * self.max_bonus)

    @property
    def most_cents(self) -> int:
        """What a perfect score earns."""
        return self.base_cents + self.max_bonus_cents


def base_key(session: int) -> str:
    """Where the study file sets a session's base pay."""
    return "payment.base" if session == 1 else f"payment.sessions.{session}.base"
