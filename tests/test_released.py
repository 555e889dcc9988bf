"""Files that each release wrote, for a few participants played by a script, must go on opening."""

import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from analysis.export import export_trials
from analysis.preregistration import preregister
from curriculab import reproduce
from model_runner.network import checkpoints
from model_runner.network.cache import checkpoint_path, recipe
from study.folder import open_study
from study.storage.database import snapshot
from study.storage.plans import plan_status

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=sorted(RELEASED.glob("*.*.[0-9]")), ids=lambda p: p.name)
def folder(request, tmp_path):
    copy = shutil.copytree(request.param, tmp_path / request.param.name)
    with closing(sqlite3.connect(copy / "study.db")) as db:
        db.executescript((copy / "study.sql").read_text())
    return copy


def test_the_study_file_keeps_its_design(folder):
    written = tomllib.loads((folder / "study.toml").read_text())["design"]
    design = open_study(folder).settings.design
    assert written == design.model_dump(mode="json", exclude_unset=True)


def test_the_database_gives_the_trials_that_it_gave_then(folder):
    export_trials(open_study(folder), folder / "now.csv")
    then, now = (pd.read_csv(folder / name) for name in ("trials.csv", "now.csv"))
    assert then["participant"].nunique() == (4 if "session" in then else 2)
    assert "session" in then or (now["session"] == 1).all()
    pd.testing.assert_frame_equal(now[then.columns], then)


def test_the_trained_network_is_found_and_accepted(folder, monkeypatch):
    monkeypatch.setenv("CURRICULAB_CACHE", str(folder))
    settings = open_study(folder).settings.network
    all_numbers = folder.name != "0.1.0"  # which had only the paper's networks
    made_by = settings, 1, all_numbers
    assert checkpoints.read(checkpoint_path(*made_by), recipe(*made_by))


@pytest.mark.parametrize("folder", [RELEASED / "0.2.0"], indirect=True)
def test_the_plan_and_its_predictions_hold_but_for_the_rules_that_changed(folder):
    study = open_study(folder)
    assert preregister(study).predicted == ["slow"]
    with snapshot(study.engine) as db:
        first, second = plan_status(db, study)
    changed = "what exclusions.max_same_spot judges", '"all trials"', '"study trials"'
    network = [("network.yoked.draws", "8", "10"), ("network.yoked.tolerance", "0.0", "0.1")]
    assert (first.departures, second.departures) == ([changed, *network], [])


def test_an_archive_gives_the_tables_that_it_holds():
    """It was written without figures, to keep it small. `reproduce` allows for rounding."""
    found = reproduce(RELEASED / "0.3.0" / "archive")
    assert found.matches, found
    assert "tables match" in str(found)
