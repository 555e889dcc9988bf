"""Studies with a second session, to which not everybody returns."""

import time
from random import Random

import pandas as pd
import pytest
from sqlalchemy import insert, select, update

import curriculab
from analysis import report
from analysis.contrasts import effects
from analysis.export import export_trials
from analysis.hypotheses import hypotheses
from analysis.importing import import_trials
from analysis.trials import load_participants, load_trials
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.storage.trial_query import trial_query
from tests.analysis.test_stages import MISS, text_of
from tests.studies import add_participant, new_study

DESIGN = {
    "curricula": ["blocked", "interleaved"],
    "rotations": ["unrotated"],
    "stages": [{"name": "today"}, {"name": "tomorrow", "teach": "none", "after_hours": [20, 48]}],
}
USUAL = {"contrast": "blocked-interleaved", "rotation": "unrotated", "cues": "novel"}
PARTS = [{"stage": "today"}, {"stage": "tomorrow"}, {}, {"rounds": "last"}]
PLAN = {"hypotheses": [USUAL | {"expect": "positive"} | part for part in PARTS]}


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study", design=DESIGN, analysis=PLAN)


def change_session(study, who, **values):
    with transaction(study.engine) as db:
        db.execute(update(tables.later_sessions).filter_by(participant=who).values(**values))


def read_report(study, monkeypatch):
    monkeypatch.setattr(report, "_draw", lambda *_: {})
    found = report.write_report(study, study.folder / "out")
    return text_of(found.page), found.tables


def test_whoever_does_not_return_counts_in_the_first_session_alone(study):
    def counts():
        return list(hypotheses(load_trials(study), study.settings).n)

    for curriculum in DESIGN["curricula"] * 2:
        add_participant(study, curriculum, sessions=1)
    assert counts() == [4, 0, 0, 0]
    for curriculum in DESIGN["curricula"]:
        add_participant(study, curriculum)
    assert counts() == [6, 2, 2, 2]


def test_a_spoiled_later_session_is_left_out_by_itself_in_every_table(tmp_path, database_url):
    study = new_study(tmp_path / "study", design=DESIGN, database_url=database_url)
    whole, rushed, stopped = (add_participant(study) for _ in range(3))
    absent = add_participant(study, "interleaved", sessions=1)
    change_session(study, rushed, median_rt_ms=1)
    change_session(study, stopped, finished_at=None)
    reached = load_trials(study).groupby("participant").session.max().to_dict()
    assert reached == {whole: 2, rushed: 1, stopped: 1, absent: 1}

    everyone = load_trials(study, everyone=True)
    with snapshot(study.engine) as db:
        queried = pd.DataFrame(db.execute(trial_query(study.settings.exclusions)).mappings())
    for table in everyone, queried:
        odd = (
            table[~table.finished | table.excluded.notna()]
            .astype({"excluded": "str"})
            .fillna({"excluded": ""})
        )
        found = set(zip(odd.participant, odd.session, odd.finished, odd.excluded, strict=True))
        assert found == {(rushed, 2, True, "too fast"), (stopped, 2, False, "")}

    export_trials(study, tmp_path / "trials.csv")
    other = new_study(tmp_path / "other", design=DESIGN)
    import_trials(other, tmp_path / "trials.csv")
    pd.testing.assert_frame_equal(*(effects(load_trials(each)) for each in (study, other)))
    assert load_trials(other).groupby("participant").session.max().to_dict() == reached


def test_an_export_with_a_session_months_later_can_be_imported(tmp_path):
    later = {"name": "later", "teach": "none", "after_hours": [8000, 8760]}
    design = DESIGN | {"stages": [{"name": "today"}, later]}
    first, other = (new_study(tmp_path / name, design=design) for name in ("first", "other"))
    add_participant(first)
    export_trials(first, tmp_path / "trials.csv")
    import_trials(other, tmp_path / "trials.csv")
    assert load_trials(other).pause_s.max() == 8000 * 3600


def test_a_file_that_does_not_say_who_finished_loses_nobody_for_not_returning(study, tmp_path):
    for sessions in 1, 2, 2, 2:
        add_participant(study, sessions=sessions)
    load_trials(study).drop(columns=["finished", "excluded"]).to_csv(tmp_path / "theirs.csv")
    other = new_study(tmp_path / "other", design=DESIGN)
    import_trials(other, tmp_path / "theirs.csv")
    assert sorted(load_participants(other).sessions_finished) == [1, 2, 2, 2]


def test_the_report_gives_returns_and_delays_and_no_caution_where_none_is_due(study, monkeypatch):
    rng, ended = Random(1), time.time() - 3600 * 22
    for curriculum in DESIGN["curricula"]:
        for sessions in 1, 1, 2, 2, 2:
            last = add_participant(
                study, curriculum, sessions=sessions, seed=rng.random(), finished_at=ended
            )
    change_session(study, last, started_at=ended + 3600 * 30)
    text, found = read_report(study, monkeypatch)
    assert (
        found["returns"][["returned", "missed", "waiting"]].to_numpy().tolist() == [[3, 2, 0]] * 2
    )
    assert "Of the 10, 6 finished session 2, which they began a median of 21.0 hours" in text
    assert "(range 21.0 to 30.0)" in text
    assert "biased" not in text and "different designs" not in text


def test_the_report_cautions_when_returning_depends_on_condition_or_accuracy(study, monkeypatch):
    rng = Random(1)
    for curriculum, returning in ("blocked", 11), ("interleaved", 3):
        for came in [True] * returning + [False] * (12 - returning):

            def click(_trial, target, skill=0.8 if came else 0.2):
                return target if rng.random() < skill else MISS

            add_participant(study, curriculum, click=click, sessions=1 + came)
    change_session(study, add_participant(study, sessions=1), closes_at=time.time() + 3600)
    text, _ = read_report(study, monkeypatch)
    assert "1 participant can still do session 2." in text
    assert "(from 3 of 12 in unrotated interleaved to 11 of 12 in unrotated blocked, p" in text
    assert "points more accurate, p < .001). Contrasts in that session may be biased." in text


@pytest.mark.parametrize("model", ["decay", "network-frozen"])
def test_a_model_gets_what_was_finished_and_is_extended_on_a_return(study, model, monkeypatch):
    def answers():
        with snapshot(study.engine) as db:
            table = tables.model_answers
            return db.execute(select(table.c["trial", "response_x"]).order_by(table.c.trial)).all()

    who, notebook = add_participant(study, sessions=1), curriculab.open_study(study.folder)
    notebook.run(model, workers=1)
    before = answers()
    assert len(before) == 25

    click = {"participant": who, "response_x": 0, "response_y": 0, "correct": False, "saved_at": 0}
    with transaction(study.engine) as db:
        db.execute(insert(tables.responses), [click | {"trial": n} for n in range(26, 42)])
    change_session(study, who, finished_at=time.time())
    assert f"{model} lacks a later session of 1 participant" in read_report(study, monkeypatch)[0]
    notebook.run(model, workers=1)
    assert (len(answers()), answers()[:25]) == (41, before)
