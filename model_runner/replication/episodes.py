"""The episodes of a replication, and the rows of `results.csv` that they give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any, NamedTuple

from model_runner.learner import Script, Step
from study.settings.design import Design
from study.task.curricula import Curriculum
from study.task.grid import (
    CELLS,
    SIZE,
    Cell,
    Numbers,
    Point,
    Rotation,
    Stimuli,
    is_correct,
)
from study.task.mappings import Split
from study.task.schedule import Group, Phase, Trial, make_schedule
from study.task.stages import KIND_OF_GROUP, Cues, Stage

ResultRow = dict[str, Any]
Tables = dict[str, list[ResultRow]]
"""Rows, by the name of the file that they belong in."""
Answers = dict[Trial, Numbers | None]
"""The two numbers that a model gave on each trial, or None where its reply was not two numbers."""

ONE_STAGE = (Stage(),)
WITH_EXTRA_CUES = (Stage(test=()), Stage("more", teach=Cues.EXTRA))
FINETUNED_CURRICULA = ("blocked", "interleaved")


class Task(NamedTuple):
    """How an episode's cues lead to numbers."""

    rotation: Rotation
    shift: int = 0
    """Added to both numbers. It leaves the rule intact, and only makes the numbers higher."""

    @property
    def name(self) -> str:
        return "shifted" if self.shift else self.rotation.value

    def numbers(self, cell: Cell) -> Numbers:
        first, second = self.rotation.numbers(cell)
        return first + self.shift, second + self.shift

    def point(self, numbers: Numbers) -> Point:
        return self.rotation.point((numbers[0] - self.shift, numbers[1] - self.shift))


UNROTATED, SHIFTED = Task(Rotation.UNROTATED), Task(Rotation.UNROTATED, shift=SIZE - 1)
ROTATED, SCRAMBLED = Task(Rotation.ROTATED), Task(Rotation.SCRAMBLED)
PAPER_TASKS = (UNROTATED, ROTATED)
CONTROL_TASKS = (UNROTATED, SHIFTED, ROTATED, SCRAMBLED)
FINETUNED_TASKS = (UNROTATED, ROTATED, SCRAMBLED)
"""For a language model."""


@dataclass(frozen=True)
class Episode:
    seed: int
    number: int
    task: Task
    curriculum: str
    trials: tuple[Trial, ...]
    """The nine study cues, then any extra cues, and then the novel ones."""
    hit_radius: float

    @property
    def labels(self) -> ResultRow:
        return {
            "seed": self.seed,
            "episode": self.number,
            "rotation": self.task.name,
            "curriculum": self.curriculum,
        }

    def script(self, stimuli: Stimuli, list_locations: bool = False) -> Script:
        """Only novel cues are asked. With no locations listed, no probabilities are wanted."""
        steps = tuple(
            Step(trial.cue, self.task.numbers(trial.cell), asked=False)
            if trial.phase is Phase.STUDY
            else Step(trial.cue, None)
            for trial in self.trials
        )
        locations = tuple(map(self.task.numbers, CELLS)) if list_locations else ()
        points = tuple(map(self.task.point, locations))
        return Script(steps, stimuli, locations, f"{self.seed}/{self.number}", points)

    def by_trial(self, answers: Iterable[Numbers | None]) -> Answers:
        """Pair answers with trials. They are for the study cues, or for all 25."""
        return dict(zip(self.trials, answers, strict=False))

    def results(self, learner: str, stage: str, answers: Answers) -> list[ResultRow]:
        """A row for each kind of cue that was answered."""
        common = {"learner": learner, **self.labels, "stage": stage}
        return [
            common | {"cues": cues.value} | self._score(asked, answers)
            for cues in (Cues.STUDY, Cues.EXTRA, Cues.NOVEL)
            if (asked := [trial for trial in answers if KIND_OF_GROUP[trial.group] is cues])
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
            point = self.task.point(numbers) if (numbers := answers[trial]) else None
            correct += is_correct(point, self.task.rotation.location(trial.cell), self.hit_radius)
        return {"correct": correct, "total": len(trials)}


def episode_curricula(design: Design) -> dict[str, Curriculum]:
    """The built-in curricula and the study's own. An episode is one round, so it cannot show a
    curriculum whose order changes between rounds."""
    defined = design.definitions
    return {name: one for name, one in defined.items() if not isinstance(one.order, tuple)}


def draw_episodes(
    design: Design,
    seed: int,
    numbers: Sequence[int],
    split: Split,
    curricula: Iterable[str] | None = None,
    tasks: Sequence[Task] = PAPER_TASKS,
    stages: Sequence[Stage] = ONE_STAGE,
) -> list[Episode]:
    """Each numbered episode in every condition. They share a mapping, so contrasts are paired."""
    defined, episodes = episode_curricula(design), []
    for name, number, task in product(curricula or defined, numbers, tasks):
        rng = Random(f"{split}/{seed}/{number}")
        trials = make_schedule(
            defined[name], rng, rotation=task.rotation, stages=stages, split=split
        )
        episodes.append(Episode(seed, number, task, name, tuple(trials), design.hit_radius))
    return episodes
