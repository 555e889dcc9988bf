import json
import time

import pytest
from sqlalchemy import update

from server.admin.backup import back_up
from server.participants.answer_files import import_answer_file
from study.errors import UserError
from study.folder import open_study
from study.storage import tables
from study.storage.database import transaction
from study.task.curricula import CURRICULA
from tests.server.actors import Lab, answer


def test_each_answer_is_stored_as_it_comes_and_scored_on_the_server(lab):
    person = lab.visitor().start()
    (x1, y1), (x2, y2) = (trial["target"] for trial in person.run["trials"][:2])
    person.post("answers", {"answers": [answer(1, x1 + 0.66, y1)]})
    assert [row.correct for row in lab.rows(tables.responses)] == [True]
    person.post("answers", {"answers": [answer(2, x2, y2 - 0.67)]})
    second = lab.rows(tables.responses)[1]
    assert (second.correct, second.response_x, second.response_y) == (False, x2, y2 - 0.67)
    assert (second.viewport_width, second.viewport_height, second.pixel_ratio) == (1280, 720, 2)


def test_a_resend_changes_nothing_and_the_first_answer_stands(lab):
    person = lab.visitor().start().play(1, 3)
    before = lab.everything()
    person.play(1, 3).play(2, 2, x=3.0, y=0.0)
    assert lab.everything() == before
    person.post("answers", {"answers": [answer(3, 3.0), answer(4, 1.25), answer(4, 2.5)]})
    stored = lab.rows(tables.responses)
    assert (stored[:3], stored[3].response_x, person.row.answered) == (before["responses"], 1.25, 4)


def test_a_reload_resumes_the_same_schedule_at_the_next_trial_and_is_logged(lab):
    person = lab.visitor().start().play(1, 12)
    schedule = person.run["trials"]
    person.arrive()
    assert (person.run["next_trial"], person.run["trials"]) == (13, schedule)
    assert [(e.kind, e.detail) for e in lab.rows(tables.events)] == [
        ("reload", "with 12 answers saved")
    ]


def test_a_gap_in_the_answers_is_asked_again(lab):
    assert lab.visitor().start().play(1, 2).play(4, 50).arrive().run["next_trial"] == 3


def test_enrolment_outlives_a_restart_and_a_late_upload_is_accepted(lab):
    person = lab.visitor().start().play(1, 10)
    lab.change(person, last_seen_at=0.0)
    person.follow(lab.restarted()).play(11).finish()
    assert (person.row.status, person.row.answered) == ("finished", 50)


def test_the_code_is_released_only_when_the_server_holds_every_trial(open_lab):
    lab = open_lab(recruitment={"prolific": {"completed": "C0DE42"}})
    person = lab.visitor(PROLIFIC_PID="abc").start().play(1, 49)
    assert "not reached the server" in person.post("finish", {"replies": ["", ""]}, 409)["error"]
    assert "C0DE42" not in json.dumps(person.arrive().welcome)
    assert person.play(50).finish().run["ending"]["code"] == "C0DE42"
    assert person.arrive().run["ending"]["code"] == "C0DE42"


def test_the_first_questionnaire_stands(lab):
    person = lab.visitor().start().play().finish(["rows", ""]).finish(["changed", "x"])
    assert list(person.row.questionnaire.values()) == ["rows", ""]


def test_the_browser_is_told_no_novel_location_no_condition_and_no_rule(open_lab):
    lab = open_lab(design={"probe_study_cues": True})
    person = lab.visitor().start().arrive()
    told = json.dumps(person.welcome)
    assert not [word for word in [*CURRICULA, "rotated", "followed a rule"] if word in told]
    stored = lab.rows(tables.trials)
    assert [shown["target"] for shown in person.run["trials"]] == [
        [row.target_x, row.target_y] if row.phase == "study" else None for row in stored
    ]
    assert person.post("answers", {"answers": [answer(20)]}) == {"saved": [20]}
    assert "followed a rule" in person.play().finish().run["debrief_html"]


def test_breaks_come_between_rounds(open_lab):
    trials = open_lab(design={"rounds": 5, "break_every": 2}).visitor().start().run["trials"]
    assert [trial["trial"] for trial in trials if trial["break_before"]] == [51, 101]


def test_a_downloaded_answer_file_completes_a_run_once(lab, tmp_path):
    person = lab.visitor().start().play(1, 5)
    path = tmp_path / "answers.json"
    file = {"format": "curriculab-answers-1", "token": person.run["token"]}
    file["answers"] = [answer(trial, 1) for trial in range(4, 51)]
    path.write_text(json.dumps(file))
    assert "Added 45 answers" in import_answer_file(lab.study, path)
    assert "are all saved" in import_answer_file(lab.study, path)
    assert person.arrive().run["stage"] == "closing"

    path.write_text(json.dumps(file | {"token": f"{person.id}.false.key"}))
    with pytest.raises(UserError, match="another study"):
        import_answer_file(lab.study, path)
    path.write_text("[1, 2")
    with pytest.raises(UserError, match="not a participant's answer file"):
        import_answer_file(lab.study, path)


@pytest.mark.parametrize("saved", [0, 25])
def test_an_answer_file_is_dated_by_when_it_was_answered(open_lab, tmp_path, saved):
    lab = open_lab(design={"feedback_ms": 1000, "gap_ms": 100})
    person, yesterday = lab.visitor().start(), time.time() - 86_400
    if saved:
        person.play(1, saved)
    with transaction(lab.study.engine) as db:
        db.execute(update(tables.responses).values(saved_at=yesterday + 60))
    lab.change(person, enrolled_at=yesterday, last_seen_at=yesterday + 60)
    file = {"format": "curriculab-answers-1", "token": person.run["token"]}
    file["answers"] = [answer(trial, rt_ms=900) for trial in range(1, 51)]
    (path := tmp_path / "answers.json").write_text(json.dumps(file))
    import_answer_file(lab.study, path)
    a_round = 25 * (0.9 + 0.1) + 9 * 1
    took = person.row.finished_at - yesterday
    assert took == pytest.approx(60 + a_round if saved else 2 * a_round)
    assert person.row.last_seen_at == yesterday + 60


def test_answers_to_a_schedule_that_a_restore_lost_never_reach_the_next_one(lab, tmp_path):
    person = lab.visitor().arrive().consent()
    back_up(lab.study, tmp_path / "copy")
    lost = person.check().play(1, 5).run
    restored = Lab(open_study(tmp_path / "copy"))
    again = person.follow(restored).arrive().check().run
    assert again["participant"] == lost["participant"] and again["schedule"] != lost["schedule"]
    person.run = lost
    person.post("answers", {"answers": [answer(1)]}, 409)
    assert restored.rows(tables.responses) == []
