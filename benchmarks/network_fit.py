"""`curriculab fit network` in two versions of curriculab, on the same simulated people.

python -m benchmarks.network_fit people FOLDER [COUNT]
python -m benchmarks.network_fit fit FOLDER CHECKOUT

`people` writes FOLDER/people.csv. They meet `standard`'s conditions in turn. Each is a network that
is not shipped, with a rate and a storing of their own, and clicks scattered by 0.4 units.
`fit` imports them into a new study with the version in CHECKOUT, and times its fit.
"""

import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import cost_of
from model_runner.jobs import Local
from model_runner.learner import Options
from model_runner.probabilities import seeded
from model_runner.registry import learner_class, load_learner
from model_runner.simulation import simulate
from study.settings.design import Design

UNSHIPPED_SEED, SCATTER = 11, 0.4
CLICK = ["response_x", "response_y"]
COLUMNS = (
    *("participant", "source", "curriculum", "rotation", "trial", "round", "phase", "group"),
    *("colour", "animal", "target_x", "target_y", *CLICK),
)


def people(folder: Path, count: str = "8") -> None:
    tables = []
    for number, condition in enumerate(islice(cycle(Design().conditions), int(count))):
        rng, declared = seeded("network_fit", number), learner_class("network").parameters()
        planted = {name: declared[name].at(rng.random()) for name in ("rate", "storing")}
        options = Options(seed=UNSHIPPED_SEED, device="cpu", parameters=planted)
        design = Design(curricula=(condition.curriculum,), rotations=(condition.rotation,))
        table = simulate(load_learner("network", options), design, 1, seed=number, pool=Local(1))
        clicks = table[CLICK].to_numpy() + rng.normal(0, SCATTER, (len(table), 2))
        beyond = np.linalg.norm(clicks, axis=1, keepdims=True) / design.arena_radius
        table[CLICK] = clicks / beyond.clip(min=1)
        tables.append(table[list(COLUMNS)])
        print(*condition, planted, flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    pd.concat(tables).to_csv(folder / "people.csv", index=False)


def fit(folder: Path, checkout: str) -> None:
    study = folder / Path(checkout).resolve().name
    os.chdir(checkout)
    os.environ["PYTHONPATH"] = str(Path.cwd())
    for arguments in ("init", study), ("import", folder / "people.csv", "--study", study):
        subprocess.run([sys.executable, "-m", "curriculab", *arguments], check=True)
    print(cost_of("fit", "network", "--device", "cpu", "--workers", 1, "--study", study))


if __name__ == "__main__":
    {"people": people, "fit": fit}[sys.argv[1]](Path(sys.argv[2]).resolve(), *sys.argv[3:])
