"""A stack of copies does what a plain loop does, in the way that a GPU needs."""

from itertools import islice

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from model_runner.learner import Script, Step
from model_runner.network.memory import Memory, RandomNumbers
from model_runner.network.metalearning import untrained
from model_runner.network.model import losses
from model_runner.network.online import NetworkRun, follow_frozen, follow_learning, make_inputs
from study.errors import UserError
from study.settings.design import Design
from study.settings.network import Architecture, Yoked
from study.task.grid import Cue

SMALL = Architecture(layers=2, heads=2, width=16, feed_forward=16)


def random_run(seed, trials, rate=0.01):
    """Feedback, tests, pauses and unasked examples in any order, with a small and poor memory."""
    rng = np.random.default_rng(seed)
    steps = []
    for _ in range(trials):
        cue, kind = Cue(*rng.integers(3, size=2).tolist()), rng.integers(6)
        feedback = None if kind < 2 else tuple(rng.integers(9, size=2).tolist())
        steps.append(Step(cue, feedback, asked=kind != 5, pause_s=60 * (rng.random() < 0.2)))
    memory = Memory(storing=0.6, lasting=0.6, capacity=3, displaces=seed % 2 == 0)
    random_numbers = RandomNumbers(rng.random(trials), rng.random((trials, 5, 5)))
    questions, lessons = memory.follow(
        Script(tuple(steps), Design().stimuli, (), ""), random_numbers
    )
    return NetworkRun(untrained(SMALL, seed), rate, lessons, questions)


def ask(network, context, cue):
    return network(network.pack(make_inputs([context], [[cue]]))).logits


def plain_loop(run, rule):
    network, lessons, taught, given = run.network.trainable(), iter(run.lessons), 0, []
    optimiser = torch.optim.Adam(network.weights.values(), run.rate, eps=rule.epsilon)
    for turn, context, cue in run.questions:
        for shown, example in islice(lessons, turn - taught):
            for _ in range(rule.steps):
                optimiser.zero_grad()
                logits = ask(network, shown, example[:2])
                first, second = logits[0, 0].softmax(-1)
                if first[example[2]] * second[example[3]] > 1 - rule.tolerance:
                    break
                losses(logits, torch.tensor([[example[2:]]])).sum().backward()
                optimiser.step()
        taught = turn
        given.append(ask(network, context, cue)[0].detach())
    return torch.cat(given)


@pytest.mark.parametrize("gather", [True, False])
@pytest.mark.parametrize(("steps", "tolerance"), [(1, 0), (3, 0.98)])
def test_copies_with_their_own_networks_scripts_and_rates_learn_as_each_would_alone(
    steps, tolerance, gather
):
    """At that tolerance, these small networks take all, some or none of a lesson's steps."""
    rule, rates = (
        Yoked(steps=steps, tolerance=tolerance, capacity=3),
        [0.001, 0.01, 0.01, 0.003, 0.001],
    )
    runs = [random_run(seed, 8 + 3 * seed, rate) for seed, rate in enumerate(rates)]
    for run, together in zip(runs, follow_learning(runs, rule, gather)[0], strict=True):
        assert torch.allclose(together, plain_loop(run, rule), atol=1e-3)


def test_frozen_weights_answer_each_question_as_if_it_were_the_only_one():
    run = random_run(1, 40)
    alone = torch.cat([ask(run.network, context, cue)[0] for _, context, cue in run.questions])
    assert torch.allclose(follow_frozen(run.network, run.questions, at_once=2), alone, atol=1e-4)


def test_on_a_gpus_path_between_the_first_trial_and_the_last_nothing_passes_to_or_from_python():
    called = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, _types, arguments=(), options=None):
            called.append(operation.overloadpacket.__name__)
            return operation(*arguments, **options or {})

    runs = [random_run(seed, 12, 0.001 * (1 + seed)) for seed in range(3)]
    with Watch():
        follow_learning(runs, Yoked(capacity=3), gather=False)
    products = [at for at, name in enumerate(called) if name == "bmm"]
    during = set(called[products[0] : products[-1]])
    assert "addcmul_" in during
    assert {"lift_fresh", "_local_scalar_dense"} <= set(called)
    assert not during & {"lift_fresh", "_local_scalar_dense", "nonzero"}


def test_a_copy_that_diverges_is_named_by_its_rate():
    with pytest.raises(UserError, match=r"rate of 1e\+30"):
        follow_learning([random_run(0, 9), random_run(1, 9, rate=1e30)], Yoked(), gather=True)
