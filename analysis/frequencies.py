"""How common each model is among people, by random-effects Bayesian model selection.

The method is Stephan et al.'s (2009), with Rigoux et al.'s (2014) protection against chance. As in
their VBA toolbox, the prior is worth one participant, shared equally between the models.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from analysis.geometry import Floats

_MOST_STEPS, _SETTLED = 10_000, 1e-9


class Frequencies(NamedTuple):
    """Each has one value for a model, and sums to 1."""

    frequency: Floats
    """The estimated share of people who follow the model."""
    exceedance: Floats
    """The protected probability that it is commoner than every other."""


def model_frequencies(log_likelihoods: Floats) -> Frequencies:
    """`log_likelihoods` is a table of participants by models, in nats."""
    evidence = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
    counts = prior = np.full(evidence.shape[1], 1 / evidence.shape[1])
    for _ in range(_MOST_STEPS):
        shares = special.softmax(evidence + special.digamma(counts), axis=1)
        before, counts = counts, prior + shares.sum(axis=0)
        if np.abs(counts - before).max() < _SETTLED:
            break

    # The log evidence that all models are equally common, and its lower bound if they are not.
    equal = special.logsumexp(evidence + np.log(prior), axis=1).sum()
    unequal = (shares * evidence + special.entr(shares)).sum()
    unequal += _log_beta(counts) - _log_beta(prior)
    risk = special.expit(equal - unequal)
    return Frequencies(counts / counts.sum(), (1 - risk) * _exceedance(counts) + risk * prior)


def _log_beta(counts: Floats) -> float:
    return float(special.gammaln(counts).sum() - special.gammaln(counts.sum()))


def _exceedance(counts: Floats) -> Floats:
    """The chance that each share of a Dirichlet distribution is the largest.

    Its shares are gamma variates over their sum, so this is the chance that one variate is above
    all the others. Integrating over its quantiles holds however many participants there are.
    """
    from scipy.integrate import quad

    def above_the_others(quantile: float, model: int) -> float:
        variate = special.gammaincinv(counts[model], quantile)
        return float(special.gammainc(np.delete(counts, model), variate).prod())

    # With `full_output`, a chance too near 0 to resolve gives no warning.
    chances = [quad(above_the_others, 0, 1, (k,), full_output=1)[0] for k in range(len(counts))]
    return np.asarray(np.array(chances) / sum(chances))
