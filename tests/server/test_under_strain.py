"""Real gunicorn processes, on both databases."""

import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

from server.admin.backup import back_up
from server.rehearsal.crowd import Crowd, discrepancies, rehearse
from study.folder import open_study
from study.storage import tables
from tests.server.actors import PROLIFIC_ID, Lab, prolific_link
from tests.server.storms import rehearse_through_kills, stored_answers, usable_by_condition
from tests.studies import Server, curriculab, new_study


def test_a_crowd_on_two_servers_with_drop_outs_ends_balanced(tmp_path, database_url):
    study = new_study(tmp_path, design={"rounds": 1}, database_url=database_url)
    crowd = Crowd(12, at_once=12, dropout=0.2)
    with Server(study) as one, Server(study) as other, ThreadPoolExecutor(2) as pool:
        halves = list(pool.map(lambda server: rehearse(study, server.url, crowd), (one, other)))
    assert list(usable_by_condition(study).values()) == [3] * 8
    assert discrepancies(study, halves[0] + halves[1]) == (0, 0)


def test_kills_and_lost_messages_lose_and_double_nothing(tmp_path, database_url):
    stages = [{"name": "today"}, {"name": "tomorrow", "after_hours": [20, 48]}]
    study = new_study(tmp_path, design={"stages": stages}, database_url=database_url)
    visits = rehearse_through_kills(study, Crowd(12, at_once=4, faults=0.3), kills=3)
    assert discrepancies(study, visits) == (0, 0)
    lab = Lab(study)
    assert (stored_answers(study), len(lab.rows(tables.participants))) == (600, 12)
    assert [bool(row.finished_at) for row in lab.rows(tables.later_identities)] == [True] * 12


def test_a_rush_for_the_last_places_fills_exactly_those(open_lab):
    lab = open_lab(recruitment={"per_condition": 1})
    visitors = [lab.visitor().arrive() for _ in range(24)]
    with ThreadPoolExecutor(8) as pool:
        admitted = list(pool.map(lambda v: v.consent().run and v.check().condition, visitors))
    assert sorted(filter(None, admitted)) == sorted(lab.study.settings.design.conditions)


def test_two_tabs_racing_store_one_answer_for_each_trial(lab):
    first = lab.visitor(**prolific_link()).start()
    second = lab.visitor(**prolific_link()).arrive()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda tab: [tab.play(n, n) for n in range(1, 51)], (first, second)))
    assert (first.row.answered, first.row.status, stored_answers(lab.study)) == (50, "finished", 50)


def test_a_backup_taken_mid_study_is_consistent_and_can_be_served(lab, tmp_path):
    done = lab.visitor().complete()
    person = lab.visitor().start().play(1, 1)
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(lambda: [person.play(n, n) for n in range(2, 50)])
        back_up(lab.study, tmp_path / "copy", progress=lambda *_: wait([playing], timeout=0.01))
    restored = Lab(open_study(tmp_path / "copy"))
    for row in restored.rows(tables.participants):
        assert row.answered == len(restored.rows(tables.responses, participant=row.id)) > 0
    for table in tables.trials, tables.responses, tables.identities:
        assert restored.rows(table, participant=done.id) == lab.rows(table, participant=done.id)
    assert person.follow(restored).arrive().play().finish().run["ending"]["outcome"] == "completed"


def test_the_log_holds_no_recruiters_id_or_address_and_a_taken_port_is_named(study):
    with Server(study) as server:
        for line in f"GET /?PROLIFIC_PID={PROLIFIC_ID} HTTP/1.1", f"GET /?id={PROLIFIC_ID}":
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(f"{line}\r\nHost: lab\r\n\r\n".encode())
                assert connection.recv(100).startswith(b"HTTP/1.")
        clash = curriculab("serve", "--port", server.port, cwd=study.folder, ok=False)
    log = re.sub(r"http://\S+", "", server.log.read_text())
    assert PROLIFIC_ID not in log and "127.0.0.1" not in log
    assert "Try another --port" in clash


def test_a_server_and_the_help_load_no_heavy_package():
    code = "import sys, curriculab.cli, server.app, server.serving; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "flask" in loaded and not {"torch", "pandas", "numpy"} & set(loaded)
