"""A study that 0.1.0 was still running: one finisher with a listed bonus and a model's run, and
one participant half-way through. Both were played by a script."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import MetaData, create_engine

from analysis.export import export_trials
from server.payments.ledger import record_batch, write_batch
from study.folder import open_study
from study.storage import database, tables
from tests.server.actors import Lab

STORED = Path(__file__).with_name("released") / "0.1.0" / "under-way"


@pytest.fixture
def old_study(tmp_path, database_url):
    folder = shutil.copytree(STORED, tmp_path / "study")
    file = tmp_path / "dumped.db" if database_url else folder / "study.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript((folder / "study.sql").read_text(encoding="utf-8"))
    if not database_url:
        return open_study(folder)
    dumped, postgres, old = (
        create_engine(f"sqlite:///{file}"),
        database.connect(database_url),
        MetaData(),
    )
    database.migrate(postgres, "0001")
    old.reflect(dumped, only=lambda name, _: name != "alembic_version")
    with dumped.connect() as source, postgres.begin() as target:
        for table in old.sorted_tables:
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), [dict(row) for row in rows])
    return replace(open_study(folder), database_url=database_url)


def test_it_is_served_finished_paid_and_exported(old_study):
    lab, browser = Lab(old_study), json.loads((STORED / "browser.json").read_text())
    export_trials(old_study, old_study.folder / "now.csv")
    then, now = (pd.read_csv(old_study.folder / name) for name in ("trials.csv", "now.csv"))
    assert then.groupby("learner").size().to_dict() == {"human": 37, "network-scratch": 25}
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert record_batch(old_study) is None

    visitor = lab.visitor(**browser["link"])
    visitor.client.set_cookie("curriculab_browser", browser["cookie"], path="/api")
    visitor.run = {key: browser[key] for key in ("participant", "token")}
    visitor.play(13, 14)  # from the page that was open during the upgrade
    assert visitor.arrive().id == browser["participant"]
    visitor.play(15).finish()
    assert "C1A2B3C4" in json.dumps(visitor.run)
    assert len(lab.rows(tables.participants)) == 2

    [listed] = write_batch(old_study, record_batch(old_study)).values()
    assert [(bonus.participant, bonus.cents) for bonus in listed] == [(visitor.id, 100)]
