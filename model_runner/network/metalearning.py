"""Metalearning: training across episodes until the network can learn a new one in context."""

from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from model_runner.network.episodes import STUDY_CUES, episode_rows, pick, question
from model_runner.network.model import EXAMPLE, NUMBERS, VOCABULARY, Inputs, Transformer, losses
from model_runner.network.optimisers import MetaOptimiser
from study.errors import UserError
from study.fingerprint import fingerprint
from study.settings.network import Architecture, Metalearning
from study.task.grid import CELLS, SIZE, Rotation
from study.task.mappings import Split
from study.task.schedule import make_schedule

LOOK_BACK = 4
VALIDATION_EPISODES = 100
USUAL_STEPS_TO_TARGET = 700
RELABEL_ABOVE = 0.6
"""The validation accuracy on the numbers 0 to 4 after which all nine come into use. A network
that meets all nine from the start can stay on its first plateau for much longer."""
NEARLY = 0.9
"""A network that has reached this share of its target accuracy is slow, not stuck."""


class Check(NamedTuple):
    """The network's scores on the validation episodes' novel cues, at one step."""

    step: int
    accuracy: float
    loss: float
    started: int = 0
    """The step at which these weights were drawn: 0, unless an earlier attempt got stuck."""
    relabelled: int = 0
    """The step since which these weights have met all nine numbers, or 0 if they have not."""


def best(checks: list[Check]) -> Check:
    return max(checks, key=lambda check: (check.accuracy, -check.loss))


def generator(*purpose: object) -> torch.Generator:
    """A source of random numbers that depends only on what it is for."""
    return torch.Generator().manual_seed(int(fingerprint(purpose), 16))


def untrained(architecture: Architecture, seed: int) -> Transformer:
    return Transformer.random(architecture, generator("weights", seed))


def draw_episodes(settings: Metalearning, split: Split, count: int, rng: Random) -> Tensor:
    curriculum, rotation = settings.curriculum, settings.rotation
    drawn = (make_schedule(curriculum, rng, rotation=rotation, split=split) for _ in range(count))
    return torch.tensor([episode_rows(trials, rotation.numbers) for trials in drawn])


def relabel(episodes: Tensor, rng: torch.Generator) -> Tensor:
    """Write each axis's five positions with any five of the nine numbers, anew in each episode.

    The numbers keep their order, so a metalearning mapping never turns into a held-out one.
    """
    shuffled = torch.rand(len(episodes), NUMBERS, 2, generator=rng).argsort(1)
    labels = shuffled[:, :SIZE].sort(1).values
    return torch.cat([episodes[..., :2], labels.gather(1, episodes[..., 2:])], -1)


def draw_batch(
    episodes: Tensor, settings: Metalearning, rng: torch.Generator, relabelled: bool = False
) -> tuple[Inputs, Tensor]:
    size, short = settings.batch_episodes, settings.short_queries
    batch = episodes[torch.randint(len(episodes), (size,), generator=rng)]
    if relabelled:
        batch = relabel(batch, rng)
    places = torch.rand(size, len(CELLS), generator=rng).argsort()[:, : settings.queries]
    visible = torch.full_like(places, STUDY_CUES)
    # A short context is an easy lesson in looking things up, which gets training off its plateau.
    visible[:, :short] = torch.randint(1, STUDY_CUES, (size, short), generator=rng)
    places[:, :short] = (torch.rand(size, short, generator=rng) * visible[:, :short]).long()
    inputs, targets = question(batch, pick(batch, places))
    return inputs._replace(visible=visible), targets


@dataclass
class Training:
    """One seed's metalearning. It can be saved after any check, and carry on exactly."""

    architecture: Architecture
    settings: Metalearning
    seed: int
    device: torch.device
    all_numbers: bool = False
    """Whether to go on from the paper's numbers, 0 to 4, to all nine."""
    checks: list[Check] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def __post_init__(self) -> None:
        settings = self.settings
        self.episodes = draw_episodes(
            settings, Split.METALEARNING, settings.episodes, Random(self.seed)
        )
        self.validation = draw_episodes(settings, Split.VALIDATION, VALIDATION_EPISODES, Random(0))
        # Rotated episodes have all nine numbers as they are.
        self.relabels = self.all_numbers and settings.rotation is not Rotation.ROTATED
        self.network = untrained(self.architecture, self.seed).to(self.device).trainable()
        self.weights = dict(self.network.weights)
        if settings.look_back_weight:
            shape = self.architecture.width, LOOK_BACK * VOCABULARY
            self.weights["look_back"] = torch.zeros(shape, device=self.device, requires_grad=True)
        self.optimiser = MetaOptimiser(self.weights, settings)

    @property
    def step(self) -> int:
        return self.checks[-1].step if self.checks else 0

    @property
    def started(self) -> int:
        """The step at which the current attempt began, which is now if the last one is stuck.

        Now and then a network learns to look up only one of a cue's two words, and stays there.
        """
        if not self.checks:
            return 0
        started, patience = self.checks[-1].started, self.settings.restart_after
        short = best(self.checks).accuracy < NEARLY * self.settings.target_accuracy
        has_time = self.step + patience <= self.settings.max_steps
        waited = self.step - max(started, self.checks[-1].relabelled)
        return self.step if short and has_time and 0 < patience <= waited else started

    @property
    def last_step(self) -> int:
        """Training ends one cool-down after validation accuracy first reaches its target."""
        settings = self.settings
        reached = [c.step for c in self.checks if c.accuracy >= settings.target_accuracy]
        if reached and settings.cool_down_steps:
            return min(reached[0] + settings.cool_down_steps, settings.max_steps)
        return settings.max_steps

    @property
    def expected_steps(self) -> int:
        """A guess at `last_step` for progress bars, which is exact once the cool-down starts."""
        cool_down = self.settings.cool_down_steps
        guess = max(self.step, self.started + USUAL_STEPS_TO_TARGET) + cool_down
        return min(guess, self.last_step) if cool_down else self.last_step

    def train_to_next_check(self) -> None:
        settings, started, last = self.settings, self.started, self.last_step
        relabelled = self.checks[-1].relabelled if started < self.step else 0
        if 0 < started == self.step:
            self._start_again()
        until = min(self.step + settings.validate_every, last)
        rng = generator("batches", self.seed, self.step)
        for step in range(self.step, until):
            rising = (step - started + 1) / max(settings.warm_up_steps, 1)
            falling = (last - step) / max(settings.cool_down_steps, 1)
            inputs, targets = draw_batch(self.episodes, settings, rng, relabelled > 0)
            share = torch.tensor(min(rising, falling, 1.0), device=self.device)
            self.optimiser.step(self.loss(inputs, targets.to(self.device)), share)
        validation = self.validation
        if self.relabels:
            if not relabelled and self._check(until, validation).accuracy > RELABEL_ABOVE:
                relabelled = until
            validation = relabel(validation, generator("validation"))
        check = self._check(until, validation)
        self.checks.append(check._replace(started=started, relabelled=relabelled))
        if best(self.checks).step == until:
            self.best_weights = {n: w.detach().clone() for n, w in self.network.weights.items()}

    def loss(self, inputs: Inputs, targets: Tensor) -> Tensor:
        packed = self.network.pack(inputs)
        output = self.network(packed)
        loss = losses(output.logits, targets).mean()
        if not self.settings.look_back_weight:
            return loss
        # Naming the preceding tokens makes the first block tie a cue's words to its numbers.
        length = STUDY_CUES * len(EXAMPLE)
        preceding = packed.tokens[:, : length - 1].unfold(1, LOOK_BACK, 1)
        named = output.states[1][:, LOOK_BACK:length] @ self.weights["look_back"]
        look_back = F.cross_entropy(named.reshape(-1, VOCABULARY), preceding.flatten())
        return loss + self.settings.look_back_weight * look_back

    def state(self) -> dict[str, Tensor]:
        parts = {"now": self.weights, "best": self.best_weights, "moments": self.optimiser.state()}
        return {f"{part}/{n}": tensor for part in parts for n, tensor in parts[part].items()}

    def restore(self, state: dict[str, Tensor], checks: list[Check]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {n.removeprefix(prefix): t for n, t in state.items() if n.startswith(prefix)}

        self.checks, self.best_weights = checks, part("best/")
        self.optimiser.restore(part("moments/"))
        for name, saved in part("now/").items():
            self.weights[name].detach().copy_(saved)

    def _start_again(self) -> None:
        """In place, because the optimiser holds these tensors."""
        fresh = Transformer.random(self.architecture, generator("weights", self.seed, self.step))
        for tensor in *self.weights.values(), *self.optimiser.state().values():
            tensor.detach().zero_()
        for name, weight in fresh.weights.items():
            self.weights[name].detach().copy_(weight)

    @torch.no_grad()
    def _check(self, step: int, episodes: Tensor) -> Check:
        inputs, targets = question(episodes, episodes[:, STUDY_CUES:])
        logits = self.network(self.network.pack(inputs)).logits.cpu()
        if not logits.isfinite().all():
            raise UserError(
                f"Metalearning diverged by step {step}. Lower the rates in [network.metalearning]."
            )
        accuracy = int((logits.argmax(-1) == targets).all(-1).sum()) / targets[..., 0].numel()
        return Check(step, accuracy, float(losses(logits, targets).mean()))
