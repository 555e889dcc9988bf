from dataclasses import replace

import pytest

from analysis.preregistration import preregister
from server.app import create_app
from study.errors import UserError
from study.folder import open_study
from study.storage.plans import plan_status
from tests.studies import add_participant, curriculab, new_study

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@on_postgresql
def test_forgetting_database_url_never_gives_an_empty_study(tmp_path, database_url):
    add_participant(new_study(tmp_path, database_url=database_url))
    assert "DATABASE_URL is not set" in curriculab("backup", cwd=tmp_path, ok=False)
    assert not (tmp_path / "study.db").exists()


@on_postgresql
def test_a_leftover_database_url_never_hides_people(study, database_url, monkeypatch):
    add_participant(study, source="simulated")
    monkeypatch.setenv("DATABASE_URL", database_url)
    assert open_study(study.folder).database_url == database_url
    add_participant(study)
    with pytest.raises(UserError, match="holds participants"):
        open_study(study.folder)


@on_postgresql
def test_a_plan_follows_the_study_to_postgresql(study, database_url, monkeypatch):
    plan = preregister(study)
    monkeypatch.setenv("DATABASE_URL", database_url)
    moved = open_study(study.folder)
    with moved.engine.connect() as db:
        assert [each.hash for each in plan_status(db, moved)] == [plan.hash]
    assert not preregister(moved).is_new


def test_two_studies_cannot_share_a_database(tmp_path, database_url):
    first = new_study(tmp_path / "first", database_url=database_url)
    create_app(first)
    create_app(replace(first))
    with pytest.raises(UserError, match="another study"):
        create_app(new_study(tmp_path / "second", database_url=first.database_url))
