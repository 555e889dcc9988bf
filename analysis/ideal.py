"""An ideal rule learner, to give models' scores a scale.

It knows the 25 locations, and that colour sets one axis and animal the other. It weighs equally
every mapping that fits the feedback so far, and forgets nothing.
"""

import numpy as np
import pandas as pd

from analysis.geometry import Floats, nearest_location, target_index
from study.task.grid import CELLS, ROTATIONS_WITH_A_RULE, SIZE, Cell
from study.task.likelihood import NEAR, NEAR_COLUMNS, NO_CLICK
from study.task.schedule import Phase

SeenCells = dict[tuple[str, str], Cell]
"""The cell that was shown for each colour and animal."""


def ideal_near_clicks(own: pd.DataFrame) -> pd.DataFrame:
    """For participants' own rows, the trial table's `NEAR_COLUMNS` for this learner.

    They are NaN where the mapping has no rule, and for a participant with a gap in their trials, as
    the feedback there is unknown.
    """
    rows_given = own.index
    own = own[own["rotation"].isin(ROTATIONS_WITH_A_RULE)]
    own = own.assign(target=target_index(own), click=nearest_location(own))
    own = own.sort_values("trial", kind="stable")
    colour, animal, phase, target, click = (
        own[column].to_numpy() for column in ("colour", "animal", "phase", "target", "click")
    )
    p = NEAR[:, target, click].T.copy()
    for rows in own.groupby("participant").indices.values():
        seen: SeenCells = {}
        for row in rows:
            if _is_settled(seen):
                break
            p[row] = NEAR[:, click[row]] @ predict(seen, colour[row], animal[row])
            if phase[row] == Phase.STUDY:
                seen[colour[row], animal[row]] = CELLS[target[row]]
    numbers = own.groupby("participant")["trial"]
    whole = (numbers.transform("max") == numbers.transform("size")).to_numpy()
    p[~whole | (click == NO_CLICK)] = np.nan
    return pd.DataFrame(p, own.index, NEAR_COLUMNS).reindex(rows_given)


def predict(seen: SeenCells, colour: str, animal: str) -> Floats:
    """A cue's probability of lying in each of `CELLS`."""
    grids = []
    for colour_sets_x, by_colour, by_animal in _rules(seen):
        grid = np.outer(_along(by_colour, colour), _along(by_animal, animal))
        grids.append(grid if colour_sets_x else grid.T)
    # Either rule leaves equally many orders open, so the two weigh the same.
    probabilities: Floats = np.mean(grids, axis=0).ravel()
    return probabilities


def _rules(seen: SeenCells) -> list[tuple[bool, dict[str, int], dict[str, int]]]:
    """Each way of giving the axes to colour and animal that fits, with the coordinates known."""
    rules = []
    for axis in 0, 1:
        by_colour = {(colour, cell[axis]) for (colour, _), cell in seen.items()}
        by_animal = {(animal, cell[1 - axis]) for (_, animal), cell in seen.items()}
        if all(len(p) == len(set(dict(p).values())) for p in (by_colour, by_animal)):
            rules.append((axis == 0, dict(by_colour), dict(by_animal)))
    return rules


def _along(known: dict[str, int], name: str) -> Floats:
    free = [known[name] == i if name in known else i not in known.values() for i in range(SIZE)]
    return np.where(free, 1 / sum(free), 0.0)


def _is_settled(seen: SeenCells) -> bool:
    (_, by_colour, by_animal), *others = _rules(seen)
    return not others and min(len(by_colour), len(by_animal)) >= SIZE - 1
