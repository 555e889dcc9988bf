"""Schedules: the trials that one participant gets, in order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random
from typing import NamedTuple, TypeVar

from study.task.curricula import CURRICULA, Curriculum, Layout, Order
from study.task.grid import CELLS, Cell, Cue, Rotation
from study.task.mappings import Mapping, Split, draw_mapping, draw_scrambled_mapping
from study.task.stages import KIND_OF_GROUP, ONLY_STAGE, Cues, Stage, cue_counts, rounds_of
from study.task.stages import Group as Group

T = TypeVar("T")


class Phase(StrEnum):
    STUDY = "study"
    TEST = "test"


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
    stage: str = ONLY_STAGE
    session: int = 1
    pause_s: int = 0
    """The designed seconds before this trial: of the filler task, or before a new session's first
    trial the shortest wait."""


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
    stages: Sequence[Stage] = (Stage(),),
    split: Split = Split.HELD_OUT,
) -> Schedule:
    """Draw a mapping and its trials. The defaults give one of the paper's episodes.

    `curriculum` may be a built-in one's name. For one state of `rng`, every rotation gets the same
    cues in the same order. `scrambled` then deals those cues to other cells.
    """
    rules = CURRICULA[curriculum] if isinstance(curriculum, str) else curriculum
    mapping = draw_mapping(split, rng)
    cues = {cell: cue for cue, cell in mapping.cells.items()}
    groups, shared = _draw_groups(rules.cells, cue_counts(stages)[Cues.EXTRA], rng)
    group_of = {cell: group for group, cells in groups.items() for cell in cells}

    def repeated(group: Group, times: int) -> list[Cell]:
        """Each pass through group A ends with the cell that the two lines share."""
        others = [cell for cell in groups[group] if cell != shared]
        last = [shared] if group is Group.A else []
        return [cell for _ in range(times) for cell in _shuffled(others, rng) + last]

    trials: list[Trial] = []
    for round_, stage, order in rounds_of(stages, rules):
        studied = []
        if stage.teach:
            first, second = (repeated(group, stage.repeats) for group in stage.teach.groups)
            studied = _in_order(first, second, order, rng)
        tested = [cell for cell in CELLS if KIND_OF_GROUP[group_of[cell]] in stage.test]
        for phase, cells in (Phase.STUDY, studied), (Phase.TEST, _shuffled(tested, rng)):
            for cell in cells:
                what = phase, group_of[cell], cues[cell], cell
                when = stage.name, stage.session, _pause_s(trials, stage, rules)
                trials.append(Trial(len(trials) + 1, round_, *what, *when))
    if not rotation.has_rule:
        mapping = draw_scrambled_mapping(rng)
        trials = [replace(trial, cell=mapping.cells[trial.cue]) for trial in trials]
    return Schedule(trials, mapping)


def _pause_s(so_far: list[Trial], stage: Stage, curriculum: Curriculum) -> int:
    """The pause before the next trial, which belongs to `stage`."""
    begins_stage = not so_far or so_far[-1].stage != stage.name
    if begins_stage and stage.after_hours:
        return round(3600 * stage.after_hours[0])
    follows_feedback = bool(so_far) and so_far[-1].phase is Phase.STUDY
    return begins_stage * stage.pause_s + follows_feedback * curriculum.distract_s


def _draw_groups(layout: Layout, extra: int, rng: Random) -> tuple[dict[Group, list[Cell]], Cell]:
    """Each group's cells, and the one cell that the two lines share, which belongs to group A."""
    first, second = _shuffled(list(layout.draw_lines(rng)), rng)
    (shared,) = set(first) & set(second)
    off_the_lines = [cell for cell in CELLS if cell not in first + second]
    drawn = rng.sample(off_the_lines, extra)
    return {
        Group.A: list(first),
        Group.B: [cell for cell in second if cell != shared],
        Group.C: drawn[: extra // 2],
        Group.D: drawn[extra // 2 :],
        Group.NOVEL: [cell for cell in off_the_lines if cell not in drawn],
    }, shared


def _in_order(first: list[Cell], second: list[Cell], order: Order, rng: Random) -> list[Cell]:
    if order == "blocked":
        return first + second
    if order == "interleaved":
        return _shuffled(first + second, rng)
    runs = (slice(start, start + order) for start in range(0, len(first), order))
    return [cell for run in runs for cell in first[run] + second[run]]


def _shuffled(items: list[T], rng: Random) -> list[T]:
    return rng.sample(items, len(items))
