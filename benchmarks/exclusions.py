"""How often the two rules on clicks flag each kind of simulated participant, by condition.

python -m benchmarks.exclusions [IDEAL LEARNERS] [OTHERS]

The numbers are for each condition of each preset.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from analysis.ideal import predict
from study.settings.design import PRESETS, Design
from study.settings.presets import preset_settings
from study.task.clicking import FIRST_CUES, StudyClick, first_sight_share, same_spot_share
from study.task.grid import CELLS, Point, Rotation
from study.task.schedule import Condition, Phase, Trial

Clicker = Callable[[list[Trial], Rotation, Random], Iterator[Point]]
"""Gives a click for each study trial."""

RULES = preset_settings("standard").exclusions
AIM_SD = 0.1


def ideal(trials: list[Trial], rotation: Rotation, rng: Random) -> Iterator[Point]:
    """Knows the grid and the kind of mapping, forgets nothing, and clicks a likeliest location."""
    seen = {}
    for trial in trials:
        if trial.cue in seen or (rotation.has_rule and len(seen) >= FIRST_CUES):
            best = [trial.cell]
        elif rotation.has_rule:
            chances = predict(seen, *trial.cue)
            best = [CELLS[n] for n in (chances > chances.max() - 1e-9).nonzero()[0]]
        else:
            best = [cell for cell in CELLS if cell not in seen.values()]
        yield rotation.location(rng.choice(best))
        seen[trial.cue] = trial.cell


def reader(trials: list[Trial], rotation: Rotation, rng: Random) -> Iterator[Point]:
    """Reads each location from the page's traffic."""
    return (_aimed(rotation.location(trial.cell), rng) for trial in trials)


def centre_when_unsure(
    storing: float, forgetting: float, trials: list[Trial], rotation: Rotation, rng: Random
) -> Iterator[Point]:
    """Stores a feedback by chance, and at each feedback may forget each cue."""
    known = []
    for trial in trials:
        yield _aimed(rotation.location(trial.cell) if trial.cue in known else Point(0, 0), rng)
        known = [cue for cue in known if rng.random() >= forgetting]
        if trial.cue not in known and rng.random() < storing:
            known.append(trial.cue)


def _aimed(point: Point, rng: Random) -> Point:
    return Point(rng.gauss(point.x, AIM_SD), rng.gauss(point.y, AIM_SD))


def study_clicks(
    design: Design, condition: Condition, clicker: Clicker, rng: Random
) -> list[StudyClick]:
    curriculum, rotation = condition
    trials = [t for t in design.schedule(curriculum, rng, rotation) if t.phase is Phase.STUDY]
    clicks = zip(trials, clicker(trials, rotation, rng), strict=True)
    return [StudyClick(t.cue, rotation.location(t.cell), click) for t, click in clicks]


def knew(clicks: list[StudyClick]) -> bool:
    return first_sight_share(clicks) > RULES.max_first_sight


def same_spot(clicks: list[StudyClick]) -> bool:
    return same_spot_share(clicks) > RULES.max_same_spot


def main(learners: int = 2000, others: int = 200) -> None:
    rows = {
        "knew the locations: ideal learner": (knew, ideal, learners),
        "knew the locations: reads the traffic": (knew, reader, others),
        **{
            f"same spot: stores {storing:.0%}, forgets {forgetting:.0%}": (
                same_spot,
                partial(centre_when_unsure, storing, forgetting),
                others,
            )
            for storing, forgetting in [(1, 0), (0.8, 0.02), (0.5, 0.05), (0.25, 0.05), (0, 0)]
        },
    }
    for preset, design in PRESETS.items():
        print(preset, *(f"{curriculum}/{rotation}" for curriculum, rotation in design.conditions))
        for name, (flags, clicker, count) in rows.items():
            rng = Random(f"{preset} {name}")
            flagged = [
                sum(flags(study_clicks(design, condition, clicker, rng)) for _ in range(count))
                for condition in design.conditions
            ]
            print(f"  {name}: {flagged} of {count} each", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
