"""Sets of trials that every measure takes whole, so that one accuracy can stand for each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from study.task.measures import Measure
from study.task.schedule import Phase, Trial
from study.task.stages import Group, Stage


class TrialSet(NamedTuple):
    """One group's trials in one phase of one round."""

    round: int
    stage: str
    phase: Phase
    group: Group

    @classmethod
    def of(cls, trial: Trial) -> "TrialSet":
        return cls(trial.round, trial.stage, trial.phase, trial.group)


def trial_sets(schedule: Iterable[Trial]) -> dict[TrialSet, int]:
    """Each set's size. These and their order are the same for every schedule of a design."""
    return dict(sorted(Counter(map(TrialSet.of, schedule)).items()))


def counted_in(measure: Measure, sets: Iterable[TrialSet], stages: Sequence[Stage]) -> list[bool]:
    """Whether a measure is taken over each of these sets."""
    rounds = measure.rounds_in(stages)
    phase = Phase.TEST if measure.is_tested_in(stages) else Phase.STUDY
    groups = [group for group in measure.kind.groups if measure.cues in (group, measure.kind)]
    return [each.round in rounds and each.phase is phase and each.group in groups for each in sets]
