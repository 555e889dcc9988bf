"""Schedules: the trials that one participant gets, in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import NamedTuple, TypeVar

from study.task.curricula import CURRICULA
from study.task.grid import CELLS, Cell, Cue, Rotation
from study.task.mappings import Mapping, Split, draw_mapping

T = TypeVar("T")


class Phase(StrEnum):
    STUDY = "study"
    TEST = "test"


class Group(StrEnum):
    A = "A"
    B = "B"
    NOVEL = "novel"


class Condition(NamedTuple):
    curriculum: str
    rotation: Rotation


@dataclass(frozen=True)
class Trial:
    trial: int
    round: int
    phase: Phase
    group: Group
    cue: Cue
    cell: Cell


class Schedule(list[Trial]):
    """A participant's trials, in order, and the mapping that they follow."""

    def __init__(self, trials: Iterable[Trial], mapping: Mapping) -> None:
        super().__init__(trials)
        self.mapping = mapping


def make_schedule(
    curriculum: str,
    rng: Random,
    *,
    rounds: int = 1,
    repeats: int = 1,
    probe_study_cues: bool = False,
    split: Split = Split.HELD_OUT,
) -> Schedule:
    """Draw a mapping and its trials. The defaults give one of the paper's episodes.

    Rotation plays no part here: it only decides where each trial's cell lies in the arena.
    """
    rules = CURRICULA[curriculum]
    mapping = draw_mapping(split, rng)
    cues = {cell: cue for cue, cell in mapping.cells.items()}
    first, second = _shuffled(list(rules.cells.draw_lines(rng)), rng)
    shared = [cell for cell in first if cell in second]
    only_first = [cell for cell in first if cell not in second]
    only_second = [cell for cell in second if cell not in first]
    groups = (
        dict.fromkeys(CELLS, Group.NOVEL)
        | dict.fromkeys(second, Group.B)
        | dict.fromkeys(first, Group.A)
    )
    tested = [cell for cell in CELLS if probe_study_cues or groups[cell] is Group.NOVEL]

    trials: list[Trial] = []
    for round_ in range(1, rounds + 1):
        studied = [cell for _ in range(repeats) for cell in _shuffled(only_first, rng) + shared]
        studied += [cell for _ in range(repeats) for cell in _shuffled(only_second, rng)]
        if rules.order == "interleaved":
            studied = _shuffled(studied, rng)
        for phase, cells in (Phase.STUDY, studied), (Phase.TEST, _shuffled(tested, rng)):
            for cell in cells:
                number = len(trials) + 1
                trials.append(Trial(number, round_, phase, groups[cell], cues[cell], cell))
    return Schedule(trials, mapping)


def _shuffled(items: list[T], rng: Random) -> list[T]:
    return rng.sample(items, len(items))
