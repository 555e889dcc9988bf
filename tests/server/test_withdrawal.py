from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import insert, select

from study.storage import tables
from study.storage.database import snapshot, transaction
from tests.server.actors import PROLIFIC_ID, Lab, answer, prolific_link
from tests.studies import curriculab


def yoke_a_model(lab, people):
    with transaction(lab.study.engine) as db:
        run = {"id": 1, "learner": "model", "fingerprint": "f", "identity": {}, "created_at": 0}
        db.execute(insert(tables.runs), run)
        for person in people:
            who = {"run": 1, "participant": person.id}
            yoking = {"trials_hash": "h", "versions": {}, "finished_at": 0}
            db.execute(insert(tables.yokings), who | yoking)
            db.execute(insert(tables.model_answers), who | {"trial": 1, "correct": False})


def test_withdrawing_erases_one_persons_answers_and_their_model_runs(open_lab):
    lab = open_lab(recruitment={"prolific": {"completed": "PAID"}})
    leaver = lab.visitor(**prolific_link()).start().arrive().play().finish(["my words", ""])
    stayer = lab.visitor(**prolific_link(1)).start().arrive().play().finish()
    yoke_a_model(lab, [leaver, stayer])

    ending = leaver.post("withdraw")["ending"]
    assert (ending["outcome"], ending["code"]) == ("withdrawn", "PAID")
    for name in "trials", "responses", "events", "yokings", "model_answers":
        assert {row.participant for row in lab.everything()[name]} == {stayer.id}
    assert (leaver.row.questionnaire, leaver.row.device, leaver.row.median_rt_ms) == (None,) * 3


def test_nothing_more_is_stored_after_a_withdrawal_and_there_is_no_second_go(lab):
    person = lab.visitor(**prolific_link()).start().play(1, 3)
    assert person.post("withdraw")["ending"]["code"] is None
    before = lab.everything()
    person.post("answers", {"answers": [answer(4)]}, 410)
    person.post("errors", {"message": "late"})
    assert person.arrive().consent().check().finish().run["ending"]["outcome"] == "withdrawn"
    assert lab.everything() == before


def test_the_command_asks_first_and_leaves_no_trace_in_the_files(study):
    person = Lab(study).visitor(**prolific_link()).start().play().finish(["my own words", ""])

    def on_disk():
        return any(b"my own words" in path.read_bytes() for path in study.folder.glob("study.db*"))

    curriculab("withdraw", PROLIFIC_ID, cwd=study.folder, input="n\n", ok=False)
    assert "No participant" in curriculab("withdraw", "nobody", cwd=study.folder, ok=False)
    assert person.row.answered == 50
    assert person.id in curriculab("withdraw", PROLIFIC_ID.upper(), "--yes", cwd=study.folder)
    assert (person.row.status, on_disk()) == ("withdrawn", False)


def test_a_long_reader_does_not_hold_up_a_withdrawal(lab):
    person = lab.visitor().complete()
    with ThreadPoolExecutor(1) as pool, snapshot(lab.study.engine) as reader:
        reader.execute(select(tables.responses)).all()
        pool.submit(person.post, "withdraw").result(timeout=30)
