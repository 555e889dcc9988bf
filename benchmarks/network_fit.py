"""`curriculab fit network` in two versions of curriculab, on the same simulated people.

python -m benchmarks.network_fit people FOLDER [COUNT]
python -m benchmarks.network_fit fit FOLDER CHECKOUT
python -m benchmarks.network_fit compare FOLDER CHECKOUT CHECKOUT

`people` writes FOLDER/people.csv. They meet `standard`'s conditions in turn. Each is a network that
is not shipped, with a rate and a storing of their own, and clicks scattered by 0.4 units.
`fit` imports them into a new study with the version in CHECKOUT, and times its fit.
`compare` gives the held-out log-likelihoods of two such fits.
"""

import os
import subprocess
import sys
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.inference import mean
from benchmarks.processes import cost_of
from model_runner.jobs import Local
from model_runner.learner import Options
from model_runner.network.learners import FineTuned
from model_runner.probabilities import seeded
from model_runner.registry import load_learner
from model_runner.simulation import simulate
from study.settings.design import Design

UNSHIPPED_SEED, SCATTER = 11, 0.4
CLICK = ["response_x", "response_y"]
COLUMNS = (
    *("participant", "source", "curriculum", "rotation", "trial", "round", "phase", "group"),
    *("colour", "animal", "target_x", "target_y", *CLICK),
)

# This runs in either checkout, so it uses only names that release 0.2.0 has too.
SCORES = """
import sys, numpy, pathlib
from analysis.trials import load_trials

rows = load_trials(pathlib.Path(sys.argv[1]), simulated=True).query("learner == 'network-fitted'")
nats = numpy.log(rows["p_click"]).groupby([rows["curriculum"], rows["rotation"]]).mean()
print(nats.to_csv())
"""


def people(folder: Path, count: str = "8") -> None:
    tables = []
    for number, condition in enumerate(islice(cycle(Design().conditions), int(count))):
        rng, declared = seeded("network_fit", number), FineTuned.parameters()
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


def compare(folder: Path, *checkouts: str) -> None:
    """In nats a click, for each condition. With eight people, that is for each person."""
    scores = []
    for checkout in (Path(each).resolve() for each in checkouts):
        command = [sys.executable, "-c", SCORES, folder / checkout.name]
        printed = subprocess.check_output(command, cwd=checkout)
        scores.append(
            pd.read_csv(BytesIO(printed), index_col=[0, 1])["p_click"].rename(checkout.name)
        )
    table = pd.concat(scores, axis="columns").dropna()
    gain = mean(table.iloc[:, 1] - table.iloc[:, 0], (-10, 10))
    print(table.round(3).to_string(), table.mean().round(3).to_string(), sep="\n")
    print(f"The second is better by {gain.estimate:.3f} ({gain.ci_low:.3f} to {gain.ci_high:.3f}).")


if __name__ == "__main__":
    benchmarks = {"people": people, "fit": fit, "compare": compare}
    benchmarks[sys.argv[1]](Path(sys.argv[2]).resolve(), *sys.argv[3:])
