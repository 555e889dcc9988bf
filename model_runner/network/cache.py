"""Metalearned networks: those that ship with the package, and others trained when first wanted."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from platformdirs import user_cache_path

from model_runner.devices import one_thread, pick_device, worker_count
from model_runner.jobs import Local
from model_runner.network import checkpoints
from model_runner.network.checkpoints import Checkpoint
from model_runner.network.metalearning import Check, Training, best
from model_runner.network.model import Transformer
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.network import Network

FORMAT = 1
"""Raise this when a change to the code would train other weights from the same settings."""

SAVE_EVERY_SECONDS = 15

POPULATION = tuple(range(1, 11))
"""The seeds of the networks that are yoked to participants."""

SHIPPED = Path(__file__).with_name("shipped")
"""Holds the population at default settings. Its files are named as those in the cache are."""


@dataclass(frozen=True)
class Metalearned:
    network: Transformer
    checks: list[Check]
    path: Path
    device: str
    """Where it was trained."""

    @property
    def accuracy(self) -> float:
        """On the validation episodes' novel cues."""
        return best(self.checks).accuracy

    @property
    def steps(self) -> int:
        return self.checks[-1].step


def recipe(settings: Network, seed: int, all_numbers: bool = False) -> dict[str, Any]:
    """Everything that decides the metalearned weights."""
    tables = {name: getattr(settings, name).hashable() for name in ("architecture", "metalearning")}
    return {"format": FORMAT, "seed": seed, **tables} | ({"numbers": "all"} if all_numbers else {})


def checkpoint_path(
    settings: Network, seed: int, all_numbers: bool = False, folder: Path | None = None
) -> Path:
    """The network's file in `folder`, or else in the cache."""
    cache = Path(os.environ.get("CURRICULAB_CACHE") or user_cache_path("curriculab")).expanduser()
    name = f"seed-{seed}-{fingerprint(recipe(settings, seed, all_numbers))}.safetensors"
    return (folder or cache / "networks") / name


def metalearned(
    settings: Network,
    seed: int = 1,
    device: str = "auto",
    progress: Progress = silent,
    *,
    all_numbers: bool = False,
    folder: Path | None = None,
) -> Metalearned:
    """The network for these settings, on the CPU. If another process is training it, wait.

    It knows the paper's numbers, 0 to 4, unless `all_numbers` is set. Given a `folder`, it is
    trained and kept there, whatever the package or the cache holds.
    """
    made_by, where = recipe(settings, seed, all_numbers), pick_device(device)
    path = checkpoint_path(settings, seed, all_numbers, SHIPPED)
    if folder or not (done := checkpoints.read(path, made_by)):
        path = checkpoint_path(settings, seed, all_numbers, folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), one_thread():
            if not (done := checkpoints.read(path, made_by)):
                tables = settings.architecture, settings.metalearning
                done = _train(Training(*tables, seed, where, all_numbers), made_by, path, progress)
    network = Transformer(settings.architecture, done.tensors)
    return Metalearned(network, _checks(done), path, done.record["device"])


def metalearn_population(
    settings: Network,
    seeds: Sequence[int],
    device: str,
    progress: Progress = silent,
    folder: Path | None = None,
) -> dict[int, Metalearned]:
    """The networks to yoke, by seed. Any that must be trained are spread over the cores."""
    all_numbers = settings.yoked.numbers == "all"
    get = partial(metalearned, settings, device=device, all_numbers=all_numbers, folder=folder)

    def exists(seed: int) -> bool:
        places = [folder] if folder else [SHIPPED, None]
        return any(checkpoint_path(settings, seed, all_numbers, at).exists() for at in places)

    missing = [seed for seed in seeds if not exists(seed)]
    if (workers := min(len(missing), worker_count(pick_device(device)))) > 1:
        finished = count()

        def report(*_: object) -> None:
            progress("Metalearning networks", next(finished), len(missing))

        report()
        Local(workers).run(partial(_without_result, get), missing, report)
    return {seed: get(seed, progress=progress) for seed in seeds}


def _without_result(get: Callable[[int], Metalearned], seed: int) -> None:
    """A worker leaves its network in a file, and does not send it back."""
    get(seed)


def _train(
    training: Training, made_by: dict[str, Any], path: Path, progress: Progress
) -> Checkpoint:
    unfinished = path.with_suffix(".unfinished")
    if earlier := checkpoints.read(unfinished, made_by):
        training.restore(earlier.tensors, _checks(earlier))

    def checkpoint(tensors: dict[str, torch.Tensor]) -> Checkpoint:
        where = {"device": training.device.type, "torch": torch.__version__}
        on_cpu = {name: tensor.cpu() for name, tensor in tensors.items()}
        return Checkpoint(on_cpu, made_by, {"checks": list(training.checks)} | where)

    saved_at = time.monotonic()
    while training.step < training.last_step:
        training.train_to_next_check()
        if time.monotonic() - saved_at >= SAVE_EVERY_SECONDS:
            checkpoints.write(unfinished, checkpoint(training.state()))
            saved_at = time.monotonic()
        progress(f"Metalearning seed {training.seed}", training.step, training.expected_steps)
    done = checkpoint(training.best_weights)
    checkpoints.write(path, done)
    unfinished.unlink(missing_ok=True)
    return done


def _checks(checkpoint: Checkpoint) -> list[Check]:
    return [Check(*check) for check in checkpoint.record["checks"]]
