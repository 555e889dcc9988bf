"""A stack of networks, each following one script trial by trial.

The scripts advance together, one piece of feedback at a time, and a network is handed each piece
only after it has answered everything before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from model_runner.learner import Answer, Script
from model_runner.network.episodes import STUDY_CUES
from model_runner.network.model import Inputs, Transformer, losses
from model_runner.network.optimisers import adam
from study.errors import UserError
from study.settings.network import Yoked
from study.task.grid import Cue, Numbers


@dataclass
class _Stretch:
    """The cues to answer up to and including the next feedback trial, and then its feedback."""

    asked: list[Cue] = field(default_factory=list)
    lesson: dict[Cue, Numbers] = field(default_factory=dict)


def follow(
    network: Transformer, scripts: Sequence[Script], rule: Yoked | None
) -> list[list[Answer]]:
    """Each script's answers. With a rule, its own copy of `network` also learns in weights."""
    if rule:
        network = network.trainable(len(scripts))
        optimiser = adam(network.weights.values(), rule.rate, rule.epsilon)
    stretches = [_stretches(script) for script in scripts]
    contexts: list[dict[Cue, Numbers]] = [{} for _ in scripts]
    answers: list[list[Answer]] = [[] for _ in scripts]

    for turn in range(max(map(len, stretches))):
        now = [own[turn] if turn < len(own) else _Stretch() for own in stretches]
        if any(stretch.asked for stretch in now):
            distinct = [sorted(set(stretch.asked)) for stretch in now]
            with torch.no_grad():
                logits = network(network.pack(_inputs(contexts, turn, distinct))).logits.cpu()
            for script, stretch, cues, given, own in zip(
                scripts, now, distinct, answers, logits, strict=True
            ):
                by_cue = dict(zip(cues, _read(own[: len(cues)], script), strict=True))
                given += [by_cue[cue] for cue in stretch.asked]

        lessons = [stretch.lesson for stretch in now]
        for context, lesson in zip(contexts, lessons, strict=True):
            context.update(lesson)
        if rule and any(lessons):
            # A copy whose script has ended learns from padding, and is never asked again.
            packed = network.pack(_inputs(contexts, turn + 1, [list(lesson) for lesson in lessons]))
            targets = _padded([list(lesson.values()) for lesson in lessons], 2).to(network.device)
            for _ in range(rule.steps):
                optimiser.zero_grad()
                losses(network(packed).logits, targets).sum().backward()
                optimiser.step()
    return answers


def _stretches(script: Script) -> list[_Stretch]:
    stretches = [_Stretch()]
    for step in script.steps:
        if step.asked:
            stretches[-1].asked.append(step.cue)
        if step.feedback is not None:
            stretches[-1].lesson[step.cue] = step.feedback
            stretches.append(_Stretch())
    return stretches


def _inputs(
    contexts: Sequence[dict[Cue, Numbers]], lessons: int, queries: Sequence[Sequence[Cue]]
) -> Inputs:
    """The context is each study cue met so far, once, in the order first met.

    It is padded to the most that so many lessons could show. Padding to the stack's longest would
    make rounding, which learning amplifies, depend on who else is in the stack.
    """
    examples = [[(*cue, *numbers) for cue, numbers in context.items()] for context in contexts]
    shown, asked = _padded(examples, 4, min(lessons, STUDY_CUES)), _padded(queries, 2)
    visible = torch.tensor([len(context) for context in contexts])
    return Inputs(shown, asked, visible[:, None].expand(asked.shape[:2]))


def _padded(lists: Sequence[Sequence[tuple[int, ...]]], width: int, least: int = 1) -> Tensor:
    longest = max(1, least, *map(len, lists))
    return torch.tensor([[*rows, *[(0,) * width] * (longest - len(rows))] for rows in lists])


def _read(logits: Tensor, script: Script) -> list[Answer]:
    """The two numbers are read separately, so a location's probability is their product."""
    if not logits.isfinite().all():
        raise UserError("The network diverged while learning. Lower the rate in [network.yoked].")
    first, second = ([location[axis] for location in script.locations] for axis in (0, 1))
    chances = logits.softmax(-1)
    at_locations = chances[:, 0, first] * chances[:, 1, second]
    pairs = zip(logits.argmax(-1).tolist(), at_locations.tolist(), strict=True)
    return [Answer((a, b), tuple(probabilities) or None) for (a, b), probabilities in pairs]
