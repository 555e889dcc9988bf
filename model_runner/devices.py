"""Where torch computes, and how much memory it has there."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from study.errors import UserError
from study.settings.network import Architecture

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

GPU_WORKERS = 4
"""Processes that share a GPU. While one makes inputs or scores clicks, the others compute."""


def pick_device(name: str) -> torch.device:
    """The device that `--device` names. `auto` is CUDA or MPS if present, and else the CPU."""
    # With an old driver, torch counts GPUs that it cannot use.
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [f"cuda:{index}" for index in range(gpus)]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    wanted = re.sub("^cuda$", "cuda:0", name.strip().lower())
    if wanted != "auto" and wanted not in present:
        raise UserError(
            f"There is no device {name!r} here. Choose --device from: auto, {', '.join(present)}."
        )
    return torch.device(present[0] if wanted == "auto" else wanted)


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one core, so that sums are added in the same order however many there are.

    The network is too small to gain much from threads. Separate jobs fill the other cores.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def free_memory(device: torch.device) -> int:
    """The bytes that this process can still take, within any SLURM job's or container's limit."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    used = psutil.Process().memory_info().rss
    left = (max(0, limit - used) for limit in (*_slurm_limits(), *_cgroup_limits()))
    return min([psutil.virtual_memory().available, *left])


def _slurm_limits() -> Iterator[int]:
    """SLURM states its limits in mebibytes, and 0 stands for the whole node."""
    node, cpu, cpus = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if mebibytes := node or cpu * cpus:
        yield mebibytes * 2**20


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's Linux control group, and of each group above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):  # cgroups version 2, and version 1
            group = Path(path.lstrip("/"))
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in group, *group.parents:
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield int((CGROUPS / controllers / folder / name).read_text())


def worker_count(device: torch.device) -> int:
    """A process for each core, as far as memory allows, or as many as keep a GPU busy."""
    gigabytes = free_memory(torch.device("cpu")) // 2**30
    most = gigabytes if device.type == "cpu" else 1
    if device.type == "cuda":  # each takes 3 GB here, and should have 4 GB of the GPU's
        most = min(GPU_WORKERS, gigabytes // 3, free_memory(device) // (4 * 2**30))
    return max(1, min(torch.get_num_threads(), most))


def stack_size(device: torch.device, size: Architecture) -> int:
    """How many copies of the network to train at once: on a CPU, about what its cache holds, and
    elsewhere, what a worker's share of half the free memory does."""
    if device.type == "cpu":
        return 40
    weights = size.layers * size.width * (4 * size.width + 3 * size.feed_forward)
    # Gradients, Adam's moments and activations take up to 12 times the weights' own 4 bytes.
    return max(1, min(1024, free_memory(device) // (2 * GPU_WORKERS) // (12 * 4 * weights)))
