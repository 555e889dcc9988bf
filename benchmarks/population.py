"""Whether the yoked networks' effects hold in each of the ten, and how large they are.

python -m benchmarks.population few-shot
python -m benchmarks.population orders|forgetting|accuracy [MODEL] [--schedules N] [--validation]

`few-shot` is the paper's test of context, on 100 held-out episodes for each seed.
`orders` uses `standard`, unrotated, and adds two curricula that change their order after round 1.
`forgetting` uses that preset. Unlike `curriculab predict`, this gives a seed's conditions the same
mappings and memory draws, and takes its intervals over seeds.
`accuracy` is for choosing a learning rule. It pools all the conditions of `forgetting`, on
validation schedules, and shows no effect.

The keys of `[network.yoked]` are options too, such as `--storing 0.3` or `--when-full displace`.
"""

import argparse
from itertools import count
from random import Random
from typing import Any

import pandas as pd
import torch

from analysis.inference import mean
from model_runner.learner import Options, make_script
from model_runner.network.cache import POPULATION, metalearn_population
from model_runner.network.episodes import STUDY_CUES, answer, episode_rows
from model_runner.network.population import Population
from model_runner.registry import load_learner
from model_runner.replication.episodes import SHIFTED, UNROTATED, draw_episodes
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.task.curricula import CURRICULA
from study.task.mappings import Split
from study.task.schedule import Phase
from study.task.stages import KIND_OF_GROUP

SWITCHES = {
    "blocked-first": {"cells": "cross", "order": ["blocked", *["interleaved"] * 13]},
    "interleaved-first": {"cells": "cross", "order": ["interleaved", *["blocked"] * 13]},
}
DESIGNS = {
    "orders": Design(
        curricula=(*Design().curricula, *SWITCHES), curriculum=SWITCHES, rotations=["unrotated"]
    ),
    "forgetting": PRESETS["forgetting"],
}
PAIRS = [
    ("blocked", "interleaved"),
    ("aligned", "misaligned"),
    ("blocked-first", "interleaved"),
    ("interleaved-first", "blocked"),
]


def scored_trials(
    model: str, design: Design, yoked: dict[str, Any], schedules: int, split: Split
) -> pd.DataFrame:
    """Every trial of every seed, with whether the network's answer was right."""
    options = Options(Settings(network={"yoked": yoked | {"draws": 1}}))
    population, people, scripts = Population(options.settings.network, None, "cpu"), [], []
    for seed in POPULATION:
        ids = (key for key in map(str, count()) if population.seed_for(key) == seed)
        for number, key in zip(range(schedules), ids, strict=False):
            for name, rotation in design.conditions:
                trials = design.schedule(name, Random(f"{seed}/{number}"), rotation, split)
                people.append(
                    ({"seed": seed, "schedule": number, "curriculum": name}, rotation, trials)
                )
                scripts.append(make_script(trials, rotation, design.stimuli, key))
    given = load_learner(model, options).answer(scripts)
    return pd.DataFrame(
        labels
        | {"rotation": rotation.value, "stage": trial.stage, "round": trial.round}
        | {"phase": trial.phase.value, "group": trial.group.value}
        | {"cues": KIND_OF_GROUP[trial.group].value}
        | {"right": reply.numbers == rotation.numbers(trial.cell)}
        for (labels, rotation, trials), answers in zip(people, given, strict=True)
        for trial, reply in zip(trials, answers, strict=True)
    )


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
            print(
                f"{rotation}, {cues}: {first} {by_seed[first].mean():.2f} − {second}"
                f" {by_seed[second].mean():.2f} = {_interval(by_seed[first] - by_seed[second])}"
            )


def print_stages(tests: pd.DataFrame) -> None:
    for stage, rows in tests.groupby("stage", sort=False):
        print(f"In the stage {stage}:")
        print_differences(rows)
        if len(extra := rows[rows["cues"] == "extra"]):
            print_differences(extra.assign(cues=extra["group"]))
            means = extra.pivot_table("right", "seed", ["curriculum", "rotation"])
            gaps = means["blocked"] - means["interleaved"]
            print(f"interaction on extra cues: {_interval(gaps['unrotated'] - gaps['scrambled'])}")


def print_rounds(tests: pd.DataFrame) -> None:
    print("Over all rounds:")
    print_differences(tests)
    print("In the last round:")
    print_differences(tests[tests["round"] == tests["round"].max()])
    print(tests.pivot_table("right", "curriculum", "round").round(2).to_string())
    print("Rise from the first round to the last, for each seed:")
    ends = tests.pivot_table("right", ["curriculum", "seed"], "round")
    print((ends.iloc[:, -1] - ends.iloc[:, 0]).unstack().round(2).to_string())


def _interval(by_seed: pd.Series) -> str:
    found, each = mean(by_seed, (-2, 2)), " ".join(f"{one:.2f}" for one in by_seed)
    return f"{found.estimate:+.2f} ({found.ci_low:.2f} to {found.ci_high:.2f}); by seed: {each}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["few-shot", "accuracy", *DESIGNS])
    parser.add_argument("model", nargs="?", default="network")
    parser.add_argument("--schedules", type=int, default=4, help="for each seed and condition")
    parser.add_argument("--validation", action="store_true")
    usual = Settings().network.yoked.model_dump(exclude={"numbers", "draws"})
    for name, value in usual.items():
        kind = float if name in ("storing", "lasting") else type(value)
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, default=value)
    args = parser.parse_args()
    if args.benchmark == "few-shot":
        print_few_shot()
        return

    tuning = args.benchmark == "accuracy"
    design = DESIGNS["forgetting" if tuning else args.benchmark]
    split = Split.VALIDATION if args.validation or tuning else Split.HELD_OUT
    yoked = {name: getattr(args, name) for name in usual}
    rows = scored_trials(args.model, design, yoked, args.schedules, split)
    if tuning:
        print(f"All trials: {_interval(rows.groupby('seed')['right'].mean())}")
        print(rows.pivot_table("right", "cues", "phase").round(3).to_string())
    else:
        show = print_stages if args.benchmark == "forgetting" else print_rounds
        show(rows[rows["phase"] == Phase.TEST])


if __name__ == "__main__":
    main()
