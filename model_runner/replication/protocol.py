"""Plan a replication as parts, run them, and write its tables."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from model_runner.checks import check
from model_runner.devices import pick_device, worker_count
from model_runner.engine import Jobs, Part, Runner
from model_runner.identity import identity_of, our_code, versions
from model_runner.jobs import Local, Pool
from model_runner.learner import Learner, Options, Script
from model_runner.network.cache import recipe
from model_runner.registry import Model, load_learner
from model_runner.replication.episodes import (
    FINETUNED_CURRICULA,
    FINETUNED_TASKS,
    ResultRow,
    Tables,
    draw_episodes,
    episode_curricula,
)
from model_runner.replication.few_shot import few_shot
from model_runner.replication.finetuning import CanFineTune, finetune_learner
from model_runner.replication.network import NETWORK, SCRATCH, Seed
from model_runner.user_code import is_built_in
from study.errors import UserError
from study.files import replacing
from study.progress import Progress, silent
from study.sheets import csv_text
from study.task.mappings import Split

FORMAT = 1
"""Of the output folder's layout."""

TABLES = (
    *("results", "curves", "sweep", "metalearning", "answers"),
    *("control-results", "control-curves", "control-metalearning"),
    *("control-paper", "control-extra", "control-sweep"),
)
SWEEP_SETTINGS = ("sweep_rates", "sweep_episodes", "control_rates", "control_epsilons")


@dataclass(frozen=True)
class Replication:
    model: Model
    """`network` gets the whole protocol, and any other learner the few-shot stage."""
    options: Options
    seeds: Sequence[int]
    episodes: int
    split: Split = Split.HELD_OUT
    controls: bool = False
    """For `network`: add the tests of why blocks cause forgetting, and when they do not."""
    finetune: bool = False
    """For a language model: add the fine-tuning stage."""

    def __post_init__(self) -> None:
        if self.controls and self.model != NETWORK:
            raise UserError(f"--controls is for the network. Run {self.name} without it.")

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.__name__

    def run(self, out: Path, pool: Pool | None = None, progress: Progress = silent) -> Tables:
        """Write the tables into `out`, doing only the parts that are not there already."""
        folder = out.resolve() / "jobs"
        about: dict[str, Any] = {"format": FORMAT, "model": self.name, "seeds": list(self.seeds)}
        about |= {"episodes": self.episodes, "split": self.split}
        learners = [] if self.model == NETWORK else [self._learner(seed) for seed in self.seeds]
        if learners:
            parts = [p for one in learners for p in self._learner_parts(one, folder, progress)]
            about["settings"], workers = identity_of(learners[0]), learners[0].workers
            if self.finetune:
                about["finetuning"] = _finetuning_rule(learners[0])
        else:
            parts = self._network_parts(folder, controls=False)
            parts += self._network_parts(folder, controls=True) if self.controls else []
            about["settings"] = self.options.settings.network.model_dump(mode="json")
            workers = worker_count(pick_device(self.options.device))
        tables = Jobs(pool or Local(workers), progress).resume("Replication jobs", parts)

        about["tables"] = [name for name in TABLES if name in tables]
        with replacing(out / "replication.json") as scratch:  # first, as it marks the folder ours
            scratch.write_text(json.dumps(about | {"versions": versions()}, indent=2))
        for name in TABLES:
            _write(out / f"{name}.csv", tables.get(name, []))
        return tables

    def dry_run(self) -> str:
        scripts = [script for seed in self.seeds for script in self._scripts(seed)]
        return self._learner(self.seeds[0]).dry_run(scripts)

    @property
    def _task(self) -> dict[str, Any]:
        """What decides the episodes and their scores, whatever the model."""
        design = self.options.settings.design
        curricula = {name: asdict(one) for name, one in episode_curricula(design).items()}
        code = our_code("model_runner/replication/*.py")
        return {"curricula": curricula, "hit_radius": design.hit_radius, "code": code}

    def _network_parts(self, folder: Path, controls: bool) -> list[Part]:
        """Metalearning comes first. A later part that needs its network waits for it."""
        settings = self.options.settings.network
        code = our_code("model_runner/network/*.py")
        swept = {"rule": settings.finetuning.hashable(), "network code": code, **self._task}
        rule = {key: value for key, value in swept["rule"].items() if key not in SWEEP_SETTINGS}
        tested = swept | {"rule": rule, "episodes": self.episodes, "split": self.split}
        test = partial(Seed.test, count=self.episodes, split=self.split)
        stages: dict[str, tuple[dict[str, Any], Callable[[Seed], Tables]]] = {
            "metalearning": ({}, Seed.metalearn)
        }
        for learner in [NETWORK] if controls else [SCRATCH, NETWORK]:
            stages[learner] = tested, partial(test, learner=learner)
        if settings.finetuning.sweep_rates and not controls:
            stages["sweep"] = swept, Seed.sweep
        if controls:
            chosen: dict[str, Any] = {"count": self.episodes, "split": self.split}
            stages["paper"] = tested, partial(Seed.paper_on_other_tasks, **chosen)
            stages["extra"] = tested, partial(Seed.extra_cues, **chosen)
            stages["sweep"] = swept, Seed.sweep_rules
        return [
            Part(
                folder,
                f"control-{name}-{seed}" if controls else f"{name}-{seed}",
                {"format": FORMAT, "network": recipe(settings, seed, controls)} | inputs,
                partial(work, Seed(self.options.settings, seed, self.options.device, controls)),
            )
            for name, (inputs, work) in stages.items()
            for seed in self.seeds
        ]

    def _learner_parts(self, learner: Learner, folder: Path, progress: Progress) -> list[Part]:
        """Parts never span episodes, so that more episodes can be added later."""
        runner, seed = Runner(learner, progress), learner.options.seed
        assert seed is not None
        check(runner, self._scripts(seed, list_locations=not is_built_in(type(learner))))
        design = self.options.settings.design
        inputs = {"model": self.name, "identity": runner.identity, "split": self.split}
        inputs |= {"stimuli": asdict(design.stimuli), **self._task}
        parts = []
        for number in range(1, self.episodes + 1):
            draw = partial(draw_episodes, design, seed, [number], self.split)
            work = partial(few_shot, runner, draw())
            parts.append(Part(folder, f"few-shot-{seed}-{number}", inputs, work))
            for one in draw(FINETUNED_CURRICULA, FINETUNED_TASKS) if self.finetune else []:
                name = f"finetuned-{seed}-{number}-{one.task.name}-{one.curriculum}"
                work = partial(finetune_learner, runner, one)
                rule = _finetuning_rule(learner) | {"description": None}
                parts.append(Part(folder, name, inputs | {"rule": rule}, work))
        return parts

    def _learner(self, seed: int) -> Learner:
        """A network here is the paper's: it knows the numbers 0 to 4, and stores every example."""
        settings = self.options.settings
        yoked = settings.network.yoked.model_copy(update={"numbers": "paper", "storing": 1})
        network = settings.network.model_copy(update={"yoked": yoked})
        settings = settings.model_copy(update={"network": network})
        learner = load_learner(self.model, replace(self.options, settings=settings, seed=seed))
        if self.finetune and self.model != NETWORK and not isinstance(learner, CanFineTune):
            raise UserError(f"{self.name} cannot be fine-tuned. --finetune needs --model hf:NAME.")
        return learner

    def _scripts(self, seed: int, list_locations: bool = False) -> list[Script]:
        design = self.options.settings.design
        episodes = draw_episodes(design, seed, range(1, self.episodes + 1), self.split)
        return [episode.script(design.stimuli, list_locations) for episode in episodes]


def _finetuning_rule(learner: Learner) -> dict[str, Any]:
    assert isinstance(learner, CanFineTune)
    if learner.options.settings.design.hit_radius >= math.sqrt(0.5):
        raise UserError(
            "--finetune counts only exact answers in its curves, so it needs a design.hit_radius"
            " under 0.707, which reaches no other answer."
        )
    return learner.finetuning_rule()


def _write(path: Path, rows: list[ResultRow]) -> None:
    if not rows:
        path.unlink(missing_ok=True)  # it would describe another model's run
        return
    with replacing(path) as scratch:
        text = csv_text([rows[0], *(row.values() for row in rows)])
        scratch.write_text(text, encoding="utf-8", newline="")
