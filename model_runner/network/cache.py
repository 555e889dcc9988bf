"""Metalearned networks, trained when first wanted and then kept on disk."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from platformdirs import user_cache_path

from model_runner.devices import one_thread, pick_device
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


def recipe(settings: Network, seed: int) -> dict[str, Any]:
    """Everything that decides the metalearned weights."""
    tables = {name: getattr(settings, name).hashable() for name in ("architecture", "metalearning")}
    return {"format": FORMAT, "seed": seed, **tables}


def checkpoint_path(settings: Network, seed: int) -> Path:
    cache = Path(os.environ.get("CURRICULAB_CACHE") or user_cache_path("curriculab")).expanduser()
    return cache / "networks" / f"seed-{seed}-{fingerprint(recipe(settings, seed))}.safetensors"


def metalearned(
    settings: Network, seed: int = 1, device: str = "auto", progress: Progress = silent
) -> Metalearned:
    """The network for these settings, on the CPU. If another process is training it, wait."""
    path, where = checkpoint_path(settings, seed), pick_device(device)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")), one_thread():
        done = checkpoints.read(path, recipe(settings, seed))
        done = done or _train(settings, seed, where, path, progress)
    network = Transformer(settings.architecture, done.tensors)
    return Metalearned(network, _checks(done), path, done.record["device"])


def _train(
    settings: Network, seed: int, device: torch.device, path: Path, progress: Progress
) -> Checkpoint:
    training = Training(settings.architecture, settings.metalearning, seed, device)
    made_by, unfinished = recipe(settings, seed), path.with_suffix(".unfinished")
    if earlier := checkpoints.read(unfinished, made_by):
        training.restore(earlier.tensors, _checks(earlier))

    def checkpoint(tensors: dict[str, torch.Tensor]) -> Checkpoint:
        record = {"checks": training.checks, "device": device.type, "torch": torch.__version__}
        return Checkpoint({name: t.cpu() for name, t in tensors.items()}, made_by, record)

    saved_at = time.monotonic()
    while training.step < training.last_step:
        training.train_to_next_check()
        if time.monotonic() - saved_at >= SAVE_EVERY_SECONDS:
            checkpoints.write(unfinished, checkpoint(training.state()))
            saved_at = time.monotonic()
        progress(f"Metalearning seed {seed}", training.step, training.expected_steps)
    done = checkpoint(training.best_weights)
    checkpoints.write(path, done)
    unfinished.unlink(missing_ok=True)
    return done


def _checks(checkpoint: Checkpoint) -> list[Check]:
    return [Check(*check) for check in checkpoint.record["checks"]]
