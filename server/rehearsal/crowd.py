"""A rehearsal: many simulated participants at once, and a check of what the server kept."""

import multiprocessing
import secrets
import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from random import Random
from threading import Event

import httpx
from sqlalchemy import select

from server.app import create_app
from server.keys import Keys, Purpose
from server.participants.instructions import check_questions
from server.rehearsal.bot import RetryingClient, Visit, visit
from server.serving import listen, run_server
from study.errors import UserError
from study.folder import Study
from study.processes import keep_current_folder_off_the_path, main_module_hidden
from study.progress import Progress, silent
from study.storage.database import snapshot
from study.storage.tables import responses


@dataclass(frozen=True)
class Crowd:
    finishers: int
    at_once: int = 8
    dropout: float = 0.0
    """The chance that a bot leaves part-way. Another then takes its place."""
    faults: float = 0.0
    no_return: float = 0.0
    """The chance that a bot stays away from a later session. Nobody takes its place."""


def rehearse(study: Study, url: str, crowd: Crowd, progress: Progress = silent) -> list[Visit]:
    key = Keys(study.secrets.secret_key).make(Purpose.REHEARSAL, "bots")
    certificates, stopped = httpx.create_ssl_context(), Event()
    check = check_questions(study.settings)
    try:
        httpx.get(f"{url.rstrip('/')}/health", timeout=60).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"No study answers at {url} ({cause}). Is it being served?") from None

    def fill_one_place() -> list[Visit]:
        rng = Random(secrets.randbits(64))
        visits: list[Visit] = []
        while not (visits and visits[-1].finished):
            with httpx.Client(base_url=url, timeout=30, verify=certificates) as client:
                retrying = RetryingClient(client, crowd.faults, rng, stopped)
                drops_out = rng.random() < crowd.dropout
                visits.append(visit(retrying, key, check, drops_out, rng, crowd.no_return))
        return visits

    everyone: list[Visit] = []
    with ThreadPoolExecutor(crowd.at_once) as pool:
        places = [pool.submit(fill_one_place) for _ in range(crowd.finishers)]
        try:
            for done, place in enumerate(as_completed(places), 1):
                everyone += place.result()
                progress("Simulated participants", done, crowd.finishers)
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return everyone


def discrepancies(study: Study, visits: Sequence[Visit]) -> tuple[int, int]:
    """Acknowledged answers that the database lacks, and stored answers that no bot gave."""
    lost = extra = 0
    columns = responses.c["trial", "response_x", "response_y", "rt_ms"]
    with snapshot(study.engine) as db:
        for bot in visits:
            given = {(a.trial, a.x, a.y, a.rt_ms) for a in bot.acknowledged}
            stored = db.execute(select(*columns).where(responses.c.participant == bot.participant))
            rows = [tuple(row) for row in stored]
            kept = len(given.intersection(rows))
            lost, extra = lost + len(given) - kept, extra + len(rows) - kept
    return lost, extra


@contextmanager
def own_server(study: Study) -> Iterator[str]:
    """Serve the study on loopback while the block runs, and yield its address."""
    create_app(study)  # any mistake in the study is raised here, not in the other process
    keep_current_folder_off_the_path()
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(replace(study), listener)
        )
        with main_module_hidden():
            process.start()
    try:
        yield url
    finally:
        process.terminate()
        process.join()


def _serve(study: Study, listener: socket.socket) -> None:
    run_server(create_app(study), listener, workers=2)
