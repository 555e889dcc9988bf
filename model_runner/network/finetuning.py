"""The paper's fine-tuning: many gradient steps on one episode, with its context kept whole."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from model_runner.devices import stack_size
from model_runner.network.episodes import STUDY_CUES, answer, pick, question
from model_runner.network.model import Transformer, losses
from model_runner.network.optimisers import adam
from study.settings.network import FineTuning
from study.task.schedule import Trial
from study.task.stages import Cues

BATCH = 5
PADDING = -1

StepPlan = list[list[int]]
"""For each step, the trials (counted from 0) whose queries it trains on."""


class FineTuningAnswers(NamedTuple):
    final: Tensor
    """[episodes, 25, 2]: the two numbers given for each cue at the end."""
    watched: Tensor
    """[episodes, watched steps, 9, 2]: those given for the study cues along the way."""


def blocked_plan(trials: Sequence[Trial], settings: FineTuning) -> StepPlan:
    """A block of steps on the first group, then one on the second, and so on."""
    groups = _trained_groups(trials)
    return [groups[b % 2] for b in range(settings.blocks) for _ in range(settings.steps_per_block)]


def interleaved_plan(trials: Sequence[Trial], rng: Random, settings: FineTuning) -> StepPlan:
    """As many steps, in passes through both groups shuffled together, in batches of their sizes."""
    first, second = _trained_groups(trials)
    both = sorted(first + second)

    def batches() -> Iterator[list[int]]:
        while True:
            order = rng.sample(both, len(both))
            yield from (order[: len(first)], order[len(first) :])

    return list(islice(batches(), settings.blocks * settings.steps_per_block))


def _trained_groups(trials: Sequence[Trial]) -> list[list[int]]:
    """The trials of groups A and B or, in an episode that has extra cues, those of C and D."""
    kind = Cues.EXTRA if any(trial.group in Cues.EXTRA.groups for trial in trials) else Cues.STUDY
    return [[at for at, trial in enumerate(trials) if trial.group is g] for g in kind.groups]


def finetune(
    network: Transformer,
    episodes: Tensor,
    plans: Sequence[StepPlan],
    settings: FineTuning,
    watch: Sequence[int] = (0,),
) -> FineTuningAnswers:
    """Train a fresh copy of `network` on each episode, asking it after the steps in `watch`."""
    places = torch.tensor([[[*b, *[PADDING] * (BATCH - len(b))] for b in plan] for plan in plans])
    size = stack_size(network.device, network.architecture)
    stacks = zip(episodes.split(size), places.split(size), strict=True)
    parts = [_finetune_stack(network, *stack, settings, watch) for stack in stacks]
    return FineTuningAnswers(*map(torch.cat, zip(*parts, strict=True)))


def _finetune_stack(
    network: Transformer,
    episodes: Tensor,
    places: Tensor,
    settings: FineTuning,
    watch: Sequence[int],
) -> FineTuningAnswers:
    stack, on_device = network.trainable(len(episodes)), episodes.to(network.device)
    optimiser = adam(stack.weights.values(), settings.rate, settings.epsilon)

    def step(batch: Tensor) -> None:
        inputs, targets = question(on_device, pick(on_device, batch.clamp(min=0)))
        real = batch != PADDING
        each = losses(stack(stack.pack(inputs)).logits, targets)
        optimiser.zero_grad()
        # Summing over episodes gives each copy the gradient that it would have had alone.
        (each * real / real.sum(1, keepdim=True)).sum().backward()
        optimiser.step()

    watched = []
    for done in range(places.shape[1] + 1):
        if done:
            step(places[:, done - 1].to(network.device))
        if done in watch:
            watched.append(answer(stack, episodes, slice(STUDY_CUES)))
    return FineTuningAnswers(answer(stack, episodes), torch.stack(watched, 1))
