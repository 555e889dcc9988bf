"""The episodes of a replication, and the rows of `results.csv` that they give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Any

from model_runner.learner import Script, make_script
from study.settings.design import Design
from study.task.curricula import CURRICULA
from study.task.grid import ROTATIONS_WITH_A_RULE, Numbers, Rotation, Stimuli, is_correct
from study.task.mappings import Split
from study.task.schedule import Group, Phase, Trial, make_schedule

ResultRow = dict[str, Any]
Tables = dict[str, list[ResultRow]]
"""Rows, by the name of the file that they belong in."""
Answers = dict[Trial, Numbers | None]
"""The two numbers that a model gave on each trial, or None where its reply was not two numbers."""

CUES = {"study": Phase.STUDY, "novel": Phase.TEST}


@dataclass(frozen=True)
class Episode:
    seed: int
    number: int
    rotation: Rotation
    curriculum: str
    trials: tuple[Trial, ...]
    """The nine study cues, and then the sixteen novel ones."""
    hit_radius: float

    @property
    def labels(self) -> ResultRow:
        return {
            "seed": self.seed,
            "episode": self.number,
            "rotation": self.rotation.value,
            "curriculum": self.curriculum,
        }

    def script(self, stimuli: Stimuli) -> Script:
        """Only novel cues are asked, and no probabilities are wanted."""
        key = f"{self.seed}/{self.number}"
        script = make_script(self.trials, self.rotation, stimuli, key, ask_study_trials=False)
        return replace(script, locations=())

    def results(self, learner: str, stage: str, answers: Answers) -> list[ResultRow]:
        """A row for the study cues and one for the novel cues, as far as they were answered."""
        common = {"learner": learner, **self.labels, "stage": stage}
        return [
            common | {"cues": cues} | self._score(asked, answers)
            for cues, phase in CUES.items()
            if (asked := [trial for trial in answers if trial.phase is phase])
        ]

    def curves(self, learner: str, watched: dict[int, Answers]) -> list[ResultRow]:
        """Accuracy on groups A and B, from the answers after each number of fine-tuning steps."""
        return [
            {"learner": learner, **self.labels, "group": group.value, "step": step}
            | self._score([trial for trial in answers if trial.group is group], answers)
            for group in (Group.A, Group.B)
            for step, answers in watched.items()
        ]

    def _score(self, trials: Sequence[Trial], answers: Answers) -> ResultRow:
        correct = 0
        for trial in trials:
            point = self.rotation.point(numbers) if (numbers := answers[trial]) else None
            correct += is_correct(point, self.rotation.location(trial.cell), self.hit_radius)
        return {"correct": correct, "total": len(trials)}


def draw_episodes(
    design: Design,
    seed: int,
    numbers: Sequence[int],
    split: Split,
    curricula: Iterable[str] = CURRICULA,
) -> list[Episode]:
    """Each numbered episode in every condition. They share a mapping, so contrasts are paired."""
    episodes = []
    for curriculum, number, rotation in product(curricula, numbers, ROTATIONS_WITH_A_RULE):
        trials = make_schedule(curriculum, Random(f"{split}/{seed}/{number}"), split=split)
        episodes += [Episode(seed, number, rotation, curriculum, tuple(trials), design.hit_radius)]
    return episodes
