"""What a browser and the server say to each other. `typescript.py` gives it to the front end.

Every request is a JSON POST to an address relative to the task's page:

    api/arrive       Arrival      -> Welcome        on every page load
    api/turned-away  TurnedAway   -> {}             adds one to an anonymous count
    api/enrol        Consent      -> Welcome        on consent
    api/check        Attempt      -> Participation  a pass assigns a condition
    api/begin        Beginning    -> Participation  releases a later session's trials
    api/answers      Answers      -> Saved          acknowledged only once on disk
    api/errors       BrowserError -> {}
    api/leave        {}           -> {}             when the page closes, so the place reopens
    api/finish       Closing      -> Participation  409 while any trial's answer is missing
    api/seen         {}           -> {}             once the ending is on the screen
    api/withdraw     Withdrawal   -> Participation

All but the first three carry `Authorization: Bearer <token>`. Any may be sent again safely. A
refusal is a 4xx with `{"error": text for the participant}`; answers after a withdrawal get 410.
After a 5xx, the browser keeps what it has and tries again.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from study.settings.design import MAX_TRIALS
from study.settings.questionnaire import MAX_ITEMS
from study.settings.recruitment import Outcome
from study.settings.stages import MAX_SESSIONS

MAX_BATCH = 100

Printable = Field(pattern=r"^[^\x00]*$")
Coordinate = Annotated[float, Field(ge=-100, le=100)]
Count = Annotated[int, Field(ge=0, le=100_000)]
Pixels = Annotated[int, Field(ge=0, le=100_000)]
Stage = Literal["check", "returning", "task", "closing", "ended"]
Link = Annotated[dict[str, Annotated[str, Printable]], Field(max_length=50)]
"""The query parameters of the page's address."""


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"Cannot read {'.'.join(map(str, problem['loc'])) or 'it':.80}: {problem['msg']}."


# From the browser.


class Arrival(Message):
    link: Link


class TurnedAway(Message):
    link: Link
    outcome: Literal["declined", "unsuitable_device"]


class DeviceReport(Message):
    user_agent: Annotated[str, Field(max_length=500), Printable]
    width: Pixels
    height: Pixels
    """Of the window, in CSS pixels."""
    pixel_ratio: float = Field(gt=0, le=100)
    touch: bool
    automated: bool
    """`navigator.webdriver`."""


class Consent(Message):
    link: Link
    consent_version: Annotated[str, Field(max_length=300), Printable]
    device: DeviceReport


class Attempt(Message):
    attempt: int = Field(ge=1, le=100)
    """`check_attempts` + 1. An attempt that was already counted is not counted again."""
    choices: list[int] = Field(max_length=20)
    """For each question, the index of the chosen option."""


class Beginning(Message):
    session: int = Field(ge=2, le=MAX_SESSIONS)


class Click(Message):
    trial: int = Field(ge=1, le=MAX_TRIALS)
    x: Coordinate
    y: Coordinate
    """In arena units, y up, and inside the arena."""


class TrialAnswer(Click):
    rt_ms: float = Field(ge=0, le=1e10)
    pointer: Literal["mouse", "touch", "pen", "keyboard"]
    focus_lost: bool
    viewport_width: Pixels
    viewport_height: Pixels
    pixel_ratio: float = Field(gt=0, le=100)
    interrupted: bool | None = None
    """Whether `rt_ms` may not be the time that they took. Older answer files do not say."""
    filler_ms: float | None = Field(default=None, ge=0, le=1e10)
    filler_answered: Count | None = None
    filler_correct: Count | None = None
    """These three describe the filler task just before the trial, if there was one."""

    @model_validator(mode="after")
    def _filler_adds_up(self) -> Self:
        given = self.filler_ms, self.filler_answered, self.filler_correct
        if 0 < given.count(None) < len(given):
            raise ValueError("a filler needs its length and both of its counts")
        if (self.filler_correct or 0) > (self.filler_answered or 0):
            raise ValueError("more sums cannot be right than were answered")
        return self


class Answers(Message):
    answers: list[TrialAnswer] = Field(min_length=1, max_length=MAX_BATCH)


class Withdrawal(Message):
    clicks: list[Click] = Field(default=[], max_length=MAX_TRIALS)
    """All that the browser holds. Those that the server lacks count towards pay, and are erased."""


class BrowserError(Message):
    message: Annotated[str, Field(max_length=1000), Printable]


class Closing(Message):
    replies: list[Annotated[str, Field(max_length=5000), Printable]] = Field(max_length=MAX_ITEMS)
    """For each of `StudyInfo.questionnaire`: its text, number or option's index, or a blank."""
    questionnaire_version: Annotated[str, Field(max_length=64)] | None = None
    """As in `StudyInfo`, so that replies are never stored under other questions."""


class AnswerFile(Message):
    """What a participant downloads when saving keeps failing, for `curriculab import`."""

    format: Literal["curriculab-answers-1"]
    token: str = Field(max_length=200)
    answers: list[TrialAnswer] = Field(max_length=MAX_TRIALS)


# From the server.


class NextSession(Message):
    session: int
    state: Literal["waiting", "due", "late"]
    opens_at: float
    closes_at: float
    """In seconds since 1970, for the browser to show in its own time zone."""
    by_recruiter: bool
    """Whether it has to be opened from a study of its own at the recruiter."""
    link: str | None
    """The query string of their personal link. None unless the page is known to be theirs."""


class Ending(Message):
    outcome: Outcome
    message: str
    """Plain text: what happened, and what to do about payment."""
    code: str | None = None
    redirect: str | None = None
    """Where to hand the code in."""
    finished: bool = False
    """Whether they answered every trial, even if they then withdrew."""
    found: int | None = None
    """A finisher's hits, on study and test trials together."""
    bonus_cents: int = 0
    next_session: NextSession | None = None


class CheckQuestion(Message):
    prompt: str
    options: list[str]


class ShownItem(Message):
    """A `study.settings.questionnaire.Item`, in the participant's language."""

    prompt: str
    type: Literal["text", "choice", "scale", "number"]
    required: bool
    options: list[str]
    min: float | None
    max: float | None
    labels: list[str]


class SessionInfo(Message):
    after_hours: tuple[float, float] | None
    minutes: int
    base_cents: int
    max_bonus_cents: int


class StudyInfo(Message):
    """`max_bonus_cents`, `trial_count` and `pause_s` are those of the visitor's session."""

    words: dict[str, str]
    """By their keys in words.toml."""
    consent_html: str
    consent_version: str
    min_width: int
    min_height: int
    check: list[CheckQuestion]
    """May be empty: the attempt is then sent with no choices."""
    check_attempts: int
    questionnaire: list[ShownItem]
    questionnaire_version: str
    currency: str
    sessions: list[SessionInfo]
    max_bonus_cents: int
    animals: dict[str, str]
    """Each animal's name, and the relative address of its silhouette."""
    colours: dict[str, str]
    """Each colour's name, and its #rrggbb."""
    names: dict[str, str]
    """What a screen reader calls each animal and colour."""
    trial_count: int
    tests: Literal["none", "seen", "unseen"]
    """Whether there are test trials, and whether any asks about a cue that has had no feedback."""
    pause_s: int
    """The seconds of the filler task that everybody gets, over the session's stages."""
    arena_radius: float
    hit_radius: float
    feedback_ms: int
    gap_ms: int
    declined: Ending
    unsuitable_device: Ending
    """These two are shown without asking the server, as nothing is stored before consent."""


class ShownTrial(Message):
    trial: int
    round: int
    """From 1 in each session."""
    colour: str
    animal: str
    target: tuple[float, float] | None
    """[x, y] on a study trial. None on a test trial."""
    pause_s: int
    """Seconds of the filler task before the trial."""
    break_before: bool
    """A break comes after the filler, where there are both."""


class Participation(Message):
    participant: str
    schedule: str
    """A random name, empty before the check is passed. Answers belong to one schedule."""
    token: str
    """It changes with `schedule`."""
    source: Literal["human", "simulated", "preview"]
    condition: str | None
    """In words, for a preview only."""
    session: int
    stage: Stage
    """What to show: instructions and the check, their reminder before a later session, trials, the
    questionnaire, or the ending."""
    check_attempts: int
    trials: list[ShownTrial]
    """The whole session, in the `task` stage."""
    distract_s: int
    """Seconds of the filler task after each feedback, which only some curricula have."""
    next_trial: int
    """The first trial whose answer the server lacks."""
    found: list[int]
    """The study trials that they have hit. Hits on test trials would give locations away."""
    pays_part: bool
    """Whether withdrawing during the task would be paid for the trials done."""
    ending: Ending | None
    """In the `ended` stage."""
    debrief_html: str | None
    """Only for a finisher who has no session left to take, because it gives the rule away."""


class Welcome(Message):
    study: StudyInfo
    run: Participation | None
    """Where this visitor has got to, if they have consented before."""
    closed: Ending | None
    """Why a visitor cannot start: the study is full or paused, or a later session is not theirs."""
    debrief_html: str | None = None
    """For somebody who is too late."""


class Saved(Message):
    saved: list[int]
    """The trials in the request, all of which the server now holds."""
