"""An archive holds nothing private, and gives every table again without its study."""

import csv
import json
import os
import re
import shutil
import time
import zlib
from base64 import b64decode
from datetime import UTC, datetime
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image, PngImagePlugin
from sqlalchemy import insert, select, update

import curriculab
from analysis import report
from analysis.archive import layout, public
from analysis.archive.comparing import differences
from analysis.archive.records import checksum
from analysis.archive.redaction import Redactor
from analysis.archive.writing import write_archive
from analysis.export.tables import write_csv
from analysis.report.columns import TABLES, UNDESCRIBED
from analysis.report.results import compute, table_name
from server.admin.erasure import withdraw_everywhere
from server.participants.withdrawal import withdraw
from study.errors import UserError
from study.progress import silent
from study.settings import Settings
from study.settings.reading import section_in
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.storage.tables import money
from study.storage.tables.people import wordings
from tests.analysis.filling import fill
from tests.analysis.test_sessions import DESIGN as TWO_SESSIONS
from tests.analysis.test_sessions import PLAN, change_session
from tests.analysis.yoking import add_model
from tests.model_runner.own_model import LOOKUP
from tests.studies import add_participant, new_study
from tests.studies import curriculab as command

PAIR = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]}
MOMENT = datetime(2026, 3, 4, 13, 47, 29, tzinfo=UTC).timestamp()

SECRET = {
    "contact": "pi.lastname@uni.example",
    "code": "CODE7Q2X",
    "short code": "4417",
    "later code": "LATER9ZK",
    "prolific study": "64aa0c0ffee0c0ffee0c0ffe",
    "prolific group": "64bb0c0ffee0c0ffee0c0ffe",
    "project": "64cc0c0ffee0c0ffee0c0ffe",
    "old listing": "64dd0c0ffee0c0ffee0c0ffe",
    "server": "hunt.uni.example",
    "advert": "Our advert for Ely",
    "sona token": "sonacredittoken77",
    "redirect": "survey.example",
    "recruiter id": "5f3c9a1e8b7d6c5a4e3f2d1c",
    "imported id": "Alice_Liddell",
    "browser": "browserhash0123",
    "submission": "submissiondigest01",
    "batch": "paymentbatch0001",
    "user agent": "AgentOfTheBrowser",
    "event": "TypeErrorInTheBrowser",
    "schedule": "schedulename0123",
    "endpoint": "llm.internal.example",
    "api key": "sk-abcdefghijklmnopqrstuv",
    "key in code": "keyinthecode99",
    "key in table": "keyinthetable99",
    "user name": "jdoe_private",
    "toml comment": "NoteInTheStudyFile",
    "words comment": "NoteInTheWords",
    "consent comment": "NoteInTheConsent",
    "picture note": "NoteInThePicture",
    "own detail": "DetailOfTheModel",
    "other lab's reason": "CameInDrunk",
    "withdrawn id": "6e3c9a1e8b7d6c5a4e3f2d1d",
    "withdrawn reply": "WordsOfTheWithdrawn",
}
FREE_TEXT = {"reply": "I live in Ely", "kept": "KeptSiteName", "model's words": "no idea"}


class InANotebook(curriculab.OnlineLearner):
    def predict(self, cue):
        return [1 / 25] * 25

    def observe(self, cue, location):
        pass


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(report, "_draw", lambda *_: {})


def append(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def plant_in_files(base):
    s, home = SECRET, base / SECRET["user name"]
    (home / "my models").mkdir(parents=True)
    source = (
        f'{LOOKUP}\nAPI_KEY = "{s["key in code"]}"  # {s["contact"]}\nDATA = "{home}/a b.csv"\n'
    )
    (home / "my models/models.py").write_text(source)
    later = {"completed": s["later code"], "group_id": s["prolific group"]}
    prolific = {"completed": s["code"], "declined": s["short code"], "sessions": {2: later}}
    prolific |= {"study_id": s["prolific study"], "project": s["project"]}
    prolific |= {"address": f"https://{s['server']}/", "description": s["advert"]}
    recruiters = {"prolific": prolific, "sona": {"credit_token": s["sona token"]}}
    recruiters |= {"plain": {"redirect": f"https://{s['redirect']}/go?x=1"}}
    learners = {"mine": {"kind": f"{home}/my models/models.py:Lookup", "recall": 0.3}}
    learners |= {"unused": {"kind": f"hf:{home}/my_weights", "api_key": s["key in table"]}}
    hypothesis = {"contrast": "blocked-interleaved", "rotation": "unrotated", "expect": "positive"}
    hypotheses = [{"cues": "novel"}, {"model": "mine-fitted", "parameter": "recall"}]
    study = new_study(
        home / "study",
        design=PAIR,
        contact=s["contact"],
        recruitment=recruiters | {"per_condition": 5},
        learners=learners,
        analysis={"hypotheses": [hypothesis | each for each in hypotheses]},
    )
    folder, animals = study.folder, study.settings.design.animals
    append(folder / "study.toml", f"# {s['toml comment']}\n")
    append(folder / "words.toml", f"# {s['words comment']}\n")
    append(folder / "consent.md", f"Write to {s['contact']}. <!-- {s['consent comment']} -->")
    append(folder / "debrief.md", f"Enter **{s['code']}** or {s['short code']} at {s['redirect']}.")
    (folder / "animals").mkdir()
    (folder / f"animals/{animals[0]}.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:i="urn:i" i:file="{home}">'
        f'<!-- {s["picture note"]} --><metadata>{s["picture note"]}</metadata><circle r="4"/></svg>'
    )
    (note := PngImagePlugin.PngInfo()).add_text("Author", s["picture note"])
    Image.new("RGBA", (9, 9)).save(folder / f"animals/{animals[1]}.png", pnginfo=note)
    return study, home


def plant_in_database(study, home):
    s, design = SECRET, study.settings.design.model_dump(mode="json")
    consent = f"Write to {s['contact']}, or see https://{s['server']}/about."
    shown = {
        "words": {"texts": {"a": s["contact"]}},
        "questionnaire": {},
        "debrief_html": s["code"],
    }
    with transaction(study.engine) as db:
        db.execute(insert(tables.designs), {"id": "taken", "settings": design})
        db.execute(insert(tables.consents), {"version": "one", "text": consent})
        db.execute(insert(wordings), {"version": "one", **shown})
    row = {"design": "taken", "consent": "one", "wordings": ["one"], "schedule": s["schedule"]}
    row |= dict.fromkeys(("enrolled_at", "last_seen_at", "finished_at"), MOMENT)
    row |= {"device": {"user_agent": s["user agent"]}}
    reply = f"={FREE_TEXT['reply']}, and am {s['recruiter id'].upper()}"
    people = fill(study, 5, **PAIR, **row, questionnaire={"How?": reply})
    add_participant(study, **row, median_rt_ms=1)
    add_participant(study, **row, status="active")
    absent = [add_participant(study, source=source) for source in ("simulated", "preview")]
    absent.append(add_participant(study, **row, questionnaire={"How?": s["withdrawn reply"]}))
    who = {"participant": people[0]}
    with transaction(study.engine) as db:
        known = {"recruiter": "prolific", "recruiter_id": s["recruiter id"]}
        known |= {"listing": s["old listing"], "browser_hash": s["browser"]}
        db.execute(insert(tables.identities), who | known)
        leaver = {"participant": absent[-1], "recruiter_id": s["withdrawn id"]}
        db.execute(insert(tables.identities), known | leaver)
        db.execute(insert(money.submissions), who | {"id": s["submission"], "status": "returned"})
        paid = {"kind": "base", "cents": 1, "batch": s["batch"], "stage": "paid", "at": MOMENT}
        db.execute(insert(money.ledger), who | paid)
        db.execute(insert(tables.events), who | {"kind": "error", "detail": s["event"], "at": 0})
        db.execute(update(tables.responses).values(saved_at=MOMENT))
    address = f"https://{s['endpoint']}/v1"
    add_model(
        study,
        "openai:big",
        [*people, absent[-1]],
        lambda trial: trial.cell if trial.trial % 2 else None,
        sure=None,
        details=lambda _: {"note": s["own detail"]},
        identity={"address": address, "header": s["api key"]},
        description=f"Asked through the chat route of {address}, with temperature 0.",
    )
    for name in "my_weights", "erased":
        about = {
            "identity": {"revision": "0" * 16},
            "description": f"The model {home}/{name}, run.",
        }
        add_model(study, f"hf:{home}/{name}", people[:6], **about)
    withdraw(study.engine, absent[-1])
    return absent


def plant_an_import(study, base):
    elsewhere = new_study(base / "elsewhere", design=PAIR)
    add_participant(elsewhere, seed=5)
    table = curriculab.open_study(elsewhere.folder).trials()
    changes = {"participant": SECRET["imported id"], "excluded": SECRET["other lab's reason"]}
    table.assign(**changes, site=FREE_TEXT["kept"]).to_csv(base / "theirs.csv", index=False)
    study.import_(base / "theirs.csv", keep="site")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A study with every kind of secret, its archive, and whatever must not be in that."""
    base = tmp_path_factory.mktemp("planted")
    stored, home = plant_in_files(base)
    study = curriculab.open_study(stored.folder)
    study.preregister()
    absent = plant_in_database(stored, home)
    plant_an_import(study, base)
    study.run("mine", InANotebook, f"{home}/my models/models.py:Lookup")
    study.fit("mine", workers=1)
    study.delete_run(f"hf:{home}/erased")
    text = (stored.folder / "study.toml").read_text()
    (stored.folder / "study.toml").write_text(
        text.replace("per_condition = 5", "per_condition = 6")
    )
    study.preregister()
    with snapshot(stored.engine) as db:
        moments = [MOMENT, *db.scalars(select(tables.plans.c.registered_at))]
        moments += db.scalars(select(tables.yokings.c.finished_at).where(tables.yokings.c.run > 3))
    hidden = [*SECRET.values(), *absent, str(base), base.name]
    hidden += filter(None, stored.secrets.model_dump().values())
    said = str(study.archive(base / "archive"))
    return study, base / "archive", hidden, moments, said


def contents(archive):
    """Each file's name and bytes, with whatever it holds compressed or encoded."""
    for path in filter(lambda path: path.is_file(), archive.rglob("*")):
        held = path.read_bytes()
        inner = map(b64decode, re.findall(rb"base64,([\w+/=]+)", held))
        streams = re.findall(rb"FlateDecode.*?stream\n(.*?)endstream", held, re.DOTALL)
        name = path.relative_to(archive).as_posix()
        yield name, b"\n".join([name.encode(), held, *inner, *map(zlib.decompress, streams)])


def found_in(archive, texts):
    patterns = {
        t: re.compile(rf"(?<![\d.a-f]){t}(?![\da-f])".encode()) for t in texts if t.isdigit()
    }
    return {
        (name, text)
        for name, held in contents(archive)
        for plain in [held.replace(b"\\", b"").lower()]
        for text in texts
        if text.lower().encode() in plain
        if not text.isdigit()
        or (name.startswith(("materials", "data/rec")) and patterns[text].search(plain))
    }


def test_no_secret_id_path_or_free_text_is_in_any_file(planted):
    study, archive, hidden, _, _ = planted
    private = [*hidden, *FREE_TEXT.values()]
    assert found_in(archive, private) == set()
    # The same search does find them where they are.
    seen = {text for _, text in found_in(study.folder.parent, private)}
    assert set(private) - seen <= {
        SECRET[k] for k in ("short code", "imported id", "other lab's reason")
    } | {SECRET["withdrawn reply"]}


def test_no_file_or_its_date_gives_a_time_of_day(planted):
    _, archive, _, moments, _ = planted
    assert found_in(archive, [f"{int(moment)}." for moment in moments]) == set()
    clock = re.compile(rb"(?<![\d:])\d\d:\d\d(?!\d)|CreationDate|ModDate")
    for name, held in contents(archive):
        assert name.endswith((".png", ".pdf")) or not clock.search(held), name
        assert b"CreationDate" not in held and b"tIME" not in held[:200], name
    assert {path.stat().st_mtime % 86_400 for path in archive.rglob("*")} == {0}
    assert "4 March 2026" in (archive / "report/index.html").read_text()


def test_free_text_comes_only_when_asked_for_and_without_ids(planted, tmp_path, no_figures):
    study, _, hidden, _, _ = planted
    assert "read it before you publish" in str(study.archive(tmp_path, free_text=True))
    assert found_in(tmp_path, hidden) == set()
    assert {text for _, text in found_in(tmp_path, FREE_TEXT.values())} == {*FREE_TEXT.values()}
    assert (
        '"\'=I live in Ely, and am [removed]"' in (tmp_path / "data/questionnaire.csv").read_text()
    )
    assert_described(tmp_path)


def assert_described(archive):
    codebook = (archive / "codebook.md").read_text()
    sections = {part.partition("\n")[0]: part for part in codebook.split("\n## ")}
    for path in archive.rglob("*.csv"):
        section = sections[path.relative_to(archive).as_posix()]
        header = path.read_text().partition("\n")[0].split(",")
        assert re.findall(r"^\| `(\w+)` \| \S", section, re.MULTILINE) == header
    assert UNDESCRIBED not in codebook
    assert {path.stem for path in archive.glob("report/**/*.csv")} == set(TABLES)


def assert_same_tables(study, archive, scratch, simulated=False, renamed=()):
    """The archive's report is the one that the study itself gives."""
    for name, table in compute(study, simulated, silent).tables.items():
        write_csv(table, own := scratch / "own.csv")
        for old, new in renamed:
            own.write_text(own.read_text().replace(old, new))
        assert differences(archive / f"report/{table_name(name)}.csv", own) == [], name


def test_it_holds_all_that_the_study_did_and_gives_the_studys_own_tables(planted, tmp_path):
    study, archive, _, _, said = planted
    home = study.folder.parent
    renamed = [(f"{home}/my models", "models-from-elsewhere/1"), (str(home), ".")]
    assert_same_tables(study.open(), archive, tmp_path, renamed=renamed)
    assert_described(archive)
    names = {name for name, _ in contents(archive)}
    assert names >= {"plans/version-1.md", "plans/version-2.md", "report/paper/ranking.tex"}
    assert names >= {"materials/words.toml", "materials/models-from-elsewhere/1/models.py"}
    assert len([name for name in names if name.startswith("materials/animals/")]) == 5
    assert "\npandas==" in (archive / "packages.txt").read_text()
    page = (archive / "report/index.html").read_text()
    assert "1 who withdrew" in page and "hf:./erased" in page
    assert "learners.mine" not in page, "a shortened path or file is no departure from the plan"
    assert "InANotebook cannot be run again" in said and "returned the study on Prolific" in said


def test_every_setting_table_and_column_is_either_public_or_private():
    """Decide in analysis/archive/public.py whether a new one may be published."""
    waiting, sections = [Settings], set()
    while waiting:
        sections.add(name := (section := waiting.pop()).__name__)
        shared = public.PUBLIC_SETTINGS.get(name, "").split()
        listed = shared + public.PRIVATE_SETTINGS.get(name, "").split()
        assert sorted(listed) == sorted(section.model_fields), name
        waiting += filter(None, (section_in(section.model_fields[k].annotation) for k in shared))
    assert sections == set(public.PUBLIC_SETTINGS)
    stored = tables.Record.metadata.tables
    assert sorted([*public.PUBLIC_COLUMNS, *public.PRIVATE_TABLES]) == sorted(stored)
    for name, columns in public.PUBLIC_COLUMNS.items():
        listed = columns.split() + public.PRIVATE_COLUMNS.get(name, "").split()
        assert sorted(listed) == sorted(stored[name].c.keys()), name


def test_a_setting_that_is_not_listed_stays_out(monkeypatch):
    monkeypatch.setitem(public.PUBLIC_SETTINGS, "Device", "min_width")
    values = public.public_values(Settings(), Settings().model_dump(mode="json"))
    assert values["device"] == {"min_width": 600} and "contact" not in values


@pytest.mark.parametrize(
    "text",
    [
        "y = x@self.weights /n/k  # doi: https://doi.org/10.1073/pnas.2205582119",
        'name = "hf:org/model@main"; part = f"{folder}/data/x.csv"; seed = 2022',
        "# the least full condition, and/or 1/2/3",
    ],
)
def test_code_that_only_looks_private_is_left_alone(text):
    assert Redactor({"full", "2022"}, {"7", "name"}, {}).code(text) == text


@pytest.mark.parametrize(
    "text", ["C:\\Users\\jdoe\\m.py", "~/jdoe/m", "../jdoe/m", "/home/j doe/m", "ftp://jdoe/x"]
)
def test_a_setting_that_is_any_kind_of_path_is_removed(text):
    assert Redactor(set(), set(), {}).values({"file": text}) == {"file": "[removed]"}


@pytest.fixture
def archive(planted, tmp_path):
    return shutil.copytree(planted[1], tmp_path / "copy")


def change_cell(archive, name, row, column, change, *, with_checksum=False):
    """`row` is numbered as a spreadsheet shows it."""
    header, *rows = csv.reader(StringIO((archive / name).read_text()))
    rows[row - 2][header.index(column)] = change(rows[row - 2][header.index(column)])
    with (archive / name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    if with_checksum:
        sign(archive, name)


def sign(archive, name):
    manifest = json.loads((archive / "archive.json").read_text())
    manifest["checksums"][name] = checksum(archive / name)
    (archive / "archive.json").write_text(json.dumps(manifest))


def test_rounding_and_line_endings_pass_and_none_of_its_code_runs(archive, tmp_path, monkeypatch):
    change_cell(archive, "report/effects.csv", 2, "estimate", lambda x: float(x) * (1 + 1e-9))
    trials = archive / "data/trials.csv"
    trials.write_bytes(trials.read_bytes().replace(b"\n", b"\r\n"))
    code = "materials/models-from-elsewhere/1/models.py"
    append(archive / code, f"\nopen({str(tmp_path / 'ran')!r}, 'w')\n")
    sign(archive, code)
    monkeypatch.setenv("DATABASE_URL", "another-study:")
    before = dict(contents(archive))
    found = curriculab.reproduce(archive)
    assert found and str(found) == f"All {len(TABLES)} tables match those made again from the data."
    monkeypatch.setattr("sys.stdin", StringIO("n\n"))
    with pytest.raises(UserError, match="Nothing was run"):
        curriculab.reproduce(archive, models=True)
    assert not (tmp_path / "ran").exists() and dict(contents(archive)) == before


def test_the_tables_match_without_this_processors_own_instructions(planted):
    plainer = {"NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__)}
    assert "tables match" in command("reproduce", planted[1], env=os.environ | plainer)


def test_one_changed_number_is_named_wherever_it_is(archive):
    change_cell(archive, "report/effects.csv", 3, "ci_low", lambda x: float(x) + 1e-5)
    change_cell(archive, "report/tables/hypotheses.csv", 2, "p", lambda p: float(p) * 1.001)
    change_cell(archive, "data/trials.csv", 9, "rt_ms", lambda _: 901)
    change_cell(archive, "data/fits.csv", 2, "log", lambda _: "TRUE", with_checksum=True)
    (archive / "report/tables/flow.csv").unlink()
    said = command("reproduce", archive, ok=False)
    assert "report/effects.csv differs: row 3, column ci_low holds" in said
    assert "report/tables/hypotheses.csv differs: row 2, column p holds" in said
    assert "data/trials.csv has been changed" in said
    assert "report/tables/parameters.csv differs: row 2, column log" in said
    assert "report/tables/flow.csv is missing" in said


def test_the_tables_come_from_the_published_answers(archive):
    row = 2 + pd.read_csv(archive / "data/trials.csv").query("phase == 'test'").index
    usable = set(pd.read_csv(archive / "report/tables/held_out.csv").participant)
    who = pd.read_csv(archive / "data/trials.csv").participant
    first = next(n for n in row if who[n - 2] in usable)
    flip = {"TRUE": "FALSE", "FALSE": "TRUE"}.get
    change_cell(archive, "data/trials.csv", first, "correct", flip, with_checksum=True)
    assert "report/effects.csv differs" in str(curriculab.reproduce(archive))


def test_models_are_run_and_fitted_again_and_a_changed_answer_shows(archive, monkeypatch):
    monkeypatch.setattr("model_runner.fitting.cores", lambda: 1)
    answers = pd.read_csv(archive / (name := layout.MODEL_ANSWERS.name))
    row = 2 + answers.query("learner == 'mine'").index[3]
    change_cell(archive, name, row, "p_cell_11", lambda p: abs(float(p) - 0.01), with_checksum=True)
    monkeypatch.setattr("sys.stdin", StringIO("y\n"))
    said = str(curriculab.reproduce(archive, models=True))
    assert re.search(r"mine differs in 1 of its 600 .* probability on trial 4 moved by 0.01", said)
    assert "mine-fitted matches for 12 participants" in said
    assert "models-from-elsewhere/1/models.py:Lookup matches for 12 participants" in said
    assert "openai:big was not run again: it is a hosted model" in said
    assert "hf:./my_weights was not run again: its weights were in a local folder" in said
    assert "InANotebook was not run again: it was given as a class" in said


def test_a_run_is_repeated_with_the_settings_that_it_had(tmp_path, no_figures):
    learners = {"mine": {"kind": "models.py:Lookup", "recall": 0.25}}
    stored = new_study(tmp_path / "study", design=PAIR, learners=learners)
    (stored.folder / "models.py").write_text(LOOKUP)
    fill(stored, 1, **PAIR)
    study, file = curriculab.open_study(stored.folder), stored.folder / "study.toml"
    study.run("mine", "network", seed=2, workers=1)
    file.write_text(file.read_text().replace("recall = 0.25", "recall = 0.75"))
    study.run("mine")
    study.archive(tmp_path / "archive")
    found = curriculab.reproduce(tmp_path / "archive", models=True, yes=True)
    matching = re.findall(r"(\S+) matches for 2 participants", str(found))
    assert found.matches and matching == ["mine", "network", "mine#2"]

    record = tmp_path / "archive/data/record.json"
    held = json.loads(record.read_text())
    held["runs"][1]["settings"]["network.yoked.rate"] *= 1.5
    record.write_text(json.dumps(held))
    assert "network differs in" in str(curriculab.reproduce(record.parents[1], True, True))


def cell(name, column, value):
    return lambda archive: change_cell(archive, f"data/{name}.csv", 3, column, lambda _: value)


def replaced(name, old, new):
    def change(archive):
        text = (archive / name).read_text()
        assert old in text
        (archive / name).write_text(text.replace(old, new, 1))

    return change


def oversized(archive):
    with (archive / "data/trials.csv").open("ab") as file:
        file.truncate(3 * 10**9)  # sparse, so it takes no room


def linked(archive):
    (archive / "materials/more.py").symlink_to(archive / "README.md")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda archive: (archive / "archive.json").unlink(), "is not an archive"),
        (replaced("archive.json", '"format": 1', '"format": 2'), "newer curriculab"),
        (replaced("archive.json", "codebook.md", "data/../../x"), "lies outside"),
        (replaced("archive.json", "codebook.md", "/x"), "checksums"),
        (replaced("data/record.json", "{", "["), r"record\.json .*JSON"),
        (replaced("data/record.json", "recruitment.per_condition", "x"), "cannot be analysed"),
        (replaced("data/trials.csv", "round,", "turn,"), r"trials\.csv .*round"),
        (lambda archive: (archive / "data/fits.csv").unlink(), r"no file at .*fits\.csv"),
        (lambda archive: (archive / "data/fits.csv").write_bytes(b"\xff\0"), r"fits\.csv"),
        (oversized, "over the limit of 2000 MB"),
        (linked, "it is a link"),
        (cell("trials", "round", 10**12), "row 3, column round should be from 1 to 5000"),
        (cell("trials", "target_x", "nan"), "row 3, column target_x should be"),
        (cell("trials", "target_x", "left"), "Row #3.*left"),
        (cell("trials", "phase", "exam"), "should be one of study, test"),
        (cell("trials", "trial", 1), "a row is there twice"),
        (cell("participants", "colours", "["), r"participants\.csv"),
        (cell("yokings", "learner", "other"), "it needs 'other'"),
    ],
)
def test_a_damaged_archive_is_refused_with_its_cause(archive, damage, message):
    damage(archive)
    with pytest.raises(UserError, match=message):
        curriculab.reproduce(archive)


def test_two_sessions_reproduce_after_their_window_has_closed(
    tmp_path, database_url, no_figures, monkeypatch
):
    study = new_study(
        tmp_path / "study", design=TWO_SESSIONS, database_url=database_url, analysis=PLAN
    )
    people = fill(study, 3, **PAIR, finished_at=time.time() - 30 * 3600)
    change_session(study, people[0], median_rt_ms=1)
    change_session(study, people[1], finished_at=None)
    add_participant(study, sessions=1)
    change_session(study, add_participant(study, sessions=1), closes_at=time.time() + 3600)
    add_model(study, "mine-fitted", people, parameters=lambda: {"recall": 0.3, "lapse": 0.1})
    write_archive(study, tmp_path / "archive", {})
    assert_same_tables(study, tmp_path / "archive", tmp_path)
    returns = pd.read_csv(tmp_path / "archive/report/tables/participant_returns.csv")
    assert list(returns[["returned", "missed", "waiting"]].sum()) == [5, 2, 1]
    assert returns.hours.max() == pytest.approx(29, abs=0.1)
    monkeypatch.setattr("analysis.report.results.time", lambda: time.time() + 10**8)
    assert curriculab.reproduce(tmp_path / "archive").matches


def test_an_imported_study_reproduces(tmp_path, no_figures):
    fill(elsewhere := new_study(tmp_path / "elsewhere", design=PAIR), 2, **PAIR)
    curriculab.open_study(elsewhere.folder).export(tmp_path / "trials.csv")
    study = curriculab.new_study(tmp_path / "study", "short", design=PAIR)
    study.import_(tmp_path / "trials.csv")
    study.archive(tmp_path / "archive")
    assert_same_tables(study.open(), tmp_path / "archive", tmp_path)
    assert "collected elsewhere" in (tmp_path / "archive/report/index.html").read_text()
    assert curriculab.reproduce(tmp_path / "archive").matches


def test_a_rehearsal_is_never_shown_as_people(study, tmp_path, no_figures):
    person = add_participant(study)
    fill(study, 1, **PAIR, source="simulated")
    said = write_archive(study, archive := tmp_path / "archive", {}, simulated=True)
    assert "2 simulated participants" in said[0] and not found_in(archive, [person])
    for name in "README.md", "codebook.md", "report/index.html", "report/paper/flow.tex":
        assert "simulated" in (archive / name).read_text()
    assert set(pd.read_csv(archive / "data/participants.csv").source) == {"simulated"}
    assert "were simulated" in str(curriculab.reproduce(archive))


def test_nothing_is_overwritten_and_a_refusal_leaves_nothing(study, tmp_path):
    with pytest.raises(UserError, match="never overwrites"):
        write_archive(study, study.folder, {})
    with pytest.raises(UserError, match="nothing to archive"):
        write_archive(study, tmp_path / "archive", {})
    assert list(tmp_path.iterdir()) == [study.folder]


def test_a_withdrawal_is_kept_out_or_else_names_the_archive(study, no_figures):
    waiting, later = [early := add_participant(study)], add_participant(study, seed=1)
    archive = study.folder / "archive"
    write_archive(
        study, archive, {}, progress=lambda *_: waiting and withdraw(study.engine, waiting.pop())
    )
    assert not found_in(archive, [early])
    before = dict(contents(archive))
    said = " ".join(withdraw_everywhere(study, later, copies=True))
    assert "are never edited: archive. Delete each" in said and "Erased them in" not in said
    assert dict(contents(archive)) == before
