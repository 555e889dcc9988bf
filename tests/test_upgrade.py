"""Studies that an earlier release was still running. Their participants were played by a script.

0.1.0's has one finisher with a listed bonus and a model's run. 0.2.0's has two finishers with
listed bonuses, five runs, two fits, predictions and a plan. 0.3.0's has stages and two sessions,
three runs, a fit, predictions and a plan. Three people have finished its first session and are paid
for it. Two of them have finished the second, and are listed. Each study has one person half-way.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import MetaData, create_engine, text

from analysis.export import export_trials
from curriculab import Study
from server.payments.lists import write_batch
from study.folder import open_study
from study.storage import database, tables
from study.storage.plans import plan_status
from study.storage.sample import stored_measures
from study.storage.tables.money import ledger
from tests.server.actors import Lab
from tests.server.payees import command
from tests.server.test_payments import record_batch

RELEASED = Path(__file__).with_name("released")
FIRST, SECOND = RELEASED / "0.1.0" / "under-way", RELEASED / "0.2.0-under-way"
THIRD = RELEASED / "0.3.0"


@pytest.fixture
def old_study(stored, tmp_path, database_url, monkeypatch):
    folder = shutil.copytree(stored, tmp_path / "study")
    file = tmp_path / "dumped.db" if database_url else folder / "study.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript((folder / "study.sql").read_text(encoding="utf-8"))
        [(revision,)] = db.execute("SELECT * FROM alembic_version")
    if not database_url:
        return open_study(folder)
    dumped, postgres, old = (
        create_engine(f"sqlite:///{file}"),
        database.connect(database_url),
        MetaData(),
    )
    database.migrate(postgres, revision)
    old.reflect(dumped, only=lambda name, _: name != "alembic_version")
    with dumped.connect() as source, postgres.begin() as target:
        for table in old.sorted_tables:
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), [dict(row) for row in rows])
        target.execute(
            text("SELECT setval(pg_get_serial_sequence('runs', 'id'), max(id)) FROM runs")
        )
    postgres.dispose()
    monkeypatch.setenv("DATABASE_URL", database_url)
    return open_study(folder)


def finish_after_the_upgrade(lab, browser):
    visitor = lab.visitor(**browser["link"])
    visitor.client.set_cookie("curriculab_browser", browser["cookie"], path="/api")
    visitor.run = {key: browser[key] for key in ("participant", "token")} | {"session": 1}
    visitor.play(13, 14)  # from the page that was open during the upgrade
    assert visitor.arrive().id == browser["participant"]
    return visitor.play(15).finish()


@pytest.mark.parametrize(
    ("stored", "participants", "answers"),
    [
        (FIRST, 2, {"human": 37, "network-scratch": 25}),
        (SECOND, 3, {"human": 62, "rule-fitted": 50}),
    ],
    ids=["0.1.0", "0.2.0"],
)
def test_it_is_served_finished_paid_and_exported_as_one_session(
    old_study, stored, participants, answers
):
    lab, browser = Lab(old_study), json.loads((stored / "browser.json").read_text())
    export_trials(old_study, old_study.folder / "now.csv")
    then, now = (pd.read_csv(old_study.folder / name) for name in ("trials.csv", "now.csv"))
    assert then.groupby("learner").size().to_dict().items() >= answers.items()
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert set(zip(now.stage, now.session, now.pause_s, strict=True)) == {("main", 1, 0)}
    assert record_batch(old_study) is None

    visitor = finish_after_the_upgrade(lab, browser)
    assert "C1A2B3C4" in json.dumps(visitor.run)
    assert len(lab.rows(tables.participants)) == participants
    assert not visitor.run["ending"]["next_session"]
    assert not lab.rows(tables.later_sessions)

    [listed] = write_batch(old_study, record_batch(old_study)).values()
    assert [(bonus.participant, bonus.cents) for bonus in listed] == [(visitor.id, 100)]


@pytest.mark.parametrize("stored", [SECOND], ids=["0.2.0"])
def test_its_plan_names_what_changed_and_only_models_that_changed_are_run_again(old_study):
    study, lab = Study(old_study.folder), Lab(old_study)
    stored_answers = lab.rows(tables.model_answers)
    models = ["exemplar", "mine", "models.py:Memoriser"]
    done = study.run(*models, workers=1)
    assert done.labels == models
    assert str(done).count("to 0 human participants (2 done before)") == 3
    assert lab.rows(tables.model_answers) == stored_answers
    # That release fitted no scatter, so its fits are kept apart from today's.
    assert study.fit("rule", workers=1).labels == ["rule-fitted#2"]
    # Nor did it take a mean over the networks.
    networks = study.run("network", "network-frozen", workers=1)
    assert networks.labels == ["network#2", "network-frozen#2"]
    assert set(stored_answers) < set(lab.rows(tables.model_answers))

    with database.snapshot(old_study.engine) as db:
        [plan] = plan_status(db, old_study)
    assert {each.key: each.planned for each in plan.departures} == {
        "what exclusions.max_same_spot judges": '"all trials"',
        "network.yoked.draws": "8",
        "network.yoked.tolerance": "0.0",
    }
    assert "predictions of: exemplar, mine" in str(study.preregister())
    first = study.folder / "preregistrations" / "version-1.md"
    assert first.read_bytes() == (SECOND / "preregistration.md").read_bytes()
    fitted = study.parameters(models=["mine-fitted"]).query("parameter == 'recall'")
    assert fitted["participant"].nunique() == 2


@pytest.mark.parametrize("stored", [SECOND], ids=["0.2.0"])
def test_its_finishers_are_measured_again_and_no_rule_is_added_unasked(old_study):
    finishers = Lab(old_study).rows(tables.participants, status="finished")
    with database.snapshot(old_study.engine) as db:
        for person in finishers:
            assert stored_measures(db, person.id).items() <= person._asdict().items()
    assert len(finishers) == 2
    assert old_study.settings.exclusions.max_first_sight == 1


@pytest.mark.parametrize("stored", [THIRD], ids=["0.3.0"])
def test_its_sessions_go_on_and_only_what_is_new_is_listed(old_study):
    lab, browser = Lab(old_study), json.loads((THIRD / "browser.json").read_text())
    export_trials(old_study, old_study.folder / "now.csv")
    then, now = (pd.read_csv(old_study.folder / name) for name in ("trials.csv", "now.csv"))
    assert then.query("learner == 'human'").groupby("session").size().to_dict() == {1: 87, 2: 16}
    pd.testing.assert_frame_equal(now[then.columns], then)

    last_seen = max(person.last_seen_at for person in lab.rows(tables.participants))
    lab.pass_hours((last_seen - time.time()) / 3600)  # back to when the files were written
    half_way = finish_after_the_upgrade(lab, browser)
    returner = lab.visitor(**browser["personal_link"]).arrive().begin().play().finish()
    assert "C1A2B3C4" in json.dumps(half_way.run)
    assert "D5E6F7G8" in json.dumps(returner.run)

    before = set(lab.rows(ledger))
    assert {(row.session, row.stage) for row in before} == {(1, "paid"), (2, "listed")}
    assert "could pay people twice" in command(old_study, "payments", ok=False)  # it is a copy
    command(old_study, "payments", "--restored", "--checked")
    after = set(lab.rows(ledger))
    assert before < after
    added = {(row.participant, row.session, row.kind): row.cents for row in after - before}
    assert added.keys() == {
        (who, session, kind)
        for who, session in [(half_way.id, 1), (returner.id, 2)]
        for kind in ("base", "bonus")
    }
    assert (added[returner.id, 2, "base"], added[returner.id, 2, "bonus"]) == (100, 50)


@pytest.mark.parametrize("stored", [THIRD], ids=["0.3.0"])
def test_its_plan_holds_and_no_run_or_fit_is_done_again(old_study):
    study, lab = Study(old_study.folder), Lab(old_study)
    stored_answers = lab.rows(tables.model_answers)
    assert study.run("exemplar", "mine", workers=1).labels == ["exemplar", "mine"]
    assert study.fit("mine", workers=1).labels == ["mine-fitted"]
    assert lab.rows(tables.model_answers) == stored_answers

    with database.snapshot(old_study.engine) as db:
        [plan] = plan_status(db, old_study)
    assert (list(plan.hypotheses), plan.departures) == ([1, 2, 3], [])
    said = str(study.preregister())
    assert "Nothing has changed since version 1" in said
    assert "predictions of: decay, mine" in said
