import json
import re
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import insert

from analysis.export import SUFFIXES, export_trials
from analysis.trials import load_trials
from study.errors import UserError
from study.storage import tables
from study.storage.database import transaction
from tests.analysis.filling import fill
from tests.analysis.yoking import add_model
from tests.studies import add_participant, curriculab, new_study

RECRUITER_ID, REPLY = "5f3c9a1e8b7d6c5a4e3f2d1c", '=HYPERLINK("x", "I live in Ely")'


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = new_study(tmp_path_factory.mktemp("export"))
    person = add_participant(study, "aligned", "rotated", questionnaire={"How?": REPLY})
    add_participant(study, excluded_elsewhere="@home", click=lambda *_: (0.001, -3.2))
    add_participant(study, source="simulated")
    add_participant(study, source="preview")
    add_model(study, "hf:some-org/model", [person], lambda t: t.cell if t.trial > 1 else None)
    with transaction(study.engine) as db:
        identity = {"participant": person, "recruiter": "prolific", "recruiter_id": RECRUITER_ID}
        db.execute(insert(tables.identities), identity)
    return study


def test_csv_holds_every_person_with_exact_numbers_and_no_formula(study, tmp_path):
    said = curriculab("export", "--study", study.folder, "--out", tmp_path / "new/trials.csv")
    assert "150 rows from 2 people" in said
    assert "The report omits 1 of the" in said
    table = pd.read_csv(tmp_path / "new/trials.csv")
    assert list(table.target_x) == pytest.approx(
        list(load_trials(study, everyone=True).target_x), abs=1e-15
    )
    assert set(table.source) == {"human"}
    assert set(table.excluded.dropna()) == {"'@home"}


def test_parquet_reads_back_as_the_table_itself(study, tmp_path):
    export_trials(study, tmp_path / "trials.parquet", probabilities=True)
    expected = load_trials(study, everyone=True, probabilities=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "trials.parquet"), expected)


@pytest.mark.parametrize("format_", SUFFIXES)
def test_no_format_holds_a_recruiters_id_or_free_text(study, tmp_path, format_):
    export_trials(study, tmp_path / f"out{SUFFIXES[format_]}", format_)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    texts = [pd.read_parquet(f).to_csv() if format_ == "parquet" else f.read_text() for f in files]
    assert texts
    assert not re.search(f"{RECRUITER_ID}|Ely|no idea", "".join(texts))


def test_free_text_comes_on_request_and_stays_text(study, tmp_path):
    export_trials(study, tmp_path / "trials.csv", free_text=True)
    assert list(pd.read_csv(tmp_path / "trials-questionnaire.csv").reply) == [f"'{REPLY}"]
    assert list(pd.read_csv(tmp_path / "trials.csv").reply.dropna()) == ["'=no idea"]


def test_psych_ds_describes_every_column_of_every_file(study, tmp_path):
    for free_text, count in (True, 2), (False, 1):
        export_trials(study, tmp_path, "psych-ds", free_text=free_text, probabilities=True)
        files = list((tmp_path / "data").iterdir())
        assert len(files) == count
        name = r"([a-z]+-[a-zA-Z0-9]+)(_[a-z]+-[a-zA-Z0-9]+)*_data\.csv"
        assert all(re.fullmatch(name, file.name) for file in files)
        columns = {column for file in files for column in pd.read_csv(file)}
        description = json.loads((tmp_path / "dataset_description.json").read_text())
        assert {variable["name"] for variable in description["variableMeasured"]} == columns
        assert description["@type"] == "Dataset"
        assert set(re.findall(r"\| `(\w+)`", (tmp_path / "codebook.md").read_text())) == columns


def test_a_transcript_marks_only_clicks_and_shows_only_the_feedback_given(study, tmp_path):
    export_trials(study, tmp_path / "prompts.jsonl")
    records = map(json.loads, (tmp_path / "prompts.jsonl").read_text().splitlines())
    kept, excluded = sorted(records, key=lambda record: record["curriculum"])
    assert (kept["excluded"], excluded["excluded"]) == (None, "@home")
    assert re.findall("<<(.*?)>>", excluded["text"]) == ["0.00, -3.20"] * 50
    assert excluded["text"].count("The treasure was at") == 18
    assert kept["text"].count("You find the treasure") == 18


@pytest.mark.parametrize(
    ("name", "format_"),
    [("study.db", None), ("study.toml", "parquet"), (".", "psych-ds"), (".", None)],
)
def test_an_export_never_overwrites_the_study(study, name, format_):
    with pytest.raises(UserError, match="Name a"):
        export_trials(study, study.folder / name, format_)


def test_the_example_script_runs_on_a_study(tmp_path, monkeypatch, capsys):
    study = new_study(tmp_path)
    fill(study, 2, curricula=["blocked", "interleaved"])
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path)])
    runpy.run_path(Path(__file__).parents[2] / "examples/reaction_times.py")
    said = capsys.readouterr().out
    assert "8 human participants" in said
    assert "blocked-interleaved" in said
    assert "rotated: +0 ms" in said
