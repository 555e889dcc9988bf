from collections import Counter
from random import Random

import pytest
import torch

from model_runner.network.cache import metalearned
from model_runner.network.episodes import answer, episode_rows, question
from model_runner.network.finetuning import blocked_plan, finetune, interleaved_plan
from model_runner.network.metalearning import untrained
from model_runner.network.model import losses
from model_runner.replication.episodes import ONE_STAGE, WITH_EXTRA_CUES
from study.settings.network import Architecture, FineTuning, Network
from study.task.grid import Rotation
from study.task.schedule import make_schedule

SHORT = FineTuning(steps_per_block=3, rate=0.01)


def test_blocked_steps_alternate_between_the_groups():
    a, b = [0, 1, 2, 3, 4], [5, 6, 7, 8]
    assert blocked_plan(make_schedule("blocked", Random(0)), SHORT) == ([a] * 3 + [b] * 3) * 2


@pytest.mark.parametrize(
    ("stages", "trained"), [(ONE_STAGE, range(9)), (WITH_EXTRA_CUES, range(9, 17))]
)
def test_interleaved_steps_train_each_cue_as_often_as_blocked_ones(stages, trained):
    trials = make_schedule("blocked", Random(0), stages=stages)
    blocked = blocked_plan(trials, SHORT)
    interleaved = interleaved_plan(trials, Random(0), SHORT)
    counts = [Counter(cue for batch in plan for cue in batch) for plan in (blocked, interleaved)]
    assert counts[0] == counts[1]
    assert set(counts[0]) == set(trained)
    assert len({frozenset(batch) for batch in interleaved}) > 6


def test_a_stack_learns_what_a_plain_loop_of_adam_does():
    start = untrained(Architecture(layers=2, width=16, feed_forward=16), 1)
    schedules = [make_schedule("blocked", Random(seed)) for seed in range(10)]
    episodes = torch.tensor(
        [episode_rows(trials, Rotation.ROTATED.numbers) for trials in schedules]
    )
    plans = [interleaved_plan(trials, Random(n), SHORT) for n, trials in enumerate(schedules)]
    outcome = finetune(start, episodes, plans, SHORT, watch=[0, 12])
    assert torch.equal(outcome.watched[:, 0], answer(start, episodes, slice(9)))
    assert torch.equal(outcome.watched[:, 1], outcome.final[:, :9])
    right = (outcome.watched == episodes[:, None, :9, 2:]).all(-1)
    assert right[:, 1].sum() > right[:, 0].sum()

    for episode, plan, final in zip(episodes[:, None], plans, outcome.final, strict=True):
        alone = start.trainable()
        optimiser = torch.optim.Adam(alone.weights.values(), SHORT.rate, eps=SHORT.epsilon)
        for batch in plan:
            inputs, targets = question(episode, episode[:, batch])
            optimiser.zero_grad()
            losses(alone(alone.pack(inputs)).logits, targets).mean().backward()
            optimiser.step()
        assert torch.equal(answer(alone, episode)[0], final)


def test_blocks_cause_forgetting_only_where_context_fails():
    rule = FineTuning(blocks=2)
    schedules = [make_schedule("blocked", Random(seed)) for seed in range(4)]
    episodes = torch.tensor([episode_rows(t, Rotation.UNROTATED.numbers) for t in schedules])
    plans = [blocked_plan(trials, rule) for trials in schedules]

    def group_a_after_each_block(network):
        watched = finetune(network, episodes, plans, rule, watch=[100, 200]).watched
        return (watched == episodes[:, None, :9, 2:]).all(-1)[..., :5].float().mean((0, 2))

    in_context = metalearned(Network(), device="cpu", all_numbers=True).network
    assert min(group_a_after_each_block(in_context)) >= 0.9
    learned, kept = group_a_after_each_block(untrained(Architecture(), 1))
    assert learned >= 0.9 and kept <= 0.5
