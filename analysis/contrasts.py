"""Curriculum effects: in each learner, across rotations, and against the participants' own."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from enum import StrEnum
from typing import Any

import pandas as pd

from analysis.accuracy import accuracy, is_own
from analysis.geometry import chance
from analysis.inference import ALPHA, DIFFERENCE, contrast, hedges_g, holm, quasi_binomial
from study.task.curricula import CONTRASTS, CURRICULA
from study.task.grid import Rotation

FEWEST = 5
"""Participants that each group needs before a contrast is given a verdict."""

SMALL = 20
"""A smaller group can miss a whole kind of participant, such as the generalisers, and its interval
is then too narrow. That matters most beside a group twice its size, so those get no verdict."""

NEAR = 0.05
"""A mean this near to chance is at floor, and one this near to 1 is at ceiling."""

_KEYS = ["learner", "rotation", "cues", "contrast"]
_TEST = ["estimate", "ci_low", "ci_high", "n", "verdict", "hedges_g", "t", "df", "p", "p_holm"]
_GROUPS = ["mean_first", "mean_second", "sd_first", "sd_second", "n_first", "n_second"]
_GLM = ["chi2", "p_chi2"]
_LAST = ["method", "source"]

TableRow = dict[Hashable, Any]


class Verdict(StrEnum):
    """What a contrast allows one to say. The first that applies is given."""

    TOO_FEW = "too few"
    FLOOR = "floor"
    CEILING = "ceiling"
    POSITIVE = "positive"
    NEGATIVE = "negative"
    UNCLEAR = "unclear"


CLEAR = (Verdict.POSITIVE, Verdict.NEGATIVE)
LIMITS = (Verdict.FLOOR, Verdict.CEILING)


def named_contrasts(among: Collection[str] = CURRICULA) -> dict[str, tuple[str, str]]:
    """The contrasts between some curricula, under the names that tables give them."""
    return {"-".join(pair): pair for pair in CONTRASTS if all(name in among for name in pair)}


def contrast_label(name: str) -> str:
    """As in `blocked − interleaved`. A curriculum's own name may hold a hyphen."""
    return " − ".join(named_contrasts()[name])


def effects(trials: pd.DataFrame) -> pd.DataFrame:
    """Each contrast for each learner, rotation and kind of cue: the rows of `effects.csv`.

    The estimate is the difference between two groups' means of each participant's accuracy. A
    contrast with an empty group has no row.
    """
    floor = chance(trials) + NEAR
    rows = [
        key
        | _test_accuracy(groups, DIFFERENCE, floor)
        | _describe(groups[0]["accuracy"], "first")
        | _describe(groups[1]["accuracy"], "second")
        for key, groups in _pairs(accuracy(trials), ["rotation", "cues"])
    ]
    return _corrected(rows, [*_KEYS, *_TEST, *_GLM, *_GROUPS, *_LAST])


def interactions(trials: pd.DataFrame) -> pd.DataFrame:
    """Curriculum × rotation: each contrast when unrotated, minus the same one when rotated."""
    floor, rows = chance(trials) + NEAR, []
    for key, groups in _pairs(accuracy(trials), ["cues"]):
        cells = [group[group["rotation"] == rotation] for rotation in Rotation for group in groups]
        if all(map(len, cells)):
            rows.append(key | _test_accuracy(cells, (1, -1, -1, 1), floor))
    return _corrected(rows, ["learner", "cues", "contrast", *_TEST, *_GLM, *_LAST])


def differences(trials: pd.DataFrame) -> pd.DataFrame:
    """The participants' effect minus each model's, among the participants that it was yoked to.

    The contrast is taken of each participant's accuracy minus their own model's, so whatever made
    a schedule hard for both cancels out.
    """
    table, floor = accuracy(trials), chance(trials) + NEAR
    own = table.loc[is_own(table), ["participant", "cues", "accuracy"]]
    paired = table[~is_own(table)].merge(own.rename(columns={"accuracy": "own"}))
    rows = [
        key
        | _test([group["own"] - group["accuracy"] for group in groups], DIFFERENCE, (-1, 1))
        | {"verdict": _limit([g[who] for g in groups for who in ("own", "accuracy")], floor)}
        | {"participants_effect": groups[0]["own"].mean() - groups[1]["own"].mean()}
        | {"model_effect": groups[0]["accuracy"].mean() - groups[1]["accuracy"].mean()}
        for key, groups in _pairs(paired, ["rotation", "cues"])
    ]
    return _corrected(rows, [*_KEYS, *_TEST, "participants_effect", "model_effect", *_LAST])


def _pairs(table: pd.DataFrame, within: list[str]) -> Iterator[tuple[TableRow, list[pd.DataFrame]]]:
    """Every contrast that has participants on both sides, with those two groups."""
    keys = ["learner", "source", *within]
    for key, rows in table.groupby(keys):
        for name, pair in named_contrasts().items():
            groups = [rows[rows["curriculum"] == curriculum] for curriculum in pair]
            if all(map(len, groups)):
                yield dict(zip(keys, key, strict=True)) | {"contrast": name}, groups


def _describe(values: pd.Series, side: str) -> TableRow:
    return {f"mean_{side}": values.mean(), f"sd_{side}": values.std(), f"n_{side}": len(values)}


def _test(values: Sequence[pd.Series], weights: Sequence[int], span: tuple[int, int]) -> TableRow:
    found = contrast(values, weights, span)._asdict()
    return found | {"n": sum(map(len, values)), "hedges_g": hedges_g(values, weights)}


def _test_accuracy(groups: list[pd.DataFrame], weights: Sequence[int], floor: float) -> TableRow:
    values, correct, total = (
        [g[name] for g in groups] for name in ("accuracy", "correct", "total")
    )
    chi2, p = quasi_binomial(correct, total, weights)
    return _test(values, weights, (0, 1)) | {
        "chi2": chi2,
        "p_chi2": p,
        "verdict": _limit(values, floor),
    }


def _limit(accuracies: Sequence[pd.Series], floor: float) -> Verdict | None:
    """What, if anything, keeps these groups from showing an effect."""
    means = [values.mean() for values in accuracies]
    least, most = min(map(len, accuracies)), max(map(len, accuracies))
    if least < FEWEST or (least < SMALL and most >= 2 * least):
        return Verdict.TOO_FEW
    if max(means) <= floor:
        return Verdict.FLOOR
    return Verdict.CEILING if min(means) >= 1 - NEAR else None


def _corrected(rows: list[TableRow], columns: list[str]) -> pd.DataFrame:
    """Add Holm's p and the verdicts that rest on it.

    A family is one learner's rows, so running another model changes nothing about the people.
    """
    for learner in {row["learner"] for row in rows}:
        family = [row for row in rows if row["learner"] == learner]
        for row, p in zip(family, holm([row["p"] for row in family]), strict=True):
            sign = Verdict.POSITIVE if row["estimate"] > 0 else Verdict.NEGATIVE
            verdict = row["verdict"] or (sign if p < ALPHA else Verdict.UNCLEAR)
            row.update(p_holm=p, verdict=verdict.value)
    return pd.DataFrame(rows, columns=columns)
