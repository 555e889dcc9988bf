"""Measures: which trials an accuracy is taken over."""

from collections.abc import Sequence
from typing import NamedTuple

from study.task.stages import KIND_OF_GROUP, Cues, Group, Stage

LAST = "last"
GROUPS = tuple(group.value for group in Group if group is not Group.NOVEL)


class Measure(NamedTuple):
    """Accuracy on some cues in some part of the task, as the columns of a table name it.

    It is taken over test trials. Study cues and extra cues that have none in that part of the task
    are measured on their trials with feedback.
    """

    cues: str
    """novel, study or extra, or one of the groups A to D."""
    stage: str = ""
    """Empty for every stage."""
    rounds: str = ""
    """Numbers such as `13, 14`, `last` for the last round that is measured, or empty for all."""

    @property
    def kind(self) -> Cues:
        return KIND_OF_GROUP[Group(self.cues)] if self.cues in GROUPS else Cues(self.cues)

    @property
    def round_numbers(self) -> list[int]:
        """The rounds that are listed by number, if any are."""
        return [] if self.rounds in ("", LAST) else [int(n) for n in self.rounds.split(",")]

    def rounds_in(self, stages: Sequence[Stage]) -> dict[int, Stage]:
        """The rounds of a design that this is taken over, each with its stage."""
        every = enumerate((stage for stage in stages for _ in range(stage.rounds)), 1)
        listed = self.round_numbers
        part = {n: s for n, s in every if self.stage in ("", s.name) and n in (listed or [n])}
        found = {n: stage for n, stage in part.items() if self.kind in stage.test}
        if not found and self.cues not in GROUPS:
            found = {n: stage for n, stage in part.items() if stage.teach is self.kind}
        return dict(list(found.items())[-1:]) if self.rounds == LAST else found

    def is_tested_in(self, stages: Sequence[Stage]) -> bool:
        """Whether it is taken over test trials, and not over trials with feedback."""
        return any(self.kind in stage.test for stage in self.rounds_in(stages).values())
