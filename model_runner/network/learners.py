"""The network as a learner: frozen, fine-tuned after each feedback trial, or from scratch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from model_runner.devices import one_thread, pick_device, stack_size, worker_count
from model_runner.learner import Answer, Learner, Options, Script
from model_runner.network.cache import metalearned, recipe
from model_runner.network.checkpoints import weights_hash
from model_runner.network.metalearning import untrained
from model_runner.network.model import Transformer
from model_runner.network.online import follow
from study.progress import Progress
from study.settings.network import Yoked


class Frozen(Learner):
    """Learns in context alone."""

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        self.settings = options.settings.network
        self.device = pick_device(options.device)
        self.batch_size, self.workers = stack_size(self.device), worker_count(self.device)

    @property
    def rule(self) -> Yoked | None:
        return None

    @cached_property
    def network(self) -> Transformer:
        return metalearned(self.settings, self.options.seed, self.options.device).network

    def prepare(self, progress: Progress) -> None:
        metalearned(self.settings, self.options.seed, self.options.device, progress)

    def identity(self) -> dict[str, Any]:
        return recipe(self.settings, self.options.seed) | {
            "weights": weights_hash(self.network.weights),
            "rule": self.rule.hashable() if self.rule else None,
        }

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        with one_thread():
            return follow(self.network.to(self.device), scripts, self.rule)


class FineTuned(Frozen):
    """Also takes gradient steps after each feedback trial."""

    @property
    def rule(self) -> Yoked:
        return self.settings.yoked


class Scratch(FineTuned):
    """The control with no metalearning: the same steps, from random weights."""

    @cached_property
    def network(self) -> Transformer:
        return untrained(self.settings.architecture, self.options.seed)

    def prepare(self, progress: Progress) -> None:
        pass

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"metalearning": None}
