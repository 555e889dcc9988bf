"""Yoking `network`: its speed against a plain loop, and its time and memory as a study grows.

python -m benchmarks.yoking speed [--preset NAME]
python -m benchmarks.yoking scale [--preset NAME]

`speed` answers 64 participants three ways, with the start of any worker processes included.
`scale` runs the whole command, database and all, on 400 and on 4,000. Neither times metalearning.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.processes import cost_of
from model_runner.jobs import Local
from model_runner.learner import Answer, Options, Script, answer_as, make_script
from model_runner.network.learners import FineTuned
from model_runner.network.online import follow
from study.settings.design import PRESETS
from tests.studies import add_participant, new_study

PARTICIPANTS = 64
SIZES = (400, 4000)


def looped(learner: FineTuned, scripts: list[Script]) -> list[list[Answer]]:
    """One participant after another, with torch's own threads on every core."""
    return [follow(learner.network, [script], learner.rule)[0] for script in scripts]


def pooled(learner: FineTuned, scripts: list[Script], stack: int) -> list[list[Answer]]:
    """As `curriculab run` does it: a process for each core, taking `stack` at a time."""
    answers: dict[Script, list[Answer]] = {}
    Local(learner.workers).run(
        partial(answer_as, learner, learner.identity()),
        (scripts[start : start + stack] for start in range(0, len(scripts), stack)),
        lambda batch, given: answers.update(zip(batch, given, strict=True)),
    )
    return [answers[script] for script in scripts]


def speed(learner: FineTuned, preset: str) -> None:
    design, scripts = PRESETS[preset], []
    for number in range(PARTICIPANTS):
        curriculum, rotation = design.conditions[number % len(design.conditions)]
        trials = design.schedule(curriculum, Random(number))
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["speed", "scale"])
    parser.add_argument("--preset", choices=PRESETS, default="short")
    args = parser.parse_args()
    learner = FineTuned("network", Options(device="cpu"))
    print(f"Weights {learner.identity()['weights'][:12]}, {learner.workers} cores", flush=True)
    if args.benchmark == "speed":
        speed(learner, args.preset)
    else:
        scale(args.preset)


if __name__ == "__main__":
    main()
