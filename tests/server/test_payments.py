import os
import re
from concurrent.futures import ThreadPoolExecutor
from time import time

import pytest

from server.keys import Purpose
from server.payments import lists
from server.payments.costs import money_figures
from server.payments.payer import Payer
from server.payments.reconciliation import Finding, by_finding, read_export, reconcile
from server.payments.review import review
from study.errors import UserError
from study.storage.database import snapshot
from tests.server.actors import MISS, Lab
from tests.server.payees import add_finishers, command
from tests.studies import new_study

EXPORT = """\
Submission id,Participant id,Status,Time taken,Age
s1,paid,APPROVED,1500,31
s2,ghost,APPROVED,20,DATA_EXPIRED
s3,returner,RETURNED,,CONSENT_REVOKED
s4,waiting,AWAITING REVIEW,1400,44
s5,partway,AWAITING REVIEW,300,25
s6,paid,RETURNED,,CONSENT_REVOKED
s7,CONSENT_REVOKED,RETURNED,,CONSENT_REVOKED
s8,late,TIMED-OUT,,52
"""


def record_batch(study):
    return lists.record_batch(Payer(study), review(study, None))


def listed(study):
    """Make a batch, and return each file's text under the last part of its name."""
    if not (batch := record_batch(study)):
        return {}
    written = lists.write_batch(study, batch)
    lists.mark_listed(study, batch, written)
    return {path.stem.split("-")[-1]: path.read_text() for path in written}


def export(study, rows, header="Participant id,Status"):
    path = study.folder / "export.csv"
    path.write_text(f"{header}\n{rows}\n")
    os.utime(path, (time(), time()))  # a file system's own clock can lag by milliseconds
    return path


def findings(study, path):
    with snapshot(study.engine) as db:
        found = by_finding(reconcile(db, study.settings, read_export(path)))
    return {
        f: [case.submission.prolific_id for case in cases] for f, cases in found.items() if cases
    }


def test_bonuses_follow_the_score_in_whole_units_and_are_listed_once(open_lab):
    lab = open_lab(payment={"max_bonus": 1.5})
    lab.visitor(PROLIFIC_PID="perfect").complete()
    lab.visitor(PROLIFIC_PID="excluded").start().play(1, 5, rt_ms=1.0).play(6, **MISS)
    lab.visitor(PROLIFIC_PID="withdrew").complete().post("withdraw")
    lab.visitor(PROLIFIC_PID="nothing").complete(**MISS)
    lab.visitor(participantId="CONNECT1").complete()
    lab.visitor(rehearsal=lab.app.config["SITE"].keys.make(Purpose.REHEARSAL, "bots")).complete()
    late = lab.visitor(PROLIFIC_PID="late").start().play(1, 49)

    assert listed(lab.study) == {
        "prolific": "perfect,1.50\nexcluded,0.15\nwithdrew,1.50\n",
        "connect": "CONNECT1,1.50\n",
    }
    assert listed(lab.study) == {}
    late.play(50)
    assert listed(lab.study) == {"prolific": "late,1.50\n"}


def test_two_researchers_at_once_make_one_batch(open_lab):
    lab = open_lab(payment={"max_bonus": 1})
    lab.visitor(PROLIFIC_PID="a").complete()
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(record_batch, lab.study) for _ in range(4)]
    assert all(isinstance(each.exception(), UserError | None) for each in tries)
    assert len([each for each in tries if not each.exception() and each.result()]) == 1


def test_the_command_records_nothing_on_a_dry_run_and_warns_on_a_reprint(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"max_bonus": 2}))
    lab.visitor(PROLIFIC_PID="a").complete()
    lab.visitor(PROLIFIC_PID="b").complete(**MISS)
    said = command(lab.study, "payments", "--dry-run")
    assert "2.00 GBP to 1 person" in said and "not listed: 1" in said
    assert "pay each list once" in command(lab.study, "payments")
    (path,) = (tmp_path / "payments").iterdir()
    path.unlink()
    batch = re.search(r"batch ([\d-]+)", command(lab.study, "payments"))[1]
    assert "pays twice" in command(lab.study, "payments", "--reprint", batch)
    assert path.read_text() == "a,2.00\n"


@pytest.mark.parametrize(
    "resaved",
    [EXPORT, "\ufeffMy study\n\n" + EXPORT.lower().replace(",", ";").replace("\n", "\r\n;;;;\r\n")],
    ids=["as downloaded", "through a spreadsheet"],
)
def test_prolifics_export_is_compared_with_the_data(study, tmp_path, resaved):
    lab = Lab(study)
    for name in "paid", "returner", "waiting", "late", "unlisted":
        lab.visitor(PROLIFIC_PID=name).complete()
    lab.visitor(PROLIFIC_PID="partway").start().play(1, 10)
    (tmp_path / "export.csv").write_bytes(resaved.encode())
    assert findings(study, tmp_path / "export.csv") == {
        Finding.PAID_WITHOUT_DATA: ["ghost"],
        Finding.WAITING_WITHOUT_DATA: ["partway"],
        Finding.DATA_WITHOUT_PAY: ["late", "returner", "unlisted"],
        Finding.RETURNED_WITH_DATA: ["returner"],
        Finding.READY: ["waiting"],
        Finding.SETTLED: ["paid"],
        Finding.HIDDEN: [""],
    }


def test_an_export_whose_ids_a_spreadsheet_has_spoiled_is_refused(study):
    with pytest.raises(UserError, match="not an id"):
        read_export(export(study, "5.1E+23,APPROVED"))


@pytest.mark.parametrize("status", ["UNKNOWN", "ON HOLD", ""])
def test_a_status_that_we_do_not_know_stops_nothing(study, status):
    add_finishers(study, ["a", "b"])
    path = export(study, f"a,{status}\nb,AWAITING REVIEW")
    assert findings(study, path) == {Finding.UNKNOWN_STATUS: ["a"], Finding.READY: ["b"]}
    assert "bulk approval: b\n" in command(study, "payments", "--prolific-export", path)


def test_a_finisher_who_returned_the_study_may_have_withdrawn_even_with_their_id_removed(study):
    Lab(study).visitor(PROLIFIC_PID="shy", SESSION_ID="a" * 24).complete()
    path = export(
        study, f"{'a' * 24},CONSENT_REVOKED,RETURNED", "Submission id,Participant id,Status"
    )
    said = command(study, "payments", "--prolific-export", path)
    assert "shy  returned; answered 50 of 50" in said and "`curriculab withdraw ID`" in said


def test_a_finisher_who_withdrew_is_ready_to_approve(study):
    Lab(study).visitor(PROLIFIC_PID="a").complete().post("withdraw")
    assert findings(study, export(study, "a,AWAITING REVIEW")) == {Finding.READY: ["a"]}


def test_a_pilot_and_a_main_study_are_listed_and_reconciled_apart(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"max_bonus": 1}))
    listings = {"a": "pilot", "again": "pilot", "b": "main", "c": "main", "d": "../x"}
    for name, listing in listings.items():
        lab.visitor(PROLIFIC_PID=name, STUDY_ID=listing).complete()
    files = {"pilot": "a,1.00\nagain,1.00\n", "main": "b,1.00\nc,1.00\n", "prolific": "d,1.00\n"}
    assert listed(lab.study) == files
    assert findings(lab.study, export(lab.study, "again,AWAITING REVIEW\nb,APPROVED")) == {
        Finding.WAITING_WITHOUT_DATA: ["again"],  # who was paid for the pilot
        Finding.DATA_WITHOUT_PAY: ["c", "d"],
        Finding.SETTLED: ["b"],
        Finding.OTHER_LISTING: ["a"],
    }


def test_lists_leave_out_whoever_the_export_does_not_hold_until_a_later_one_does(tmp_path):
    study = new_study(tmp_path, payment={"max_bonus": 1})
    add_finishers(study, ["real", "madeup", "late", "cheat"])
    add_finishers(study, ["madeup2"], listing="madeup")
    path = export(study, "real,APPROVED\ncheat,REJECTED")
    command(study, "payments", "--prolific-export", path, "--dry-run")
    assert "to 5 people" in command(study, "payments", "--dry-run")
    command(study, "payments", "--prolific-export", path)
    said = command(study, "payments")
    assert "madeup  not in Prolific's records" in said and "cheat  rejected" in said
    assert [path.read_text() for path in (tmp_path / "payments").iterdir()] == ["real,1.00\n"]
    path = export(study, "real,APPROVED\nlate,AWAITING REVIEW\ncheat,REJECTED")
    command(study, "payments", "--prolific-export", path)
    assert listed(study) == {"prolific": "late,1.00\n"}


def test_an_export_says_nothing_of_those_who_came_after_it(tmp_path):
    study = new_study(tmp_path, payment={"max_bonus": 1})
    add_finishers(study, ["early"])
    path = export(study, "early,APPROVED")
    add_finishers(study, ["late"])
    command(study, "payments", "--prolific-export", path)
    assert "late  no export or status so far" in command(study, "payments")


def test_a_part_payment_waits_until_the_study_is_seen_to_be_returned(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"base": 4}))
    lab.visitor(PROLIFIC_PID="a").start().play(1, 25).post("withdraw")
    assert listed(lab.study) == {}
    command(lab.study, "payments", "--prolific-export", export(lab.study, "a,RETURNED"))
    assert listed(lab.study) == {"prolific": "a,2.00\n"}


def test_another_studys_export_holds_nobody_back(tmp_path):
    study = new_study(tmp_path, payment={"max_bonus": 1})
    add_finishers(study, ["a"])
    said = command(study, "payments", "--prolific-export", export(study, "stranger,APPROVED"))
    assert "holds no submission that was made here" in said and listed(study) == {
        "prolific": "a,1.00\n"
    }


def test_lists_are_split_at_prolifics_200(tmp_path):
    study = new_study(tmp_path, payment={"max_bonus": 1})
    add_finishers(study, [f"id{number}" for number in range(401)])
    lines = {part: text.splitlines() for part, text in listed(study).items()}
    assert {part: len(found) for part, found in lines.items()} == {
        "part1": 200,
        "part2": 200,
        "part3": 1,
    }
    assert len({line for found in lines.values() for line in found}) == 401


def test_after_ctrl_c_between_the_record_and_the_file_the_next_run_writes_it(open_lab, monkeypatch):
    study = open_lab(payment={"max_bonus": 1}).study
    add_finishers(study, ["a"])

    def interrupt(_path):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(lists, "replacing", interrupt)
        command(study, "payments", ok=False)
    assert "cut short" in command(study, "payments", "--dry-run")
    assert "left unfinished" in command(study, "payments")
    assert [path.read_text() for path in (study.folder / "payments").iterdir()] == ["a,1.00\n"]
    assert "Nobody new is listed" in command(study, "payments")


def owed(study):
    with snapshot(study.engine) as db:
        figures = money_figures(db, study.settings, 0)
    return figures.base_owed_cents, figures.bonuses_owed_cents


def test_a_list_is_owed_until_it_is_confirmed_and_can_be_taken_back(open_lab):
    study = open_lab(payment={"max_bonus": 1}).study
    add_finishers(study, ["a", "b"])
    first = re.search(r"batch ([\d-]+)", command(study, "payments"))[1]
    assert owed(study) == (0, 200)
    assert "not confirmed as paid: 2.00 GBP to 2 people\n  a  1.00" in command(study, "payments")

    command(study, "payments", "--paid", "A")
    assert "No batch or person" in command(study, "payments", "--not-paid", "a", ok=False)
    assert "1.00 GBP to 1 person" in command(study, "payments", "--not-paid", first)
    assert not list((study.folder / "payments").iterdir())
    second = re.search(r"batch ([\d-]+)", command(study, "payments"))[1]
    assert [path.read_text() for path in (study.folder / "payments").iterdir()] == ["b,1.00\n"]
    command(study, "payments", "--paid", second)
    assert owed(study) == (0, 0) and command(study, "payments") == "Nobody new is listed.\n"


def test_base_pay_outside_prolific_is_listed_apart_and_can_be_settled(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"base": 4, "max_bonus": 1}))
    for link in {"participant": "desk1"}, {"participantId": "C1"}, {"survey_code": "7"}:
        lab.visitor(**link).complete()
    assert owed(lab.study) == (800, 300)
    batch = re.search(r"batch ([\d-]+)", command(lab.study, "payments"))[1]
    written = {p.stem.replace(f"-{batch}", ""): p.read_text() for p in tmp_path.glob("payments/*")}
    assert written == {
        "base-pay-label": "desk1,4.00\n",
        "approve-connect": "C1\n",  # with no amount, as approving them pays it
        "bonuses-label": "desk1,1.00\n",
        "bonuses-connect": "C1,1.00\n",
        "bonuses-sona": "7,1.00\n",
    }
    command(lab.study, "payments", "--paid", batch)
    assert owed(lab.study) == (0, 0)


def test_a_list_that_cannot_be_written_is_written_by_the_next_run(tmp_path):
    study = new_study(tmp_path, payment={"max_bonus": 1})
    add_finishers(study, ["a"])
    (tmp_path / "payments").touch()
    assert "could not be written" in command(study, "payments", ok=False)
    (tmp_path / "payments").unlink()
    assert "1.00 GBP to 1 person" in command(study, "payments")


def test_a_pilots_finisher_gets_no_second_code_and_its_drop_out_moves_on(open_lab):
    lab = open_lab(payment={"max_bonus": 1})
    finisher = lab.visitor(PROLIFIC_PID="a", STUDY_ID="pilot").complete()
    dropped = lab.visitor(PROLIFIC_PID="b", STUDY_ID="pilot").start().play(1, 5)
    finisher.link["STUDY_ID"] = dropped.link["STUDY_ID"] = "main"
    assert "only once" in finisher.post("arrive", {"link": finisher.link}, 403)["error"]
    dropped.arrive().play(6)
    assert listed(lab.study) == {"pilot": "a,1.00\n", "main": "b,1.00\n"}
