"""What each simple account predicts, and simulation on fresh schedules."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.decay import support
from model_runner.cognitive.additive import Additive
from model_runner.learner import Cue, Options, Step
from model_runner.registry import load_learner
from model_runner.simulation import draw_participants, simulate
from study.settings.design import Design
from study.settings.presets import preset_settings
from tests.studies import PROBED

RULES = ("unrotated", "rotated")


def additive_after_blocks(seed):
    design = Design(curricula=("blocked",), rotations=(*RULES, "scrambled"))
    trials = simulate(load_learner("additive", Options()), design, 2, seed=seed)
    return trials[(trials["group"] == "novel") & (trials["round"] == 14)]


@pytest.mark.parametrize("seed", range(10))
def test_an_additive_learner_solves_both_rotations_and_not_the_scrambled_task(seed):
    accuracy = additive_after_blocks(seed).groupby("rotation")["correct"].mean()
    assert accuracy[list(RULES)].min() >= 0.95
    assert accuracy["scrambled"] <= 5 / 32  # guessing does better once in 700 tries


def test_an_additive_learner_is_at_chance_on_scrambled_novel_cues():
    design = Design(curricula=("blocked",), rotations=("scrambled",), rounds=4)
    trials = simulate(load_learner("additive", Options()), design, 60)
    last = trials[(trials["group"] == "novel") & (trials["round"] == 4)]
    assert last["p_target"].mean() == pytest.approx(1 / 25, abs=0.018)  # three standard errors


def test_the_rule_learner_gains_from_blocks_and_alignment_in_both_rotations():
    trials = simulate(load_learner("rule", Options()), Design(rounds=5), 4)
    novel = (
        trials[trials["group"] == "novel"].groupby(["rotation", "curriculum"])["p_target"].mean()
    )
    for rotation in RULES:
        assert novel[rotation, "blocked"] > novel[rotation, "interleaved"] + 0.15
        assert novel[rotation, "aligned"] > novel[rotation, "misaligned"] + 0.3


def test_blocks_cost_the_exemplar_learner_group_a_with_or_without_a_rule():
    trials = simulate(load_learner("exemplar", Options()), PROBED, 4)
    tests = trials[trials["phase"] == "test"]
    accuracy = tests.groupby(["group", "rotation", "curriculum"])["p_target"].mean()
    for rotation in "unrotated", "scrambled":
        assert accuracy["A", rotation, "blocked"] < accuracy["A", rotation, "interleaved"] - 0.1
    assert accuracy["novel"].max() < 0.05


def delayed_test(name):
    """Each group's chance of a right answer, when scrambled, after both kinds of cue."""
    stages = [
        {"name": "one", "test": []},
        {"name": "two", "teach": "extra", "repeats": 4, "test": []},
        {"name": "last", "teach": "none", "test": ["study", "extra", "novel"], "pause_s": 60},
    ]
    design = Design(curricula=("blocked",), rotations=("scrambled",), stages=stages)
    trials = simulate(load_learner(name, Options()), design, 6)
    return trials[trials["stage"] == "last"].groupby("group")["p_target"].mean()


@pytest.mark.parametrize("name", ["exemplar", "rule", "decay"])
def test_a_rival_with_a_memory_learns_the_extra_cues_and_not_the_novel_ones(name):
    accuracy = delayed_test(name)
    assert min(accuracy[["C", "D"]]) > 0.4 > 0.1 > accuracy["novel"]


def test_decay_is_a_power_of_time_and_nothing_else():
    cue, other = Cue(0, 0), Cue(0, 1)
    script = next(draw_participants(Design())).script
    taught, asked = Step(cue, script.locations[0]), Step(cue, None)

    def odds(*steps):
        learner = load_learner("decay", Options(parameters={"strength": 3, "fading": 0.7}))
        right, wrong, *_ = learner.answer([replace(script, steps=steps)])[0][-1].probabilities
        return (right - wrong) / (25 * wrong)

    assert odds(taught, replace(asked, pause_s=40)) == pytest.approx(3 * 41**-0.7)
    ten_lessons = [Step(other, script.locations[1])] * 10
    assert odds(taught, *ten_lessons, asked) == pytest.approx(3 * 41**-0.7)
    assert odds(taught, taught, asked) == pytest.approx(3 * (1 + 5**-0.7))


def test_people_whose_memory_only_decays_seldom_support_the_forgetting_hypothesis():
    steep = [{"fading": 1, "strength": strength} for strength in (20, 50, 120)]
    found = support(preset_settings("forgetting"), steep, size=100, studies=1000, schedules=20)
    assert list(found["accuracy"]) == pytest.approx([0.46, 0.67, 0.83], abs=0.03)
    assert found["H2"].max() <= 0.07


def test_learners_share_schedules_and_each_condition_meets_every_network():
    class Population(Additive):
        def details(self, script):
            return {"member": int(np.sum(list(script.key.encode())) % 3)}

    design = Design(curricula=("blocked", "interleaved"), rounds=1)
    plain, mixed = (simulate(kind("one", Options()), design, 3) for kind in (Additive, Population))
    asked = ["participant", "trial", "colour", "animal", "target_x"]
    assert plain[asked].equals(mixed[asked])
    assert set(mixed.groupby(["curriculum", "rotation"])["member"].nunique()) == {3}
