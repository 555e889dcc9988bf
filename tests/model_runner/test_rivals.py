"""What each simple account predicts, and simulation on fresh schedules."""

import numpy as np
import pytest

from model_runner.cognitive.additive import Additive
from model_runner.learner import Options
from model_runner.registry import make_learner
from model_runner.simulation import simulate
from study.settings.design import Design
from tests.studies import PROBED

RULES = ("unrotated", "rotated")


def additive_after_blocks(seed):
    design = Design(curricula=("blocked",), rotations=(*RULES, "scrambled"))
    trials = simulate(make_learner("additive", Options()), design, 2, seed=seed)
    return trials[(trials["group"] == "novel") & (trials["round"] == 14)]


@pytest.mark.parametrize("seed", range(10))
def test_an_additive_learner_solves_both_rotations_and_not_the_scrambled_task(seed):
    accuracy = additive_after_blocks(seed).groupby("rotation")["correct"].mean()
    assert accuracy[list(RULES)].min() >= 0.95
    assert accuracy["scrambled"] <= 5 / 32  # guessing does better once in 700 tries


def test_an_additive_learner_is_at_chance_on_scrambled_novel_cues():
    design = Design(curricula=("blocked",), rotations=("scrambled",), rounds=4)
    trials = simulate(make_learner("additive", Options()), design, 60)
    last = trials[(trials["group"] == "novel") & (trials["round"] == 4)]
    assert last["p_target"].mean() == pytest.approx(1 / 25, abs=0.018)  # three standard errors


def test_the_rule_learner_gains_from_blocks_and_alignment_in_both_rotations():
    trials = simulate(make_learner("rule", Options()), Design(rounds=5), 4)
    novel = (
        trials[trials["group"] == "novel"].groupby(["rotation", "curriculum"])["p_target"].mean()
    )
    for rotation in RULES:
        assert novel[rotation, "blocked"] > novel[rotation, "interleaved"] + 0.15
        assert novel[rotation, "aligned"] > novel[rotation, "misaligned"] + 0.3


def test_blocks_cost_the_exemplar_learner_group_a_with_or_without_a_rule():
    trials = simulate(make_learner("exemplar", Options()), PROBED, 4)
    tests = trials[trials["phase"] == "test"]
    accuracy = tests.groupby(["group", "rotation", "curriculum"])["p_target"].mean()
    for rotation in "unrotated", "scrambled":
        assert accuracy["A", rotation, "blocked"] < accuracy["A", rotation, "interleaved"] - 0.1
    assert accuracy["novel"].max() < 0.05


def test_learners_share_schedules_and_each_condition_meets_every_network():
    class Population(Additive):
        def details(self, script):
            return {"member": int(np.sum(list(script.key.encode())) % 3)}

    design = Design(curricula=("blocked", "interleaved"), rounds=1)
    plain, mixed = (simulate(kind("one", Options()), design, 3) for kind in (Additive, Population))
    asked = ["participant", "trial", "colour", "animal", "target_x"]
    assert plain[asked].equals(mixed[asked])
    assert set(mixed.groupby(["curriculum", "rotation"])["member"].nunique()) == {3}
