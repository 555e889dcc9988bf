from collections import Counter, defaultdict
from dataclasses import replace
from random import Random
from statistics import mean

import numpy as np
import pytest

from model_runner.identity import identity_of
from model_runner.learner import Case, Options, Step, make_script
from model_runner.registry import load_learner
from study.errors import UserError
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.task.grid import CELLS, Cue, Rotation
from tests.model_runner.tiny import tiny

SHORT = PRESETS["short"]


def learner(name, seed=None, **parameters):
    return load_learner(name, Options(seed=seed, device="cpu", parameters=parameters))


def accuracy(model, design, curriculum, rotation="unrotated", *, novel=True, people=20, rounds=()):
    """In each round, over the test trials of novel cues, or else of study cues."""
    rotation = Rotation(rotation)
    schedules = [design.schedule(curriculum, Random(seed), rotation) for seed in range(people)]
    scripts = [make_script(s, rotation, design.stimuli, str(n)) for n, s in enumerate(schedules)]
    marks = [
        (trial.round, answer.numbers == rotation.numbers(trial.cell))
        for trials, given in zip(schedules, model.with_values(draws=1).answer(scripts), strict=True)
        for trial, answer in zip(trials, given, strict=True)
        if trial.phase == "test" and (trial.group == "novel") == novel
    ]
    rounds = rounds or range(1, design.round_count + 1)
    return [mean(right for at, right in marks if at == r) for r in rounds]


def scripts_of(preset, curricula):
    design = PRESETS[preset]
    schedules = [design.schedule(name, Random(seed)) for seed, name in enumerate(curricula)]
    return [
        make_script(trials, Rotation.ROTATED, design.stimuli, str(number))
        for number, trials in enumerate(schedules)
    ]


def test_the_latest_order_of_study_decides_generalisation():
    orders = {"early": ["blocked", "interleaved"], "late": ["interleaved", "blocked"]}
    design = Design(
        rounds=2, curriculum={n: {"cells": "cross", "order": o} for n, o in orders.items()}
    )
    early, late = (accuracy(learner("network-frozen"), design, name) for name in orders)
    assert min(early[0], late[1]) >= 0.95
    assert max(early[1], late[0]) < 0.75


def test_context_cannot_generalise_on_the_rotated_task():
    assert max(accuracy(learner("network-frozen"), SHORT, "blocked", "rotated", people=10)) < 0.15


def test_a_poorer_memory_gives_a_learning_curve():
    curve = accuracy(learner("network-frozen", storing=0.3), Design(rounds=8), "blocked", people=10)
    assert curve[0] < 0.3 < curve[3] < curve[7]


def test_gradient_steps_teach_what_is_never_stored():
    design = Design(rounds=1, repeats=8, probe_study_cues=True)
    [tuned], [frozen] = (
        accuracy(learner(name, storing=0), design, "interleaved", novel=False, people=2)
        for name in ("network", "network-frozen")
    )
    assert tuned > frozen + 0.2


@pytest.mark.parametrize("name", ["network", "network-frozen", "network-scratch"])
def test_answers_do_not_depend_on_who_else_is_in_the_stack(name):
    scripts = scripts_of("short", ["blocked", "interleaved"])
    repeating = scripts_of("forgetting", ["interleaved"])[0]
    scripts.append(replace(repeating, steps=repeating.steps[:12]))
    model = learner(name).with_values(draws=2)
    for script, together in zip(scripts, model.answer(scripts), strict=True):
        [alone] = model.answer([script])
        assert [a.numbers for a in alone] == [a.numbers for a in together]
        for one, other in zip(alone, together, strict=True):
            assert one.probabilities == pytest.approx(other.probabilities, abs=1e-3)


def test_probabilities_follow_the_scripts_locations():
    [script] = scripts_of("short", ["aligned"])
    [answers] = learner("network-frozen").with_values(draws=1).answer([script])
    on_a_location = [answer for answer in answers if answer.numbers in script.locations]
    assert 0 < len(on_a_location) < len(answers)
    for answer in on_a_location:
        chances = dict(zip(script.locations, answer.probabilities, strict=True))
        assert max(chances, key=chances.get) == answer.numbers
    assert all(sum(answer.probabilities) <= 1 + 1e-6 for answer in answers)


def test_imported_schedules_of_any_shape_are_answered():
    [usual] = scripts_of("short", ["blocked"])
    cues = [Cue(*cell) for cell in CELLS]
    all_studied = replace(usual, steps=tuple(Step(cue, cue) for cue in cues * 2))
    none_studied = replace(usual, steps=tuple(Step(cue, None) for cue in cues))
    for name in "network", "network-frozen":
        answers = learner(name).with_values(draws=1).answer([all_studied, none_studied])
        assert [len(own) for own in answers] == [50, 25]


def test_each_participant_gets_one_of_ten_networks_by_id_alone():
    [script], everyone = scripts_of("short", ["interleaved"]), learner("network-frozen")
    seeds = [everyone.details(replace(script, key=str(n)))["network_seed"] for n in range(1000)]
    assert set(seeds) == set(range(1, 11))
    assert min(Counter(seeds).values()) > 70
    assert everyone.details(replace(script, steps=())) == {"network_seed": seeds[0]}
    assert learner("network").details(script) == {"network_seed": seeds[0]}

    own, other = (learner("network-frozen", seed) for seed in (seeds[0], seeds[0] % 10 + 1))
    own, other, everyone = (model.with_values(draws=1) for model in (own, other, everyone))
    assert own.answer([script]) == everyone.answer([script]) != other.answer([script])
    assert other.details(script) == {"network_seed": seeds[0] % 10 + 1}


@pytest.mark.parametrize("name", ["network-frozen", "network"])
def test_probabilities_are_a_mean_over_draws_and_the_answer_is_the_first_draws(name):
    [script] = scripts_of("short", ["blocked"])
    script, model = replace(script, steps=script.steps[:14]), learner(name, storing=0.5)
    [answers] = model.with_values(draws=3).answer([script])
    draws = [model.with_values(draws=1, first_draw=n).answer([script])[0] for n in range(3)]
    assert draws[0] != draws[1]
    assert [a.numbers for a in answers] == [a.numbers for a in draws[0]]
    each = np.array([[a.probabilities for a in own] for own in draws])
    assert np.allclose([a.probabilities for a in answers], each.mean(0), atol=1e-3)


def test_probabilities_are_the_mean_of_the_ten_networks():
    [script] = scripts_of("short", ["interleaved"])
    script = replace(script, steps=script.steps[:12])

    def probabilities(seed):
        return [a.probabilities for a in learner("network-frozen", seed).answer([script])[0]]

    each = [probabilities(seed) for seed in range(1, 11)]
    assert np.allclose(probabilities(None), np.mean(each, axis=0), atol=1e-4)


@pytest.mark.parametrize("name", ["network-frozen", "network"])
def test_a_batch_of_people_and_values_gives_what_separate_passes_do(name):
    model = learner(name).with_values(draws=2, stack_size=5)
    usual = model.parameter_values() | {"storing": 0.5}
    changes = [{}, {"storing": 1}, {"lasting": 0.2}, {"rate": 1e-4}, {"rate": 1e-4, "lasting": 0}]
    cases = [
        Case(replace(script, steps=(*script.steps[:4], replace(script.steps[0], pause_s=60))), v)
        for script in scripts_of("short", ["blocked", "interleaved"])
        for v in (usual | change for change in changes if set(change) <= set(usual))
    ]
    shared = model.sweep_batch(cases)
    for (script, values), together in zip(cases, shared, strict=True):
        [alone] = model.with_values(**values).answer([script])
        assert np.allclose([a.probabilities for a in alone], together, atol=1e-3)
    assert not any(np.allclose(shared[0], other, atol=1e-3) for other in shared[1:])


def test_only_a_context_that_lets_them_in_can_look_up_scrambled_extra_cues():
    stages = [{"name": "one", "test": []}, {"name": "two", "teach": "extra", "test": ["extra"]}]
    design = Design(stages=stages)

    def extra_cues(**yoked):
        model = load_learner("network-frozen", Options(Settings(network={"yoked": yoked})))
        return accuracy(model, design, "blocked", "scrambled", novel=False, rounds=[2])[0]

    assert extra_cues() < 0.1
    assert extra_cues(when_full="displace") > 0.5


def test_on_the_forgetting_preset_blocks_erase_the_first_extra_cues_only_without_a_rule():
    design, model = PRESETS["forgetting"], learner("network").with_values(draws=1)
    people = [(n, Rotation(r)) for n in range(2) for r in ("unrotated", "scrambled")]
    schedules = [design.schedule("blocked", Random(n), rotation) for n, rotation in people]
    scripts = [
        make_script(trials, rotation, design.stimuli, str(n))
        for (n, rotation), trials in zip(people, schedules, strict=True)
    ]
    right = defaultdict(list)
    for (_, rotation), trials, given in zip(people, schedules, model.answer(scripts), strict=True):
        for trial, answer in zip(trials, given, strict=True):
            if trial.stage == "delayed":
                right[rotation, trial.group].append(answer.numbers == rotation.numbers(trial.cell))
    assert min(mean(right["unrotated", "C"]), mean(right["scrambled", "D"])) >= 0.75
    assert mean(right["scrambled", "C"]) <= 0.5


def test_a_learners_table_overrides_the_networks_settings():
    settings = Settings(
        network={"yoked": {"storing": 0.5, "rate": 0.001}},
        learners={"slow": {"kind": "network", "storing": 0.3}},
    )
    usual, slow = (load_learner(n, Options(settings, device="cpu")) for n in ("network", "slow"))
    assert usual.parameter_values() == {"storing": 0.5, "lasting": 1, "rate": 0.001}
    assert slow.parameter_values() == {"storing": 0.3, "lasting": 1, "rate": 0.001}


def test_each_learner_records_its_weights_and_its_rule():
    network, frozen, scratch = (
        identity_of(learner(name)) for name in ("network", "network-frozen", "network-scratch")
    )
    assert network["weights"] == frozen["weights"] != scratch["weights"]
    assert len(set(network["weights"].values())) == 10
    assert network["rule"] == scratch["rule"]
    assert "rule" not in frozen


def test_a_description_says_how_these_very_networks_were_trained(own_cache):
    real = learner("network").description
    assert "one of 10 such networks" in real
    assert "unrotated, blocked episodes" in real
    assert "any five of 0 to 8" in real
    assert "4 steps of Adam" in real
    assert "did not change" in learner("network-frozen").description
    assert "no metalearning" in learner("network-scratch").description

    for rotation, numbers in ("rotated", "0 to 8."), ("unrotated", "0 to 4."):
        settings = tiny(metalearning={"max_steps": 2, "rotation": rotation})
        brief = load_learner("network", Options(settings, 3, "cpu")).description
        assert (
            f"2 steps on {rotation}, blocked episodes, written with the numbers {numbers}" in brief
        )
        assert "seed 3" in brief


def test_an_absent_device_is_named_with_the_choices():
    with pytest.raises(UserError, match=r"'cuda:99'.*auto.*cpu"):
        load_learner("network", Options(device="cuda:99"))
