"""One seed's share of the network's replication. Each function is a job, and returns its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor

from model_runner.devices import one_thread, pick_device
from model_runner.network.cache import metalearned
from model_runner.network.checkpoints import weights_hash
from model_runner.network.episodes import answer, episode_rows
from model_runner.network.finetuning import (
    FineTuningAnswers,
    blocked_plan,
    finetune,
    interleaved_plan,
)
from model_runner.network.metalearning import untrained
from model_runner.network.model import Transformer
from model_runner.replication.episodes import Answers, Episode, ResultRow, Tables, draw_episodes
from study.settings import Settings
from study.settings.network import FineTuning
from study.task.curricula import CURRICULA
from study.task.mappings import Split

NETWORK, SCRATCH = "network", "network-scratch"
FINETUNED_CURRICULA = ("blocked", "interleaved")
WATCHES_IN_A_BLOCK = 10


@dataclass(frozen=True)
class Seed:
    settings: Settings
    seed: int
    device: str

    def metalearn(self) -> Tables:
        trained = metalearned(self.settings.network, self.seed, self.device)
        about = {"weights": weights_hash(trained.network.weights), "device": trained.device}
        return {"metalearning": [{"seed": self.seed} | c._asdict() | about for c in trained.checks]}

    @one_thread()
    def test(self, learner: str, count: int, split: Split) -> Tables:
        """Few-shot accuracy in every condition, then fine-tuning with its forgetting curves."""
        network, rule = self._network(learner), self.settings.network.finetuning
        episodes = self._episodes(count, split, CURRICULA)
        few_shot = torch.cat([answer(network, some) for some in _tensor(episodes).split(80)])

        tuned = self._episodes(count, split, FINETUNED_CURRICULA)
        watches = range(rule.blocks * WATCHES_IN_A_BLOCK + 1)
        steps = sorted({watch * rule.steps_per_block // WATCHES_IN_A_BLOCK for watch in watches})
        final, watched = _finetune(network, tuned, rule, steps)
        curves = []
        for episode, own in zip(tuned, watched, strict=True):
            by_step = {step: _by_trial(episode, own[at]) for at, step in enumerate(steps)}
            curves += episode.curves(learner, by_step)
        return {
            "results": _results(learner, "few-shot", episodes, few_shot)
            + _results(learner, "finetuned", tuned, final),
            "curves": curves,
        }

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

    def _episodes(self, count: int, split: Split, curricula: Iterable[str]) -> list[Episode]:
        return draw_episodes(self.settings.design, self.seed, range(1, count + 1), split, curricula)

    def _network(self, learner: str) -> Transformer:
        settings, device = self.settings.network, pick_device(self.device)
        if learner == SCRATCH:
            return untrained(settings.architecture, self.seed).to(device)
        return metalearned(settings, self.seed, self.device).network.to(device)


def _tensor(episodes: Sequence[Episode]) -> Tensor:
    return torch.tensor([episode_rows(episode.trials, episode.rotation) for episode in episodes])


def _finetune(
    network: Transformer, episodes: Sequence[Episode], rule: FineTuning, watch: Sequence[int] = (0,)
) -> FineTuningAnswers:
    plans = [
        interleaved_plan(Random(f"steps/{episode.seed}/{episode.number}"), rule)
        if CURRICULA[episode.curriculum].order == "interleaved"
        else blocked_plan(episode.trials, rule)
        for episode in episodes
    ]
    return finetune(network, _tensor(episodes), plans, rule, watch)


def _results(
    learner: str, stage: str, episodes: Sequence[Episode], answers: Tensor
) -> list[ResultRow]:
    pairs = zip(episodes, answers, strict=True)
    return [row for one, own in pairs for row in one.results(learner, stage, _by_trial(one, own))]


def _by_trial(episode: Episode, answers: Tensor) -> Answers:
    """`answers` is [cues, 2], for the episode's first cues or for all of them."""
    return {trial: (a, b) for trial, (a, b) in zip(episode.trials, answers.tolist(), strict=False)}
