from collections import Counter
from dataclasses import astuple, replace
from itertools import groupby, pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from server.admin.launch_check import cautions
from study.errors import UserError
from study.fingerprint import fingerprint
from study.folder import open_study
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.settings.presets import preset_settings
from study.settings.reading import read_settings
from study.settings.writing import commented_toml
from study.storage.records import later_session_rows
from study.task.grid import Rotation
from study.task.schedule import Phase
from study.task.stages import KIND_OF_GROUP, cue_counts
from tests.stage_lists import staged_designs

seeds = st.integers(0, 2**32)
STAGE = "[[design.stages]]\n"
MIXED = {"mixed": {"cells": "diagonals", "order": ["interleaved", 2, "blocked"]}}


def read(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    return read_settings(tmp_path / "study.toml", Settings)


@pytest.mark.parametrize(
    ("design", "as_in_0_2_0"),
    [
        (Design(), ("0767326ba753a66e", "b06f6a9b421fdbe2", 24)),
        (
            Design(rounds=2, repeats=6, probe_study_cues=True),
            ("837f448d7baaa05f", "a2c1fd9c46eaea3f", 15),
        ),
        (
            Design(rounds=5, repeats=2, curricula=["mixed", "aligned"], curriculum=MIXED),
            ("de2b93d50afa8f57", "0ca9789e021ea34f", 15),
        ),
    ],
)
def test_a_design_without_stages_keeps_its_hash_schedules_and_length(design, as_in_0_2_0):
    schedules = [
        [astuple(trial)[:6] for trial in design.schedule(curriculum, Random(seed), rotation)]
        for curriculum in design.curricula
        for rotation in Rotation
        for seed in range(5)
    ]
    found = fingerprint(design.hashable()), fingerprint(schedules), design.guessed_minutes
    assert found == as_in_0_2_0


@given(staged_designs(), seeds)
def test_every_round_teaches_and_tests_what_its_stage_says(design, seed):
    trials = design.schedule(design.curricula[1], Random(seed), design.rotations[0])
    assert len(trials) == design.trial_count
    assert len({(t.cue, t.cell, t.group) for t in trials}) == len({t.cell for t in trials})
    stages = [stage for stage in design.all_stages for _ in range(stage.rounds)]
    rounds = [(number, list(own)) for number, own in groupby(trials, lambda t: t.round)]
    assert [number for number, _ in rounds] == list(range(1, design.round_count + 1))
    counts = cue_counts(design.all_stages)
    for stage, (_, own) in zip(stages, rounds, strict=True):
        times = Counter((t.phase, KIND_OF_GROUP[t.group], t.cue) for t in own)
        wanted = {(Phase.TEST, kind, 1): counts[kind] for kind in stage.test}
        if stage.teach:
            wanted[Phase.STUDY, stage.teach, stage.repeats] = counts[stage.teach]
        assert Counter((phase, kind, n) for (phase, kind, _), n in times.items()) == wanted
        assert {trial.stage for trial in own} == {stage.name}
        assert [t.phase for t in own] == sorted(t.phase for t in own)


@given(staged_designs(), seeds)
def test_the_filler_comes_before_a_stage_and_under_a_load_after_each_feedback(design, seed):
    name, pauses = design.curricula[1], {s.name: s.pause_s for s in design.all_stages}
    trials = design.schedule(name, Random(seed))
    assert trials[0].pause_s == design.all_stages[0].pause_s
    for before, trial in pairwise(trials):
        load = 2 if name == "loaded" and before.phase is Phase.STUDY else 0
        assert trial.pause_s == load + (pauses[trial.stage] if trial.stage != before.stage else 0)
    assert sum(trial.pause_s for trial in trials) == design.filler_s(name)


@given(staged_designs(), seeds)
def test_scrambling_changes_only_the_locations_in_a_staged_design_too(design, seed):
    ruled, scrambled = (
        [replace(trial, cell=None) for trial in design.schedule("blocked", Random(seed), rotation)]
        for rotation in (Rotation.UNROTATED, Rotation.SCRAMBLED)
    )
    assert ruled == scrambled


def orders(design, curriculum):
    studied = (t for t in design.schedule(curriculum, Random(1)) if t.phase is Phase.STUDY)
    return ["".join(t.group for t in own) for _, own in groupby(studied, lambda t: t.round)]


def test_orders_treat_c_and_d_as_a_and_b_and_a_stage_can_set_its_own():
    stages = [{"order": 2}, {"teach": "none"}, {"teach": "extra", "rounds": 2}]
    late = {"late": {"cells": "cross", "order": [1, "blocked"]}}
    design = Design(stages=stages, curricula=["late"], curriculum=late)
    assert orders(design, "late") == ["AABBAABBA", "CDCDCDCD", "CCCCDDDD"]
    assert orders(design, "blocked") == ["AABBAABBA", "CCCCDDDD", "CCCCDDDD"]


def test_any_cue_off_the_lines_can_be_in_either_extra_group():
    design = PRESETS["forgetting"]
    drawn = (design.schedule("aligned", Random(seed)) for seed in range(60))
    found = {(t.cell, t.group) for trials in drawn for t in trials if 2 not in t.cell}
    assert Counter(group for _, group in found) == {"C": 16, "D": 16, "novel": 16}


def test_a_load_is_compared_with_the_same_order_and_lengthens_the_study():
    load = {"load": {"cells": "cross", "order": "interleaved", "distract_s": 10}}
    design = Design(curricula=["blocked", "interleaved", "load"], curriculum=load)
    assert design.compared == (("blocked", "interleaved"), ("interleaved", "load"))
    assert design.guessed_minutes == Design().guessed_minutes + 14 * 9 * 10 / 60


def test_stages_added_to_a_new_study_take_the_place_of_its_rounds(tmp_path):
    added = f'\n{STAGE}name = "One"\nteach = "Extra"\ntest = "extra"\n'
    short, standard = (
        read(tmp_path, commented_toml(preset_settings(name)) + added).design
        for name in ("short", "standard")
    )
    assert (short.trial_count, short.all_stages[0].name) == (16, "one")
    assert short.hashable() | {"break_every": 4} == standard.hashable()


def test_a_new_session_begins_after_its_shortest_wait_and_with_no_load():
    load = {"load": {"cells": "cross", "order": "blocked", "distract_s": 3}}
    stages = [{"test": []}, {"after_hours": [20, 48]}, {"teach": "none"}]
    design = Design(stages=stages, curricula=["load"], curriculum=load)
    trials = design.schedule("load", Random(1))
    assert [t.session for t in trials] == [1] * 9 + [2] * 41
    assert [t.pause_s for t in trials[8:11]] == [3, 20 * 3600, 3]
    assert later_session_rows(trials) == [{"session": 2, "first_trial": 10, "last_trial": 50}]
    assert [design.filler_s("load", session) for session in design.sessions] == [24, 27]


def test_the_forgetting_preset_fits_in_25_minutes():
    assert PRESETS["forgetting"].guessed_minutes <= 25


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[design.stages]\nrounds = 2", "write [[design.stages]]"),
        (
            f"{STAGE}{STAGE}round = 2",
            "design.stages[2].round is not a setting. Did you mean rounds",
        ),
        (f'{STAGE}name = "a"\n{STAGE}name = "A"', "design.stages[2].name = 'a' is an earlier"),
        (f'{STAGE}name = "a b"', "design.stages[1].name = 'a b'"),
        (f'{STAGE}teach = "novel"', "design.stages[1].teach = 'novel'"),
        (f'{STAGE}teach = "none"', "design.stages give no feedback"),
        (f'{STAGE}test = ["extra"]', "design.stages[1].test has extra, but no stage teaches"),
        (f'{STAGE}test = ["A"]', "design.stages[1].test[1] = 'a'"),
        (f'{STAGE}{STAGE}teach = "none"\ntest = []', "design.stages[2].test is empty"),
        (f'{STAGE}{STAGE}teach = "none"\nrepeats = 2', "design.stages[2].repeats does nothing"),
        (f'{STAGE}{STAGE}teach = "none"\norder = 2', "design.stages[2].order does nothing"),
        (f"{STAGE}order = [1, 2]", "design.stages[1].order lists 2 orders, but rounds = 1"),
        (f'{STAGE}order = "mixed"', "design.stages[1].order = 'mixed'"),
        (f"{STAGE}after_hours = [1, 2]", "design.stages[1].after_hours begins a later session"),
        (f"{STAGE}{STAGE}after_hours = 24", "such as [20, 48]"),
        (f"{STAGE}{STAGE}after_hours = [48, 20]", "design.stages[2].after_hours = [48, 20]"),
        (f"{STAGE}{STAGE}after_hours = [1, 2]\npause_s = 9", "design.stages[2].pause_s cannot"),
        (f"{STAGE}pause_s = 86400", "design.stages[1].pause_s = 86400"),
        (f"{STAGE}rounds = 200\nrepeats = 100", "the limit is 5000"),
    ],
)
def test_a_bad_stage_gets_a_message_with_its_key(tmp_path, text, expected):
    with pytest.raises(UserError) as error:
        read(tmp_path, text)
    assert expected in str(error.value)


@pytest.mark.parametrize(
    ("about", "reason"),
    [
        ({"cues": "extra", "stage": "more"}, None),
        ({"cues": "c", "rounds": "Last"}, None),
        ({"cues": "novel", "rounds": 3}, None),
        ({"cues": "novel", "stage": "late"}, "late is not among the stages (rule, more, end)"),
        ({"cues": "novel", "stage": "more"}, "it has no test of the novel cues in stage more"),
        ({"cues": "C", "stage": "more"}, "it has no test of group C in stage more"),
        ({"cues": "novel", "rounds": [3, 4]}, "it has no test of the novel cues in round 4"),
        ({"cues": "novel", "rounds": [6]}, "it ends with round 5, before round 6"),
    ],
)
def test_a_hypothesis_about_trials_that_the_design_lacks_is_named(about, reason):
    stages = [
        {"name": "rule", "rounds": 3},
        {"name": "more", "teach": "extra", "test": []},
        {"name": "end", "teach": "none", "test": ["extra"]},
    ]
    usual = {"contrast": "blocked-interleaved", "rotation": "unrotated", "expect": "positive"}
    settings = Settings(design={"stages": stages}, analysis={"hypotheses": [usual | about]})
    assert settings.analysis.hypotheses[0].why_untestable(settings.design) == reason


def test_check_says_which_settings_the_stages_have_replaced(study):
    assert not [note for note in cautions(study) if "take the place" in note]
    with (study.folder / "study.toml").open("a", encoding="utf-8") as file:
        file.write(STAGE)
    [note] = [note for note in cautions(open_study(study.folder)) if "take the place" in note]
    assert "design.rounds, design.repeats, design.probe_study_cues" in note
