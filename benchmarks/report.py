"""Time and peak memory of `curriculab report` on 400 and 4,000 participants with three models.

python -m benchmarks.report [FOLDER]

The studies hold random answers to real `standard` schedules. Given a folder, they are kept there
for the next run; the larger takes about 1 GB.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
from sqlalchemy import insert, literal, select

from study.folder import create_study
from study.settings import Settings
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import mapping_columns, new_participant_id, trial_rows
from study.task.grid import CELLS, Point, is_correct

MODELS = ("network", "network-frozen", "hf:stand-in")
SIZES = (400, 4000)


def build(folder: Path, participants: int) -> None:
    study, rng = create_study(folder, Settings()), Random(1)
    design = study.settings.design
    with transaction(study.engine) as db:
        for index in range(participants):
            curriculum, rotation = design.conditions[index % len(design.conditions)]
            schedule = design.schedule(curriculum, rng)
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


def measure(folder: Path) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and peak resident memory in GB, of the whole command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "curriculab", "report", "--study", str(folder)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The report failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return (
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * unit / 1e9,
    )


def main(root: Path) -> None:
    os.environ.pop("DATABASE_URL", None)  # never write random answers into a real study
    results = []
    for size in SIZES:
        if not (root / str(size)).exists():
            build(root / str(size), size)
        seconds, cpu, memory = measure(root / str(size))
        rows = size * Settings().design.trial_count * (1 + len(MODELS))
        cost = f"{seconds:.1f} s ({cpu:.1f} s of CPU), {memory:.2f} GB"
        print(f"{size:,} participants, {rows:,} rows: {cost}", flush=True)
        results.append((cpu, memory))
    slower, larger = np.divide(results[1], results[0])
    print(f"Ten times the participants: {slower:.1f}× the CPU time, {larger:.1f}× the memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
