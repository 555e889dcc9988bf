"""The network as a learner: frozen, fine-tuned after each feedback trial, or from scratch."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from model_runner.devices import one_thread, pick_device, stack_size, worker_count
from model_runner.learner import Answer, Array, Case, Learner, Options, Parameter, Script, Values
from model_runner.network.memory import History, Lesson, Memory, draw_numbers
from model_runner.network.model import Transformer
from model_runner.network.online import NetworkRun, follow_frozen, follow_learning, in_groups
from model_runner.network.population import MetalearnedPopulation, Population
from study.progress import Progress
from study.settings.network import Yoked


class Draw(NamedTuple):
    """One network on one script, with one draw of its memory."""

    seed: int
    values: Values
    history: History


class NetworkLearner(Learner):
    """What the three share: a population of networks, and a context that follows the feedback."""

    storing = Parameter(1, low=0, high=1, grid=(0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1))
    lasting = Parameter(1, low=0, high=1, grid=(0.2, 0.7, 1))

    section = "network"
    races = True
    population_class: type[Population] = MetalearnedPopulation

    def __init__(self, name: str, options: Options) -> None:
        settings = options.settings.network
        self.population = self.population_class(settings, options.seed, options.device)
        self.device, self.draws = pick_device(options.device), settings.yoked.draws
        self.stack_size = stack_size(self.device, settings.architecture)
        self.workers = worker_count(self.device)
        self.batch_size, self.fitted_together = (16, 1) if self.device.type == "cpu" else (100, 25)
        super().__init__(name, options)

    @abstractmethod
    def logits(self, draws: Sequence[Draw]) -> list[Tensor]:
        """For each draw, [asked step, 2, NUMBERS]."""

    @abstractmethod
    def network_after(self, script: Script) -> Transformer:
        """The script's own network as it is at the script's end."""

    @property
    def yoked(self) -> Yoked:
        return self.options.settings.network.yoked

    def defaults(self) -> dict[str, float]:
        return {name: getattr(self.yoked, name) for name in self.parameters()}

    def idle_parameters(self, script: Script) -> set[str]:
        return set() if any(step.pause_s for step in script.steps) else {"lasting"}

    def prepare(self, progress: Progress) -> None:
        self.population.prepare(progress)

    def identity(self) -> dict[str, Any]:
        limits = self.yoked.model_dump(include={"capacity", "when_full"}, exclude_defaults=True)
        return self.population.identity | {"context": "last seen", "draws": self.draws} | limits

    def overrides(self) -> dict[str, Any]:
        return {} if self.options.seed is None else {"--seed": self.options.seed}

    def details(self, script: Script) -> dict[str, Any]:
        return {"network_seed": self.population.seed_for(script.key)}

    @property
    def description(self) -> str:
        when_full = {
            "keep": "A full context took no new example.",
            "displace": "In a full context, it displaced the example seen longest ago.",
        }
        others = ", the first with the participant’s network and the rest with the others in turn"
        others = others if self.options.seed is None else ""
        return (
            f"{self.population.description} The context held up to {self.yoked.capacity} cues with"
            " their locations, each once, in the order last seen. Feedback on a cue that was not"
            f" yet there was stored with probability “storing”. {when_full[self.yoked.when_full]}"
            " An example outlasted each minute of any filler task with probability “lasting”."
            f" Probabilities were a mean over {self.draws} draws of this memory{others}. The"
            " unfitted network answered from the first draw."
        )

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        return self.answer_batch([Case(script, self.parameter_values()) for script in scripts])

    def answer_batch(self, cases: Sequence[Case]) -> list[list[Answer]]:
        """The numbers are the first draw's. The likeliest of the mean would pool the draws'
        networks and memories, and be right more often than any of them."""
        answers = []
        for case, own in zip(cases, self._logits_by_case(cases), strict=True):
            pairs = zip(own[0].argmax(-1).tolist(), _mean(own, case.script).tolist(), strict=True)
            answers.append([Answer((a, b), tuple(chances) or None) for (a, b), chances in pairs])
        return answers

    def sweep_batch(self, cases: Sequence[Case]) -> list[Array]:
        pairs = zip(cases, self._logits_by_case(cases), strict=True)
        return [_mean(own, case.script).numpy() for case, own in pairs]

    def own_history(self, script: Script) -> History:
        """The script as the participant's own network meets it."""
        return next(self._draws([Case(script, self.parameter_values())])).history

    @cached_property
    def networks(self) -> dict[int, Transformer]:
        return {seed: one.to(self.device) for seed, one in self.population.networks.items()}

    @one_thread()
    def _logits_by_case(self, cases: Sequence[Case]) -> list[Tensor]:
        """For each case, [draw, asked step, 2, NUMBERS]."""
        logits = self.logits(list(self._draws(cases)))
        return [torch.stack([*own]) for own in in_groups(logits, self.draws)]

    def _draws(self, cases: Sequence[Case]) -> Iterator[Draw]:
        capacity, displaces = self.yoked.capacity, self.yoked.when_full == "displace"
        numbers = range(self.first_draw, self.first_draw + self.draws)
        for script, alike in groupby(cases, lambda case: case.script):
            seeds = [self.population.seed_for(script.key, draw) for draw in numbers]
            drawn = [draw_numbers(script, draw, self._generator) for draw in numbers]
            histories: dict[Memory, list[History]] = {}
            for _, values in alike:
                memory = Memory(values["storing"], values["lasting"], capacity, displaces)
                if memory not in histories:
                    histories[memory] = [
                        memory.follow(script, random_numbers) for random_numbers in drawn
                    ]
                for seed, history in zip(seeds, histories[memory], strict=True):
                    yield Draw(seed, values, history)

    def _generator(self, script: Script, draw: int) -> np.random.Generator:
        return self.with_values(first_draw=draw, draws=1).generators(script)[0]


class Frozen(NetworkLearner):
    """Learns in context alone."""

    @property
    def description(self) -> str:
        return f"{super().description} The weights did not change during the task."

    def logits(self, draws: Sequence[Draw]) -> list[Tensor]:
        found: dict[int, Iterator[Tensor]] = {}
        for seed in {draw.seed for draw in draws}:
            asked = [draw.history.questions for draw in draws if draw.seed == seed]
            questions = [question for own in asked for question in own]
            logits = follow_frozen(self.networks[seed], questions, self.stack_size)
            found[seed] = iter(logits.split([len(own) for own in asked]))
        return [next(found[draw.seed]) for draw in draws]

    def network_after(self, script: Script) -> Transformer:
        return self.networks[self.population.seed_for(script.key)]


class FineTuned(NetworkLearner):
    """Learns in context, and also takes gradient steps after each feedback trial."""

    # Each pair of values costs a pass for each draw, so both grids are coarse.
    storing = Parameter(1, low=0, high=1, grid=(0.03, 0.1, 0.25, 0.5, 1))
    rate = Parameter(3e-4, low=1e-5, high=3e-3, log=True, grid=(1e-5, 6e-5, 3e-4, 1.5e-3))

    def identity(self) -> dict[str, Any]:
        rule = self.yoked.model_dump(include={"epsilon", "steps"})
        rule |= {"tolerance": self.yoked.tolerance} if self.yoked.tolerance else {}
        return super().identity() | {"rule": rule}

    @property
    def description(self) -> str:
        steps = "1 step" if self.yoked.steps == 1 else f"{self.yoked.steps} steps"
        stopping = (
            " It took no step while it gave the right answer a probability above"
            f" {1 - self.yoked.tolerance:g}."
        )
        return (
            f"{super().description} After each feedback trial, the participant’s own copy of the"
            f" network took {steps} of Adam on that cue, with learning rate “rate” and an epsilon"
            f" of {self.yoked.epsilon:g}.{stopping if self.yoked.tolerance else ''}"
        )

    def logits(self, draws: Sequence[Draw]) -> list[Tensor]:
        """Draws that teach one network the same lessons at the same rate share a copy of it."""
        sharing: dict[tuple[float, int, tuple[Lesson, ...]], list[int]] = defaultdict(list)
        for at, (seed, values, history) in enumerate(draws):
            sharing[values["rate"], seed, history.lessons].append(at)
        found: dict[int, Tensor] = {}
        for stacked in in_groups(list(sharing.items()), self.stack_size):
            runs = []
            for (rate, seed, lessons), users in stacked:
                questions = [q for at in users for q in draws[at].history.questions]
                runs.append(NetworkRun(self.networks[seed], rate, lessons, questions))
            for (_, users), logits in zip(stacked, self._follow(runs)[0], strict=True):
                sizes = [len(draws[at].history.questions) for at in users]
                found |= zip(users, logits.split(sizes), strict=True)
        return [found[at] for at in range(len(draws))]

    def network_after(self, script: Script) -> Transformer:
        network = self.networks[self.population.seed_for(script.key)]
        run = NetworkRun(network, self.rate, self.own_history(script).lessons, ())
        return self._follow([run])[1]

    def _follow(self, runs: Sequence[NetworkRun]) -> tuple[list[Tensor], Transformer]:
        return follow_learning(runs, self.yoked, gather=self.device.type == "cpu")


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
