"""What a yoked network predicts on the `forgetting` preset, with no participants needed.

python -m benchmarks.prediction network [--seeds N] [--validation] [--rate R] [--epsilon E]

Accuracy is over all test trials, as in `effects.csv`. Each seed's conditions share their mappings,
and intervals are over seeds. Try other rules with `--validation` only.
"""

import argparse
from collections.abc import Iterator
from random import Random

import pandas as pd

from analysis.inference import mean
from model_runner.learner import Learner, Options, answer_as, make_script
from model_runner.registry import make_learner
from study.settings import Settings
from study.settings.design import PRESETS
from study.settings.network import Network, Yoked
from study.task.mappings import Split
from study.task.schedule import Group, Phase, make_schedule

DESIGN = PRESETS["forgetting"]


def probes(learner: Learner, split: Split, participants: int) -> Iterator[dict[str, object]]:
    seed, shape = learner.options.seed, {"rounds", "repeats", "probe_study_cues"}
    plan = DESIGN.model_dump(include=shape) | {"split": split}
    people = [
        (curriculum, rotation, make_schedule(curriculum, Random(f"{seed}/{number}"), **plan))
        for number in range(participants)
        for curriculum, rotation in DESIGN.conditions
    ]
    scripts = [make_script(trials, rotation, DESIGN.stimuli, "") for _, rotation, trials in people]
    given = answer_as(learner, learner.identity(), scripts)
    for (curriculum, rotation, trials), answers in zip(people, given, strict=True):
        for trial, answer in zip(trials, answers, strict=True):
            if trial.phase is Phase.TEST:
                right = answer.numbers == rotation.numbers(trial.cell)
                row = {"seed": seed, "curriculum": curriculum, "rotation": rotation, "right": right}
                yield row | {"cues": trial.group.value}
                if trial.group is not Group.NOVEL:
                    yield row | {"cues": "study"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["network", "network-frozen", "network-scratch"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--participants", type=int, default=4, help="for each seed and condition")
    parser.add_argument("--validation", action="store_true")
    for name, default in Yoked():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()
    rule = Yoked(rate=args.rate, epsilon=args.epsilon, steps=args.steps)
    settings = Settings(network=Network(yoked=rule))
    split = Split.VALIDATION if args.validation else Split.HELD_OUT

    learners = (make_learner(args.model, Options(settings, n + 1)) for n in range(args.seeds))
    rows = pd.DataFrame(row for one in learners for row in probes(one, split, args.participants))
    table = rows.pivot_table("right", ["cues", "rotation", "seed"], "curriculum")
    print(f"{args.model}, {rule}, {split} mappings: blocked, interleaved, and their difference")
    for (cues, rotation), seeds in table.groupby(["cues", "rotation"]):
        gap, low, high = mean(seeds["blocked"] - seeds["interleaved"], (-1, 1))[:3]
        print(
            f"{cues:>5} {rotation:>9}  {seeds['blocked'].mean():.2f}"
            f"  {seeds['interleaved'].mean():.2f}  {gap:+.2f} [{low:.2f}, {high:.2f}]"
        )


if __name__ == "__main__":
    main()
