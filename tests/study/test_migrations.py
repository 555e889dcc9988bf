import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, inspect, select, text

from server.app import create_app
from study.errors import UserError
from study.storage import database, ownership, tables
from study.storage.records import load_schedule, mapping_columns, trial_rows
from study.task.grid import Rotation
from tests.studies import Server, add_participant, new_study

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
        filled.engine.dispose()

    return add


@pytest.fixture
def first_release(tmp_path, database_url):
    """Call this for a study with one participant, in the tables of migration 0001."""

    def make(rotation, seed, nudge=0):
        study = new_study(tmp_path / "old", database_url=database_url)
        design, old = study.settings.design, MetaData()
        engine = database.connect(study.database_url)
        database.migrate(engine, "0001")
        old.reflect(engine)
        drawn = design.schedule("misaligned", Random(seed))
        rows = trial_rows(drawn, Rotation(rotation), design.stimuli)
        rows[0]["target_x"] += nudge
        person = tables.ParticipantRecord(
            id="p1", source="human", status="active", enrolled_at=0, last_seen_at=0
        ).model_dump()
        person |= {"rotation": rotation, "colours": design.colours, "animals": design.animals}
        with database.transaction(engine) as db:
            people = old.tables["participants"]
            db.execute(people.insert(), {c.name: person[c.name] for c in people.c})
            db.execute(old.tables["trials"].insert(), [row | {"participant": "p1"} for row in rows])
            ownership.claim(db, study.secrets.study_id)
        engine.dispose()
        return study, drawn

    return make


def contents(engine):
    with engine.connect() as db:
        return [db.execute(select(table)).all() for table in tables.Record.metadata.sorted_tables]


def test_the_migrations_build_what_the_models_describe(filled):
    with filled.engine.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.Record.metadata) == []


def test_the_scripts_names_give_the_order_that_alembic_follows(tmp_path):
    history = [script.revision for script in ScriptDirectory(database._scripts()).walk_revisions()]
    empty = database.connect(f"sqlite:///{tmp_path / 'empty.db'}")
    assert database.pending_migrations(empty) == history[::-1]


def test_a_filled_database_is_upgraded_whole_when_it_is_opened(filled, next_release):
    before = contents(filled.engine)
    next_release()
    assert database.pending_migrations(filled.engine) == ["next"]
    filled.engine.dispose()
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


def test_a_database_is_not_upgraded_under_a_running_server(filled, next_release, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
    with Server(filled, "--workers", "1") as older:
        next_release()
        with pytest.raises(UserError, match="server of an older version"):
            replace(filled).engine.connect()
        assert database.pending_migrations(filled.engine) == ["next"]
        assert httpx.get(f"{older.url}health").status_code == 200
    filled.engine.dispose()
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 60)
    with ThreadPoolExecutor(3) as pool:
        engines = list(pool.map(lambda _: replace(filled).engine, range(3)))
    assert database.pending_migrations(engines[0]) == []


def test_a_server_whose_database_was_upgraded_is_not_healthy(filled):
    client = create_app(filled).test_client()
    assert client.get("/health").status_code == 200
    with database.transaction(filled.engine) as db:
        db.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    assert client.get("/health").status_code == 503


def test_a_newer_releases_database_is_left_alone(filled):
    with database.transaction(filled.engine) as db:
        db.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(UserError, match="newer curriculab"):
        database.migrate(filled.engine)


def test_sqlite_commits_wait_for_the_disk(study):
    with study.engine.connect() as db:
        assert db.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


@pytest.mark.parametrize("rotation", ["unrotated", "rotated"])
@pytest.mark.parametrize("seed", [0, 1, 5])
def test_the_first_releases_mappings_are_filled_in(first_release, rotation, seed):
    old, drawn = first_release(rotation, seed)
    with old.engine.connect() as db:
        person = db.execute(select(tables.participants)).one()
        assert list(load_schedule(db, person.id).trials) == drawn
    assert mapping_columns(drawn.mapping).items() <= person._asdict().items()


def test_a_target_off_the_grid_stops_the_upgrade(first_release):
    old, _ = first_release("rotated", 0, nudge=0.2)
    with pytest.raises(UserError, match=r"trial 1 of p1 .* none of the 25 rotated locations"):
        database.migrate(database.connect(old.database_url))
    assert database.pending_migrations(database.connect(old.database_url))[0] == "0002"
