"""Plan a replication as parts, run them, and write its tables."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from model_runner.devices import pick_device, worker_count
from model_runner.jobs import Local, Pool
from model_runner.learner import Learner, Options, Script, versions
from model_runner.network.cache import recipe
from model_runner.registry import make_learner
from model_runner.replication.episodes import ResultRow, Tables, draw_episodes
from model_runner.replication.few_shot import few_shot
from model_runner.replication.network import NETWORK, SCRATCH, Seed
from model_runner.replication.parts import Part, complete
from study.errors import UserError
from study.files import replacing
from study.progress import Progress, silent
from study.sheets import csv_text
from study.task.curricula import CURRICULA
from study.task.mappings import Split

FORMAT = 1
"""Of the output folder. Raise it when a change to the code would give other rows."""

ABOUT_FILE = "replication.json"
TABLES = ("results", "curves", "sweep", "metalearning", "answers")
SWEEP_SETTINGS = ("sweep_rates", "sweep_episodes")


@dataclass(frozen=True)
class Replication:
    model: str
    """`network` gets the whole protocol, and any other learner the few-shot stage."""
    options: Options
    seeds: Sequence[int]
    episodes: int
    split: Split = Split.HELD_OUT

    def run(self, out: Path, pool: Pool | None = None, progress: Progress = silent) -> Tables:
        """Write the tables into `out`, doing only the parts that are not there already."""
        _refuse_other_files(out)
        folder = out.resolve() / "jobs"
        if self.model == NETWORK:
            parts = self._network_parts(folder)
            settings = self.options.settings.network.model_dump(mode="json")
            workers = worker_count(pick_device(self.options.device))
        else:
            learners = [self._learner(seed) for seed in self.seeds]
            parts = [
                part for one in learners for part in self._few_shot_parts(one, folder, progress)
            ]
            settings = learners[0].identity()
            workers = learners[0].workers
        tables = complete(parts, pool or Local(workers), progress)

        for name in TABLES:
            _write(out / f"{name}.csv", tables.get(name, []))
        about = {"format": FORMAT, "model": self.model, "seeds": list(self.seeds)}
        about |= {"episodes": self.episodes, "split": self.split, "settings": settings}
        about["tables"] = [name for name in TABLES if name in tables]
        with replacing(out / ABOUT_FILE) as scratch:
            scratch.write_text(json.dumps(about | {"versions": versions()}, indent=2))
        return tables

    def dry_run(self) -> str:
        scripts = [script for seed in self.seeds for script in self._scripts(seed)]
        return self._learner(self.seeds[0]).dry_run(scripts)

    @property
    def _task(self) -> dict[str, Any]:
        """What decides the episodes and their scores, whatever the model."""
        curricula = {name: asdict(curriculum) for name, curriculum in CURRICULA.items()}
        return {"curricula": curricula, "hit_radius": self.options.settings.design.hit_radius}

    def _network_parts(self, folder: Path) -> list[Part]:
        """Metalearning comes first. A later part that needs its network waits for it."""
        settings = self.options.settings.network
        swept = {"rule": settings.finetuning.hashable(), **self._task}
        rule = {key: value for key, value in swept["rule"].items() if key not in SWEEP_SETTINGS}
        tested = swept | {"rule": rule, "episodes": self.episodes, "split": self.split}
        test = partial(Seed.test, count=self.episodes, split=self.split)
        stages: dict[str, tuple[dict[str, Any], Callable[[Seed], Tables]]] = {
            "metalearning": ({}, Seed.metalearn),
            SCRATCH: (tested, partial(test, learner=SCRATCH)),
            NETWORK: (tested, partial(test, learner=NETWORK)),
        }
        if settings.finetuning.sweep_rates:
            stages["sweep"] = swept, Seed.sweep
        return [
            Part(
                folder,
                f"{name}-{seed}",
                {"format": FORMAT, "network": recipe(settings, seed)} | inputs,
                partial(work, Seed(self.options.settings, seed, self.options.device)),
            )
            for name, (inputs, work) in stages.items()
            for seed in self.seeds
        ]

    def _few_shot_parts(self, learner: Learner, folder: Path, progress: Progress) -> list[Part]:
        """One part for each episode, in all conditions, so that more can be added later."""
        learner.prepare(progress)
        seed, identity = learner.options.seed, learner.identity()
        learner.check(self._scripts(seed))
        inputs = {"format": FORMAT, "model": self.model, "identity": identity, "split": self.split}
        design = self.options.settings.design
        inputs |= {"stimuli": asdict(design.stimuli), **self._task}
        return [
            Part(
                folder,
                f"few-shot-{seed}-{n}",
                inputs,
                partial(few_shot, learner, identity, draw_episodes(design, seed, [n], self.split)),
            )
            for n in range(1, self.episodes + 1)
        ]

    def _learner(self, seed: int) -> Learner:
        return make_learner(self.model, replace(self.options, seed=seed))

    def _scripts(self, seed: int) -> list[Script]:
        design = self.options.settings.design
        episodes = draw_episodes(design, seed, range(1, self.episodes + 1), self.split)
        return [episode.script(design.stimuli) for episode in episodes]


def _refuse_other_files(out: Path) -> None:
    """Only an earlier replication's files may be replaced."""
    names = [ABOUT_FILE, "index.html", "claims.csv", *(f"{name}.csv" for name in TABLES)]
    taken = [name for name in names if (out / name).exists()]
    if taken and not (out / "jobs").is_dir():
        raise UserError(f"{out} holds {taken[0]}, but is not a replication. Choose another --out.")
    (out / "jobs").mkdir(parents=True, exist_ok=True)


def _write(path: Path, rows: list[ResultRow]) -> None:
    if not rows:
        path.unlink(missing_ok=True)  # it would describe another model's run
        return
    with replacing(path) as scratch:
        text = csv_text([rows[0], *(row.values() for row in rows)])
        scratch.write_text(text, encoding="utf-8", newline="")
