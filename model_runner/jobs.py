"""Run independent jobs in local processes, or as a SLURM array.

A pool calls `work(job)` somewhere, and then `done(job, result)` here, as each job ends. It takes
only a few jobs at a time from `jobs`, so that memory does not grow with their number.
"""

import math
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, islice
from multiprocessing.connection import Connection
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from study.errors import UserError
from study.processes import keep_current_folder_off_the_path, main_module_hidden

Job = TypeVar("Job")
Result = TypeVar("Result")
Work = Callable[[Job], Result]
Done = Callable[[Job, Result], None]
Steps = Callable[[int], None]

ARRAY_SIZE = 64
QUEUE_CHECK_SECONDS = 60
STEPS_CHECK_SECONDS = 0.25


def _ignore(_steps: int) -> None:
    pass


_listener: ContextVar[Steps] = ContextVar("listener", default=_ignore)


def count_steps(steps: int) -> None:
    """A long job calls this as it goes. The number reaches the `steps` that its pool was given."""
    _listener.get()(steps)


@dataclass(frozen=True)
class Local:
    workers: int = 1
    """Processes of one core each. With 1, jobs run in this process."""

    def run(
        self,
        work: Work[Job, Result],
        jobs: Iterable[Job],
        done: Done[Job, Result],
        steps: Steps = _ignore,
    ) -> None:
        jobs = iter(jobs)
        first = list(islice(jobs, self.workers))
        waiting = chain(first, jobs)
        if len(first) < 2:
            listening = _listener.set(steps)
            try:
                for job in waiting:
                    done(job, work(job))
            finally:
                _listener.reset(listening)
            return
        keep_current_folder_off_the_path()
        context = multiprocessing.get_context("spawn")  # forking after torch has started can hang
        lifeline, held = context.Pipe(duplex=False)
        counts: SimpleQueue[int] = context.SimpleQueue()
        running: dict[Future[Result], Job] = {}
        with ProcessPoolExecutor(
            len(first), context, _start_worker, (lifeline, counts)
        ) as processes:
            try:
                while True:
                    for job in islice(waiting, 2 * len(first) - len(running)):
                        packed = _packed(work, job)
                        with main_module_hidden():
                            running[processes.submit(_unpack_and_do, packed)] = job
                    if not running:
                        processes.shutdown()  # so that workers tidy up before the lifeline is cut
                        return
                    finished = wait(running, STEPS_CHECK_SECONDS, FIRST_COMPLETED).done
                    while not counts.empty():
                        steps(counts.get())
                    # A failed job comes last, so that those that ended with it are kept.
                    for future in sorted(finished, key=lambda each: bool(each.exception())):
                        done(running.pop(future), future.result())
            except BrokenProcessPool:
                raise UserError(
                    "A worker process was killed, perhaps for lack of memory. Finished work is"
                    " kept: run the command again, with fewer --workers."
                ) from None
            finally:
                held.close()


def cores() -> int:
    """The processes to use for work that needs little memory. OMP_NUM_THREADS caps it."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable, int(cap))) if cap.isdecimal() else usable


def _packed(work: Work[Job, Result], job: Job) -> bytes:
    """Unlike pickle, cloudpickle can carry a class that was defined in a notebook."""
    try:
        return bytes(cloudpickle.dumps((work, job)))
    except (TypeError, pickle.PicklingError) as error:
        raise UserError(
            f"The model uses something that cannot be sent to another process ({error}). Make that"
            " in its `prepare`, or use one worker."
        ) from None


def _unpack_and_do(packed: bytes) -> Any:
    work, job = pickle.loads(packed)
    return work(job)


def _start_worker(lifeline: Connection, counts: "SimpleQueue[int]") -> None:
    """A worker uses one core, and ends as soon as its parent is finished, interrupted or killed."""
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _listener.set(counts.put)

    def end_with_parent() -> None:
        with suppress(OSError):
            lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


@dataclass(frozen=True)
class Slurm:
    """sbatch's own variables, such as SBATCH_PARTITION, override what is asked for here."""

    folder: Path
    """For jobs' inputs, results and logs. Every node must see it."""
    gpu: bool = False
    executor: str = "slurm"
    """submitit's name for the scheduler. Its `local` runs the same jobs without a cluster."""

    def run(
        self,
        work: Work[Job, Result],
        jobs: Iterable[Job],
        done: Done[Job, Result],
        steps: Steps = _ignore,
    ) -> None:
        """Nothing is heard of a job's `steps` on a cluster."""
        if self.executor == "slurm" and not shutil.which("sbatch"):
            raise UserError("--cluster slurm needs sbatch, which is not here. Use a login node.")
        keep_current_folder_off_the_path()
        jobs = iter(jobs)
        while array := list(islice(jobs, ARRAY_SIZE)):
            self.folder.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            try:
                self._run_array(work, array, done, folder)
            finally:
                for file in folder.glob("*.pkl"):  # they hold participants' trials
                    file.unlink()
            shutil.rmtree(folder, ignore_errors=True)

    def _run_array(
        self, work: Work[Job, Result], array: list[Job], done: Done[Job, Result], folder: Path
    ) -> None:
        import submitit
        from submitit.core.utils import FailedJobError, UncompletedJobError

        executor = submitit.AutoExecutor(folder, cluster=self.executor)
        executor.update_parameters(name="curriculab", timeout_min=240, cpus_per_task=1, mem_gb=4)
        if self.gpu:
            executor.update_parameters(gpus_per_node=1)
        try:
            tasks = executor.map_array(_return_user_error, [_packed(work, job) for job in array])
        except FailedJobError as error:
            raise UserError(f"SLURM refused the jobs: {error}") from None
        running: dict[Any, Job] = dict(zip(tasks, array, strict=True))
        failures = []
        try:
            for task in self._as_completed(tasks):
                job = running.pop(task)
                result: Result | UserError = UserError(
                    f"Job {task.job_id} failed or was cancelled. Its log is {task.paths.stderr}."
                    if task.paths.stderr.exists()
                    else f"Job {task.job_id} never started. Run the command again."
                )
                if task.paths.result_pickle.exists():
                    with suppress(UncompletedJobError):
                        result = task.result()
                if isinstance(result, UserError):
                    failures.append(result)
                else:
                    done(job, result)
        finally:
            for task in running:
                task.cancel(check=False)
        if failures:
            raise UserError(
                f"{len(failures)} of {len(array)} jobs failed, and the others' work is kept."
                f" {failures[0]}"
            )

    def _as_completed(self, tasks: list[Any]) -> Iterator[Any]:
        """A task that has left the queue with no result gets one more check, for a slow disk."""
        waiting, checked_at = set(tasks), -math.inf
        gone: set[Any] = set()
        while waiting:
            ended = {task for task in waiting if task.paths.result_pickle.exists()}
            if time.monotonic() - checked_at > QUEUE_CHECK_SECONDS:
                ended |= gone & waiting
                gone, checked_at = self._not_queued(waiting), time.monotonic()
            yield from ended
            waiting -= ended
            time.sleep(0.5)

    def _not_queued(self, tasks: set[Any]) -> set[Any]:
        """submitit asks sacct, and so would wait for ever on a cluster that keeps no accounts."""
        if self.executor != "slurm":
            return {task for task in tasks if task.done()}
        command = ["squeue", "--me", "--array", "--noheader", "--format=%i"]
        queue = subprocess.run(command, capture_output=True, text=True, check=False)
        listed = queue.stdout.split()
        return {task for task in tasks if queue.returncode == 0 and task.job_id not in listed}


def _return_user_error(packed: bytes) -> Any:
    """submitit would bring a `UserError` back only as the text of a traceback."""
    try:
        return _unpack_and_do(packed)
    except UserError as error:
        return error


Pool = Local | Slurm
