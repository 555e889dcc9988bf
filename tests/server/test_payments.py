from concurrent.futures import ThreadPoolExecutor

import pytest

from server.admin.backup import back_up
from server.admin.payments import record_batch, write_batch
from server.admin.reconciliation import Finding, reconcile
from server.keys import Purpose
from study.errors import UserError
from study.folder import open_study
from tests.server.actors import Lab
from tests.studies import curriculab, new_study

MISS = {"x": 3.2, "y": 1.3}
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


def listed(study):
    batch = record_batch(study)
    return (
        {p.stem.split("-")[-1]: p.read_text() for p in write_batch(study, batch)} if batch else {}
    )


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
        assert len([batch for batch in pool.map(record_batch, [lab.study] * 4) if batch]) == 1


def test_the_command_records_nothing_on_a_dry_run_and_warns_on_a_reprint(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"max_bonus": 2}))
    lab.visitor(PROLIFIC_PID="a").complete()
    lab.visitor(PROLIFIC_PID="b").complete(**MISS)
    said = curriculab("payments", "--dry-run", cwd=tmp_path)
    assert "2.00 GBP to 1 person" in said and "not listed: 1" in said
    assert "paste each list" in curriculab("payments", cwd=tmp_path)
    (path,) = (tmp_path / "payments").iterdir()
    path.unlink()
    batch = curriculab("payments", cwd=tmp_path).split()[-1].rstrip(".")
    assert "pays twice" in curriculab("payments", "--reprint", batch, cwd=tmp_path)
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
    found = reconcile(study, tmp_path / "export.csv")
    assert len(found.pop(Finding.HIDDEN)) == 1
    assert {finding: list(ids) for finding, ids in found.items()} == {
        Finding.PAID_WITHOUT_DATA: ["ghost"],
        Finding.WAITING_WITHOUT_DATA: ["partway"],
        Finding.DATA_WITHOUT_PAY: ["late", "returner", "unlisted"],
        Finding.RETURNED: ["returner"],
        Finding.READY: ["waiting"],
        Finding.SETTLED: ["paid"],
        Finding.OTHER_LISTING: [],
    }


@pytest.mark.parametrize(
    ("row", "complaint"), [("a,PAID", "row 2, column Status"), ("5.1E+23,APPROVED", "not an id")]
)
def test_an_export_that_cannot_be_trusted_is_refused(study, tmp_path, row, complaint):
    (tmp_path / "export.csv").write_text(f"Participant id,Status\n{row}\n")
    with pytest.raises(UserError, match=complaint):
        reconcile(study, tmp_path / "export.csv")


def test_a_pilot_and_a_main_study_are_listed_and_reconciled_apart(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"max_bonus": 1}))
    for name, listing in {"a": "pilot", "b": "main", "c": "main", "d": "../x"}.items():
        lab.visitor(PROLIFIC_PID=name, STUDY_ID=listing).complete()
    lists = {"pilot": "a,1.00\n", "main": "b,1.00\nc,1.00\n", "prolific": "d,1.00\n"}
    assert listed(lab.study) == lists
    (tmp_path / "export.csv").write_text("Participant id,Status\nb,APPROVED\n")
    found = reconcile(lab.study, tmp_path / "export.csv")
    assert list(found[Finding.OTHER_LISTING]) == ["a"]
    assert list(found[Finding.DATA_WITHOUT_PAY]) == ["c", "d"]


def test_a_backup_lists_nobody_until_it_is_declared_the_live_study(open_lab, tmp_path):
    lab = open_lab(payment={"max_bonus": 1})
    lab.visitor(PROLIFIC_PID="a").complete()
    back_up(lab.study, tmp_path / "copy")
    copy = open_study(tmp_path / "copy")
    with pytest.raises(UserError, match="pay people twice"):
        record_batch(copy)
    assert record_batch(copy, restored=True) and record_batch(copy) is None
    assert listed(lab.study) == {"prolific": "a,1.00\n"}


def test_a_list_that_cannot_be_written_says_how_to_get_it(tmp_path):
    Lab(new_study(tmp_path, payment={"max_bonus": 1})).visitor(PROLIFIC_PID="a").complete()
    (tmp_path / "payments").touch()
    assert "--reprint 1-" in curriculab("payments", cwd=tmp_path, ok=False)


def test_a_pilots_finisher_gets_no_second_code_and_its_drop_out_moves_on(open_lab):
    lab = open_lab(payment={"max_bonus": 1})
    finisher = lab.visitor(PROLIFIC_PID="a", STUDY_ID="pilot").complete()
    dropped = lab.visitor(PROLIFIC_PID="b", STUDY_ID="pilot").start().play(1, 5)
    finisher.link["STUDY_ID"] = dropped.link["STUDY_ID"] = "main"
    assert "only once" in finisher.post("arrive", {"link": finisher.link}, 403)["error"]
    dropped.arrive().play(6)
    assert listed(lab.study) == {"pilot": "a,1.00\n", "main": "b,1.00\n"}
