"""Networks that follow scripts trial by trial, with frozen weights or learning in them.

Both ways give logits of shape [questions, 2, NUMBERS], for the answer's two numbers.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from model_runner.network.memory import Context, Lesson, Question
from model_runner.network.model import NUMBERS, Inputs, Transformer
from model_runner.network.stack import LearningStack
from study.errors import UserError
from study.settings.network import Yoked
from study.task.grid import Cue

T = TypeVar("T")

PADDING = Lesson((), (0, 0, 0, 0))
"""A copy whose script has ended learns from this, and is never asked again."""


class NetworkRun(NamedTuple):
    """What one copy of a network is taught, at its own rate, and what it is asked on the way."""

    network: Transformer
    rate: float
    lessons: Sequence[Lesson]
    questions: Sequence[Question]


@torch.no_grad()
def follow_frozen(network: Transformer, questions: Sequence[Question], at_once: int) -> Tensor:
    """Each distinct context is read once, and each distinct cue is asked once after it."""
    asked: dict[Context, dict[Cue, None]] = defaultdict(dict)
    for _, context, cue in questions:
        asked[context][cue] = None
    by_shape = defaultdict(list)
    for context, cues in asked.items():
        by_shape[len(context), len(cues)].append(context)

    rows: dict[tuple[Context, Cue], int] = {}
    logits = [torch.empty(0, 2, NUMBERS, device=network.device)]
    for contexts in chain(*(in_groups(alike, at_once) for alike in by_shape.values())):
        inputs = make_inputs(contexts, [list(asked[context]) for context in contexts])
        logits.append(network(network.pack(inputs)).logits.flatten(0, 1))
        for context in contexts:
            for cue in asked[context]:
                rows[context, cue] = len(rows)
    return torch.cat(logits).cpu()[[rows[context, cue] for _, context, cue in questions]]


def follow_learning(
    runs: Sequence[NetworkRun], rule: Yoked, gather: bool
) -> tuple[list[Tensor], Transformer]:
    """Each run's logits, and the stack of their own copies of the networks at the end.

    They advance together, one lesson at a time, and a copy learns from each only after it has
    answered everything before it. All inputs are made first, and the answers are fetched last, so
    that a GPU never waits for Python to read a result. `gather` is as for `LearningStack.teach`.
    """
    stack = LearningStack([run.network for run in runs], [run.rate for run in runs], rule)
    network = stack.network
    turns, rows = _prepare(runs, rule.capacity, network.device)
    given = [torch.empty(0, 2, NUMBERS, device=network.device)]
    for turn in turns:
        for copies, inputs in turn.tests:
            with torch.no_grad():
                given.append(stack.select(copies)(network.pack(inputs)).logits.flatten(0, 1))
        if turn.lesson:
            inputs, targets = turn.lesson
            given.append(stack.teach(network.pack(inputs), targets, gather).flatten(0, 1))

    joined = torch.cat(given).cpu()
    found = [joined[own] for own in rows]
    for run, own in zip(runs, found, strict=True):
        if not own.isfinite().all():
            raise UserError(
                f"The network diverged while learning at a rate of {run.rate}. Lower it."
            )
    return found, network


class _Turn(NamedTuple):
    """A stack's work up to and including one lesson each."""

    tests: list[tuple[Tensor, Inputs]]
    """Which copies to ask, and what."""
    lesson: tuple[Inputs, Tensor] | None
    """Every copy's inputs and right answer. The last turn has none."""


def _prepare(
    runs: Sequence[NetworkRun], capacity: int, device: torch.device
) -> tuple[list[_Turn], list[list[int]]]:
    """The turns, and where each run's answers will be among all the logits that they give.

    A feedback trial is usually asked in the context that it is taught in. Its answer then comes
    from the pass that looks for an error, and needs no pass of its own.
    """
    count = max(len(run.lessons) for run in runs)
    lessons = [[*run.lessons, *[PADDING] * (count - len(run.lessons))] for run in runs]
    asked: dict[int, dict[tuple[int, Context], dict[Cue, None]]] = defaultdict(dict)
    for copy, run in enumerate(runs):
        for turn, context, cue in run.questions:
            lesson = run.lessons[turn] if turn < len(run.lessons) else None
            if not (lesson and (lesson.context, lesson.example[:2]) == (context, cue)):
                asked[turn].setdefault((copy, context), {})[cue] = None

    turns, row = [], 0
    rows: list[dict[tuple[int, Context, tuple[int, ...]], int]] = [{} for _ in runs]
    for turn in range(count + 1):
        tests = []
        for some in in_groups([*asked[turn].items()], len(runs)):
            inputs = make_inputs([context for (_, context), _ in some], [[*c] for _, c in some])
            copies = torch.tensor([copy for (copy, _), _ in some], device=device)
            tests.append((copies, inputs.to(device)))
            for (copy, context), cues in some:
                rows[copy] |= {(turn, context, cue): row + at for at, cue in enumerate(cues)}
                row += inputs.queries.shape[1]
        if turn == count:
            turns.append(_Turn(tests, None))
            break
        # Contexts are padded to the most that so much feedback could show. Padding to the stack's
        # longest would make rounding, which learning amplifies, depend on who else is in it.
        contexts, examples = zip(*(own[turn] for own in lessons), strict=True)
        inputs = make_inputs(contexts, [[e[:2]] for e in examples], min(turn + 1, capacity))
        targets = torch.tensor([[example[2:]] for example in examples], device=device)
        turns.append(_Turn(tests, (inputs.to(device), targets)))
        for own, context, example in zip(rows, contexts, examples, strict=True):
            own.setdefault((turn, context, example[:2]), row)
            row += 1
    return turns, [[own[q] for q in run.questions] for own, run in zip(rows, runs, strict=True)]


def in_groups(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def make_inputs(
    contexts: Sequence[Context], queries: Sequence[Sequence[tuple[int, ...]]], least: int = 0
) -> Inputs:
    """Each context with its own queries. Contexts are padded to at least `least` examples."""
    shown, asked = _padded(contexts, 4, least), _padded(queries, 2, 1)
    visible = torch.tensor([len(context) for context in contexts])
    return Inputs(shown, asked, visible[:, None].expand(asked.shape[:2]))


def _padded(lists: Sequence[Sequence[tuple[int, ...]]], width: int, least: int) -> Tensor:
    longest = max(least, *map(len, lists))
    rows: Iterable[tuple[int, ...]] = chain.from_iterable(
        chain(own, [(0,) * width] * (longest - len(own))) for own in lists
    )
    flat = np.fromiter(chain.from_iterable(rows), np.int64)
    return torch.from_numpy(flat).view(len(lists), longest, width)
