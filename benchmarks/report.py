"""Time and peak memory of `curriculab report` on a `standard` study with three models.

python -m benchmarks.report [--participants 400] [--baseline CHECKOUT]

The study holds random answers to real schedules. Given a checkout of another commit, that commit
builds the study, and the two report on copies of it by turns. 4,000 participants take about 1 GB.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from sqlalchemy import insert, literal, select

from study.folder import create_study, open_study
from study.settings import Settings
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import mapping_columns, new_participant_id, trial_rows
from study.task.grid import CELLS, Point, is_correct

MODELS = ("first", "second", "third")


def build(folder: Path, participants: int) -> None:
    study, rng = create_study(folder, Settings()), Random(1)
    design = study.settings.design
    with transaction(study.engine) as db:
        for index in range(participants):
            curriculum, rotation = design.conditions[index % len(design.conditions)]
            schedule = design.schedule(curriculum, rng, rotation)
            person = tables.ParticipantRecord(
                id=new_participant_id(),
                source=tables.Source.SIMULATED,
                status=tables.Status.FINISHED,
                curriculum=curriculum,
                rotation=rotation,
                colours=list(design.colours),
                animals=list(design.animals),
                hit_radius=design.hit_radius,
                arena_radius=design.arena_radius,
                trial_count=design.trial_count,
                answered=design.trial_count,
                enrolled_at=0,
                last_seen_at=0,
                **mapping_columns(schedule.mapping),
            )
            rows = trial_rows(schedule, rotation, design.stimuli)
            aim, answers = rng.uniform(0.2, 1.5), []
            for row in rows:
                row["participant"] = person.id
                target = Point(row["target_x"], row["target_y"])
                click = Point(rng.gauss(target.x, aim), rng.gauss(target.y, aim))
                hit = is_correct(click, target, design.hit_radius)
                answers.append(row | {"response_x": click.x, "response_y": click.y, "correct": hit})
            db.execute(insert(tables.participants), person.model_dump())
            db.execute(insert(tables.trials), rows)
            db.execute(insert(tables.responses).values(saved_at=0, rt_ms=900), answers)

        # Each model repeats its participant's answers, which cost as much to analyse as any others.
        copied = ["participant", "trial", "response_x", "response_y", "correct"]
        for run, name in enumerate(MODELS, 1):
            record = {"learner": name, "fingerprint": name, "identity": {}, "created_at": 0}
            db.execute(insert(tables.runs), record | {"id": run})
            p = np.random.default_rng(run).dirichlet(np.ones(len(CELLS))).astype("<f4").tobytes()
            copies = select(*tables.responses.c[*copied], literal(run), literal(p))
            columns = [*copied, "run", "probabilities"]
            db.execute(insert(tables.model_answers).from_select(columns, copies))
            done = {"run": run, "trials_hash": "", "versions": {}, "finished_at": 0}
            ids = db.scalars(select(tables.participants.c.id))
            db.execute(insert(tables.yokings), [done | {"participant": who} for who in ids])
    study.engine.dispose()


def run(checkout: Path, *arguments: object) -> tuple[float, float]:
    """Seconds of CPU and peak resident memory in GB, of Python on a checkout's code."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment.pop("DATABASE_URL", None)  # never write random answers into a real study
    command = [sys.executable, "-P", *map(str, arguments)]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed in {checkout}: {command}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9


def main(scratch: Path, participants: int, baseline: Path | None, repeats: int) -> None:
    sides = {"this": Path(__file__).parents[1]} | ({"baseline": baseline} if baseline else {})
    builder = f"import sys, pathlib, benchmarks.report as report; report.MODELS = {MODELS}"
    builder += "; report.build(pathlib.Path(sys.argv[1]), int(sys.argv[2]))"
    run(baseline or sides["this"], "-c", builder, scratch / "this", participants)
    if baseline:
        shutil.copytree(scratch / "this", scratch / "baseline")
        with open_study(scratch / "this").engine.connect():
            pass  # opening it upgrades the database, which is no part of a report's cost
    costs: dict[str, list[tuple[float, float]]] = {side: [] for side in sides}
    for _, (side, checkout) in product(range(repeats), sides.items()):
        costs[side].append(run(checkout, "-m", "curriculab", "report", "--study", scratch / side))
    means = {side: np.mean(each, axis=0) for side, each in costs.items()}
    for side, (cpu, memory) in means.items():
        each = ", ".join(f"{seconds:.1f}" for seconds, _ in costs[side])
        print(
            f"{side}, {participants:,} participants: {cpu:.1f} s of CPU ({each}), {memory:.2f} GB"
        )
    if baseline:
        slower, larger = means["this"] / means["baseline"]
        print(f"This takes {slower:.2f}× the baseline's CPU time, and {larger:.2f}× its memory.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=400)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--repeats", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), **vars(parser.parse_args()))
