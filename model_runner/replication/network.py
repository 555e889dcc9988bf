"""One seed's share of the network's replication. Each function is a job, and returns its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from model_runner.devices import one_thread, pick_device
from model_runner.network.cache import Metalearned, metalearned
from model_runner.network.checkpoints import weights_hash
from model_runner.network.episodes import answer, episode_rows
from model_runner.network.finetuning import (
    FineTuningAnswers,
    finetune,
)
from model_runner.network.metalearning import untrained
from model_runner.network.model import Transformer
from model_runner.replication.episodes import (
    CONTROL_TASKS,
    FINETUNED_CURRICULA,
    PAPER_TASKS,
    Answers,
    Episode,
    ResultRow,
    Tables,
    draw_episodes,
)
from model_runner.replication.finetuning import plan_steps, watched_steps
from study.settings import Settings
from study.settings.network import FineTuning
from study.task.mappings import Split

NETWORK, SCRATCH = "network", "network-scratch"


@dataclass(frozen=True)
class Seed:
    settings: Settings
    seed: int
    device: str
    controls: bool = False
    """Whether this is the network that knows all nine numbers, on the controls' four tasks."""

    def metalearn(self) -> Tables:
        trained = self._metalearned()
        about = {"weights": weights_hash(trained.network.weights), "device": trained.device}
        rows = [{"seed": self.seed} | check._asdict() | about for check in trained.checks]
        if not self.controls:
            for row in rows:
                del row["relabelled"]
        return self._named({"metalearning": rows})

    @one_thread()
    def test(self, learner: str, count: int, split: Split) -> Tables:
        """Few-shot accuracy in every condition, then fine-tuning with its forgetting curves."""
        network, rule = self._network(learner), self.settings.network.finetuning
        episodes = self._episodes(count, split)
        few_shot = torch.cat([answer(network, some) for some in _tensor(episodes).split(80)])
        results = _results(learner, "few-shot", episodes, few_shot)

        tuned, steps = self._episodes(count, split, FINETUNED_CURRICULA), watched_steps(rule)
        final, watched = _finetune(network, tuned, rule, steps)
        results += _results(learner, "finetuned", tuned, final)
        curves = []
        for episode, own in zip(tuned, watched, strict=True):
            by_step = {step: _by_trial(episode, own[at]) for at, step in enumerate(steps)}
            curves += episode.curves(learner, by_step)
        return self._named({"results": results, "curves": curves})

    @one_thread()
    def sweep(self) -> Tables:
        """Fine-tuning at other rates. It may guide a choice, so it never uses test episodes."""
        network, rule = self._network(NETWORK), self.settings.network.finetuning
        episodes = self._episodes(rule.sweep_episodes, Split.VALIDATION, FINETUNED_CURRICULA)
        rows = []
        for rate in sorted({*rule.sweep_rates, rule.rate}):
            final = _finetune(network, episodes, rule.model_copy(update={"rate": rate})).final
            rows += [{"rate": rate} | r for r in _results(NETWORK, "finetuned", episodes, final)]
        return {"sweep": rows}

    def _named(self, tables: Tables) -> Tables:
        """The controls have files of their own, so that they change nothing in the paper's."""
        return (
            {f"control-{name}": rows for name, rows in tables.items()} if self.controls else tables
        )

    def _episodes(
        self, count: int, split: Split, curricula: Iterable[str] | None = None
    ) -> list[Episode]:
        numbers, tasks = range(1, count + 1), CONTROL_TASKS if self.controls else PAPER_TASKS
        return draw_episodes(self.settings.design, self.seed, numbers, split, curricula, tasks)

    def _metalearned(self) -> Metalearned:
        return metalearned(self.settings.network, self.seed, self.device, all_numbers=self.controls)

    def _network(self, learner: str) -> Transformer:
        device = pick_device(self.device)
        if learner == SCRATCH:
            return untrained(self.settings.network.architecture, self.seed).to(device)
        return self._metalearned().network.to(device)


def _tensor(episodes: Sequence[Episode]) -> Tensor:
    return torch.tensor([episode_rows(one.trials, one.task.numbers) for one in episodes])


def _finetune(
    network: Transformer, episodes: Sequence[Episode], rule: FineTuning, watch: Sequence[int] = (0,)
) -> FineTuningAnswers:
    plans = [plan_steps(episode, rule) for episode in episodes]
    return finetune(network, _tensor(episodes), plans, rule, watch)


def _results(
    learner: str, stage: str, episodes: Sequence[Episode], answers: Tensor
) -> list[ResultRow]:
    pairs = zip(episodes, answers, strict=True)
    return [row for one, own in pairs for row in one.results(learner, stage, _by_trial(one, own))]


def _by_trial(episode: Episode, answers: Tensor) -> Answers:
    return episode.by_trial((first, second) for first, second in answers.tolist())
