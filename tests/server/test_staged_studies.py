"""Staged designs as the server gives them out: fillers, breaks, instructions and exclusions."""

import json
import re
from pathlib import Path
from random import Random
from time import time

import pandas as pd
import pytest

from analysis.export import export_trials
from analysis.trials import load_participants
from server.language_check import language_problems
from server.participants.answer_files import import_answer_file
from server.participants.assignment import open_places, places_wanted
from server.words import DEFAULTS
from study.storage import tables
from study.task.filler import FillerResult, filler_accuracy
from tests.server.actors import MISS, Lab, answer
from tests.studies import new_study

PAUSED = [{"name": "learn"}, {"name": "late", "teach": "none", "pause_s": 60}]
"""The pause comes before trial 26."""
GERMAN = (Path(__file__).parents[2] / "examples" / "words-de.toml").read_text(encoding="utf-8")
LOADED = {"loaded": {"cells": "cross", "order": "blocked", "distract_s": 5}}


def serve(folder, stages, **design):
    return Lab(new_study(folder, preset="forgetting", design={"stages": stages} | design))


def filler(answered, correct):
    return {"filler_ms": 60_012.0, "filler_answered": answered, "filler_correct": correct}


def test_a_load_changes_nothing_that_is_told_but_the_fillers_themselves(tmp_path):
    design = {"curricula": ["blocked", "loaded"], "curriculum": LOADED, "rotations": ["unrotated"]}
    lab = serve(tmp_path, [PAUSED[0] | {"rounds": 2}, PAUSED[1]], break_every=1, **design)
    people = [lab.visitor().start() for _ in range(2)]
    plain, loaded = sorted(people, key=lambda person: person.condition)
    assert plain.arrive().welcome["study"] == loaded.arrive().welcome["study"]
    assert plain.welcome["study"]["pause_s"] == 60
    assert (plain.run["distract_s"], loaded.run["distract_s"]) == (0, 5)

    def pauses(person):
        return {t["trial"]: t["pause_s"] for t in person.run["trials"] if t["pause_s"]}

    assert pauses(plain) == {51: 60}
    assert pauses(loaded) == dict.fromkeys([*range(2, 11), *range(27, 36)], 5) | {51: 60}
    for person in people:  # and no break lengthens the pause
        assert [t["trial"] for t in person.run["trials"] if t["break_before"]] == [26]


@pytest.mark.parametrize(
    ("stages", "tests", "questions"),
    [
        ([{}], "unseen", 3),
        ([{"test": ["study"]}, {"teach": "extra", "test": ["study", "extra"]}], "seen", 3),
        ([{"test": ["extra"]}, {"teach": "extra", "test": []}], "unseen", 3),
        ([{"teach": "none", "test": ["study"]}, {"test": []}], "unseen", 3),
        ([{"test": []}], "none", 2),
    ],
)
def test_the_instructions_and_their_check_fit_the_stages(tmp_path, stages, tests, questions):
    person = serve(tmp_path, stages).visitor().start()
    told = person.welcome["study"]
    assert (told["tests"], len(told["check"])) == (tests, questions)
    assert person.play().finish().run["ending"]["found"] == told["trial_count"]


@pytest.mark.parametrize(("stages", "lacking"), [([], []), (PAUSED, ["filler.prompt"])])
def test_a_translation_needs_the_fillers_words_only_if_they_are_shown(tmp_path, stages, lacking):
    study = new_study(tmp_path, design={"stages": stages})
    older = re.sub(r"(?m)^(\[filler|prompt|filler_load|\w+_no_tests)\b.*", "", GERMAN)
    (tmp_path / "words.toml").write_text(older, encoding="utf-8")
    assert (
        re.findall(r"read (\w+\.\w.*) in English", "\n".join(language_problems(study))) == lacking
    )
    assert Lab(study).visitor().start().welcome["study"]["words"]["ready.heading"] == "Bereit?"


@pytest.mark.parametrize(("silent_minutes", "held"), [(25, 1), (35, 0)])
def test_a_long_pause_does_not_give_somebodys_place_away(tmp_path, silent_minutes, held):
    lab = serve(tmp_path, [PAUSED[0], PAUSED[1] | {"pause_s": 1200}])
    lab.change(lab.visitor().start().play(1, 25), last_seen_at=time() - 60 * silent_minutes)
    with lab.study.engine.connect() as db:
        assert places_wanted(db, lab.study.settings) - open_places(db, lab.study.settings) == held


def test_no_text_counts_turns_as_treasures():
    assert [key for key, text in DEFAULTS.items() if "{turns} treasures" in text] == []


def test_ignoring_the_filler_excludes_somebody_however_well_they_learned(tmp_path):
    lab, expected = serve(tmp_path, PAUSED), {}
    for sums, reason in ((30, 28), ""), ((0, 0), "ignored filler"), ((150, 52), "ignored filler"):
        for test_clicks in {}, MISS:
            person = lab.visitor().start().play(1, 25).play(26, 26, **filler(*sums))
            expected[person.play(27, **test_clicks).id] = reason
    people = load_participants(lab.study).set_index("participant")
    assert people.excluded.fillna("").to_dict() == expected
    lenient = lab.restarted(exclusions={"min_filler_accuracy": 0})
    assert load_participants(lenient.study).usable.all()


@pytest.mark.parametrize("pauses", [[30], [120], [3] * 50])
def test_the_rule_keeps_slow_and_fallible_people(pauses):
    rng = Random(0)

    def excluded(seconds_a_sum, right):
        counts = [int(pause / seconds_a_sum + rng.random()) for pause in pauses]
        rights = [sum(rng.random() < right for _ in range(count)) for count in counts]
        return filler_accuracy(map(FillerResult, pauses, counts, rights)) < 0.5

    assert sum(excluded(4, 0.9) for _ in range(1000)) <= 10
    assert sum(excluded(0.4, 1 / 3) for _ in range(1000)) >= 990


def test_too_little_filler_is_not_judged():
    assert filler_accuracy([FillerResult(29, 0, 0)]) is None
    assert filler_accuracy([FillerResult(2, 0, 0)] * 100) is None


def test_a_filler_comes_in_by_file_goes_out_in_exports_and_is_erased(tmp_path):
    lab, file = serve(tmp_path / "study", PAUSED), tmp_path / "answers.json"
    person = lab.visitor().start().play(1, 25).play(27)
    sent = {"token": person.run["token"], "answers": [answer(26, **filler(30, 27))]}
    file.write_text(json.dumps(sent | {"format": "curriculab-answers-1"}))
    import_answer_file(lab.study, file)
    assert person.row.filler_accuracy == 0.9

    export_trials(lab.study, tmp_path / "trials.csv")
    exported = pd.read_csv(tmp_path / "trials.csv")[["trial", "pause_s", *filler(0, 0)]]
    assert exported.dropna().values.tolist() == [[26, 60, 60_012, 30, 27]]
    assert person.withdraw().row.filler_accuracy is None
    assert lab.rows(tables.responses) == []


@pytest.mark.parametrize("fields", [filler(3, 4), filler(-1, -1), {"filler_answered": 3}])
def test_a_filler_that_does_not_add_up_is_refused(tmp_path, fields):
    person = serve(tmp_path, PAUSED).visitor().start()
    person.post("answers", {"answers": [answer(26, **fields)]}, status=400)
