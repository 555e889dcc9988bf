from dataclasses import replace
from random import Random
from statistics import mean

import pytest

from model_runner.learner import Options, Step, make_script
from model_runner.registry import make_learner
from study.errors import UserError
from study.settings.design import PRESETS
from study.task.grid import CELLS, Cue, Rotation


def accuracy(name, curriculum, rotation, *, preset="short", novel=True, people=12):
    """Over the test trials of novel cues, or else of study cues."""
    design, rotation = PRESETS[preset], Rotation(rotation)
    schedules = [design.schedule(curriculum, Random(seed)) for seed in range(people)]
    scripts = [make_script(trials, rotation, design.stimuli, "") for trials in schedules]
    answers = make_learner(name, Options(device="cpu")).answer(scripts)
    return mean(
        answer.numbers == rotation.numbers(trial.cell)
        for trials, given in zip(schedules, answers, strict=True)
        for trial, answer in zip(trials, given, strict=True)
        if trial.phase == "test" and (trial.group == "novel") == novel
    )


def test_the_frozen_network_generalises_best_from_unrotated_blocks():
    blocked = accuracy("network-frozen", "blocked", "unrotated")
    assert blocked >= 0.95
    assert accuracy("network-frozen", "interleaved", "unrotated") < blocked - 0.1
    assert accuracy("network-frozen", "blocked", "rotated") < 0.08


def scripts_of(preset, curricula):
    design = PRESETS[preset]
    schedules = [design.schedule(name, Random(seed)) for seed, name in enumerate(curricula)]
    return [make_script(trials, Rotation.ROTATED, design.stimuli, "") for trials in schedules]


def test_gradient_steps_teach_what_context_cannot():
    scores = {
        name: accuracy(name, "interleaved", "rotated", preset="forgetting", novel=False, people=2)
        for name in ("network", "network-frozen")
    }
    assert scores["network"] > 0.6 > scores["network-frozen"]


@pytest.mark.parametrize("name", ["network", "network-frozen", "network-scratch"])
def test_answers_do_not_depend_on_who_else_is_in_the_stack(name):
    scripts = scripts_of("short", ["blocked", "interleaved"])
    repeating = scripts_of("forgetting", ["interleaved"])[0]
    scripts.append(replace(repeating, steps=repeating.steps[:12]))
    learner = make_learner(name, Options(device="cpu"))
    for script, together in zip(scripts, learner.answer(scripts), strict=True):
        [alone] = learner.answer([script])
        assert [a.numbers for a in alone] == [a.numbers for a in together]
        for one, other in zip(alone, together, strict=True):
            assert one.probabilities == pytest.approx(other.probabilities, abs=1e-3)


def test_probabilities_follow_the_scripts_locations():
    [script] = scripts_of("short", ["aligned"])
    [answers] = make_learner("network-frozen", Options(device="cpu")).answer([script])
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
    answers = make_learner("network", Options(device="cpu")).answer([all_studied, none_studied])
    assert [len(own) for own in answers] == [50, 25]


def test_each_learner_records_its_weights_and_its_rule():
    network, frozen, scratch = (
        make_learner(name, Options(device="cpu")).identity()
        for name in ("network", "network-frozen", "network-scratch")
    )
    assert network["weights"] == frozen["weights"] != scratch["weights"]
    assert network["rule"] == scratch["rule"] != frozen["rule"]


def test_an_absent_device_is_named_with_the_choices():
    with pytest.raises(UserError, match=r"'cuda:99'.*auto.*cpu"):
        make_learner("network", Options(device="cuda:99"))
