"""`[analysis]`: the hypotheses that a report answers first."""

from itertools import permutations
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from study.settings.design import Design
from study.settings.section import AnyCase, Distinct, Section
from study.task.curricula import contrast_name
from study.task.grid import Rotation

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

    cues: Literal["novel", "study", "A", "B"]
    """novel or study, or group A or B where the design probes study cues."""

    expect: Annotated[Literal["positive", "negative", "none"], AnyCase]
    """positive or negative, or none for an effect smaller than smallest_effect."""

    @field_validator("rotation")
    @classmethod
    def _one_or_two_rotations(cls, name: str) -> str:
        if name not in _ROTATIONS:
            raise ValueError(f"should be one of {', '.join(Rotation)}, or two of them")
        return name

    @field_validator("cues", mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> str:
        text = str(given).strip()
        return text.upper() if len(text) == 1 else text.lower()

    @property
    def rotations(self) -> tuple[Rotation, ...]:
        """One rotation, or the two of an interaction."""
        return _ROTATIONS[self.rotation]

    def pair(self, design: Design) -> tuple[str, str]:
        """The two curricula, in a design that can test this."""
        return next(pair for pair in design.compared if contrast_name(pair) == self.contrast)

    def obstacle(self, design: Design) -> str | None:
        """Why the design cannot test this, if it cannot."""
        if self.contrast not in (names := [contrast_name(pair) for pair in design.compared]):
            return f"{self.contrast} is not among the contrasts ({', '.join(names) or 'none'})"
        if absent := [rotation for rotation in self.rotations if rotation not in design.rotations]:
            return f"design.rotations lacks {absent[0]}"
        if self.cues in ("A", "B") and not design.probe_study_cues:
            return f"group {self.cues} is tested only if design.probe_study_cues is true"
        return None


class Analysis(Section):
    """What the report tests."""

    smallest_effect: float = Field(default=0.1, gt=0, lt=1)
    """The smallest difference in accuracy that matters: 0.1 is 10 points."""

    hypotheses: Annotated[tuple[Hypothesis, ...], Field(max_length=100), Distinct] = ()
    """Add a table [[analysis.hypotheses]] for each, with contrast, rotation, cues and expect.
    Without any, every contrast is tested."""
