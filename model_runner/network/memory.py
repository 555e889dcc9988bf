"""The network's memory: which feedback is in its context at each point of a script.

The context holds each stored cue once, in the order last seen. Feedback on a cue that is not there
yet enters with probability `storing`, if there is room. Examples leave only during a pause, or
where the study file lets a new one displace the oldest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from model_runner.learner import Array, Script
from study.task.grid import SIZE, Cue

SPACED_DRAWS = 9
"""As many as there are networks besides a participant's own."""

Example = tuple[int, ...]
"""A colour, an animal, and the location's two numbers."""

Context = tuple[Example, ...]


class Question(NamedTuple):
    """A cue to answer."""

    turn: int
    """How many feedback trials came before it."""
    context: Context
    cue: Cue


class Lesson(NamedTuple):
    """One feedback trial, with the context that its gradient steps are taken in.

    A cue that was in the context already moves to the end only afterwards. Otherwise every step
    would teach the network to copy the last example, and not correct the error that it made.
    """

    context: Context
    example: Example


class History(NamedTuple):
    """A script as a network meets it, in one draw of its memory."""

    questions: tuple[Question, ...]
    lessons: tuple[Lesson, ...]


class RandomNumbers(NamedTuple):
    """One draw's random numbers, from 0 to 1. They are the same at any parameter values."""

    storing: Array
    """For each feedback trial."""
    lasting: Array
    """[pause, colour, animal]."""


def draw_numbers(
    script: Script, draw: int, generator: Callable[[Script, int], Generator]
) -> RandomNumbers:
    """`generator` gives a draw's source of random numbers. Draw 0 is the participant's own.

    Later draws come in sets whose numbers are evenly spaced, which makes their mean less noisy.
    Neither later trials nor the number of draws changes any of a draw's numbers.
    """
    lessons = sum(step.feedback is not None for step in script.steps)
    pauses = sum(step.pause_s > 0 for step in script.steps)
    own = generator(script, draw)
    lasting = own.spawn(1)[0].random((pauses, SIZE, SIZE))
    if draw == 0:
        return RandomNumbers(own.random(lessons), lasting)
    place = (draw - 1) % SPACED_DRAWS
    shared = generator(script, draw - place).random((lessons, 1 + SPACED_DRAWS))
    start, shuffled = shared[:, 0], shared[:, 1:].argsort(axis=1)
    return RandomNumbers((start + shuffled[:, place] / SPACED_DRAWS) % 1, lasting)


@dataclass(frozen=True)
class Memory:
    storing: float
    lasting: float
    capacity: int
    displaces: bool

    def follow(self, script: Script, random_numbers: RandomNumbers) -> History:
        held: dict[Cue, Example] = {}
        context: Context = ()
        questions: list[Question] = []
        lessons: list[Lesson] = []
        pauses = iter(random_numbers.lasting)
        for step in script.steps:
            if step.pause_s:
                kept = next(pauses) < self.lasting ** (step.pause_s / 60)
                held = {cue: example for cue, example in held.items() if kept[cue]}
                context = tuple(held.values())
            if step.asked:
                questions.append(Question(len(lessons), context, step.cue))
            if step.feedback is None:
                continue
            example, known = (*step.cue, *step.feedback), held.pop(step.cue, None)
            has_room = self.displaces or len(held) < self.capacity
            if known or (has_room and random_numbers.storing[len(lessons)] < self.storing):
                held[step.cue] = example
            if len(held) > self.capacity:
                del held[next(iter(held))]
            before, context = context, tuple(held.values())
            lessons.append(Lesson(before if known else context, example))
        return History(tuple(questions), tuple(lessons))
