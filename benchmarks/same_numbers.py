"""`run`, `fit`, `predict` and `recover` here and in another checkout: their numbers and CPU time.

python -m benchmarks.same_numbers CHECKOUT [COMMAND...]

The other checkout makes a study of 8 simulated participants, and each checkout works on a copy.
Last, this checkout runs on the other's copy, where it should find nothing left to do.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parents[1]
RIVALS = "exemplar additive rule"
COMMANDS = {
    "run": f"run {RIVALS} network-frozen network --workers 1",
    "fit": f"fit {RIVALS} network-frozen --workers 1",
    "predict": f"predict {RIVALS} network-frozen --schedules 5 --workers 1 --out predict",
    "recover": f"recover {RIVALS} network-frozen --participants 8 --workers 1 --out recover",
}
STORED = """
SELECT learner, participant, trial, response_x, response_y, correct, probabilities, parameters
FROM model_answers JOIN yokings USING (run, participant) JOIN runs ON runs.id = run
WHERE fitted = ? ORDER BY learner, participant, trial
"""


def curriculab(checkout: Path, folder: Path, command: str) -> tuple[float, str]:
    """A command's CPU seconds, and what it printed."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "DATABASE_URL": ""}
    before = sum(os.times()[2:4])
    said = subprocess.check_output(
        [sys.executable, "-m", "curriculab", *command.split()],
        cwd=folder,
        env=environment,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    return sum(os.times()[2:4]) - before, said


def numbers(folder: Path, command: str) -> pd.DataFrame:
    if command == "predict":
        effects = pd.read_csv(next((folder / command).rglob("effects.csv")))
        return effects[["learner", "contrast", "rotation", "cues", "estimate"]]
    if command == "recover":
        files = (next((folder / command).rglob(f"{name}.csv")) for name in ("fits", "parameters"))
        return pd.concat(map(pd.read_csv, files), ignore_index=True)
    with closing(sqlite3.connect(folder / "study.db")) as db:
        rows = pd.read_sql(STORED, db, params=[command == "fit"])
    chances = np.frombuffer(b"".join(rows.pop("probabilities")), "<f4").reshape(len(rows), -1)
    return rows.join(pd.DataFrame(chances))


def main(checkout: str, *commands: str) -> None:
    other = Path(checkout).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        curriculab(other, Path(scratch), "init there --preset short")
        curriculab(other, there := Path(scratch) / "there", "rehearse --participants 8")
        here = shutil.copytree(there, Path(scratch) / "here")
        for name in commands or COMMANDS:
            before, _ = curriculab(other, there, COMMANDS[name])
            now, _ = curriculab(HERE, here, COMMANDS[name])
            old, new = numbers(there, name), numbers(here, name)
            figures = old.select_dtypes("number").columns
            gap = (old[figures] - new[figures]).abs().max().max()
            rest = old.columns.difference(figures, sort=False)
            print(
                f"{name}: {now:.1f} CPU s here, {before:.1f} there ({now / before:.2f}×). In"
                f" {len(old):,} rows, numbers differ by {gap:.0e} at most, and the rest is"
                f" {'the same' if old[rest].equals(new[rest]) else 'NOT the same'}.",
                flush=True,
            )
        for name in {"run", "fit"}.intersection(commands or COMMANDS):
            print(curriculab(HERE, there, COMMANDS[name])[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
