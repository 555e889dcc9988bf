"""`[analysis]`: the hypotheses that a report answers first."""

from itertools import permutations
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from study.settings.curricula import Name
from study.settings.design import MAX_TRIALS, Design
from study.settings.section import AnyCase, Distinct, Section
from study.task.curricula import contrast_name
from study.task.grid import Rotation
from study.task.measures import GROUPS, LAST, Measure

_ROTATIONS = {rotation.value: (rotation,) for rotation in Rotation} | {
    f"{first}-{second}": (first, second) for first, second in permutations(Rotation, 2)
}


class Hypothesis(Section):
    """A hypothesis. Reports correct their p-values for these, and call all else exploratory."""

    contrast: Annotated[str, AnyCase, Field(max_length=100)]
    """One of the design's contrasts: its two curricula, joined by a hyphen."""

    rotation: Annotated[str, AnyCase]
    """One rotation, or two joined by a hyphen for the effect in the first minus the effect in the
    second."""

    cues: Literal["novel", "study", "extra", "A", "B", "C", "D"] | None = None
    """novel, study or extra, or one of the groups A to D where the design tests it."""

    stage: Name | None = None
    """The name of one stage. Unless set, the hypothesis is about every stage."""

    rounds: tuple[int, ...] | Literal["last"] | None = None
    """Each round that counts, such as [13, 14], or "last". Unless set, every round counts."""

    model: str | None = Field(default=None, min_length=1, max_length=300)
    """For a hypothesis about a fitted parameter, in place of cues: the fit's name in the report,
    such as network-fitted."""

    parameter: str | None = Field(default=None, min_length=1, max_length=100)
    """That model's parameter, such as storing."""

    expect: Annotated[Literal["positive", "negative", "none"], AnyCase]
    """positive or negative, or none for an effect smaller than smallest_effect."""

    @model_validator(mode="after")
    def _about_cues_or_a_parameter(self) -> Self:
        if (self.model is None) != (self.parameter is None):
            raise ValueError("should give both model and parameter, or neither")
        if not self.parameter and not self.cues:
            raise ValueError("should give cues, or else a model and its parameter")
        if self.parameter and (self.cues or self.stage or self.rounds):
            raise ValueError(
                "should give no cues, stage or rounds, as a parameter is fitted to the whole task"
            )
        if self.parameter and self.expect == "none":
            raise ValueError(
                "should expect positive or negative, as smallest_effect is not in a parameter's"
                " units"
            )
        return self

    @field_validator("model")
    @classmethod
    def _name_of_the_fit(cls, name: str | None) -> str | None:
        return name if name is None or "-fitted" in name else f"{name}-fitted"

    @field_validator("rotation")
    @classmethod
    def _one_or_two_rotations(cls, name: str) -> str:
        if name not in _ROTATIONS:
            raise ValueError(f"should be one of {', '.join(Rotation)}, or two of them")
        return name

    @field_validator("cues", mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> str | None:
        if given is None:
            return None
        text = str(given).strip()
        return text.upper() if len(text) == 1 else text.lower()

    @field_validator("rounds", mode="before")
    @classmethod
    def _read_rounds(cls, given: Any) -> Any:
        if given is None or str(given).strip().lower() == LAST:
            return given and LAST
        listed = given if isinstance(given, list | tuple) else [given]
        if not listed or not all(type(n) is int and 1 <= n <= MAX_TRIALS for n in listed):
            raise ValueError(f'should list rounds by number, from 1, or be "{LAST}"')
        return tuple(sorted(set(listed)))

    @property
    def measure(self) -> Measure:
        rounds = ", ".join(map(str, self.rounds)) if isinstance(self.rounds, tuple) else self.rounds
        return Measure(self.cues or "", self.stage or "", rounds or "")

    @property
    def rotations(self) -> tuple[Rotation, ...]:
        """One rotation, or the two of an interaction."""
        return _ROTATIONS[self.rotation]

    def pair(self, design: Design) -> tuple[str, str]:
        """The two curricula, in a design that can test this."""
        return next(pair for pair in design.compared if contrast_name(pair) == self.contrast)

    def why_untestable(self, design: Design) -> str | None:
        """Why the design cannot test this, if it cannot."""
        if self.contrast not in (names := [contrast_name(pair) for pair in design.compared]):
            return f"{self.contrast} is not among the contrasts ({', '.join(names) or 'none'})"
        if absent := [rotation for rotation in self.rotations if rotation not in design.rotations]:
            return f"design.rotations lacks {absent[0]}"
        return None if self.parameter else _why_unmeasured(self.measure, design)


def _why_unmeasured(measure: Measure, design: Design) -> str | None:
    names = [stage.name for stage in design.all_stages]
    if measure.stage not in ("", *names):
        return f"{measure.stage} is not among the stages ({', '.join(names)})"
    if (latest := max(measure.round_numbers, default=0)) > design.round_count:
        return f"it ends with round {design.round_count}, before round {latest}"
    found = measure.rounds_in(design.all_stages)
    missing = [number for number in measure.round_numbers if number not in found]
    if found and not missing:
        return None
    if measure.cues in ("A", "B") and not design.stages:
        return f"group {measure.cues} is tested only if design.probe_study_cues is true"
    where = f" in stage {measure.stage}" if measure.stage else ""
    what = f"group {measure.cues}" if measure.cues in GROUPS else f"the {measure.cues} cues"
    return f"it has no test of {what}{where}" + (f" in round {missing[0]}" if missing else "")


class Analysis(Section):
    """What the report tests."""

    smallest_effect: float = Field(default=0.1, gt=0, lt=1)
    """The smallest difference in accuracy that matters: 0.1 is 10 points."""

    hypotheses: Annotated[tuple[Hypothesis, ...], Field(max_length=100), Distinct] = ()
    """Add a table [[analysis.hypotheses]] for each, with contrast, rotation, cues and expect, and
    perhaps stage or rounds. For a fitted parameter, give model and parameter in place of cues.
    Without any, every contrast is tested."""
