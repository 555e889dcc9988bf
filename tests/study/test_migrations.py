import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, select, text

from study.errors import UserError
from study.storage import database, tables
from tests.studies import add_participant, new_study

REBUILD_TRIALS = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{head}"

def upgrade():
    with op.batch_alter_table("trials") as trials:
        trials.add_column(sa.Column("note", sa.String()))
        trials.alter_column("colour", nullable=True)
    {then}
"""


@pytest.fixture
def filled(tmp_path, database_url):
    study = new_study(tmp_path / "study", database_url=database_url)
    add_participant(study)
    return study


@pytest.fixture
def next_release(filled, tmp_path, monkeypatch):
    """Call this to add a migration that makes SQLite copy and drop the table of trials."""

    def add(then=""):
        scripts = shutil.copytree(database._scripts(), tmp_path / "migrations")
        with filled.engine.connect() as db:
            head = MigrationContext.configure(db).get_current_revision()
        (scripts / "versions" / "next.py").write_text(REBUILD_TRIALS.format(head=head, then=then))
        monkeypatch.setattr(database, "_scripts", lambda: str(scripts))

    return add


def contents(engine):
    with engine.connect() as db:
        return [db.execute(select(table)).all() for table in tables.Row.metadata.sorted_tables]


def test_the_migrations_build_what_the_models_describe(filled):
    with filled.engine.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.Row.metadata) == []


def test_a_filled_database_is_upgraded_whole_when_it_is_opened(filled, next_release):
    before = contents(filled.engine)
    next_release()
    assert database.pending_migrations(filled.engine) == ["next"]
    upgraded = replace(filled).engine
    assert "note" in [column["name"] for column in inspect(upgraded).get_columns("trials")]
    assert (database.pending_migrations(upgraded), contents(upgraded)) == ([], before)


def test_a_migration_that_fails_changes_nothing(filled, next_release):
    before = contents(filled.engine)
    next_release(then="op.execute('DELETE FROM responses'); raise RuntimeError")
    with pytest.raises(RuntimeError):
        database.migrate(filled.engine)
    assert "note" not in [column["name"] for column in inspect(filled.engine).get_columns("trials")]
    assert contents(filled.engine) == before


def test_servers_that_start_together_migrate_once(tmp_path, database_url):
    study = new_study(tmp_path, database_url=database_url)
    with ThreadPoolExecutor(3) as pool:
        engines = list(pool.map(lambda _: replace(study).engine, range(3)))
    assert database.pending_migrations(engines[0]) == []


def test_a_newer_releases_database_is_left_alone(filled):
    with database.transaction(filled.engine) as db:
        db.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(UserError, match="newer curriculab"):
        database.migrate(filled.engine)


def test_sqlite_commits_wait_for_the_disk(study):
    with study.engine.connect() as db:
        assert db.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
