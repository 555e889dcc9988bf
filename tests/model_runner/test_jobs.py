import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from model_runner.jobs import Local, Slurm
from study.errors import UserError


def square(number):
    if number < 0:
        raise UserError(f"{number} is negative")
    return number**2, os.getpid()


def die(_job):
    os.kill(os.getpid(), signal.SIGKILL)


def announce_and_sleep(folder):
    (Path(folder) / str(os.getpid())).touch()
    time.sleep(60)


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


@pytest.fixture(params=["here", "processes", "submitit"])
def pool(request, tmp_path):
    return {"here": Local(1), "processes": Local(2), "submitit": Slurm(tmp_path, executor="local")}[
        request.param
    ]


def test_every_job_is_done_once(pool, tmp_path):
    results = {}
    pool.run(square, range(3), results.__setitem__)
    assert {job: result[0] for job, result in results.items()} == {0: 0, 1: 1, 2: 4}
    assert (os.getpid() in {pid for _, pid in results.values()}) == (pool == Local(1))
    assert list(tmp_path.iterdir()) == []


def test_a_jobs_message_reaches_the_user(pool, tmp_path):
    with pytest.raises(UserError, match="-1 is negative"):
        pool.run(square, [2, -1], lambda job, result: None)
    assert list(tmp_path.rglob("*.pkl")) == []


def test_jobs_are_taken_only_a_few_ahead_of_their_results():
    finished, ahead = [], []

    def jobs():
        for number in range(50):
            ahead.append(number - len(finished))
            yield number

    Local(2).run(square, jobs(), lambda job, result: finished.append(job))
    assert len(finished) == 50
    assert max(ahead) <= 4


def test_a_killed_worker_is_a_message():
    with pytest.raises(UserError, match="--workers"):
        Local(2).run(die, range(2), lambda job, result: None)


def test_a_job_that_vanishes_from_the_cluster_is_a_message_that_names_its_log(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("model_runner.jobs.QUEUE_CHECK_SECONDS", 0)
    with pytest.raises(UserError, match=r"1 of 1 jobs failed.*log\.err"):
        Slurm(tmp_path, executor="local").run(die, [1], lambda job, result: None)
    assert list(tmp_path.rglob("*log.err"))


def test_without_slurm_the_command_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="sbatch"):
        Slurm(tmp_path).run(square, [1], lambda job, result: None)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent(ending, tmp_path):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from tests.model_runner.test_jobs import *;"
        f"Local(2).run(announce_and_sleep, [{str(tmp_path)!r}] * 4, print)"
    )
    parent = subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL)
    while len(list(tmp_path.iterdir())) < 2:
        assert parent.poll() is None
        time.sleep(0.05)
    workers = [psutil.Process(int(path.name)) for path in tmp_path.iterdir()]
    parent.send_signal(ending)
    parent.wait(30)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


def test_no_job_imports_from_the_current_folder(pool, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("here"))
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    for name in "study", "analysis", "random":
        Path(f"{name}.py").write_text("raise SystemExit('imported from the current folder')")
    results = {}
    pool.run(square, range(2), results.__setitem__)
    assert len(results) == 2
