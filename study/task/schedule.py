"""Schedules: the trials that one participant gets, in order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random
from typing import NamedTuple, TypeVar

from study.task.curricula import CURRICULA, Curriculum, Order
from study.task.grid import CELLS, Cell, Cue, Rotation
from study.task.mappings import Mapping, Split, draw_mapping, draw_scrambled_mapping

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
    curriculum: Curriculum | str,
    rng: Random,
    *,
    rotation: Rotation = Rotation.UNROTATED,
    rounds: int = 1,
    repeats: int = 1,
    probe_study_cues: bool = False,
    split: Split = Split.HELD_OUT,
) -> Schedule:
    """Draw a mapping and its trials. The defaults give one of the paper's episodes.

    `curriculum` may be a built-in one's name. For one state of `rng`, every rotation gets the same
    cues in the same order. `scrambled` then deals those cues to other cells.
    """
    rules = CURRICULA[curriculum] if isinstance(curriculum, str) else curriculum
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
        group_a = [cell for _ in range(repeats) for cell in _shuffled(only_first, rng) + shared]
        group_b = [cell for _ in range(repeats) for cell in _shuffled(only_second, rng)]
        studied = _in_order(group_a, group_b, rules.order_in(round_, rounds), rng)
        for phase, cells in (Phase.STUDY, studied), (Phase.TEST, _shuffled(tested, rng)):
            for cell in cells:
                number = len(trials) + 1
                trials.append(Trial(number, round_, phase, groups[cell], cues[cell], cell))
    if not rotation.has_rule:
        mapping = draw_scrambled_mapping(rng)
        trials = [replace(trial, cell=mapping.cells[trial.cue]) for trial in trials]
    return Schedule(trials, mapping)


def _in_order(group_a: list[Cell], group_b: list[Cell], order: Order, rng: Random) -> list[Cell]:
    if order == "blocked":
        return group_a + group_b
    if order == "interleaved":
        return _shuffled(group_a + group_b, rng)
    runs = (slice(start, start + order) for start in range(0, len(group_a), order))
    return [cell for run in runs for cell in group_a[run] + group_b[run]]


def _shuffled(items: list[T], rng: Random) -> list[T]:
    return rng.sample(items, len(items))
