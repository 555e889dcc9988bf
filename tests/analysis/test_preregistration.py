import json
from dataclasses import replace
from hashlib import sha256

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from analysis.contrasts import COLUMNS
from analysis.prediction.stored import store_predictions
from analysis.preregistration import preregister
from analysis.report.results import compute
from model_runner.learner import Options
from model_runner.registry import load_learner
from model_runner.yoking import yoke
from study.errors import UserError
from study.folder import create_study
from study.progress import silent
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.settings.design import Design
from study.settings.screening import Comprehension
from study.storage.planned_lists import numbered, numbers_to_store
from study.storage.plans import departures, plan_status, planned_settings, planned_values
from tests.studies import add_participant, new_study

BLOCKS = {"contrast": "blocked-interleaved", "rotation": "rotated", "cues": "novel"}
PLANNED = {"hypotheses": [BLOCKS | {"expect": "positive"}]}


def edited(study, **sections):
    before = study.settings.model_dump()
    after = {name: before[name] | changes for name, changes in sections.items()}
    return replace(study, settings=Settings.model_validate(before | after))


def status(study):
    with study.engine.connect() as db:
        return plan_status(db, study)


def document(study, name="preregistration.md"):
    return (study.folder / name).read_text(encoding="utf-8")


def test_the_hash_covers_the_document_and_only_real_people_are_counted(study):
    add_participant(study)
    add_participant(study, status="active")
    add_participant(study, source="simulated")
    add_participant(study, source="preview")
    plan = preregister(study)
    *body, last = document(study).splitlines(keepends=True)
    assert sha256("".join(body).encode()).hexdigest() == plan.hash == last.split()[-1]
    assert plan.people == 2
    assert "held 2 real participants" in document(study)


def test_each_departure_has_its_key_and_both_values(tmp_path, database_url):
    study = new_study(tmp_path / "study", database_url=database_url, analysis=PLANNED)
    assert status(study) == []
    preregister(study)
    assert status(study)[0].departures == []
    hypotheses = [BLOCKS | {"expect": "none"}, BLOCKS | {"cues": "study", "expect": "none"}]
    later = edited(
        study,
        analysis={"hypotheses": hypotheses},
        exclusions={"max_same_spot": 0.95},
        payment={"base": 9},
    )
    found = {key: (planned, now) for key, planned, now in status(later)[0].departures}
    assert found["H1.expect"] == ('"positive"', '"none"')
    assert found["H2"] == ("not set", json.dumps(hypotheses[1]))
    assert found["exclusions.max_same_spot"][1] == "0.95"
    assert len(found) == 3


def test_deleting_the_first_question_or_stage_is_one_departure(tmp_path):
    stages = [{"name": name, "rounds": 2} for name in ("one", "two", "three")]
    study = create_study(tmp_path, Settings(design={"stages": stages}))
    planned, questions = planned_settings(study.settings), study.settings.comprehension.questions
    shorter = study.settings.model_copy(
        update={
            "design": Design(stages=stages[1:]),
            "comprehension": Comprehension(questions=questions[1:]),
        }
    )
    stage, question = departures(planned, replace(study, settings=shorter))
    assert (stage.key, stage.now) == ("design.stages[1]", "dropped")
    assert '"one"' in stage.planned
    assert (question.key, question.now) == ("comprehension.questions[1]", "dropped")


def test_a_setting_that_a_later_release_deleted_is_no_departure(study):
    planned = planned_settings(study.settings) | {"network.yoked.gone": 3}
    assert departures(planned, study, {"network": {"network.yoked.gone": 4}}) == []


def test_an_edit_to_a_model_is_a_departure_and_outdates_its_predictions(tmp_path):
    learners = {"base": {"kind": "mine.py:Mine", "rate": 0.5}, "variant": {"kind": "base"}}
    study = new_study(tmp_path, learners=learners)
    (tmp_path / "mine.py").write_text("from helper import RATE\n")
    (tmp_path / "helper.py").write_text("RATE = 1\n")
    names = ["mine.py:Mine", "rule", "variant"]
    effects = pd.DataFrame({"learner": names}).reindex(columns=COLUMNS)
    store_predictions(study, effects, dict.fromkeys(names, "A model."))
    assert preregister(study).predicted == names

    (tmp_path / "helper.py").write_text("RATE = 1  # a comment changes nothing\n")
    assert status(study)[0].departures == []
    slower = edited(study, learners={"base": learners["base"] | {"rate": 0.1}})
    assert preregister(slower).outdated == ["variant"]
    (tmp_path / "helper.py").write_text("RATE = 2\n")
    assert [each.key for each in status(study)[0].departures] == ["learners.base.source"]
    assert preregister(study).outdated == ["mine.py:Mine", "variant"]


def test_adding_a_test_to_a_stage_that_had_none_is_a_departure(tmp_path):
    stages = [{"name": "first", "test": []}, {"name": "second"}]
    study = new_study(tmp_path, design={"stages": stages})
    preregister(study)
    tested = edited(study, design={"stages": [{"name": "first"}, stages[1]]})
    assert status(tested)[0].departures == [("design.stages[1].test", "[]", '["novel"]')]


def test_an_edit_to_an_installed_model_is_a_departure(tmp_path, monkeypatch):
    (package := tmp_path / "site" / "installed_lab").mkdir(parents=True)
    (package / "__init__.py").write_text("raise SystemExit('never run')")
    (package / "memory.py").write_text("from .rates import RATE")
    (package / "rates.py").write_text("RATE = 1")
    monkeypatch.syspath_prepend(package.parent)
    learners = {"lab": {"kind": "installed_lab.memory:Mine"}, "hosted": {"kind": "openai:big"}}
    study = new_study(tmp_path / "study", learners=learners)
    assert [key for key in planned_values(study.settings, study.folder) if "source" in key] == [
        "learners.lab.source"
    ]
    preregister(study)
    (package / "rates.py").write_text("RATE = 2")
    assert [each.key for each in status(study)[0].departures] == ["learners.lab.source"]


def test_a_later_releases_setting_departs_only_once_it_is_changed(tmp_path):
    study = new_study(tmp_path, language={"formats": {"mine": {"instruction": "Guess."}}})
    planned = planned_settings(study.settings)
    del planned["design.gap_ms"], planned["language.formats.mine.chat"]
    assert departures(planned, study) == []
    chat = {"formats": {"mine": {"instruction": "Guess.", "chat": True}}}
    assert departures(planned, edited(study, design={"gap_ms": 0}, language=chat)) == [
        ("design.gap_ms", "400", "0"),
        ("language.formats.mine.chat", "not set", "true"),
    ]


def test_a_run_departs_through_an_option_or_an_edit_that_was_undone(tmp_path, database_url):
    learners = {"slow": {"kind": "additive", "rate": 0.1}}
    study = new_study(tmp_path, database_url=database_url, learners=learners)
    preregister(study)
    add_participant(study)
    faster = edited(study, learners={"slow": learners["slow"] | {"rate": 0.9}})
    forgetful = edited(study, network={"yoked": {"storing": 0.5, "draws": 10}})
    for name, options in [
        ("slow", Options(study.settings, seed=1, prompt_format="instructed")),
        ("slow", Options(faster.settings)),
        ("network-frozen", Options(forgetful.settings, seed=3, device="cpu")),
    ]:
        yoke(study, load_learner(name, options))
    assert compute(study, False, silent).plans[0].departures == [
        ("learners.slow.rate for slow#2", "0.1", "0.9"),
        ("network.yoked.storing for network-frozen", "1.0", "0.5"),
        ("--seed for network-frozen", "not set", "3"),
    ]


def test_what_decides_a_language_models_answers_is_planned(study):
    preregister(study)
    later = edited(study, language={"hosted": {"temperature": 1, "concurrency": 9}})
    assert [each.key for each in status(later)[0].departures] == ["language.hosted.temperature"]


def test_earlier_versions_and_edits_by_hand_are_kept(study):
    first = preregister(study)
    original = document(study)
    assert not preregister(study).is_new
    (study.folder / "preregistration.md").write_text("My own rationale.")
    add_participant(study)
    later = edited(study, recruitment={"per_condition": 7})
    assert preregister(later).version == 2
    assert document(study, "preregistrations/version-1.md") == original
    assert document(study, "preregistrations/edited-1.md") == "My own rationale."
    assert first.hash in document(study)
    assert "condition was 50, and is now 7" in document(study)
    assert [(plan.people, len(plan.departures)) for plan in status(later)] == [(0, 1), (1, 0)]


def test_a_hypothesis_that_cannot_be_tested_is_not_registered(tmp_path):
    study = new_study(tmp_path, design={"rotations": ["scrambled"]}, analysis=PLANNED)
    with pytest.raises(UserError, match=r"hypotheses\[1\]: design.rotations lacks rotated"):
        preregister(study)
    assert status(study) == []


def test_a_changed_title_is_a_new_version_and_no_departure(study):
    preregister(study)
    renamed = replace(study, settings=study.settings.model_copy(update={"title": "A *new* hunt"}))
    assert preregister(renamed).version == 2
    assert "new\\* hunt" in document(study) and "The title has changed." in document(study)
    assert not preregister(renamed).is_new
    assert [plan.departures for plan in status(renamed)] == [[], []]


def test_a_dropped_hypothesis_leaves_its_number_unused_until_it_comes_back():
    a, b, c = (Hypothesis(**BLOCKS | {"cues": k, "expect": "none"}) for k in ("novel", "A", "B"))
    history = []
    for listed, expected in ([a, b], [1, 2]), ([b], [2]), ([c, b], [3, 2]), ([b, a, c], [2, 1, 3]):
        found = numbered(listed, history)
        assert list(found) == expected
        planned = planned_settings(Settings(analysis={"hypotheses": listed}))
        history.append(planned | numbers_to_store(found))


def test_a_title_stays_text(tmp_path):
    title = "<b>Hunt</b> [here](x) *a* | b_c_ &amp;"
    study = new_study(tmp_path, title=title)
    preregister(study)
    heading = MarkdownIt().parse(document(study))[1]
    assert [(part.type, part.content) for part in heading.children] == [
        ("text", f"Preregistration: {title}")
    ]
