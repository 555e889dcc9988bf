"""Trial by trial: do a participant and the model yoked to them give the same answers?"""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.accuracy import is_own, means, measured
from analysis.ideal import ideal_near_clicks
from study.storage.tables.runs import is_fit
from study.task.folds import LAPSES
from study.task.likelihood import GUESS, NEAR_COLUMNS, RESPONSES, cross_validate

UNIFORM, IDEAL = "uniform guess", "ideal rule learner"
_KEYS = ["learner", "source", "rotation", "cues"]


def error_consistency(trials: pd.DataFrame) -> pd.DataFrame:
    """The mean over participants of `kappas`, for each model, rotation and kind of cue."""
    return means(kappas(trials), _KEYS, "kappa", span=(-1, 1))


def kappas(trials: pd.DataFrame) -> pd.DataFrame:
    """Each participant's error consistency with each model: κ = (c − e) / (1 − e).

    c is the share of trials that both get right or both get wrong, and e is the share that their
    accuracies alone would give. e is taken within rounds, as otherwise two learners who merely
    both improve would seem to agree. κ is NaN where e is 1.
    """
    rows = measured(trials, ["trial", "round", "correct"])
    own = rows.loc[is_own(rows), ["participant", "trial", "correct"]]
    both = rows[~is_own(rows)].merge(own.rename(columns={"correct": "own"}))
    both["same"] = both["correct"] == both["own"]
    unit = [*_KEYS, "participant"]
    rounds = both.groupby([*unit, "round"]).agg(
        trials=("same", "size"), same=("same", "sum"), p=("own", "mean"), q=("correct", "mean")
    )
    p, q = rounds["p"], rounds["q"]
    rounds["expected"] = rounds["trials"] * (p * q + (1 - p) * (1 - q))
    total = rounds.groupby(unit)[["trials", "same", "expected"]].sum()
    room = total["trials"] - total["expected"]
    kappa = (total["same"] - total["expected"]) / room.where(room > 0)
    return total[["trials"]].assign(kappa=kappa).reset_index()


def likelihood(trials: pd.DataFrame, fitted: Collection[str] = ()) -> pd.DataFrame:
    """How well each model's probabilities predict the participants' clicks.

    `pseudo_r2` is the mean over participants of `likelihoods`. It is 0 for a uniform guess and 1
    for certainty of every click. A model that gives no probabilities has no row, and nor has a fit
    or one named in `fitted`: it has each participant's own lapse, so see `analysis.ranking`.
    """
    fits = [name for name in trials["learner"].unique() if is_fit(name) or name in fitted]
    each = likelihoods(trials[~trials["learner"].isin(fits)] if fits else trials)
    worst = 1 - math.log(LAPSES[0] * GUESS) / math.log(GUESS)
    table = means(each, _KEYS, "pseudo_r2", span=(worst, 1))
    # Everyone scores the same only where a learner is, or has been fitted as, a uniform guess.
    table.loc[table["method"] == "bound", ["ci_low", "ci_high"]] = np.nan
    responses = each.groupby(_KEYS).agg({"lapse": "mean", "scatter": "mean", "trials": "sum"})
    return table.drop(columns="method").join(responses, on=_KEYS)


def likelihoods(trials: pd.DataFrame) -> pd.DataFrame:
    """The log-likelihood of each participant's clicks under each model and the two baselines.

    The scatter and lapse of `study.task.likelihood` are fitted on the other participants of the
    same rotation, so it takes two participants to get a row.
    """
    clicks = trials[is_own(trials)].reset_index(drop=True)
    ideal = clicks.assign(**ideal_near_clicks(clicks))
    baselines = measured(ideal, NEAR_COLUMNS).dropna(subset="p_click")
    models = measured(with_invalid_mass_spread(trials), NEAR_COLUMNS).dropna(subset="p_click")
    parts = [
        _cross_fitted(rows).assign(**dict(zip(_KEYS, map(str, key), strict=True)))
        for table in (
            models,
            baselines.assign(learner=IDEAL),
            baselines.assign(learner=UNIFORM, **dict.fromkeys(NEAR_COLUMNS, GUESS)),
        )
        for key, rows in table.groupby(_KEYS)
        if rows["participant"].nunique() > 1
    ]
    columns = [*_KEYS, "participant", "trials", "lapse", "scatter", "log_likelihood", "pseudo_r2"]
    if not parts:
        return pd.DataFrame(columns=columns)
    table = pd.concat(parts, ignore_index=True)[columns]
    return table.astype({key: pd.CategoricalDtype(table[key].unique()) for key in _KEYS})


def with_invalid_mass_spread(trials: pd.DataFrame) -> pd.DataFrame:
    """The table with what a model left of 1 spread evenly over the locations, in `NEAR_COLUMNS`.

    A table that was exported with `p_click` alone gives scatter nothing to work on.
    """
    spread = trials["p_invalid"] * GUESS
    return trials.assign(**{c: trials.get(c, trials["p_click"]) + spread for c in NEAR_COLUMNS})


def _cross_fitted(rows: pd.DataFrame) -> pd.DataFrame:
    who, participants = pd.factorize(rows["participant"])
    everyone, count = np.zeros_like(who), np.bincount(who)
    [log_likelihood], [best] = cross_validate(rows[NEAR_COLUMNS].to_numpy(), everyone, who)
    lapse, scatter = np.array(RESPONSES)[best].T
    return pd.DataFrame(
        {
            "participant": participants,
            "trials": count,
            "lapse": lapse,
            "scatter": scatter,
            "log_likelihood": log_likelihood,
            "pseudo_r2": (1 - log_likelihood / (count * math.log(GUESS))).round(12) + 0.0,
        }
    )
