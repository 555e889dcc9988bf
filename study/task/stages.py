"""Stages: the parts of a task, each with its own cues to teach and to test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from study.task.curricula import Curriculum, Order, Orders, order_in

ONLY_STAGE = "main"
"""The name of the one stage in a design that lists none."""


class Group(StrEnum):
    A = "A"
    B = "B"
    C = "C"
    D = "D"
    NOVEL = "novel"


class Cues(StrEnum):
    """The kinds of cue: nine on two lines, eight more that a design may teach, and the rest."""

    NOVEL = "novel"
    STUDY = "study"
    EXTRA = "extra"

    @property
    def groups(self) -> tuple[Group, ...]:
        return tuple(group for group, kind in KIND_OF_GROUP.items() if kind is self)


KIND_OF_GROUP = {
    Group.A: Cues.STUDY,
    Group.B: Cues.STUDY,
    Group.C: Cues.EXTRA,
    Group.D: Cues.EXTRA,
    Group.NOVEL: Cues.NOVEL,
}


@dataclass(frozen=True)
class Stage:
    """Some rounds, each of a study phase and then a test phase. Either phase may be empty."""

    name: str = ONLY_STAGE
    rounds: int = 1
    repeats: int = 1
    teach: Cues | None = Cues.STUDY
    order: Orders | None = None
    """With None, the order is the participant's curriculum's."""
    test: tuple[Cues, ...] = (Cues.NOVEL,)
    pause_s: int = 0
    after_hours: tuple[float, float] | None = None
    """If the stage begins a new session: how soon and how late, after the last one ended."""
    session: int = 1

    @property
    def follows_curriculum(self) -> bool:
        return self.teach is not None and self.order is None


class Round(NamedTuple):
    number: int
    stage: Stage
    order: Order
    """Of its study phase, if it has one."""


def rounds_of(stages: Sequence[Stage], curriculum: Curriculum) -> Iterator[Round]:
    """Every round of the task. A curriculum's orders share out the rounds that follow it."""
    following = sum(stage.rounds for stage in stages if stage.follows_curriculum)
    number = followed = 0
    for stage in stages:
        for within in range(1, stage.rounds + 1):
            number += 1
            followed += stage.follows_curriculum
            if stage.follows_curriculum:
                order = order_in(curriculum.order, followed, following)
            else:
                order = order_in(stage.order or "blocked", within, stage.rounds)
            yield Round(number, stage, order)


def cue_counts(stages: Sequence[Stage]) -> dict[Cues, int]:
    """How many cues there are of each kind."""
    extra = 8 if any(stage.teach is Cues.EXTRA for stage in stages) else 0
    return {Cues.STUDY: 9, Cues.EXTRA: extra, Cues.NOVEL: 16 - extra}
