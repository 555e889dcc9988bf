"""One seed's share of the network's replication. Each function is a job, and returns its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor

from model_runner.devices import one_thread, pick_device
from model_runner.network.cache import metalearned
from model_runner.network.checkpoints import weights_hash
from model_runner.network.episodes import episode_rows, score
from model_runner.network.finetuning import Outcome, blocked_plan, finetune, interleaved_plan
from model_runner.network.metalearning import untrained
from model_runner.network.model import Transformer
from model_runner.replication.episodes import Episode, Row, Tables, draw_episodes
from study.settings.network import FineTuning, Network
from study.task.curricula import CURRICULA
from study.task.mappings import Split
from study.task.schedule import Group

NETWORK, SCRATCH = "network", "network-scratch"
FINETUNED_CURRICULA = ("blocked", "interleaved")
WATCHES_IN_A_BLOCK = 10


@dataclass(frozen=True)
class Seed:
    settings: Network
    seed: int
    device: str

    def metalearn(self) -> Tables:
        trained = metalearned(self.settings, self.seed, self.device)
        about = {"weights": weights_hash(trained.network.weights), "device": trained.device}
        return {"metalearning": [{"seed": self.seed} | c._asdict() | about for c in trained.checks]}

    @one_thread()
    def test(self, learner: str, count: int, split: Split) -> Tables:
        """Few-shot accuracy in every condition, then fine-tuning with its forgetting curves."""
        network, rule, numbers = self._network(learner), self.settings.finetuning, _first(count)
        episodes = draw_episodes(self.seed, numbers, split)
        few_shot = torch.cat([score(network, some) for some in _tensor(episodes).split(80)])

        tuned = draw_episodes(self.seed, numbers, split, FINETUNED_CURRICULA)
        watches = range(rule.blocks * WATCHES_IN_A_BLOCK + 1)
        steps = sorted({watch * rule.steps_per_block // WATCHES_IN_A_BLOCK for watch in watches})
        outcome = _finetune(network, tuned, rule, steps)
        return {
            "results": _results(learner, "few-shot", episodes, few_shot)
            + _results(learner, "finetuned", tuned, outcome.final),
            "curves": _curves(learner, tuned, steps, outcome.watched),
        }

    @one_thread()
    def sweep(self) -> Tables:
        """Fine-tuning at other rates. It may guide a choice, so it never uses test episodes."""
        network, rule = self._network(NETWORK), self.settings.finetuning
        numbers = _first(rule.sweep_episodes)
        episodes = draw_episodes(self.seed, numbers, Split.VALIDATION, FINETUNED_CURRICULA)
        rows = []
        for rate in sorted({*rule.sweep_rates, rule.rate}):
            final = _finetune(network, episodes, rule.model_copy(update={"rate": rate})).final
            rows += [{"rate": rate} | r for r in _results(NETWORK, "finetuned", episodes, final)]
        return {"sweep": rows}

    def _network(self, learner: str) -> Transformer:
        if learner == SCRATCH:
            return untrained(self.settings.architecture, self.seed).to(pick_device(self.device))
        trained = metalearned(self.settings, self.seed, self.device)
        return trained.network.to(pick_device(self.device))


def _first(count: int) -> range:
    return range(1, count + 1)


def _tensor(episodes: Sequence[Episode]) -> Tensor:
    return torch.tensor([episode_rows(episode.trials, episode.rotation) for episode in episodes])


def _finetune(
    network: Transformer, episodes: Sequence[Episode], rule: FineTuning, watch: Sequence[int] = (0,)
) -> Outcome:
    plans = [
        interleaved_plan(Random(f"steps/{episode.seed}/{episode.number}"), rule)
        if CURRICULA[episode.curriculum].order == "interleaved"
        else blocked_plan(episode.trials, rule)
        for episode in episodes
    ]
    return finetune(network, _tensor(episodes), plans, rule, watch)


def _results(learner: str, stage: str, episodes: Sequence[Episode], right: Tensor) -> list[Row]:
    return [
        row
        for episode, own in zip(episodes, right.tolist(), strict=True)
        for row in episode.results(learner, stage, dict(zip(episode.trials, own, strict=True)))
    ]


def _curves(
    learner: str, episodes: Sequence[Episode], steps: Sequence[int], watched: Tensor
) -> list[Row]:
    """Accuracy on groups A and B at each watched step."""
    rows = []
    for episode, own in zip(episodes, watched, strict=True):
        for group in Group.A, Group.B:
            members = [i for i, trial in enumerate(episode.trials) if trial.group is group]
            common = {"learner": learner, **episode.labels, "group": group.value}
            for step, correct in zip(steps, own[:, members].sum(1).tolist(), strict=True):
                rows.append(common | {"step": step, "correct": correct, "total": len(members)})
    return rows
