import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import curriculab
from analysis.output import OUTPUTS, require_own_folder
from analysis.trials import load_trials
from curriculab import UserError
from curriculab.cli import app
from study.storage import tables
from tests.analysis.filling import fill
from tests.server.actors import Lab
from tests.server.commands import command
from tests.studies import add_participant


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


def test_importing_it_and_its_commands_loads_nothing_heavy(tmp_path):
    loaded = python("-c", "import sys, curriculab.cli; print(*sys.modules)", cwd=tmp_path).stdout
    assert "curriculab.api" in loaded.split()
    assert not {"torch", "numpy", "pandas", "sqlalchemy", "pydantic", "flask"} & set(loaded.split())


SCRIPT = """
import curriculab

study = curriculab.new_study("hunt", "short")
study.rehearse(2)
print(study.run("exemplar", "rule", workers=2), len(study.trials()))
"""


def test_a_script_with_one_of_our_packages_names_and_no_main_guard_works(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    for name in "analysis", "study":
        (tmp_path / f"{name}.py").write_text(SCRIPT)
    done = python("study.py", cwd=tmp_path)
    assert done.stdout.endswith("rule: yoked to 2 simulated participants. 300\n"), done.stderr


def test_a_module_that_has_already_taken_such_a_name_is_told_to_change_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    (tmp_path / "analysis.py").touch()
    said = python("-c", "import analysis, curriculab", cwd=tmp_path).stderr.splitlines()[-1]
    assert said.startswith(f"ImportError: Rename {tmp_path / 'analysis.py'}")


def test_a_new_study_takes_changes_and_later_edits_count_at_once(tmp_path):
    study = curriculab.new_study(tmp_path / "hunt", "short", title="Mine", design={"repeats": 2})
    assert (study.settings.title, len(study.schedule("blocked"))) == ("Mine", 2 * (18 + 16))
    path = study.folder / "study.toml"
    path.write_text(path.read_text().replace("repeats = 2", "repeats = 1"))
    assert len(study.schedule("blocked", rotation="rotated")) == 50
    assert load_trials(study).empty

    with pytest.raises(UserError, match=r"design\.round is not a setting\. Did you mean rounds"):
        curriculab.new_study(tmp_path / "other", design={"round": 2})
    with pytest.raises(UserError, match="is not a study"):
        curriculab.open_study(tmp_path / "other")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.run("rule", limit=0), "limit = 0: should be greater than or equal"),
        (lambda study: study.run("rule", cluster="pbs"), "'local' or 'slurm'"),
        (lambda study: study.run(["rule", "exemplar"]), "models = "),
        (lambda study: study.run(), "Give one model or more"),
        (lambda study: study.rehearse(10**9), "less than or equal to 100000"),
        (lambda study: study.rehearse(dropout=float("nan")), "dropout = nan"),
        (lambda study: study.effects(models=["rule"]), "No run is labelled 'rule'"),
        (lambda study: study.delete_run("rule"), "No run is labelled 'rule'"),
    ],
)
def test_a_method_refuses_what_its_command_would(study, call, message):
    with pytest.raises(UserError, match=message):
        call(curriculab.open_study(study.folder))


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("analysis.report._draw", lambda *_: {})


def test_a_report_on_some_models_says_what_it_leaves_out(study, no_figures):
    fill(study, 2, curricula=["blocked", "interleaved"], rotations=["unrotated"])
    api = curriculab.open_study(study.folder)
    api.run("exemplar", "additive", "rule", workers=1)
    said = command(study, "report", "--models", "rule, exemplar")
    for text in said, (study.folder / "report/index.html").read_text(encoding="utf-8"):
        assert "leaves out 1 other model that the study has run: additive" in text
    for path in (study.folder / "report").rglob("*.csv"):
        assert "additive" not in set(pd.read_csv(path).get("learner", [])), path
    written = pd.read_csv(study.folder / "report/effects.csv")
    assert set(written["learner"]) == {"human", "rule", "exemplar"}
    assert list(api.effects(["rule", "exemplar"])["estimate"]) == pytest.approx(written["estimate"])
    assert "additive" in set(api.ranking()["learner"])


def test_a_deleted_run_is_gone_from_the_tables_and_stays_in_the_record(
    tmp_path, database_url, monkeypatch, no_figures
):
    monkeypatch.setenv("DATABASE_URL", database_url or "")
    study = curriculab.new_study(tmp_path / "hunt", "short")
    add_participant(stored := study.open())
    study.run("rule", seed=1)
    assert study.run("rule", seed=2).labels == ["rule#2"]

    arguments = ["delete-run", "rule", "--study", str(study.folder)]
    refused = CliRunner().invoke(app, arguments, input="n\n")
    assert "rule (1 real and 0 simulated participants) for good?" in refused.output
    assert set(study.trials()["learner"]) == {"human", "rule", "rule#2"}
    assert CliRunner().invoke(app, arguments, input="y\n").exit_code == 0
    assert set(study.trials()["learner"]) == {"human", "rule#2"}
    assert len(Lab(stored).rows(tables.model_answers)) == 50

    assert study.run("rule", seed=3).labels == ["rule"]
    study.delete_run("rule#2")
    page = study.report().page.read_text(encoding="utf-8")
    assert "An earlier run, rule (1 real" in page and "An earlier run, rule#2 (1 real" in page


def test_a_report_neither_replaces_nor_removes_a_papers_own_figure(study, tmp_path):
    (figure := tmp_path / "paper/figures/effects.pdf").parent.mkdir(parents=True)
    figure.write_text("mine")
    with pytest.raises(UserError, match=r"holds figures/effects\.pdf"):
        curriculab.open_study(study.folder).report(tmp_path / "paper")
    assert figure.read_text() == "mine"


def written_by(name, out):
    for file in OUTPUTS[name]:
        (out / file).parent.mkdir(exist_ok=True)
        (out / file).write_text(name)


@pytest.mark.parametrize("first", OUTPUTS)
@pytest.mark.parametrize("second", OUTPUTS)
def test_a_folder_is_refused_where_another_commands_file_would_be_replaced(tmp_path, first, second):
    written_by(first, tmp_path)
    if first != second and set(OUTPUTS[first]) & set(OUTPUTS[second]):
        with pytest.raises(UserError, match=f"which `{second}` did not write"):
            require_own_folder(tmp_path, second)
    else:
        require_own_folder(tmp_path, second)


@pytest.mark.parametrize(
    "call",
    [
        lambda study, out: study.report(out),
        lambda study, out: study.recover("rule", out=out),
        lambda study, out: study.predict("rule", out=out),
        lambda study, out: study.replicate(out, "rule"),
        lambda study, out: study.power(0.1, out=out),
    ],
)
def test_no_command_replaces_a_users_own_files(study, tmp_path, call):
    (out := tmp_path / "site").mkdir()
    for name in "index.html", "power.csv":
        (out / name).write_text("mine")
    for target, message in (out, "did not write"), (out / "index.html", "is a file"):
        with pytest.raises(UserError, match=message):
            call(curriculab.open_study(study.folder), str(target))
    assert list(map(Path.read_text, out.iterdir())) == ["mine", "mine"]
