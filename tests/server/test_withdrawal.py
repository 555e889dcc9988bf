import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyarrow.parquet as pq
import pytest
from sqlalchemy import insert, select

from analysis.export import export_trials
from analysis.importing import import_trials
from server.admin.backup import back_up
from server.admin.copies import find_copies
from server.participants import withdrawal
from server.upkeep import Upkeep
from study.errors import UserError
from study.folder import open_study
from study.storage import tables
from study.storage.database import snapshot, transaction
from tests.server.actors import PROLIFIC_ID, Lab, answer, prolific_link
from tests.server.commands import command
from tests.server.researcher import Researcher
from tests.studies import add_participant, new_study

WORDS = "my very own words"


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
    assert (leaver.row.mapping, leaver.row.colour_sets_x) == (None, None)


def test_the_dashboard_says_so_until_a_withdrawer_is_gone_from_the_backups(lab):
    person, researcher = lab.visitor(**prolific_link()).start().play(1, 3), Researcher(lab)
    researcher.sign_in()
    back_up(lab.study, lab.study.folder / "backups" / "monday")
    person.post("withdraw")
    command(lab.study, "withdraw", "--yes")
    assert "backups and exports: 1" in researcher.get().text
    command(lab.study, "withdraw", "--copies")
    assert "backups and exports:" not in researcher.get().text


def test_nothing_more_is_stored_after_a_withdrawal_and_there_is_no_second_go(lab):
    person = lab.visitor(**prolific_link()).start().play(1, 3)
    assert person.post("withdraw")["ending"]["code"] is None
    before = lab.everything()
    person.post("answers", {"answers": [answer(4)]}, 410)
    person.post("errors", {"message": "late"})
    assert person.arrive().consent().check().finish().run["ending"]["outcome"] == "withdrawn"
    assert lab.everything() == before


def test_every_table_about_a_participant_is_either_erased_or_kept_on_purpose():
    kept = {"identities", "resumed_browsers", "early_exits", "submissions", "ledger"}
    kept |= {"later_identities"}
    about = {name for name, t in tables.Record.metadata.tables.items() if "participant" in t.c}
    assert about == kept | {table.name for table in withdrawal.ERASED_TABLES}


def on_disk(study):
    """Whether the database's files hold WORDS."""
    if study.engine.name == "sqlite":  # read by another process, which keeps this one's locks
        files = study.folder.glob("study.db*")
        return WORDS.encode() in subprocess.check_output(["cat", *files])
    with study.engine.connect() as db:
        db.exec_driver_sql("CHECKPOINT")
        table = "SELECT pg_read_binary_file(pg_relation_filepath('participants'))"
        return WORDS.encode() in db.exec_driver_sql(table).scalar()


def patiently(attempt):
    """A transaction in another database of the same PostgreSQL can delay an erasure."""
    return any(attempt() for _ in range(30))


def test_the_command_asks_first_and_leaves_no_trace_in_the_files(lab):
    person = lab.visitor(**prolific_link()).start().play().finish([WORDS, ""])
    with pytest.raises(AssertionError, match="Aborted"):
        command(lab.study, "withdraw", PROLIFIC_ID, input="n\n")
    with pytest.raises(UserError, match="No participant"):
        command(lab.study, "withdraw", "nobody")
    assert (person.row.answered, on_disk(lab.study)) == (50, True)
    arguments = ("withdraw", PROLIFIC_ID.upper(), "--yes")
    assert patiently(lambda: f"Erased the answers of {person.id}" in command(lab.study, *arguments))
    assert (person.row.status, on_disk(lab.study)) == ("withdrawn", False)


def test_an_erasure_that_a_reader_blocks_says_so_and_a_server_finishes_it(lab, monkeypatch):
    monkeypatch.setattr(withdrawal, "RETRY_SECONDS", 0)
    person = lab.visitor().start().play().finish([WORDS, ""])
    with snapshot(lab.study.engine) as reader:
        reader.execute(select(tables.state)).all()
        said = command(lab.study, "withdraw", person.id, "--yes")
        assert "still hold" in said and "Erased" not in said and on_disk(lab.study)
    upkeep = Upkeep(lab.study.engine)
    monkeypatch.setattr(withdrawal, "REST_FACTOR", 0)
    assert patiently(lambda: upkeep.step() or not on_disk(lab.study))
    upkeep.close()


def test_backups_and_exports_are_named_and_erased_only_when_asked(study):
    lab, folder = Lab(study), study.folder
    leaver = lab.visitor().start().play().finish([f'{WORDS},\n"over" two lines', ""])
    stayer = lab.visitor().start().play().finish([f"I sat beside\nsomebody, {'é'}", ""])
    back_up(study, folder / "backups/one")
    for name in "trials.csv", "trials.parquet":
        export_trials(study, folder / name, free_text=True)
    export_trials(study, folder / "trials.jsonl")
    export_trials(study, folder / "shared", "psych-ds", free_text=True)
    saved = {"format": "curriculab-answers-1", "token": leaver.run["token"], "answers": [answer(1)]}
    (folder / "answers.json").write_text(json.dumps(saved))
    with ZipFile(folder / "mine.xlsx", "w", ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/sharedStrings.xml", leaver.id * 9)
    before = (folder / "trials.csv").read_text().splitlines()

    said = command(
        study, "withdraw", leaver.id, input="y\n"
    )  # and no answer to the second question
    named = ["backups/one/study.db", "trials.parquet", "trials.jsonl", "answers.json", "mine.xlsx"]
    assert all(name in said for name in [*named, "trials-questionnaire.csv", "shared/data/"])
    assert (folder / "trials.csv").read_text().splitlines() == before

    said = command(study, "withdraw", "--copies")
    assert "Edit or delete each yourself: mine.xlsx." in said
    assert [copy.path.name for copy in find_copies(study, frozenset([leaver.id]))] == ["mine.xlsx"]
    assert (folder / "trials.csv").read_text().splitlines() == [
        line for line in before if leaver.id not in line
    ]
    for read, suffix in (pd.read_csv, "csv"), (pd.read_parquet, "parquet"):
        replies = read(folder / f"trials-questionnaire.{suffix}")
        assert set(replies["participant"]) == {stayer.id}
        assert "I sat beside\nsomebody, é" in set(replies["reply"])
    assert leaver.id not in repr(pq.read_table(folder / "trials.parquet")["participant"])
    assert len(pd.read_parquet(folder / "trials.parquet")) == 50
    assert WORDS.encode() not in (folder / "backups/one/study.db").read_bytes()
    restored = Lab(open_study(folder / "backups/one"))
    assert {row.participant for row in restored.rows(tables.responses)} == {stayer.id}


def test_a_damaged_backup_is_named_and_never_called_erased(study):
    person = add_participant(study)
    back_up(study, study.folder / "copy")
    with (study.folder / "copy/study.db").open("r+b") as file:
        file.seek(100)
        file.write(bytes(3000))
    said = command(study, "withdraw", person, "--yes", "--copies")
    assert "yourself: copy/study.db" in said and "Erased them in" not in said


def test_an_imported_id_is_found_as_the_file_spelled_it(study, tmp_path):
    other = new_study(tmp_path / "other")
    person = add_participant(other)
    export_trials(other, file := study.folder / "lab.csv")
    file.write_text(file.read_text().replace(person, "007"))
    import_trials(study, file)
    assert "yourself: lab.csv" in command(study, "withdraw", "007", "--yes")
    assert Lab(study).rows(tables.responses) == []


def test_a_long_reader_does_not_hold_up_a_withdrawal(lab):
    person = lab.visitor().complete()
    with ThreadPoolExecutor(1) as pool, snapshot(lab.study.engine) as reader:
        reader.execute(select(tables.responses)).all()
        pool.submit(person.post, "withdraw").result(timeout=30)
