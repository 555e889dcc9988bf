"""`[[design.stages]]`: one stage of the task."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from study.settings.curricula import Name, OrderSetting
from study.settings.section import AnyCase, Distinct, Section
from study.task.stages import Cues, Stage

MAX_SESSIONS = 10
MAX_HOURS = 24 * 365
Hours = Annotated[float, Field(gt=0, le=MAX_HOURS)]


class StageSettings(Section):
    """A stage: some rounds, each of a study phase with feedback and then a test phase without."""

    name: Name
    """The name that tables and hypotheses use. Participants never see it."""

    rounds: int = Field(default=1, ge=1, le=200)
    """The stage's rounds. Their numbers keep counting through the whole task."""

    repeats: int = Field(default=1, ge=1, le=100)
    """Times that a study phase runs through each of its two groups of cues."""

    teach: Annotated[Literal["study", "extra", "none"], AnyCase] = "study"
    """The cues that get feedback: study (the nine in groups A and B), extra (eight more, in groups
    C and D) or none."""

    order: OrderSetting | None = None
    """An order for everybody in this stage, in place of their curriculum's."""

    test: Annotated[tuple[Annotated[Cues, AnyCase], ...], Distinct] = (Cues.NOVEL,)
    """The cues that each round asks without feedback: any of study, extra and novel, or []."""

    pause_s: int = Field(default=0, ge=0, le=3600)
    """Seconds of a filler task before the stage."""

    after_hours: tuple[Hours, Hours] | None = None
    """To begin a new session here: the least and the most hours after the last one ended, such as
    [20, 48]."""

    @field_validator("after_hours")
    @classmethod
    def _opens_before_it_closes(cls, hours: tuple[float, float] | None) -> Any:
        if hours and hours[0] >= hours[1]:
            raise ValueError("should give the smaller number first")
        return hours

    @field_validator("test", mode="before")
    @classmethod
    def _one_kind_needs_no_brackets(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return [] if given.strip().lower() == "none" else [given]

    @field_validator("test")
    @classmethod
    def _in_one_order(cls, kinds: tuple[Cues, ...]) -> tuple[Cues, ...]:
        """A test phase is shuffled, so the order in which its kinds are listed changes nothing."""
        return tuple(kind for kind in (Cues.STUDY, Cues.EXTRA, Cues.NOVEL) if kind in kinds)

    def definition(self, session: int) -> Stage:
        teach = None if self.teach == "none" else Cues(self.teach)
        values: dict[str, Any] = {**dict(self), "teach": teach, "session": session}
        return Stage(**values)


def check_stages(stages: Sequence[Stage]) -> None:
    """Raise `ValueError`, with the setting's key, if a stage cannot be run as it is written."""
    taught = {stage.teach for stage in stages if stage.teach}
    if not taught:
        raise ValueError('design.stages give no feedback. Set teach = "study" in one of them')
    for number, stage in enumerate(stages, 1):
        earlier = [other.name for other in stages[: number - 1]]
        untaught = [kind for kind in stage.test if kind not in {*taught, Cues.NOVEL}]
        if stage.name in earlier:
            problem = f"name = {stage.name!r} is an earlier stage's too. Give each its own"
        elif untaught:
            problem = f"test has {untaught[0]}, but no stage teaches the {untaught[0]} cues"
        elif not stage.teach and not stage.test:
            problem = 'test is empty and teach = "none", so the stage would have no trials'
        elif not stage.teach and stage.repeats > 1:
            problem = 'repeats does nothing with teach = "none". To test again, raise rounds'
        elif not stage.teach and stage.order:
            problem = 'order does nothing with teach = "none", as a test phase is shuffled'
        elif isinstance(stage.order, tuple) and len(stage.order) > stage.rounds:
            problem = f"order lists {len(stage.order)} orders, but rounds = {stage.rounds}"
        elif stage.after_hours and not earlier:
            problem = "after_hours begins a later session, so the first stage cannot have it"
        elif stage.after_hours and stage.pause_s:
            problem = "pause_s cannot go with after_hours, as a session begins with its trials"
        elif stage.session > MAX_SESSIONS:
            problem = f"after_hours is past the limit of {MAX_SESSIONS} sessions"
        else:
            continue
        raise ValueError(f"design.stages[{number}].{problem}")
