"""CPU seconds and peak memory of every command and its Python method, for a small and a large job.

python -m benchmarks.commands [COMMAND...] [--participants 4000] [--keep FOLDER] [--no-methods]

Each job gets a fresh copy of a study from `benchmarks.staged_study`. A command runs in a new
process. Its method runs in a process that has already done the small job once, as in a notebook.
"""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext, redirect_stderr
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import select

import curriculab
from benchmarks.processes import Cost, cost_of, cpu_seconds, family, watch
from benchmarks.staged_study import LISTING, ORIGINALS, TRIALS_FILE, build
from study.folder import open_study
from study.storage.database import snapshot
from study.storage.tables import identities
from tests.server.payees import command, session_of
from tests.server.prolific_stand_in import TOKEN, Prolific
from tests.studies import Server


@dataclass(frozen=True)
class Job:
    """A command, to be run in the study's folder."""

    name: str
    arguments: tuple[object, ...] = ()
    options: dict[str, object] = field(default_factory=dict)
    sized_by: tuple[str, Any, Any] | None = None
    """An option, and two values that make a job and one ten times as large, on the small study."""
    setting: Callable[[Path], AbstractContextManager[object]] = nullcontext
    """What is done to the study beforehand, and is not timed."""

    @property
    def method(self) -> str | None:
        name = {"import": "import_", "init": "new_study"}.get(self.name, self.name)
        name = name.replace("-", "_")
        return name if hasattr(curriculab.Study, name) or name in curriculab.__all__ else None

    def words(self, size: dict[str, object]) -> list[str]:
        words = [*self.name.split(), *map(str, self.arguments)]
        for name, given in (self.options | size).items():
            for value in given if isinstance(given, list) else [given]:
                words += [f"--{name}", str(value)]
        return words


@contextmanager
def with_no_trials(folder: Path) -> Iterator[None]:
    for file in folder.glob("study.db*"):
        file.unlink()
    yield


@contextmanager
def on_prolific(folder: Path, steps: tuple[str, ...] = ("draft", "publish")) -> Iterator[None]:
    """A stand-in for Prolific, on which everybody in a published study awaits review."""
    with Prolific() as prolific:
        os.environ.update(PROLIFIC_API_URL=prolific.url, PROLIFIC_TOKEN=TOKEN)
        prolific.moment = prolific.minutes = 0
        with snapshot((study := open_study(folder)).engine) as db:
            people = list(db.scalars(select(identities.c.recruiter_id)))
        study.engine.dispose()
        if "draft" in steps:
            command(study, "prolific", "draft", "--places", len(people))
        if "publish" in steps:
            [(drafted, listing)] = prolific.studies.items()
            prolific.studies = {LISTING: listing | {"id": LISTING, "status": "ACTIVE"}}
            file = folder / "study.toml"
            file.write_text(file.read_text("utf-8").replace(drafted, LISTING), "utf-8")
            for person in people:
                prolific.add_submission(LISTING, person, "AWAITING REVIEW", session_of(person))
        yield


def pauses(count: int) -> list[str]:
    """For `choose`: this many candidates, counting the study's own, that differ in their pause."""
    return [f"design.stages[3].pause_s={','.join(str(45 + 5 * n) for n in range(count))}"]


SPEND = "--yes", "--unreachable"
JOBS = [
    Job("init", ("new",)),
    Job("schedule", options={"curriculum": "threes"}),
    Job("words"),
    Job("choose", ("additive", "decay"), sized_by=("vary", pauses(1), pauses(10))),
    Job("predict", ("rule",), sized_by=("schedules", 10, 100)),
    Job("recover", ("additive", "rule"), sized_by=("participants", 4, 40)),
    Job("power"),
    Job("preregister"),
    Job("rehearse", sized_by=("participants", 4, 40)),
    Job("prolific draft", setting=partial(on_prolific, steps=())),
    Job("check", setting=on_prolific),
    Job("serve"),
    Job("prolific publish", SPEND, setting=partial(on_prolific, steps=("draft",))),
    Job("prolific status", setting=on_prolific),
    Job("prolific top-up", SPEND, setting=on_prolific),
    Job("prolific pay", ("--yes",), setting=on_prolific),
    Job("payments"),
    Job("pause"),
    Job("resume"),
    Job("withdraw", (f"{0:024}", "--yes")),
    Job("backup"),
    Job("import", (Path(TRIALS_FILE),), setting=with_no_trials),
    Job("train"),
    Job("run", ("decay",)),
    Job("run", ("network-frozen",), sized_by=("limit", 4, 40)),
    Job("fit", ("exemplar",), sized_by=("limit", 4, 40)),
    Job("delete-run", ("network", "--yes")),
    Job("replicate", options={"out": "out", "model": "rule"}, sized_by=("episodes", 5, 50)),
    Job("report"),
    Job("export", options={"out": "trials.csv"}),
    Job("archive", options={"out": "archive"}),
    Job("reproduce", (Path(),)),
]


@contextmanager
def fresh_copy(study: Path, job: Job) -> Iterator[Path]:
    """`reproduce` gets the study's archive instead, which is kept from the job that wrote it."""
    archive = study.with_name(f"{study.name}-archive")
    if job.name == "reproduce" and not archive.exists():
        curriculab.Study(study).archive(archive)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        shutil.copytree(archive if job.name == "reproduce" else study, folder)
        with job.setting(folder):
            yield folder
        if job.name == "archive" and not archive.exists():
            shutil.move(folder / "archive", archive)


def time_command(job: Job, study: Path, size: dict[str, object]) -> Cost:
    with fresh_copy(study, job) as folder:
        if job.name == "serve":  # until it answers its first request
            with Server(open_study(folder)) as server:
                process = psutil.Process(server.process.pid)
                memory = sum(each.memory_info().rss for each in family(process))
                return Cost(0, cpu_seconds(process), memory / 1e9)
        with (log := folder / "output.log").open("w") as output:
            try:
                return cost_of(*job.words(size), cwd=folder, stdout=output, stderr=output)
            except subprocess.CalledProcessError as error:
                sys.exit(f"{error}\n{log.read_text()}")


def call(job: Job, folder: Path, size: dict[str, object]) -> None:
    owner = curriculab if job.method in curriculab.__all__ else curriculab.Study(folder)
    arguments = [each for each in job.arguments if each != "--yes"]
    with chdir(folder), (folder / "output.log").open("w") as log, redirect_stderr(log):
        getattr(owner, str(job.method))(*arguments, **job.options, **size)


def time_method(job: Job, cases: list[tuple[Path, dict[str, object]]]) -> list[Cost]:
    costs = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as notebook:
        process = psutil.Process(notebook.submit(os.getpid).result())
        for study, size in [cases[0], *cases]:
            with fresh_copy(study, job) as folder:
                before, work = cpu_seconds(process), notebook.submit(call, job, folder, size)
                seconds, gigabytes = watch(process, work.done)
                work.result()
                costs.append(Cost(seconds, cpu_seconds(process) - before, gigabytes))
    return costs[1:]


def cells(costs: list[Cost], growth: float) -> list[str]:
    """Both sizes' seconds and megabytes, and how they grew as a ratio to the job."""
    if not costs:
        return ["", "", ""]
    small, large = costs
    slower = large.cpu_seconds / max(small.cpu_seconds, 0.01) / growth  # the clock's own step
    return [
        " → ".join(f"{cost.cpu_seconds:.{1 + (cost.cpu_seconds < 1)}f}" for cost in costs),
        " → ".join(f"{1000 * cost.gigabytes:,.0f}" for cost in costs),
        f"{slower:.2f}, {large.gigabytes / small.gigabytes / growth:.2f}",
    ]


def main(names: list[str], participants: int, keep: Path, methods: bool) -> None:
    os.environ.pop("DATABASE_URL", None)  # never touch a real study
    os.environ |= {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[1])}
    small, large = (build(keep.resolve(), count) for count in (ORIGINALS, participants))
    print("| command | job | CPU s | MB | growth | method's CPU s | MB | growth |")
    print("|---" * 8 + "|")
    for job in (job for job in JOBS if not names or job.name.split()[0] in names):
        cases: list[tuple[Path, dict[str, object]]] = [(small, {}), (large, {})]
        what, growth = f"{ORIGINALS} → {participants:,} people", participants / ORIGINALS
        if job.sized_by:
            option, *values = job.sized_by
            cases = [(small, {option: value}) for value in values]
            what, growth = f"`--{option}`, 10×", 10
        by_command = [time_command(job, *case) for case in cases]
        by_method = time_method(job, cases) if methods and job.method else []
        row = f"`{' '.join(job.words({}))}`", what, *cells(by_command, growth)
        print("|", " | ".join([*row, *cells(by_method, growth)]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="COMMAND", help="by default, all")
    parser.add_argument("--participants", type=int, default=4000, help="a multiple of 40")
    parser.add_argument("--no-methods", dest="methods", action="store_false")
    with tempfile.TemporaryDirectory() as scratch:
        parser.add_argument("--keep", type=Path, default=scratch, help="to use the studies again")
        main(**vars(parser.parse_args()))
