"""The episodes of a replication, and the rows of `results.csv` that they give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from model_runner.learner import Script, make_script
from study.task.curricula import CURRICULA
from study.task.grid import ROTATIONS_WITH_A_RULE, Rotation, Stimuli
from study.task.mappings import Split
from study.task.schedule import Phase, Trial, make_schedule

Row = dict[str, Any]
Tables = dict[str, list[Row]]
"""Rows, by the name of the file that they belong in."""

CUES = {"study": Phase.STUDY, "novel": Phase.TEST}


@dataclass(frozen=True)
class Episode:
    seed: int
    number: int
    rotation: Rotation
    curriculum: str
    trials: tuple[Trial, ...]
    """The nine study cues, and then the sixteen novel ones."""

    @property
    def labels(self) -> Row:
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

    def results(self, learner: str, stage: str, right: dict[Trial, bool]) -> list[Row]:
        marks = {cues: [right[t] for t in right if t.phase is CUES[cues]] for cues in CUES}
        common = {"learner": learner, **self.labels, "stage": stage}
        return [
            common | {"cues": cues, "correct": sum(own), "total": len(own)}
            for cues, own in marks.items()
            if own
        ]


def draw_episodes(
    seed: int, numbers: Sequence[int], split: Split, curricula: Iterable[str] = CURRICULA
) -> list[Episode]:
    """Each numbered episode in every condition. They share a mapping, so contrasts are paired."""
    episodes = []
    for curriculum in curricula:
        for number in numbers:
            trials = make_schedule(curriculum, Random(f"{split}/{seed}/{number}"), split=split)
            episodes += [
                Episode(seed, number, r, curriculum, tuple(trials)) for r in ROTATIONS_WITH_A_RULE
            ]
    return episodes
