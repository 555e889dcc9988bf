"""Durable saves a second, beside psiTurk 3.3.1 or another version of curriculab.

8 clients each save every one of 350 trials. Each server uses its own defaults: gunicorn, and
SQLite with a sync at every commit. The argument is the Python of a virtual environment that has
psiTurk, or a checkout of the other version.
"""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.web_client import Client, enrolled
from tests.server.actors import answer
from tests.server.storms import stored_answers
from tests.studies import Server, free_port, new_study

CLIENTS, TRIALS, REPEATS = 8, 350, 3
ANSWERS = [answer(trial, 1.2345, -0.6789) for trial in range(1, TRIALS + 1)]

Saves = tuple[Client, str, str, list[bytes]]
"""A client, and the method, path and bodies of its requests."""


async def saves_a_second(prepare: Callable[[int], Awaitable[Saves]]) -> float:
    async def play(client: Client, method: str, path: str, bodies: list[bytes]) -> None:
        for body in bodies:
            await client.send(method, path, body)

    prepared = await asyncio.gather(*map(prepare, range(CLIENTS)))
    start = time.perf_counter()
    await asyncio.gather(*(play(*saves) for saves in prepared))
    return CLIENTS * TRIALS / (time.perf_counter() - start)


def curriculab(folder: Path) -> float:
    study = new_study(folder, "standard")
    bodies = [json.dumps({"answers": [one]}).encode() for one in ANSWERS]

    async def prepare(_number: int) -> Saves:
        return await enrolled(study, server.port), "POST", "/api/answers", bodies

    with Server(study) as server:
        rate = asyncio.run(saves_a_second(prepare))
    assert stored_answers(study) == CLIENTS * TRIALS
    return rate


def psiturk(folder: Path, python: str) -> float:
    """Each save is the whole record so far, in the shape that psiTurk's own client sends."""
    port = free_port()
    (folder / "config.txt").write_text(f"[Server Parameters]\nhost = 127.0.0.1\nport = {port}\n")
    (folder / "templates").mkdir()
    for page in "exp", "closepopup", "thanks-mturksubmit":
        (folder / "templates" / f"{page}.html").write_text(page)
    record = [
        {"uniqueid": "W0:A0", "current_trial": n, "dateTime": 1798761600000, "trialdata": one}
        for n, one in enumerate(ANSWERS)
    ]
    bodies = [
        json.dumps({"currenttrial": n, "data": record[:n]}).encode() for n in range(1, TRIALS + 1)
    ]

    async def prepare(n: int) -> Saves:
        client = Client(port)
        await client.send("GET", f"/exp?hitId=h&assignmentId=A{n}&workerId=W{n}&mode=debug")
        return client, "PUT", f"/sync/W{n}:A{n}", bodies

    # Making the tables first keeps its workers from racing to make them.
    subprocess.run([python, "-c", "import psiturk.experiment"], cwd=folder, check=True)
    command = [python, "-m", "psiturk.experiment_server"]
    server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, process_group=0)
    try:
        time.sleep(10)  # for all its workers to start
        socket.create_connection(("127.0.0.1", port)).close()
        return asyncio.run(saves_a_second(prepare))
    finally:
        os.killpg(server.pid, signal.SIGKILL)


def other_version(folder: Path, checkout: str) -> float:
    """That checkout's own copy of this benchmark, on its own server."""
    code = "import pathlib, benchmarks.saving as s; print(s.curriculab(pathlib.Path.cwd()))"
    environment = os.environ | {"PYTHONPATH": checkout}
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment))


def main(peer: Path) -> None:
    name, measure = (peer.name, other_version) if peer.is_dir() else ("psiTurk", psiturk)
    ours, theirs = [], []
    for _ in range(REPEATS):
        with TemporaryDirectory() as one, TemporaryDirectory() as other:
            ours.append(curriculab(Path(one)))
            theirs.append(measure(Path(other), str(peer)))
        print(f"curriculab {ours[-1]:.0f}, {name} {theirs[-1]:.0f} saves a second", flush=True)
    print(f"Medians: {median(ours):.0f} and {median(theirs):.0f}.")
    print(f"Ratio: {median(ours) / median(theirs):.2f}×")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m benchmarks.saving PYTHON_WITH_PSITURK | CHECKOUT")
    main(Path(sys.argv[1]).absolute())
