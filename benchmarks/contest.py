"""Is the contest between models fair to a network that the fit has never met?

python -m benchmarks.contest PRESET SCHEDULES EACH [FOLDER]

On each schedule, EACH simulated people come from each rival and from network 11, which does not
ship and is metalearned if need be. Their parameters are planted as `recover` plants them, and as
many again have that network's defaults. Their clicks have a scatter of 0.4. As many more click
on random locations. People on one schedule share a fit's passes, which makes this affordable.
`standard` is cut to its unrotated conditions.
"""

import math
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from analysis.recovery import summaries
from model_runner.engine import Runner
from model_runner.fitting.recovery import LARGEST_PLANTED_LAPSE
from model_runner.fitting.search import fit_clicks
from model_runner.jobs import Local, cores
from model_runner.learner import Case, Options
from model_runner.probabilities import seeded
from model_runner.registry import load_learner
from model_runner.runs import Participant, folds_of
from model_runner.simulation import DrawnParticipant, click, draw_participants
from study.settings.design import PRESETS
from study.task.grid import Rotation
from study.task.likelihood import GUESS, Response, nearest_location

MODELS = ("network", "exemplar", "additive", "rule", "decay")
OUTSIDER, SCATTER = 11, 0.4
AT_DEFAULTS = "network at its defaults"


def simulated(name: str, runner: Runner, drawn: DrawnParticipant, count: int):
    """Each person's model, number, planted values and clicks. No fit uses their draw."""
    learner, rng = runner.learner, seeded(drawn.id, name)
    free = {} if name == AT_DEFAULTS else learner.free_parameters()
    idle = learner.idle_parameters(drawn.script)
    planted = [
        {k: p.at(rng.random()) for k, p in free.items() if k not in idle} for _ in range(count)
    ]
    cases = [Case(drawn.script, learner.parameter_values() | values) for values in planted]
    for number, rows in enumerate(runner.probabilities(cases, first_draw=1000, draws=1)):
        response = Response(rng.uniform(0, LARGEST_PLANTED_LAPSE), SCATTER)
        clicks = nearest_location(
            click(rows, drawn.script, response, rng), drawn.condition.rotation
        )
        yield (
            name,
            number,
            planted[number],
            Participant(drawn.script, folds_of(drawn.schedule), clicks),
        )


def clicking_at_random(drawn: DrawnParticipant, count: int):
    rng, folds = seeded(drawn.id, "random"), folds_of(drawn.schedule)
    for number in range(count):
        yield (
            "random",
            number,
            {},
            Participant(drawn.script, folds, rng.integers(25, size=len(folds))),
        )


def one_schedule(models: tuple[str, ...], each: int, drawn: DrawnParticipant):
    fitters = {name: Runner(load_learner(name, Options())) for name in models}
    outsider = Runner(load_learner("network", Options(seed=OUTSIDER)))
    makers = {AT_DEFAULTS: outsider} | fitters | {"network": outsider}
    made = [one for name in makers for one in simulated(name, makers[name], drawn, each)]
    made += clicking_at_random(drawn, each)
    parameters, fits = [], []
    for fitted, runner in fitters.items():
        results = fit_clicks(runner, [person for *_, person in made])
        for (name, n, truth, _), found in zip(made, results, strict=True):
            row = {"participant": f"{drawn.id}-{n}", **drawn.condition._asdict()}
            gain = found.log_likelihood / len(drawn.schedule) - math.log(GUESS)
            scores = {"log_likelihood": found.log_likelihood, "gain": gain}
            fits.append({"generating": name, "fitted": fitted} | row | scores)
            parameters += [
                {"learner": name, "parameter": key, "planted": value, **row}
                | {"fitted": found.parameters[key], "flat": key in found.flat}
                for key, value in truth.items()
                if name == fitted
            ]
    return parameters, fits


def contest(preset: str, schedules: int, each: int, models=MODELS, seed: int = 22):
    """Tables like `recover`'s: planted against fitted parameters, and every fit's likelihood."""
    design = PRESETS[preset]
    if preset == "standard":
        design = design.model_copy(update={"rotations": (Rotation.UNROTATED,)})
    parameters, fits = [], []

    def keep(drawn: DrawnParticipant, rows: tuple[list, list]) -> None:
        parameters.extend(rows[0])
        fits.extend(rows[1])
        print(f"Done: {drawn.id}", file=sys.stderr, flush=True)

    drawn = islice(draw_participants(design, seed), schedules)
    Local(cores()).run(partial(one_schedule, models, each), drawn, keep)
    return pd.DataFrame(parameters), pd.DataFrame(fits)


def main(preset: str, schedules: str, each: str, folder: str = "") -> None:
    parameters, fits = contest(preset, int(schedules), int(each))
    if folder:
        parameters.to_csv(Path(folder) / f"{preset}-parameters.csv", index=False)
        fits.to_csv(Path(folder) / f"{preset}-fits.csv", index=False)
    fits["win"] = summaries.wins(fits)
    for title, column, keys in [
        ("Nats a click over a guess", "gain", ["generating"]),
        ("Best for", "win", ["generating"]),
        ("Best for, by rotation", "win", ["rotation", "generating"]),
    ]:
        print(title, fits.pivot_table(column, keys, "fitted").round(3).to_string(), sep="\n")
    print(summaries.recovery(parameters).round(2).to_string(index=False))
    print(summaries.by_rotation(summaries.recovery, parameters).round(2).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
