"""One seed's share of the network's replication. Each function is a job, and returns its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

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
    ONE_STAGE,
    PAPER_TASKS,
    SCRAMBLED,
    SHIFTED,
    UNROTATED,
    WITH_EXTRA_CUES,
    Answers,
    Episode,
    ResultRow,
    Tables,
    Task,
    draw_episodes,
)
from model_runner.replication.finetuning import plan_steps, watched_steps
from study.settings import Settings
from study.settings.network import FineTuning
from study.task.mappings import Split
from study.task.stages import Stage

NETWORK, SCRATCH = "network", "network-scratch"
RULE_OR_NONE = (UNROTATED, SCRAMBLED)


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
        results = _results(learner, "few-shot", episodes, _few_shot(network, episodes))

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

    @one_thread()
    def paper_on_other_tasks(self, count: int, split: Split) -> Tables:
        """The paper's own network, with new numbers but a rule, and with old ones but no rule."""
        network = replace(self, controls=False)._network(NETWORK)
        episodes = self._episodes(count, split, FINETUNED_CURRICULA, (SHIFTED, SCRAMBLED))
        return {"control-paper": self._before_and_after(network, episodes)}

    @one_thread()
    def extra_cues(self, count: int, split: Split) -> Tables:
        """Fine-tuning on eight cues that are not in the context, so that none can be looked up."""
        episodes = self._episodes(count, split, FINETUNED_CURRICULA, RULE_OR_NONE, WITH_EXTRA_CUES)
        return {"control-extra": self._before_and_after(self._network(NETWORK), episodes)}

    @one_thread()
    def sweep_rules(self) -> Tables:
        """Whether another rate or epsilon makes blocks harmful only where there is no rule."""
        network, rule = self._network(NETWORK), self.settings.network.finetuning
        count = rule.sweep_episodes
        episodes = self._episodes(count, Split.VALIDATION, FINETUNED_CURRICULA, RULE_OR_NONE)
        rows = []
        for epsilon, rate in product(rule.control_epsilons, rule.control_rates):
            tried = {"rate": rate, "epsilon": epsilon}
            final = _finetune(network, episodes, rule.model_copy(update=tried)).final
            rows += [tried | row for row in _results(NETWORK, "finetuned", episodes, final)]
        return {"control-sweep": rows} if rows else {}

    def _before_and_after(
        self, network: Transformer, episodes: Sequence[Episode]
    ) -> list[ResultRow]:
        after = _finetune(network, episodes, self.settings.network.finetuning).final
        before = _results(NETWORK, "few-shot", episodes, _few_shot(network, episodes))
        return before + _results(NETWORK, "finetuned", episodes, after)

    def _named(self, tables: Tables) -> Tables:
        """The controls have files of their own, so that they change nothing in the paper's."""
        return (
            {f"control-{name}": rows for name, rows in tables.items()} if self.controls else tables
        )

    def _episodes(
        self,
        count: int,
        split: Split,
        curricula: Iterable[str] | None = None,
        tasks: Sequence[Task] = (),
        stages: Sequence[Stage] = ONE_STAGE,
    ) -> list[Episode]:
        design, numbers = self.settings.design, range(1, count + 1)
        tasks = tasks or (CONTROL_TASKS if self.controls else PAPER_TASKS)
        return draw_episodes(design, self.seed, numbers, split, curricula, tasks, stages)

    def _metalearned(self) -> Metalearned:
        return metalearned(self.settings.network, self.seed, self.device, all_numbers=self.controls)

    def _network(self, learner: str) -> Transformer:
        device = pick_device(self.device)
        if learner == SCRATCH:
            return untrained(self.settings.network.architecture, self.seed).to(device)
        return self._metalearned().network.to(device)


def _tensor(episodes: Sequence[Episode]) -> Tensor:
    return torch.tensor([episode_rows(one.trials, one.task.numbers) for one in episodes])


def _few_shot(network: Transformer, episodes: Sequence[Episode]) -> Tensor:
    return torch.cat([answer(network, some) for some in _tensor(episodes).split(80)])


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
