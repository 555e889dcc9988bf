"""Whether the yoked networks' effects hold in each of the ten, and how large they are.

python -m benchmarks.population few-shot
python -m benchmarks.population orders [MODEL] [--storing P] [--schedules N]
python -m benchmarks.population forgetting [MODEL] [--storing P] [--schedules N]

`few-shot` is the paper's test of context, on 100 held-out episodes for each seed.
`orders` uses `standard`, unrotated, and adds two curricula that change their order after round 1.
`forgetting` uses that preset, in all three rotations. Unlike `curriculab predict`, this gives a
seed's conditions the same mappings and memory draws, and takes its intervals over seeds.

To try another learning rule, add `--validation` with `--rate`, `--epsilon` or `--steps`.
"""

import argparse
from collections.abc import Iterator
from random import Random

import pandas as pd
import torch

from analysis.inference import mean
from model_runner.learner import Options, make_script
from model_runner.network.cache import POPULATION, metalearn_population
from model_runner.network.episodes import STUDY_CUES, answer, episode_rows
from model_runner.registry import make_learner
from model_runner.replication.episodes import SHIFTED, UNROTATED, draw_episodes
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.task.curricula import CURRICULA
from study.task.grid import Rotation
from study.task.mappings import Split
from study.task.schedule import Phase

SWITCHES = {
    "blocked-first": {"cells": "cross", "order": ["blocked", *["interleaved"] * 13]},
    "interleaved-first": {"cells": "cross", "order": ["interleaved", *["blocked"] * 13]},
}
DESIGNS = {
    "orders": Design(
        curricula=(*Design().curricula, *SWITCHES), curriculum=SWITCHES, rotations=["unrotated"]
    ),
    "forgetting": PRESETS["forgetting"].model_copy(update={"rotations": tuple(Rotation)}),
}
PAIRS = [
    ("blocked", "interleaved"),
    ("aligned", "misaligned"),
    ("blocked-first", "interleaved"),
    ("interleaved-first", "blocked"),
]


def scored_trials(args: argparse.Namespace, seed: int) -> Iterator[dict[str, object]]:
    design = DESIGNS[args.benchmark]
    rule = {name: getattr(args, name) for name in ("storing", "rate", "epsilon", "steps")}
    settings = Settings(network={"yoked": rule | {"draws": 1}})
    split = Split.VALIDATION if args.validation else Split.HELD_OUT
    people, scripts = [], []
    for key in (f"{seed}/{number}" for number in range(args.schedules)):
        for name, rotation in design.conditions:
            trials = design.schedule(name, Random(key), rotation, split)
            people.append((name, rotation, trials))
            scripts.append(make_script(trials, rotation, design.stimuli, key))
    given = make_learner(args.model, Options(settings, seed)).answer(scripts)
    for (name, rotation, trials), answers in zip(people, given, strict=True):
        for trial, reply in zip(trials, answers, strict=True):
            if trial.phase is Phase.TEST:
                labels = {"seed": seed, "curriculum": name, "rotation": rotation.value}
                right = reply.numbers == rotation.numbers(trial.cell)
                yield labels | {"cues": trial.group.value, "round": trial.round, "right": right}


def print_few_shot() -> None:
    rows = []
    for seed, trained in metalearn_population(Settings().network, POPULATION, "cpu").items():
        for task in UNROTATED, SHIFTED:
            for name in CURRICULA:
                drawn = draw_episodes(Design(), seed, range(1, 101), Split.HELD_OUT, [name], [task])
                episodes = torch.tensor([episode_rows(one.trials, task.numbers) for one in drawn])
                given = answer(trained.network, episodes, slice(STUDY_CUES, None))
                right = (given == episodes[:, STUDY_CUES:, 2:]).all(-1).float().mean()
                labels = {"seed": seed, "curriculum": name, "rotation": task.name, "cues": "novel"}
                rows.append(labels | {"right": float(right)})
    table = pd.DataFrame(rows)
    print(table.pivot_table("right", ["rotation", "curriculum"], "seed").round(3).to_string())
    print_differences(table)


def print_differences(rows: pd.DataFrame) -> None:
    for (rotation, cues), some in rows.groupby(["rotation", "cues"]):
        by_seed = some.pivot_table("right", "seed", "curriculum")
        for first, second in (pair for pair in PAIRS if pair[0] in by_seed):
            gaps = by_seed[first] - by_seed[second]
            gap = mean(gaps, (-1, 1))
            print(
                f"{rotation}, {cues}: {first} {by_seed[first].mean():.2f} − {second}"
                f" {by_seed[second].mean():.2f} = {gap.estimate:+.2f} ({gap.ci_low:.2f} to"
                f" {gap.ci_high:.2f}); by seed: {' '.join(f'{one:.2f}' for one in gaps)}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["few-shot", *DESIGNS])
    parser.add_argument(
        "model",
        nargs="?",
        default="network",
        choices=["network", "network-frozen", "network-scratch"],
    )
    parser.add_argument("--schedules", type=int, default=4, help="for each seed and condition")
    parser.add_argument("--validation", action="store_true")
    usual = Settings().network.yoked
    for name, kind in {"storing": float, "rate": float, "epsilon": float, "steps": int}.items():
        parser.add_argument(f"--{name}", type=kind, default=getattr(usual, name))
    args = parser.parse_args()
    if args.benchmark == "few-shot":
        print_few_shot()
        return

    rows = pd.DataFrame(row for seed in POPULATION for row in scored_trials(args, seed))
    print("Over all rounds:")
    print_differences(rows)
    if args.benchmark == "forgetting":
        print(f"Study cues, in all conditions: {rows['right'][rows['cues'] != 'novel'].mean():.2f}")
    else:
        print("In the last round:")
        print_differences(rows[rows["round"] == rows["round"].max()])
        print(rows.pivot_table("right", "curriculum", "round").round(2).to_string())
        print("Rise from the first round to the last, for each seed:")
        ends = rows.pivot_table("right", ["curriculum", "seed"], "round")
        print((ends.iloc[:, -1] - ends.iloc[:, 0]).unstack().round(2).to_string())


if __name__ == "__main__":
    main()
