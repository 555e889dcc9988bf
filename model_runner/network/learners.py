"""The network as a learner: frozen, fine-tuned after each feedback trial, or from scratch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from model_runner.devices import one_thread, pick_device, stack_size, worker_count
from model_runner.learner import Answer, Array, Learner, Options, Parameter, Script, Values
from model_runner.network.memory import Context, draw_memories, stretches
from model_runner.network.model import Transformer
from model_runner.network.online import Follower, follow_frozen, follow_learning
from model_runner.network.population import MetalearnedPopulation, Population
from study.progress import Progress
from study.settings.network import Yoked


class NetworkLearner(Learner):
    """What the three share: a population of networks, and a context that follows the feedback."""

    storing = Parameter(1, low=0, high=1, grid=(0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1))

    section = "network"
    population_class: type[Population] = MetalearnedPopulation

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        settings = options.settings.network
        self.population = self.population_class(settings, options.seed, options.device)
        self.device = pick_device(options.device)
        self.batch_size, self.workers = stack_size(self.device), worker_count(self.device)
        self.draws = settings.yoked.draws

    @abstractmethod
    def logits(self, scripts: Sequence[Script], candidates: Sequence[Values]) -> list[Tensor]:
        """For each script, [candidate, draw of the memory, asked step, 2, NUMBERS]."""

    @abstractmethod
    def network_after(self, script: Script) -> Transformer:
        """The script's network as it is at the script's end, in the first draw of the memory."""

    def defaults(self) -> dict[str, float]:
        yoked = self.options.settings.network.yoked
        return {name: getattr(yoked, name) for name in self.parameters()}

    def prepare(self, progress: Progress) -> None:
        self.population.prepare(progress)

    def identity(self) -> dict[str, Any]:
        return self.population.identity | {"context": "last seen", "draws": self.draws}

    def overrides(self) -> dict[str, Any]:
        return {} if self.options.seed is None else {"--seed": self.options.seed}

    def details(self, script: Script) -> dict[str, Any]:
        return {"network_seed": self.population.seed_for(script.key)}

    @property
    def description(self) -> str:
        return (
            f"{self.population.description} The context held each stored study cue once, in the"
            " order last seen. Feedback on a cue that was not yet there was stored with"
            " probability “storing”. Where that was below 1, probabilities were a mean over"
            f" {self.draws} draws of this memory, and the unfitted network answered from the first."
        )

    @one_thread()
    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        """The numbers are the first draw's. The likeliest of the mean would pool the draws'
        memories, and be right more often than any of them."""
        answers = []
        for script, [own] in zip(
            scripts, self.logits(scripts, [self.parameter_values()]), strict=True
        ):
            pairs = zip(own[0].argmax(-1).tolist(), _mean(own, script).tolist(), strict=True)
            answers.append([Answer((a, b), tuple(chances) or None) for (a, b), chances in pairs])
        return answers

    @one_thread()
    def sweep(self, script: Script, candidates: Sequence[Values]) -> Array:
        [logits] = self.logits([script], candidates)
        return np.array([_mean(own, script).numpy() for own in logits])

    def network_for(self, script: Script) -> Transformer:
        return self.population.networks[self.population.seed_for(script.key)].to(self.device)

    def memories(self, script: Script, storing: float) -> list[tuple[Context, ...]]:
        return draw_memories(script, storing, self.generators(script))


class Frozen(NetworkLearner):
    """Learns in context alone."""

    @property
    def description(self) -> str:
        return f"{super().description} The weights did not change during the task."

    def logits(self, scripts: Sequence[Script], candidates: Sequence[Values]) -> list[Tensor]:
        found = []
        for script in scripts:
            memories = [one for c in candidates for one in self.memories(script, c["storing"])]
            logits = follow_frozen(self.network_for(script), stretches(script), memories)
            found.append(logits.unflatten(0, (len(candidates), self.draws)))
        return found

    def network_after(self, script: Script) -> Transformer:
        return self.network_for(script)


class FineTuned(NetworkLearner):
    """Learns in context, and also takes gradient steps after each feedback trial."""

    # Each pair of values costs a pass for each draw, so both grids are coarse.
    storing = Parameter(1, low=0, high=1, grid=(0.03, 0.1, 0.25, 0.5, 1))
    rate = Parameter(3e-4, low=1e-5, high=3e-3, log=True, grid=(1e-5, 6e-5, 3e-4, 1.5e-3))

    def identity(self) -> dict[str, Any]:
        rule = self._rule(self.rate)
        return super().identity() | {"rule": {"epsilon": rule.epsilon, "steps": rule.steps}}

    @property
    def description(self) -> str:
        rule = self._rule(self.rate)
        steps = "1 step" if rule.steps == 1 else f"{rule.steps} steps"
        return (
            f"{super().description} After each feedback trial, the participant’s own copy of the"
            f" network took {steps} of Adam on that cue, with learning rate “rate” and an epsilon"
            f" of {rule.epsilon:g}."
        )

    def logits(self, scripts: Sequence[Script], candidates: Sequence[Values]) -> list[Tensor]:
        """Each draw needs its own copy of the network, unless another has the same memory."""
        passes = [
            (at, values["rate"], memory)
            for at, script in enumerate(scripts)
            for values in candidates
            for memory in self.memories(script, values["storing"])
        ]
        starts = [(self.network_for(script), stretches(script)) for script in scripts]
        found: dict[tuple[int, float, tuple[Context, ...]], Tensor] = {}
        for rate in {values["rate"] for values in candidates}:
            distinct = [one for one in dict.fromkeys(passes) if one[1] == rate]
            for start in range(0, len(distinct), self.batch_size):
                stacked = distinct[start : start + self.batch_size]
                followers = [Follower(*starts[at], memory) for at, _, memory in stacked]
                found |= zip(stacked, follow_learning(followers, self._rule(rate))[0], strict=True)
        shape = len(candidates), self.draws
        return [
            torch.stack([found[one] for one in passes if one[0] == at]).unflatten(0, shape)
            for at in range(len(scripts))
        ]

    def network_after(self, script: Script) -> Transformer:
        memory = self.memories(script, self.storing)[0]
        follower = Follower(self.network_for(script), stretches(script), memory)
        return follow_learning([follower], self._rule(self.rate))[1]

    def _rule(self, rate: float) -> Yoked:
        return self.options.settings.network.yoked.model_copy(update={"rate": rate})


class Scratch(FineTuned):
    """The control with no metalearning: the same steps, from random weights."""

    population_class = Population


def _mean(logits: Tensor, script: Script) -> Tensor:
    """[asked step, location], as a mean over the draws in [draw, asked step, 2, NUMBERS].

    The two numbers are read separately, so a location's probability is their product.
    """
    first, second = ([location[axis] for location in script.locations] for axis in (0, 1))
    chances = logits.softmax(-1)
    return (chances[..., 0, first] * chances[..., 1, second]).mean(0)
