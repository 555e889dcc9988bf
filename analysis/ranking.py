"""Which model predicts each participant's clicks best, on trials that no fit has seen."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.accuracy import is_own
from analysis.agreement import IDEAL, UNIFORM, with_invalid_mass_spread
from analysis.frequencies import model_frequencies
from analysis.geometry import nearest_location
from analysis.ideal import ideal_near_clicks
from analysis.inference import mean
from study.storage.tables.runs import is_fit
from study.task.folds import LAPSES, fold
from study.task.likelihood import GUESS, NEAR, NEAR_COLUMNS, cross_validate

PREVIOUS = "own previous answer"
REFERENCES = (PREVIOUS, IDEAL, UNIFORM)
_TIE = 1e-6
"""Stored probabilities have 32 bits, so a smaller difference in nats a click is only rounding."""


def held_out(trials: pd.DataFrame, fitted: Collection[str] = ()) -> pd.DataFrame:
    """The held-out log-likelihood of each participant's clicks, under each model and reference.

    `gain` is in nats a click, over a uniform guess. A fit, or a learner named in `fitted`, already
    holds held-out predictions of clicks. Every other gets a scatter and a lapse as a fit would.
    A learner has a row only for a participant whose every click it gave a probability.
    """
    keys = ["learner", "source", "participant", "trial", "round"]
    own = trials[is_own(trials)].sort_values("trial", kind="stable", ignore_index=True)
    ideal = ideal_near_clicks(own)
    own = own.assign(click=nearest_location(own)).query("click >= 0")
    before = own.groupby(["participant", "colour", "animal"])["click"].shift()
    previous = NEAR[:, before.fillna(0).astype(int), own["click"]].T
    previous[before.isna()] = GUESS
    answers = with_invalid_mass_spread(trials)[keys + NEAR_COLUMNS].dropna(subset="p_click")
    learners = {str(name): rows for name, rows in answers.groupby("learner")} | {
        PREVIOUS: own[keys].join(pd.DataFrame(previous, own.index, NEAR_COLUMNS)),
        IDEAL: own[keys].join(ideal).dropna(subset="p_click"),
        UNIFORM: own[keys].assign(**dict.fromkeys(NEAR_COLUMNS, GUESS)),
    }
    final = {UNIFORM, *fitted, *filter(is_fit, learners)}
    parts = [_scored(rows, name in final).assign(learner=name) for name, rows in learners.items()]
    table = pd.concat(parts, ignore_index=True)
    table = table.merge(own.groupby(["participant", "source"]).size().reset_index(name="clicks"))
    table["gain"] = (table["log_likelihood"] / table["clicks"] - math.log(GUESS)).round(9) + 0.0
    return table[["learner", "source", "participant", "clicks", "log_likelihood", "gain"]]


def _scored(rows: pd.DataFrame, needs_no_response: bool) -> pd.DataFrame:
    who, participants = pd.factorize(rows["participant"])
    if needs_no_response:
        total = np.bincount(who, np.log(rows["p_click"]))
    else:
        folds = fold(rows["trial"].to_numpy(), rows["round"].to_numpy())
        by_fold, _ = cross_validate(rows[NEAR_COLUMNS].to_numpy(), who, folds)
        total = by_fold.sum(axis=1)[: len(participants)]
    return pd.DataFrame(
        {"participant": participants, "clicks": np.bincount(who), "log_likelihood": total}
    )


def ranking(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank the models in `held_out(trials)`, with the references among them for scale.

    The sample is that of the model with the most participants, so a trial run shrinks nothing.
    Models that cover it all get a `rank`, and count the participants that they are `best_for`. A
    uniform guess counts those for whom no model is better. `gap` is each learner's gain minus the
    first model's, paired over the participants that both have, on whom the first gains
    `first_gain`. The ranked models and the uniform guess share out `frequency` and `exceedance`.
    """
    columns = ["learner", "source", "rank", "n", "gain", "ci_low", "ci_high"]
    columns += ["gap", "gap_low", "gap_high", "best_for", "frequency", "exceedance", "first_gain"]
    gains = scores.pivot(index="participant", columns="learner", values="gain")
    if not (models := [name for name in gains if name not in REFERENCES]):
        return pd.DataFrame(columns=columns)
    widest = gains[models].count().idxmax()
    gains = gains[gains[widest].notna()].dropna(axis=1, how="all")
    ranked = gains.filter(models).dropna(axis=1)
    ranks = ranked.mean().rank(ascending=False, method="min")
    top = ranked.max(axis=1)
    wins = ranked[top > _TIE].ge(top[top > _TIE] - _TIE, axis=0).sum()
    wins[UNIFORM] = (top <= _TIE).sum()
    first, candidates = ranked[ranks.idxmin()], [*ranked, UNIFORM]
    nats = scores.pivot(index="participant", columns="learner", values="log_likelihood")
    found = model_frequencies(nats.loc[gains.index, candidates].to_numpy())
    shares = dict(zip(candidates, np.transpose(found), strict=True))
    rows = [
        (
            name,
            scores["source"].iloc[0],
            ranks.get(name),
            own.count(),
            *_interval(own),
            *_interval(own - first),
            wins.get(name),
            *shares.get(str(name), (math.nan, math.nan)),
            first[own.notna()].mean(),
        )
        for name, own in gains.items()
    ]
    table = pd.DataFrame(rows, columns=columns).astype({"rank": "Int64", "best_for": "Int64"})
    return table.sort_values("gap", ascending=False, kind="stable", ignore_index=True)


def ranking_by_rotation(scores: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """`ranking` within each rotation. `people` is any table with `participant` and `rotation`."""
    rotations = people.groupby("rotation")["participant"]
    tables = [
        ranking(scores[scores["participant"].isin(ids)]).assign(rotation=rotation)
        for rotation, ids in rotations
    ]
    nobody = ranking(scores[:0]).assign(rotation="")
    return pd.concat([table for table in tables if len(table)] or [nobody], ignore_index=True)


def _interval(values: pd.Series) -> tuple[float, float, float]:
    """The mean and Student's interval, which a learner compared with itself does not have."""
    widest = -math.log(min(LAPSES) * GUESS)
    found = mean(values.dropna(), (-widest, widest))
    if found.method != "welch":
        return found.estimate, math.nan, math.nan
    return found.estimate, found.ci_low, found.ci_high
