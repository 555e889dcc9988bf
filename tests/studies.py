"""Ways for tests to make studies, fill them, and run the real command line on them."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from random import Random

import httpx
import pytest
from sqlalchemy import insert

from study.folder import create_study
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import (
    later_session_rows,
    mapping_columns,
    new_participant_id,
    trial_rows,
)
from study.task.grid import Point, Rotation, is_correct

PROBED = Design(
    curricula=("blocked", "interleaved"),
    rotations=("unrotated", "scrambled"),
    rounds=2,
    repeats=6,
    probe_study_cues=True,
    break_every=1,
)
"""A design with no stages that tests the study cues too. `new_study` calls it `probed`."""


def require(thing, reason):
    """Skip where an outside program is missing, except in CI, where nothing may be skipped."""
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return thing


def new_study(folder, preset="short", design=None, database_url=None, **sections):
    """For example `new_study(path, design={"gap_ms": 0}, recruitment={"per_condition": 1})`."""
    changed = (PRESETS | {"probed": PROBED})[preset].model_dump() | (design or {})
    study = create_study(folder, Settings.model_validate({"design": changed, **sections}))
    return replace(study, database_url=database_url or study.database_url)


def add_participant(
    study, curriculum="blocked", rotation="unrotated", seed=0, click=None, sessions=None, **row
):
    """Store a finisher without a server. `click(trial, target)` answers; by default, perfectly.

    They finish every session on time, or only the first `sessions`.
    """
    design, rotation = study.settings.design, Rotation(rotation)
    trials = design.schedule(curriculum, Random(seed), rotation)
    who = {"participant": new_participant_id()}
    answers = []
    done = sessions or len(design.sessions)
    for trial in (trial for trial in trials if trial.session <= done):
        target = rotation.location(trial.cell)
        point = Point(*click(trial, target)) if click else target
        answers.append(
            who
            | {"trial": trial.trial, "response_x": point.x, "response_y": point.y, "rt_ms": 900.0}
            | {"correct": is_correct(point, target, design.hit_radius), "saved_at": 0.0}
        )
    person = tables.ParticipantRecord(
        id=who["participant"],
        source="human",
        status="finished",
        curriculum=curriculum,
        rotation=rotation.value,
        colours=list(design.colours),
        animals=list(design.animals),
        hit_radius=design.hit_radius,
        arena_radius=design.arena_radius,
        trial_count=len(trials),
        **mapping_columns(trials.mapping),
        answered=len(answers),
        enrolled_at=time.time(),
        last_seen_at=time.time(),
    )
    with transaction(study.engine) as db:
        db.execute(insert(tables.participants), person.model_dump() | row)
        db.execute(
            insert(tables.trials), [who | r for r in trial_rows(trials, rotation, design.stimuli)]
        )
        db.execute(insert(tables.responses), answers)
        for later in later_session_rows(trials):
            now, came = time.time(), later["session"] <= done
            times = {"opens_at": now - 7200, "closes_at": now - 1}
            times |= {"started_at": now - 3600, "finished_at": now - 3000} if came else {}
            db.execute(insert(tables.later_sessions), who | later | times)
    return who["participant"]


def curriculab(*args, ok=True, **options):
    """Run a command as a user would, and return all that it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "curriculab", *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert "Traceback" not in done.stdout, done.stdout
    assert (done.returncode == 0) == ok, done.stdout
    return done.stdout


_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw-1").removeprefix("gw"))
_PORTS = count(20_500 + 500 * _WORKER)


def free_port():
    """It stays free: each test process has its own ports, below those that the system hands out."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


class Server:
    """`curriculab serve` on loopback, as a context manager. It can be killed and started again."""

    def __init__(self, study, *args):
        self.study, self.args, self.port = study, args, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.log = study.folder / f"server-{self.port}.log"

    def start(self):
        command = [sys.executable, "-m", "curriculab", "serve", "--port", str(self.port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, *self.args],
                cwd=self.study.folder,
                env=os.environ | {"DATABASE_URL": str(self.study.database_url)},
                stdout=log,
                stderr=log,
                process_group=0,
            )
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            assert self.process.poll() is None, self.log.read_text()
            try:
                # Plain HTTP, so there is no need to load certificates for each try.
                httpx.get(f"{self.url}health", verify=False).raise_for_status()
                return self
            except httpx.HTTPError:
                time.sleep(0.1)
        self.kill()
        raise TimeoutError(self.log.read_text())

    def kill(self):
        """SIGKILL the server and its workers."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
