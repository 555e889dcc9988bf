"""Yoking `network`: its speed against a plain loop and a release, and its cost as a study grows.

python -m benchmarks.yoking speed [--preset NAME]
python -m benchmarks.yoking scale [--preset NAME]
python -m benchmarks.yoking against --checkout FOLDER [--preset NAME] [--participants N]

`speed` answers 64 participants three ways, with the start of any worker processes included.
`scale` runs the whole command, database and all, on 400 and on 4,000. `against` times the same
schedules here and in another checkout, by turns. None of them times metalearning.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

from benchmarks.processes import cost_of
from model_runner.engine import Jobs, Runner
from model_runner.jobs import Local
from model_runner.learner import Answer, Case, Options, Script, make_script
from model_runner.network.learners import FineTuned
from study.settings.design import PRESETS
from tests.studies import add_participant, new_study

PARTICIPANTS = 64
SIZES = (400, 4000)
TURNS = 2

# This runs in either checkout, so it uses only names that release 0.1.0 has too.
TIMED = """
import sys, time
from random import Random
from model_runner.learner import Options, make_script
from model_runner.registry import load_learner
from study.settings.design import PRESETS

name, design, count = sys.argv[1], PRESETS[sys.argv[2]], int(sys.argv[3])
scripts = []
for number in range(count):
    curriculum, rotation = design.conditions[number % len(design.conditions)]
    trials = design.schedule(curriculum, Random(number))
    scripts.append(make_script(trials, rotation, design.stimuli, str(number)))
learner = load_learner(name, Options(device="cpu"))
learner.answer([type(scripts[0])(**vars(scripts[0]) | {"steps": scripts[0].steps[:2]})])
start = time.process_time()
for at in range(0, count, learner.batch_size):
    learner.answer(scripts[at : at + learner.batch_size])
print(time.process_time() - start)
"""


def looped(learner: FineTuned, scripts: list[Script]) -> list[list[Answer]]:
    """One participant after another, with torch's own threads on every core."""
    with patch.object(FineTuned, "_logits_by_case", FineTuned._logits_by_case.__wrapped__):
        return [learner.answer([script])[0] for script in scripts]


def pooled(learner: FineTuned, scripts: list[Script], stack: int) -> list[list[Answer]]:
    """As `curriculab run` does it: a process for each core, taking `stack` at a time."""
    runner, answers = Runner(learner), {}

    def keep(case: Case, own: list[Answer]) -> None:
        answers[case.script] = own

    jobs = Jobs(Local(learner.workers), size=stack)
    jobs.run("Yoking", runner.answers, runner.cases(scripts), len(scripts), keep)
    return [answers[script] for script in scripts]


def speed(learner: FineTuned, preset: str) -> None:
    design, scripts = PRESETS[preset], []
    for number in range(PARTICIPANTS):
        curriculum, rotation = design.conditions[number % len(design.conditions)]
        trials = design.schedule(curriculum, Random(number), rotation)
        scripts.append(make_script(trials, rotation, design.stimuli, str(number)))
    ways = {
        "plain loop": looped,
        "a process a core, unstacked": partial(pooled, stack=1),
        f"a process a core, stacks of {learner.batch_size}": partial(
            pooled, stack=learner.batch_size
        ),
    }
    seconds, answers = [], []
    for name, way in ways.items():
        start = time.perf_counter()
        answers.append([answer for own in way(learner, scripts) for answer in own])
        seconds.append(time.perf_counter() - start)
        pairs = list(zip(answers[0], answers[-1], strict=True))
        same = sum(first.numbers == this.numbers for first, this in pairs)
        gap = max(np.abs(np.subtract(a.probabilities, b.probabilities)).max() for a, b in pairs)
        print(
            f"{name}: {seconds[-1]:.1f} s, {seconds[0] / seconds[-1]:.1f}×; {same:,} of"
            f" {len(pairs):,} answers match, and probabilities differ by {gap:.0e} at most",
            flush=True,
        )


def scale(preset: str) -> None:
    os.environ.pop("DATABASE_URL", None)  # never add made-up participants to a real study
    conditions = PRESETS[preset].conditions
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            study = new_study(Path(scratch) / "study", preset)
            for number in range(size):
                condition = conditions[number % len(conditions)]
                add_participant(study, *condition, seed=number, source="simulated")
            study.engine.dispose()
            cost = cost_of("run", "network", "--device", "cpu", "--study", study.folder)
            print(f"{size:,} participants: {cost}", flush=True)


def against(checkout: Path, preset: str, participants: int) -> None:
    for name in "network", "network-frozen":
        seconds = {checkout.resolve(): 0.0, Path(__file__).resolve().parents[1]: 0.0}
        for folder in [*seconds] * TURNS:
            command = [sys.executable, "-c", TIMED, name, preset, str(participants)]
            seconds[folder] += float(subprocess.check_output(command, cwd=folder))
        there, here = (total / TURNS / participants for total in seconds.values())
        print(
            f"{name}: {here:.3f} CPU s a participant here, {there:.3f} there: {here / there:.2f}×"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["speed", "scale", "against"])
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--participants", type=int, default=16)
    parser.add_argument("--preset", choices=PRESETS, default="short")
    args = parser.parse_args()
    if args.benchmark == "against":
        against(args.checkout or parser.error("give --checkout"), args.preset, args.participants)
    elif args.benchmark == "speed":
        speed(FineTuned("network", Options(device="cpu")), args.preset)
    else:
        scale(args.preset)


if __name__ == "__main__":
    main()
