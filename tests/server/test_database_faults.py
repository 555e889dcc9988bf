"""A database that is deleted, copied, damaged or full, and a changed key."""

import re
import resource
import shutil
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx
import pytest
from sqlalchemy import delete, event, select
from sqlalchemy.exc import OperationalError

from analysis.export import export_trials
from server import health
from server.admin.backup import back_up
from server.admin.launch_check import problems
from server.rehearsal.crowd import Crowd, rehearse
from server.upkeep import Upkeep
from study.errors import UserError
from study.folder import IN_USE_FILE, open_study
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.storage.sqlite_file import sqlite_file
from tests.server.actors import Lab, answer
from tests.studies import Server, add_participant, new_study


def found(study):
    return " ".join(problems(replace(study))["Database and design"])


def health_of(lab):
    return lab.app.test_client().get("/health").status_code


def answers_in(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT count(*) FROM responses").fetchone()[0]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize("pattern", ["study.db*", "study.db", "study.db-wal"])
def test_nothing_is_acknowledged_once_the_database_is_deleted(study, pattern):
    lab = Lab(study)
    playing, done = lab.visitor().start().play(1, 3), lab.visitor().start().play()
    for path in study.folder.glob(pattern):
        path.unlink()
    playing.post("answers", {"answers": [answer(4)]}, 503)
    done.post("finish", {"replies": ["", ""]}, 503)
    lab.visitor().post("arrive", {"link": {}}, 503)
    assert health_of(lab) == 503


def test_a_deletion_during_a_write_is_noticed(study):
    with pytest.raises(UserError, match="deleted"), transaction(study.engine):
        (study.folder / "study.db").unlink()


def test_a_database_that_is_moved_back_works_again_and_a_replaced_one_does_not(study):
    lab, path, away = Lab(study), study.folder / "study.db", study.folder / "away"
    person = lab.visitor().start()
    path.rename(away)
    shutil.copy(away, path)
    person.post("answers", {"answers": [answer(1)]}, 503)
    away.replace(path)
    assert (person.play(1, 1).row.answered, health_of(lab)) == (1, 200)


def test_a_real_server_keeps_its_file_whole_outlasts_slow_clients_and_rescues_its_data(tmp_path):
    study, copy = new_study(tmp_path / "s", design={"rounds": 1}), tmp_path / "copy.db"
    with Server(study, "--workers", "1") as server:
        halves = [b"GET / HTTP/1.1\r\nHo", b"POST /api/arrive HTTP/1.1\r\nHost: lab\r\n"]
        halves[1] += b"Content-Type: application/json\r\nContent-Length: 99\r\n\r\n{"
        stalled = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(80)]
        for number, connection in enumerate(stalled):
            connection.sendall(halves[number % 2])
        reply = httpx.get(f"{server.url}health", timeout=9)  # they are cut off after 10 s
        assert (reply.status_code, reply.headers["Connection"]) == (200, "close")
        for connection in stalled:
            connection.close()

        rehearse(study, server.url, Crowd(2))
        eventually(lambda: (study.folder / "study.db-wal").stat().st_size == 0)
        assert answers_in(shutil.copy(study.folder / "study.db", copy)) == 50

        for path in study.folder.glob("study.db*"):
            path.unlink()
        assert httpx.get(f"{server.url}health", timeout=60).status_code == 503
        eventually(lambda: (study.folder / "study.db.rescued").exists())
    assert "Its data is safe in study.db.rescued" in found(study)
    with pytest.raises(UserError, match="rename that file"):
        Lab(replace(study))
    (study.folder / "study.db.rescued").rename(study.folder / "study.db")
    assert len(Lab(replace(study)).rows(tables.responses)) == 50


def test_no_checkpoint_runs_beside_a_write(study):
    add_participant(study)
    other = replace(study).engine  # as in another process
    with ThreadPoolExecutor(1) as pool:
        with transaction(study.engine):
            checkpoint = pool.submit(sqlite_file(other).checkpoint)
            assert not wait([checkpoint], timeout=0.2).done
        assert checkpoint.result()


def test_upkeep_waits_for_a_reader_and_then_completes_the_file(study, tmp_path):
    lab, upkeep = Lab(study), Upkeep(study.engine)
    with snapshot(study.engine) as reader:
        reader.execute(select(tables.responses)).all()
        lab.visitor().complete()
        upkeep.step()
    upkeep.step()
    assert answers_in(shutil.copy(study.folder / "study.db", tmp_path / "copy.db")) == 50


def test_any_zeroed_page_stops_the_check_the_server_and_a_backup(study, tmp_path):
    add_participant(study)
    with study.engine.connect() as db:
        roots = dict(db.exec_driver_sql("SELECT name, rootpage FROM sqlite_master").all())
    study.engine.dispose()
    path, whole = study.folder / "study.db", (study.folder / "study.db").read_bytes()
    for page in 1, roots["ix_events_participant"], roots["state"], roots["responses"]:
        path.write_bytes(whole[: (page - 1) * 4096] + bytes(4096) + whole[page * 4096 :])
        assert "is damaged" in found(study)
        for use in Lab, lambda damaged: back_up(damaged, tmp_path / "copy"):
            with pytest.raises(UserError, match="is damaged"):
                use(opened := replace(study))
            if engine := vars(opened).get("engine"):
                engine.dispose()
    with pytest.raises(UserError, match="is damaged"):
        export_trials(replace(study), tmp_path / "trials.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["study"]


def test_rows_that_have_vanished_are_noticed_on_either_database(lab):
    person = lab.visitor().complete()
    assert found(lab.study) == ""
    with transaction(lab.study.engine) as db:
        db.execute(delete(tables.responses).filter_by(trial=7))
    assert person.id in found(lab.study)


def test_an_empty_file_is_never_taken_for_a_new_study(study, tmp_path):
    (study.folder / "study.db").touch()
    assert "0 bytes" in found(study)
    for use in Lab, lambda empty: back_up(empty, tmp_path / "copy"):
        with pytest.raises(UserError, match="0 bytes"):
            use(replace(study))


def test_a_missing_file_is_never_taken_for_a_new_study_once_people_took_part(study):
    Lab(study).visitor().start()
    study.engine.dispose()
    (study.folder / "study.db").unlink()
    with pytest.raises(UserError, match="held participants, and is missing"):
        open_study(study.folder)
    (study.folder / IN_USE_FILE).unlink()
    assert not Lab(open_study(study.folder)).rows(tables.participants)


@contextmanager
def files_cannot_grow():
    """A limit on this process makes writes fail as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_while_nothing_can_be_written_nobody_is_asked_to_consent(study):
    lab = Lab(study)
    lab.app.logger.disabled = True  # pytest captures the log in a file
    person, reading = lab.visitor().start(), lab.visitor().arrive()
    try:
        with files_cannot_grow():
            assert health_of(lab) == 503  # before any save has failed
            lab.visitor().post("arrive", {"link": {}}, 503)
            reading.consent(status=503)
            person.post("answers", {"answers": [answer(1)]}, 503)
            assert "cannot be saved" in lab.app.config["HEALTH"].problem()
    finally:
        lab.app.logger.disabled = False
    assert (person.play(1, 1).row.answered, health_of(lab)) == (1, 200)


def test_a_disk_with_room_for_only_a_test_write_counts_as_full(study, monkeypatch):
    lab = Lab(study)
    person = lab.visitor().start()
    monkeypatch.setattr(health, "FULL_DISK_BYTES", 2 * shutil.disk_usage(study.folder).total)
    assert "is full" in lab.app.config["HEALTH"].problem()
    lab.visitor().post("arrive", {"link": {}}, 503)
    assert person.play(1, 1).row.answered == 1


def test_a_failed_save_shows_until_one_succeeds_or_it_is_old(lab, monkeypatch):
    def full_disk(connection):
        connection.connection.rollback()
        raise OperationalError("COMMIT", None, OSError("could not extend file"))

    person = lab.visitor().start()
    event.listen(lab.study.engine, "commit", full_disk, once=True)
    person.post("answers", {"answers": [answer(1)]}, 503)
    assert "could not extend file" in lab.app.config["HEALTH"].problem()
    assert health_of(lab) == 503
    monkeypatch.setattr(health, "FAILURE_SECONDS", 0)
    assert health_of(lab) == 200


def test_a_changed_key_is_refused_once_people_have_enrolled_unless_it_is_meant(lab):
    def with_key(key, more=""):
        secrets = lab.study.secrets
        (lab.study.folder / "secrets.toml").write_text(
            f'secret_key = "{key}-abcdefghijklmnopqrstuvwxyz0123456789"\n{more}\n'
            f'dashboard_password = "{secrets.dashboard_password}"\nstudy_id = "{secrets.study_id}"'
        )
        return replace(lab.study)

    person = Lab(with_key("before anybody")).visitor().start().play(1, 3)
    said = found(with_key("later"))
    assert "secret_key in secrets.toml has changed" in said
    with pytest.raises(UserError, match="secret_key"):
        Lab(with_key("later"))
    meant = re.search(r'replaces_key = "\w+"', said)[0]
    assert person.follow(Lab(with_key("later", meant))).arrive().play().row.answered == 50
    assert "has changed" in found(with_key("later still", meant))


@pytest.mark.parametrize("replaced", [False, True])
def test_a_rescued_copy_is_insisted_on_and_no_old_log_spoils_it(study, tmp_path, replaced):
    upkeep, path = Upkeep(study.engine), study.folder / "study.db"
    people = {add_participant(study, seed=seed) for seed in range(3)}  # still only in the log
    path.unlink()
    if replaced:
        empty = new_study(tmp_path / "laptop")
        empty.engine.dispose()
        shutil.copy(empty.folder / "study.db", path)
    upkeep.step()
    assert not (study.folder / "study.db-wal").exists()
    upkeep.close()
    study.engine.dispose()
    with pytest.raises(UserError, match="deleted or replaced"):
        Lab(open_study(study.folder))
    (study.folder / "study.db.rescued").replace(path)
    assert {row.id for row in Lab(open_study(study.folder)).rows(tables.participants)} == people
