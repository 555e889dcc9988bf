"""The networks behind a learner, which of them meets each participant, and how they were made."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from model_runner.network.cache import POPULATION, Metalearned, metalearn_population, recipe
from model_runner.network.checkpoints import weights_hash
from model_runner.network.metalearning import best, untrained
from model_runner.network.model import Transformer
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.network import Network
from study.task.grid import Rotation


@dataclass
class Population:
    """Networks with random weights. They are made when first wanted."""

    settings: Network
    only_seed: int | None
    """The seed of a single network to use for everybody."""
    device: str

    @property
    def seeds(self) -> tuple[int, ...]:
        return POPULATION if self.only_seed is None else (self.only_seed,)

    def seed_for(self, participant: str, draw: int = 0) -> int:
        """Draw 0 is the participant's own network, and later draws take the others in turn.

        It depends on the id alone, so not on the condition, the trials or who else took part.
        """
        own = int(fingerprint(["network", participant]), 16) % len(self.seeds)
        others = self.seeds[own + 1 :] + self.seeds[:own]
        return others[(draw - 1) % len(others)] if draw and others else self.seeds[own]

    def prepare(self, progress: Progress) -> None:
        """Do any training that is needed."""

    @cached_property
    def networks(self) -> dict[int, Transformer]:
        return {seed: untrained(self.settings.architecture, seed) for seed in self.seeds}

    @cached_property
    def identity(self) -> dict[str, object]:
        weights = {str(seed): weights_hash(one.weights) for seed, one in self.networks.items()}
        return {"architecture": self.settings.architecture.hashable(), "weights": weights}

    @property
    def description(self) -> str:
        return f"{self._architecture} The first weights were random, with no metalearning."

    @property
    def _architecture(self) -> str:
        size = self.settings.architecture
        chosen = (
            f"Each participant was given one of {len(self.seeds)} such networks, chosen by their id"
            if self.only_seed is None
            else f"One network, with seed {self.only_seed}, served for every participant"
        )
        return (
            f"A causal transformer with {size.layers} layers, {size.heads} heads and a width of"
            f" {size.width}. {chosen}."
        )


class MetalearnedPopulation(Population):
    """Networks that have learned to learn in context."""

    _trained: dict[int, Metalearned] | None = None

    def prepare(self, progress: Progress) -> None:
        self._train(progress)

    @cached_property
    def networks(self) -> dict[int, Transformer]:
        return {seed: one.network for seed, one in self._train().items()}

    @cached_property
    def identity(self) -> dict[str, object]:
        made_by = recipe(self.settings, self.seeds[0], self.settings.yoked.numbers == "all")
        return {key: value for key, value in made_by.items() if key != "seed"} | super().identity

    @property
    def description(self) -> str:
        training, trained = self.settings.metalearning, self._train().values()
        relabelled = [best(one.checks).relabelled > 0 for one in trained]
        if training.rotation is Rotation.ROTATED:
            numbers = "the numbers 0 to 8"
        elif any(relabelled):
            some = "" if all(relabelled) else f", for {sum(relabelled)} of the networks,"
            numbers = (
                f"the numbers 0 to 4 at first, and later{some} any five of 0 to 8 on each axis"
            )
        else:
            numbers = "the numbers 0 to 4"
        steps = _span((one.steps for one in trained), ",")
        accuracy = _span((one.accuracy for one in trained), ".2f")
        return (
            f"{self._architecture} Metalearning took {steps} steps on {training.rotation},"
            f" {training.curriculum} episodes, written with {numbers}. Accuracy on the novel cues"
            f" of validation episodes was then {accuracy}."
        )

    def _train(self, progress: Progress = silent) -> dict[int, Metalearned]:
        if self._trained is None:
            self._trained = metalearn_population(self.settings, self.seeds, self.device, progress)
        return self._trained


def _span(values: Iterable[float], form: str) -> str:
    """Such as "0.98 to 1.00", or one number where both ends are written alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(end, form) for end in (ordered[0], ordered[-1])))
