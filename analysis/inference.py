"""Intervals and tests on plain arrays, each with one value for a participant (or a seed)."""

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
BUNCHED, NEAR_A_LIMIT = 0.1, 0.3
"""A group may lack a rare kind of participant if its quartiles are this close together, and its
median is this near to 0 or 1."""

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
    least_margin: float = 0,
    networks: Sequence[ArrayLike] = (),
) -> Estimate:
    """A weighted sum of groups' means, whose values lie within `span`.

    `answers` is how many answers each value averages. `least_margin` is how far the interval must
    reach on each side, as from `unseen_margin`. `networks` says, for each value of each group,
    which network of a population it rests on.

    `method` says where the interval came from:
    - `welch` is Welch's t, which lets variances differ;
    - `unseen` is `least_margin`, and `networks` the spread between networks, if either is wider;
    - `bound` is for groups that do not vary at all, and is the only one that uses `answers`;
    - `none` means that a group has only one value.
    """
    samples = [np.asarray(group, dtype=float) for group in groups]
    estimate = float(np.dot(weights, [sample.mean() for sample in samples]))
    if min(map(len, samples)) < 2:
        return Estimate(estimate)
    if max(np.ptp(sample) for sample in samples) < _ROUNDING:
        return _bound(estimate, samples, weights, span, answers)
    error, df, method = _standard_error(samples, weights, least_margin, networks)
    margin, t = float(_critical_t(df)) * error, estimate / error
    lowest, highest = np.sort(np.outer(weights, span)).sum(axis=0).tolist()
    low, high = max(estimate - margin, lowest), min(estimate + margin, highest)
    return Estimate(estimate, low, high, t, df, float(2 * special.stdtr(df, -abs(t))), method)


def mean(values: ArrayLike, span: tuple[float, float] = (0, 1)) -> Estimate:
    """One group's mean, with Student's interval."""
    return contrast([values], [1], span)


def welch(
    samples: Sequence[Floats], weights: Sequence[float], least_margin: Floats | float = 0
) -> tuple[Floats, ...]:
    """Estimate, standard error, degrees of freedom and p, along the samples' last axis.

    The error is raised where the 95% interval would reach less far than `least_margin`.
    """
    terms = list(zip(weights, samples, strict=True))
    estimate = np.sum([w * x.mean(axis=-1) for w, x in terms], axis=0)
    variances = np.stack([w**2 * x.var(axis=-1, ddof=1) / x.shape[-1] for w, x in terms], axis=-1)
    error = np.sqrt(variances.sum(axis=-1))
    with np.errstate(invalid="ignore", divide="ignore"):
        df = error**4 / (variances**2 / [x.shape[-1] - 1 for x in samples]).sum(axis=-1)
        if np.any(least_margin):
            error = np.fmax(error, least_margin / _critical_t(df))
        return estimate, error, df, 2 * special.stdtr(df, -np.abs(estimate / error))


def unseen_margin(accuracies: Sequence[Floats]) -> Floats:
    """How far a kind of participant that a group happens to lack could move a contrast.

    Where few people generalise, a small group may hold none of them. It then lies close together
    near the floor, and a t interval takes that for certainty. But n people only show that at most
    1 - 0.025^(1/n) of all people are unlike them (Clopper and Pearson's limit), and those could lie
    as near the ceiling as the rest do to the floor. The same holds the other way up.

    Each group holds participants along its last axis. The margin is 0 unless one is that bunched.
    """
    margins = []
    for group in accuracies:
        lower, median, upper = np.quantile(group, [0.25, 0.5, 0.75], axis=-1)
        bunched = (upper - lower <= BUNCHED) & (np.minimum(median, 1 - median) <= NEAR_A_LIMIT)
        unseen = 1 - (ALPHA / 2) ** (1 / group.shape[-1])
        margins.append(bunched * unseen * np.abs(1 - 2 * median))
    widest: Floats = np.max(margins, axis=0)
    return widest


def _standard_error(
    samples: list[Floats],
    weights: Sequence[float],
    least_margin: float,
    networks: Sequence[ArrayLike],
) -> tuple[float, float, str]:
    """The error, degrees of freedom and method of the widest interval that applies."""
    _, error, df, _ = map(float, welch(samples, weights))
    candidates = [(error, df, "welch"), (least_margin / float(_critical_t(df)), df, "unseen")]
    if networks and len(names := np.unique(np.concatenate(networks))) > 1:
        members = [np.equal.outer(names, own) for own in networks]
        candidates.append((_jackknife(samples, weights, members), len(names) - 1, "networks"))
    return max(candidates, key=lambda each: each[0] * float(_critical_t(each[1])))


def _jackknife(samples: list[Floats], weights: Sequence[float], members: list[Floats]) -> float:
    """The standard error with the network as a random effect, by leaving out each in turn.

    `members` holds each group's table of networks by participants. Where every network meets every
    group equally often, this is the error of a t-test on the networks' own contrasts.
    """
    shifts = np.zeros(count := len(members[0]))
    for weight, sample, member in zip(weights, samples, members, strict=True):
        others = len(sample) - member.sum(axis=1)
        shifts += weight * (member @ (sample - sample.mean())) / np.maximum(others, 1)
    return math.sqrt((count - 1) * np.mean(shifts**2))


def _critical_t(df: Floats | float) -> Floats:
    return np.asarray(special.stdtrit(df, 1 - ALPHA / 2))


def equivalence(
    groups: Sequence[ArrayLike],
    weights: Sequence[float],
    smallest: float,
    span: tuple[float, float] = (0, 1),
    *,
    answers: int = 1,
    least_margin: float = 0,
    networks: Sequence[ArrayLike] = (),
) -> float:
    """The p of two one-sided tests that a `contrast` is nearer to zero than `smallest`.

    It is under .05 when the 90% interval lies between `-smallest` and `smallest`.
    """
    samples = [np.asarray(group, dtype=float) for group in groups]
    found = contrast(samples, weights, span, answers=answers)
    if found.method == "none":
        return math.nan
    if found.method == "welch":
        error, df, _ = _standard_error(samples, weights, least_margin, networks)
        return float(welch_equivalence(found.estimate, error, df, smallest))
    if abs(found.estimate) >= smallest:
        return 1.0
    gaps = found.estimate - smallest, found.estimate + smallest
    return max(_bound(gap, samples, weights, span, answers).p for gap in gaps) / 2


def welch_equivalence(
    estimate: Floats | float, error: Floats | float, df: Floats | float, smallest: float
) -> Floats:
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
    few, many = (_critical_t(count - 1) for count in (participants, answers))
    independent *= (many / few) ** 2
    low, high = proportion_confint(accuracy * independent, independent, ALPHA, method="beta")
    return np.where(participants > 1, low, np.nan), np.where(participants > 1, high, np.nan)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's correction along the last axis. A test that could not be made is NaN and uncounted."""
    p = np.array(p_values, dtype=float)
    order = np.argsort(p, axis=-1)  # NaN comes last
    left = np.isfinite(p).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, axis=-1) * left, axis=-1)
    np.put_along_axis(p, order, np.minimum(stepped, 1), axis=-1)
    return p
