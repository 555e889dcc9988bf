import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest
from sqlalchemy import delete, select

from analysis.preregistration import preregister
from server.admin.launch_check import problems
from server.app import create_app
from study.errors import UserError
from study.folder import open_study
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.storage.plans import plan_status
from tests.server.commands import command
from tests.studies import add_participant, curriculab, new_study, require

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


def contents(study):
    with snapshot(study.engine) as db:
        return [db.execute(select(table)).all() for table in tables.Record.metadata.sorted_tables]


@pytest.mark.parametrize("claimed", [True, False], ids=["claimed", "never served by 0.2.0"])
def test_no_command_acts_on_another_studys_database(tmp_path, database_url, claimed):
    first = new_study(tmp_path / "first", database_url=database_url)
    add_participant(first)
    create_app(first)
    if not claimed:
        with transaction(first.engine) as db:
            db.execute(delete(tables.state).filter_by(name="study_id"))
    before = contents(first)
    second = new_study(tmp_path / "second", database_url=first.database_url)
    for name in "payments", "preregister", "pause", "backup", "withdraw":
        with pytest.raises(UserError, match="DATABASE_URL"):
            command(second, name)
    assert "DATABASE_URL" in problems(second)["Database and design"][0]
    assert contents(first) == before
    assert not list(second.folder.glob("*.txt"))
    command(first, "pause")


@on_postgresql
def test_the_first_command_claims_a_database(tmp_path, database_url):
    new_study(tmp_path / "first", database_url=database_url).engine.connect().close()
    with pytest.raises(UserError, match="another study"):
        preregister(new_study(tmp_path / "second", database_url=database_url))


@on_postgresql
def test_a_study_on_postgresql_never_takes_over_an_empty_database(study, database_url):
    (study.folder / "data-is-in-postgresql.txt").touch()
    with pytest.raises(UserError, match="names an empty one"):
        preregister(replace(study, database_url=database_url))


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
def test_sqlite_is_not_served_from_a_network_drive(study, monkeypatch, kind):
    def mount(place, kind):
        return SimpleNamespace(mountpoint=str(place), fstype=kind, opts="rw")

    mounts = [mount("/", "ext4"), mount(study.folder, "autofs"), mount(study.folder, kind)]
    monkeypatch.setattr("psutil.disk_partitions", lambda **_: mounts)
    monkeypatch.setattr("server.serving.run_server", lambda *_: None)
    with pytest.raises(UserError, match="network drive"):
        command(study, "serve", "--port", "0")
    assert "network drive" in problems(study)["Disk"][0]
    mounts[:] = [mount("/", kind), mount(study.folder, "ext4")]
    assert "network drive" not in str(problems(study)["Disk"])


def test_git_is_given_what_defines_a_study_and_no_data(study):
    kept = ["animals/fox.svg", "models/mine.py", "preregistrations/version-1.md", "words.toml"]
    data = ["trials.csv", "out/all.parquet", "shared/data/x_data.csv", "people.jsonl", "export"]
    data += ["answers.json", "report/index.html", "study.db", "copy/secrets.toml", "copy/study.db"]
    for name in *kept, *data, "backups/monday/study.toml":
        (study.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (study.folder / name).touch()
    require(shutil.which("git"), "git is not installed")
    subprocess.run(["git", "init", "-q"], cwd=study.folder, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    offered = subprocess.check_output(listing, cwd=study.folder, text=True).split()
    assert set(offered) == {*kept, ".gitignore", "study.toml", "consent.md", "debrief.md"}
