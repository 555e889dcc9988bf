"""The package as a stranger gets it: built from the sdist, and installed away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from functools import partial
from pathlib import Path

import httpx
import pandas as pd
import pytest

from study.folder import open_study
from tests.model_runner.own_model import check_the_documented_example
from tests.studies import Server

ROOT = Path(__file__).parents[2]


def run(*command, cwd, env=None, status=0):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=ROOT)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    (source,) = (folder / "unpacked").iterdir()
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    assert not (source / "experiment_frontend" / "node_modules").exists(), "it needed npm"
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_its_packages(wheel):
    held = set(zipfile.ZipFile(wheel).namelist())
    on_disk = {
        path.relative_to(ROOT).as_posix()
        for package in ("analysis", "curriculab", "migrations", "model_runner", "server", "study")
        for path in (ROOT / package).rglob("[!.]*.*")
        if path.suffix != ".pyc"
    }
    assert "server/static/task/js/app.js" in on_disk
    assert on_disk - held == set()


@pytest.fixture
def python(wheel, tmp_path, monkeypatch):
    """An environment's interpreter, with the wheel installed and only its commands on the path."""
    home = tmp_path / "environment"
    venv.create(home)
    python = home / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel, cwd=home)
    # It borrows this environment's libraries, which does not bring the editable checkout along.
    (libraries,) = home.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("PATH", str(python.parent))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert str(home) in run(python, "-c", "import server; print(server)", cwd=tmp_path)
    return python


def test_the_installed_wheel_runs_a_users_own_model_serves_and_reproduces(
    python, tmp_path, monkeypatch
):
    run("curriculab", "init", "hunt", "--preset", "short", cwd=tmp_path)
    study = open_study(tmp_path / "hunt")
    run("curriculab", "rehearse", "--participants", "2", cwd=study.folder)
    check_the_documented_example(partial(run, "curriculab", cwd=study.folder), study.folder)

    monkeypatch.setattr(sys, "executable", str(python))
    with Server(study) as server:
        for address in "", "js/app.js", "dashboard/login":
            assert httpx.get(server.url + address).raise_for_status().text

    run("curriculab", "archive", "--out", "../archive", cwd=study.folder)
    shutil.rmtree(study.folder)
    (home := tmp_path / "reader").mkdir()
    empty = {"PATH": str(python.parent), "HOME": str(home)}
    reproduce = partial(run, "curriculab", "reproduce", "../archive", cwd=home, env=empty)
    said = reproduce("--models", "--yes")
    assert f"All {len(list(tmp_path.glob('archive/report/**/*.csv')))} tables match" in said
    assert "mine matches for 2" in said and "mine-fitted matches for 2" in said

    table = pd.read_csv(path := tmp_path / "archive/report/tables/held_out.csv", dtype=str)
    table.loc[1, "gain"] = str(float(table.gain[1]) + 0.001)
    table.to_csv(path, index=False)
    [difference] = [line for line in reproduce(status=1).splitlines() if "differs" in line]
    assert difference.startswith("report/tables/held_out.csv differs: row 3, column gain")


SMALL_DEMO = """
from curriculab import cli
from curriculab.commands import demo
demo.PARTICIPANTS = 8
cli.main()
"""


def test_the_installed_wheel_runs_the_demo_offline_and_trains_nothing(
    python, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-models"))
    monkeypatch.setenv("CURRICULAB_CACHE", str(tmp_path / "no-networks"))
    said = run(python, "-c", SMALL_DEMO, "demo", "--out", "tour", cwd=tmp_path)
    assert "The language model was left out" in said
    *_, report, invitation = said.splitlines()
    assert report == f"Report: {tmp_path / 'tour/report/index.html'}"
    assert invitation.endswith("serve --study tour")
    assert not list(tmp_path.glob("no-networks/**/*.safetensors"))

    trials = pd.read_csv(tmp_path / "tour/trials.csv", usecols=["learner", "participant"])
    learners = trials.groupby("learner").participant.nunique().to_dict()
    assert learners == {"simulated": 8, "network": 8, "decay": 8, "rule-fitted": 8}
    tested = pd.read_csv(tmp_path / "tour/report/tables/hypotheses.csv")
    blocks = tested.query("hypothesis == 1").set_index("learner")
    assert blocks.estimate["network"] > 0
