"""Intervals and tests on plain arrays, each with one value for a participant (or a seed)."""

import gc
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from analysis.geometry import Floats

ALPHA = 0.05
DIFFERENCE = (1, -1)
_ROUNDING = 1e-12


class Estimate(NamedTuple):
    """A value with its 95% interval and two-sided test. What cannot be estimated is NaN."""

    estimate: float
    ci_low: float = math.nan
    ci_high: float = math.nan
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan
    method: str = "none"


class ChiSquare(NamedTuple):
    """A statistic with one degree of freedom, and its p-value."""

    chi2: float
    p: float


def contrast(
    groups: Sequence[ArrayLike],
    weights: Sequence[float] = DIFFERENCE,
    span: tuple[float, float] = (0, 1),
    *,
    answers: int = 1,
) -> Estimate:
    """A weighted sum of independent groups' means, whose values lie within `span`.

    `method` says where the interval came from: `welch` is Welch's t, which lets variances differ;
    `bound` is for groups that do not vary at all; `none` means that a group has only one value.
    `answers` is how many answers each value averages. Only the bound uses it.
    """
    samples = [np.asarray(group, dtype=float) for group in groups]
    estimate = float(np.dot(weights, [sample.mean() for sample in samples]))
    if min(map(len, samples)) < 2:
        return Estimate(estimate)
    if max(np.ptp(sample) for sample in samples) < _ROUNDING:
        return _bound(estimate, samples, weights, span, answers)
    _, error, df, p = map(float, welch(samples, weights))
    margin = float(special.stdtrit(df, 1 - ALPHA / 2)) * error
    lowest, highest = np.sort(np.outer(weights, span)).sum(axis=0).tolist()
    low, high = max(estimate - margin, lowest), min(estimate + margin, highest)
    return Estimate(estimate, low, high, estimate / error, df, p, "welch")


def mean(values: ArrayLike, span: tuple[float, float] = (0, 1)) -> Estimate:
    """One group's mean, with Student's interval."""
    return contrast([values], [1], span)


def welch(samples: Sequence[Floats], weights: Sequence[float]) -> tuple[Floats, ...]:
    """Estimate, standard error, degrees of freedom and p, along the samples' last axis."""
    terms = list(zip(weights, samples, strict=True))
    estimate = np.sum([w * x.mean(axis=-1) for w, x in terms], axis=0)
    variances = np.stack([w**2 * x.var(axis=-1, ddof=1) / x.shape[-1] for w, x in terms], axis=-1)
    error = np.sqrt(variances.sum(axis=-1))
    with np.errstate(invalid="ignore", divide="ignore"):
        df = error**4 / (variances**2 / [x.shape[-1] - 1 for x in samples]).sum(axis=-1)
        return estimate, error, df, 2 * special.stdtr(df, -np.abs(estimate / error))


def equivalence(
    groups: Sequence[ArrayLike],
    weights: Sequence[float],
    smallest: float,
    span: tuple[float, float] = (0, 1),
    *,
    answers: int = 1,
) -> float:
    """The p of two one-sided tests that a `contrast` is nearer to zero than `smallest`.

    It is under .05 when the 90% interval lies between `-smallest` and `smallest`.
    """
    samples = [np.asarray(group, dtype=float) for group in groups]
    found = contrast(samples, weights, span, answers=answers)
    if found.method == "none":
        return math.nan
    if found.method == "welch":
        estimate, error, df, _ = welch(samples, weights)
        return float(welch_equivalence(estimate, error, df, smallest))
    if abs(found.estimate) >= smallest:
        return 1.0
    gaps = found.estimate - smallest, found.estimate + smallest
    return max(_bound(gap, samples, weights, span, answers).p for gap in gaps) / 2


def welch_equivalence(estimate: Floats, error: Floats, df: Floats, smallest: float) -> Floats:
    """`equivalence`, from what `welch` returns. The test against the nearer limit decides."""
    with np.errstate(invalid="ignore", divide="ignore"):
        p: Floats = special.stdtr(df, (np.abs(estimate) - smallest) / error)
    return p


def _bound(
    estimate: float,
    samples: list[Floats],
    weights: Sequence[float],
    span: tuple[float, float],
    answers: int,
) -> Estimate:
    """Where nobody differs from their group, a t interval would claim perfect certainty.

    But n answers that agree only show that at most 1 - 0.025^(1/n) of all answers differ
    (Clopper and Pearson's limit), and that share could lie at either end of the span. The groups'
    margins add in quadrature, and p is the level at which the interval would just reach zero.
    """
    from scipy.optimize import brentq

    sizes = np.array([len(sample) * answers for sample in samples])
    room = np.sort([w * (np.array(span) - x[0]) for w, x in zip(weights, samples, strict=True)])

    def margins(log_alpha: float) -> list[float]:
        unseen = 1 - np.exp((log_alpha - math.log(2)) / sizes)
        return [float(np.linalg.norm(unseen * side)) for side in room.T]

    def slack(log_alpha: float) -> float:
        return abs(estimate) - margins(log_alpha)[estimate < 0]

    below, above = margins(math.log(ALPHA))
    least = math.log(1e-300)
    log_p = 0 if slack(0) <= 0 else least if slack(least) >= 0 else brentq(slack, least, 0)
    return Estimate(estimate, estimate - below, estimate + above, p=math.exp(log_p), method="bound")


def hedges_g(groups: Sequence[ArrayLike], weights: Sequence[float] = DIFFERENCE) -> float:
    """The contrast in pooled standard deviations, corrected for the bias of small samples."""
    samples = [np.asarray(group, dtype=float) for group in groups]
    squares = sum(sample.var() * len(sample) for sample in samples)
    if min(map(len, samples)) < 2 or squares < _ROUNDING:
        return math.nan
    df = sum(len(sample) - 1 for sample in samples)
    estimate = np.dot(weights, [sample.mean() for sample in samples])
    return float(estimate / math.sqrt(squares / df) * (1 - 3 / (4 * df - 1)))


def quasi_binomial(
    successes: Sequence[ArrayLike],
    totals: Sequence[ArrayLike],
    weights: Sequence[float] = DIFFERENCE,
) -> ChiSquare:
    """The likelihood-ratio test, in a quasi-binomial GLM, that a contrast of log odds is zero.

    `successes` holds an array for each group; `totals` holds an array or one number for each.
    Dispersion is Pearson's, from the full model, as in R. The result is NaN if nobody varies, or
    if groups at 0% or 100% make the contrast infinity minus infinity, which any value fits.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    groups = [np.broadcast_arrays(k, n) for k, n in zip(successes, totals, strict=True)]
    pearson, infinities = 0.0, set()
    for (k, n), weight in zip(groups, weights, strict=True):
        rate = k.sum() / n.sum()
        if 0 < rate < 1:
            pearson += ((k - n * rate) ** 2 / (n * rate * (1 - rate))).sum()
        else:
            infinities.add(np.sign(weight * (rate - 0.5)))
    if min(len(k) for k, _ in groups) < 2 or pearson < _ROUNDING or len(infinities) > 1:
        return ChiSquare(math.nan, math.nan)
    dispersion = pearson / sum(len(k) - 1 for k, _ in groups)

    # The full model fits each group's total exactly, so the drop in deviance is the deviance of
    # the restricted model on those totals.
    counts = np.array([(k.sum(), (n - k).sum()) for k, n in groups], dtype=float)
    with warnings.catch_warnings(action="ignore"):  # a group at 0 or 1 has infinite log odds
        restricted = GLM(counts, linalg.null_space([weights]), family=Binomial()).fit()
    chi2 = max(0.0, float(restricted.deviance)) / dispersion
    return ChiSquare(float(chi2), float(special.chdtrc(1, chi2)))


def accuracy_interval(
    accuracy: Floats, variance: Floats, participants: Floats, answers: Floats
) -> tuple[Floats, Floats]:
    """Korn and Graubard's interval for a mean accuracy. `variance` is that between participants.

    It is Clopper and Pearson's, on the number of independent answers that would be as precise as
    the participants' mean is. Unlike Student's, it keeps a sensible width at 0% and 100%.
    """
    from statsmodels.stats.proportion import proportion_confint

    with np.errstate(invalid="ignore", divide="ignore"):
        independent = np.fmin(accuracy * (1 - accuracy) * participants / variance, answers)
    few, many = (special.stdtrit(count - 1, 1 - ALPHA / 2) for count in (participants, answers))
    independent *= (many / few) ** 2
    low, high = proportion_confint(accuracy * independent, independent, ALPHA, method="beta")
    return np.where(participants > 1, low, np.nan), np.where(participants > 1, high, np.nan)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's correction along the last axis. A test that could not be made is NaN and uncounted."""
    from statsmodels.stats.multitest import multipletests

    p = np.array(p_values, dtype=float)
    gc.freeze()  # statsmodels collects garbage in each call, which otherwise takes 70 ms
    try:
        for family in np.atleast_2d(p):
            if (made := np.isfinite(family)).any():
                family[made] = multipletests(family[made], method="holm")[1]
    finally:
        gc.unfreeze()
    return p
