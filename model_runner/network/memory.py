"""The network's memory: which feedback is in its context at each point of a script.

The context holds each stored cue once, in the order last seen. Feedback on a cue that is not there
yet enters with probability `storing`, and nothing ever leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from numpy.random import Generator

from model_runner.learner import Script
from study.task.grid import Cue

Example = tuple[int, ...]
"""A colour, an animal, and the location's two numbers."""

Context = tuple[Example, ...]


@dataclass
class Stretch:
    """The cues to answer up to and including the next feedback trial, and then its feedback."""

    asked: list[Cue] = field(default_factory=list)
    feedback: Example | None = None
    """None in a script's last stretch."""


def stretches(script: Script) -> list[Stretch]:
    found = [Stretch()]
    for step in script.steps:
        if step.asked:
            found[-1].asked.append(step.cue)
        if step.feedback is not None:
            found[-1].feedback = (*step.cue, *step.feedback)
            found.append(Stretch())
    return found


def draw_memories(
    script: Script, storing: float, generators: Sequence[Generator]
) -> list[tuple[Context, ...]]:
    """A draw of the memory for each generator: the context during each of the script's stretches.

    With the same random numbers, whatever is stored at one value of `storing` is also stored at
    every higher one. The first draw depends on the first generator alone.
    """
    draws = len(generators)
    stored: list[dict[Cue, Example]] = [{} for _ in range(draws)]
    memories: list[list[Context]] = [[()] for _ in range(draws)]
    for step in script.steps:
        if step.feedback is None:
            continue
        # The draws' numbers are evenly spaced, which makes their mean less noisy.
        start, offsets = generators[0].random(), [0, *1 + generators[-1].permutation(draws - 1)]
        for held, contexts, offset in zip(stored, memories, offsets, strict=True):
            if held.pop(step.cue, None) or (start + offset / draws) % 1 < storing:
                held[step.cue] = (*step.cue, *step.feedback)
            contexts.append(tuple(held.values()))
    return [tuple(contexts) for contexts in memories]
