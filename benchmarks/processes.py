"""What a `curriculab` command costs, counting all of its worker processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    """The peak of the processes' summed resident memory, so shared libraries count in each."""

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s ({self.cpu_seconds:.0f} s of CPU), {self.gigabytes:.2f} GB"


def cost_of(*arguments: object, **options: Any) -> Cost:
    """`options` are those of `subprocess.Popen`."""
    command = psutil.Popen([sys.executable, "-m", "curriculab", *map(str, arguments)], **options)
    before = os.times()
    seconds, gigabytes = watch(command, lambda: command.poll() is not None)
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, command.args)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user
    return Cost(seconds, cpu - before.children_system, gigabytes)


def watch(process: psutil.Process, is_done: Callable[[], bool]) -> tuple[float, float]:
    """How long a process stays busy, and the peak gigabytes that it and its workers hold."""
    peak, start = 0, time.perf_counter()
    while True:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in family(process)))
        time.sleep(min(0.25, 0.01 + (time.perf_counter() - start) / 30))  # often, if it is short
        if is_done():
            return time.perf_counter() - start, peak / 1e9


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cpu_seconds(process: psutil.Process) -> float:
    """So far, for a process that is still running. Its workers count, whether or not they are."""
    return sum(sum(each.cpu_times()[:4]) for each in family(process))
