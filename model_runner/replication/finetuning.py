"""The fine-tuning stage's steps, and the stage itself for a learner that takes them its own way."""

from collections.abc import Sequence
from random import Random
from typing import Any, Protocol, runtime_checkable

from model_runner.engine import Runner
from model_runner.learner import Script
from model_runner.network.finetuning import StepPlan, blocked_plan, interleaved_plan
from model_runner.replication.episodes import Episode, Tables
from study.settings.network import FineTuning
from study.task.grid import Numbers

WATCHES_IN_A_BLOCK = 10


@runtime_checkable
class CanFineTune(Protocol):
    """What `replicate --finetune` needs of a learner."""

    def finetuning_rule(self) -> dict[str, Any]:
        """All that decides the result, with `blocks`, `steps_per_block` and a `description`."""

    def finetune(
        self, script: Script, plan: StepPlan, watch: Sequence[int]
    ) -> tuple[list[Numbers | None], list[list[bool]]]:
        """Train the untouched model on the study cues that `plan` lists for each step.

        Return its answers to all 25 cues at the end and, after each number of steps in `watch`,
        whether it gives each of the nine study cues its exact location.
        """


def plan_steps(episode: Episode, rule: FineTuning) -> StepPlan:
    if episode.curriculum == "interleaved":
        rng = Random(f"steps/{episode.seed}/{episode.number}")
        return interleaved_plan(episode.trials, rng, rule)
    return blocked_plan(episode.trials, rule)


def watched_steps(rule: FineTuning) -> list[int]:
    """When the forgetting curves are measured, which includes the end of every block."""
    watches = range(rule.blocks * WATCHES_IN_A_BLOCK + 1)
    return sorted({watch * rule.steps_per_block // WATCHES_IN_A_BLOCK for watch in watches})


def finetune_learner(runner: Runner, episode: Episode) -> Tables:
    """Rows for `results.csv` and `curves.csv`."""
    learner = runner.learner
    assert isinstance(learner, CanFineTune)
    its = learner.finetuning_rule()
    rule = FineTuning(blocks=its["blocks"], steps_per_block=its["steps_per_block"])
    script, steps = episode.script(learner.options.settings.design.stimuli), watched_steps(rule)
    final, watched = learner.finetune(script, plan_steps(episode, rule), steps)
    shown = [step.feedback for step in script.steps if step.feedback]
    by_step = {
        step: episode.by_trial(at if right else None for at, right in zip(shown, own, strict=True))
        for step, own in zip(steps, watched, strict=True)
    }
    return {
        "results": episode.results(learner.label, "finetuned", episode.by_trial(final)),
        "curves": episode.curves(learner.label, by_step),
    }
