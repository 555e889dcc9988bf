"""Only one copy of a study can pay, however the others were made."""

import gc
import subprocess
from dataclasses import replace

import psycopg
import pytest

from server.admin.backup import back_up
from study.folder import open_study
from tests.server.actors import Lab
from tests.server.payees import add_finishers, command, session_of
from tests.server.test_payments import export
from tests.server.test_prolific_paying import (
    an_hour_passes,
    assert_each_paid_once,
    pay,
    paying_study,
)
from tests.studies import new_study


def copied(study, to):
    study.engine.dispose()
    subprocess.run(["cp", "-a", f"{study.folder}/.", to], check=True)
    return open_study(to)


def backed_up(study, to):
    back_up(study, to)
    return open_study(to)


def lists_in(study):
    return [path.read_text() for path in sorted(study.folder.glob("payments/*"))]


@pytest.fixture
def by_hand(tmp_path):
    """A study with no Prolific to ask, and two finishers."""
    lab = Lab(new_study(tmp_path / "live", payment={"max_bonus": 1}))
    for name in "ab":
        lab.visitor(participantId=name).complete()
    return lab.study


@pytest.mark.parametrize("copy_of", [copied, backed_up])
def test_a_copy_pays_and_lists_nobody(tmp_path, prolific, copy_of):
    study, people = paying_study(tmp_path / "live", prolific, 16)
    copy = copy_of(study, tmp_path / "copy")
    assert "could pay people twice" in pay(copy, ok=False)
    pay(study)
    for action in ["prolific", "pay", "--yes"], ["payments"], ["payments", "--dry-run"]:
        assert "could pay people twice" in command(copy, *action, ok=False)
    assert_each_paid_once(prolific, people)


def test_saying_no_leaves_a_backup_a_backup(tmp_path, prolific):
    study, _ = paying_study(tmp_path / "live", prolific, 2)
    copy = backed_up(study, tmp_path / "copy")
    command(copy, "prolific", "pay", "--restored", typed="n\n", ok=False)
    assert "This is a backup" in pay(copy, ok=False)
    pay(study)


def test_a_restored_backup_waits_for_what_the_original_has_sent(tmp_path, prolific, monkeypatch):
    study, people = paying_study(tmp_path / "live", prolific, 16)
    copy = backed_up(study, tmp_path / "copy")
    pay(study)
    add_finishers(copy, ["id16"], "main", hit_rate=lambda _: 0.17)
    prolific.add_submission("main", "id16", "AWAITING REVIEW")
    assert "id0  another copy may have just paid them" in pay(copy, "--restored", ok=False)
    assert "Nobody new is listed" in command(copy, "payments")
    prolific.settle()
    an_hour_passes(monkeypatch)
    pay(copy)
    assert_each_paid_once(prolific, [*people, "id16"])


def test_a_study_on_another_machine_pays_at_once_and_stops_the_original(
    tmp_path, prolific, monkeypatch
):
    study, people = paying_study(tmp_path / "live", prolific, 3)
    copy = copied(study, tmp_path / "copy")
    study.folder.rename(tmp_path / "out of reach")
    original = open_study(tmp_path / "out of reach")
    pay(copy, "--moved")
    for action in ["prolific", "pay", "--yes"], ["payments"]:
        assert "another copy of this study has been" in command(original, *action, ok=False)
    assert_each_paid_once(prolific, people)


def test_a_payment_by_the_original_while_the_copy_asks_is_noticed(tmp_path, prolific, monkeypatch):
    study, people = paying_study(tmp_path / "live", prolific, 3)
    copy = copied(study, tmp_path / "copy")
    monkeypatch.setattr("typer.confirm", lambda *_, **__: pay(study))
    assert "while this one waited" in command(copy, "prolific", "pay", "--restored", ok=False)
    assert_each_paid_once(prolific, people)


def test_renaming_the_folder_takes_nothing_more(by_hand, tmp_path):
    by_hand.engine.dispose()
    moved = open_study(by_hand.folder.rename(tmp_path / "moved"))
    command(moved, "payments")
    assert lists_in(moved) == ["a,1.00\nb,1.00\n"]


def test_a_study_is_copied_freely_until_somebody_enrols(tmp_path):
    planned = Lab(new_study(tmp_path / "laptop", payment={"max_bonus": 1})).study
    served = copied(planned, tmp_path / "server")
    Lab(served).visitor(participantId="a").complete()
    assert "1.00 GBP to 1 person" in command(served, "payments")


def test_a_copy_that_takes_over_stops_an_original_on_this_machine(by_hand, tmp_path):
    copy = copied(by_hand, tmp_path / "copy")
    assert "could pay people twice" in command(copy, "payments", ok=False)
    assert f"{by_hand.folder} no longer can" in command(copy, "payments", "--restored")
    assert "could pay people twice" in command(by_hand, "payments", ok=False)
    assert (lists_in(by_hand), lists_in(copy)) == ([], ["a,1.00\nb,1.00\n"])


def test_a_copy_lists_nobody_whom_the_original_may_have_until_that_is_checked(by_hand, tmp_path):
    copy = backed_up(by_hand, tmp_path / "copy")
    command(by_hand, "payments")
    said = command(copy, "payments", "--restored")
    assert "a  another copy of the study may have paid them" in said and not lists_in(copy)
    command(copy, "payments", "--paid", "a", "--checked")
    assert lists_in(copy) == ["b,1.00\n"]


def test_an_older_copy_put_back_in_the_originals_place_is_noticed(by_hand, tmp_path):
    older = copied(by_hand, tmp_path / "older")
    command(by_hand, "payments")
    gc.collect()  # which closes the command's connections
    by_hand.engine.dispose()
    assert "could pay people twice" in command(copied(older, by_hand.folder), "payments", ok=False)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_copy_of_a_postgresql_database_is_noticed(tmp_path, database_url):
    study = new_study(tmp_path, database_url=database_url, payment={"max_bonus": 1})
    add_finishers(study, ["a"])
    study.engine.dispose()
    server, _, name = database_url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
        try:
            copy = replace(study, database_url=f"{database_url}_copy")
            assert "could pay people twice" in command(copy, "payments", ok=False)
        finally:
            admin.execute(f"DROP DATABASE {name}_copy WITH (FORCE)")
    assert "1.00 GBP to 1 person" in command(study, "payments")


def test_those_who_took_part_after_a_backup_are_not_told_to_return_the_study(tmp_path, prolific):
    study, _ = paying_study(tmp_path / "live", prolific, 1)
    link = {"PROLIFIC_PID": "begun", "STUDY_ID": "main", "SESSION_ID": session_of("begun")}
    Lab(study).visitor(**link).start().play(1, 5)
    copy = backed_up(study, tmp_path / "copy")
    for person, code in {"begun": "DONE", "later": "DONE", "uncoded": None, "left": "GONE"}.items():
        status = "RETURNED" if code == "GONE" else "AWAITING REVIEW"
        submission = prolific.add_submission("main", person, status, session_of(person))
        prolific.submissions[submission]["study_code"] = code
    rows = "id0,APPROVED,DONE\nbegun,AWAITING REVIEW,DONE\nlater,AWAITING REVIEW,DONE"
    path = export(
        copy,
        f"{rows}\nuncoded,AWAITING REVIEW,NOCODE\nleft,RETURNED,GONE",
        "Participant id,Status,Completion code",
    )
    # The original does not know that it was copied, so it goes by the codes alone.
    said = command(study, "payments", "--prolific-export", path)
    assert "their answers are not here: 2" in said and "no record of it: 1" in said
    for said in command(copy, "payments", "--prolific-export", path), pay(copy, "--restored"):
        assert "Ask them to return it" not in said
        assert "though their answers are not here: 3" in said
        assert "left  returned; nobody known here; gave the code for withdrawn" in said
