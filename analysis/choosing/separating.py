"""The hypotheses that one model's studies would support, and another's would not."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import stats

from analysis.choosing.candidates import Candidate
from analysis.choosing.studies import People, Studies
from analysis.comparisons import Comparison, all_comparisons
from analysis.geometry import Floats
from analysis.hypotheses import conclusions
from analysis.inference import ALPHA
from analysis.prediction.sweep import sets_of
from analysis.simulated_studies import MOST_DRAWN
from analysis.verdicts import Conclusion
from study.settings import Settings
from study.settings.analysis import Analysis, Hypothesis
from study.task.measures import LAST, Measure
from study.task.trial_sets import counted_in

LEAST_LEAD = 0.25
"""By how much more often one model's studies must support a hypothesis than the other's."""

SIGNS = {"positive": 1, "negative": -1}


class Separating(NamedTuple):
    hypothesis: Hypothesis
    comparison: Comparison
    supported: list[float]
    """For each model, the share of its studies whose report would call it supported."""


def separating_hypotheses(
    winner: Candidate, pools: Sequence[People], sd: float, smallest: float
) -> list[Separating]:
    """For each model and each rival, the one hypothesis that most favours it, if any does."""
    design, measures = winner.design, _measures(winner)
    sizes = sets_of(design)
    within = np.array([counted_in(measure, sizes, design.all_stages) for measure in measures])
    studies = Studies(design, sd, within * np.array(list(sizes.values()), dtype=float))
    everyone, rng = np.arange(len(pools[0].shares)), np.random.default_rng
    means = [studies.expected(people, everyone, rng(1)) for people in pools]
    possible = all_comparisons(design.conditions, measures, Settings(design=design))
    if not (chosen := _most_favouring(possible, measures, studies, means, winner.analysed)):
        return []
    hypotheses = tuple(_hypothesis(*each) for each in chosen)
    analysis = Analysis(smallest_effect=smallest, hypotheses=hypotheses)
    settings = Settings(design=design, analysis=analysis)
    cells = dict.fromkeys((c.measure, condition) for c, _ in chosen for condition in c.conditions)
    supported = []
    for own in means:
        accuracies, shared = {}, rng(2)
        for measure, condition in cells:
            at = measures.index(measure)
            mean = own[:, design.conditions.index(condition), at, None]
            trials = int(studies.trials[at].sum())
            accuracies[measure, condition] = _people(mean, sd, trials, winner.analysed, shared)
        supported.append((conclusions(accuracies, settings) == Conclusion.SUPPORTED).mean(axis=1))
    return [
        Separating(hypothesis, comparison, shares.tolist())
        for hypothesis, (comparison, _), shares in zip(
            hypotheses, chosen, np.transpose(supported), strict=True
        )
    ]


def _measures(winner: Candidate) -> list[Measure]:
    """The whole task's, each stage's, and the last round's. The plainest name for each set."""
    design = winner.design
    parts = [("", ""), *((stage.name, "") for stage in design.stages), ("", LAST)]
    every = [Measure(whole.cues, *part) for part in parts for whole in design.measures]
    sizes, found = sets_of(design), dict[tuple[bool, ...], Measure]()
    for measure in every:
        if any(sets := counted_in(measure, sizes, design.all_stages)):
            found.setdefault(tuple(sets), measure)
    return list(found.values())


def _most_favouring(
    possible: list[Comparison],
    measures: list[Measure],
    studies: Studies,
    means: list[Floats],
    size: int,
) -> list[tuple[Comparison, str]]:
    """By a normal approximation to the report's test, corrected for one hypothesis a pair."""
    pairs = list(permutations(range(len(means)), 2))
    critical, power = stats.norm.isf(ALPHA / 2 / len(pairs)), {}
    variances = [np.add(*studies.variances(own)) / size for own in means]
    for comparison in possible:
        places = [studies.design.conditions.index(each) for each in comparison.conditions]
        at = slice(None), places, measures.index(comparison.measure)
        z = [
            own[at] @ comparison.weights / np.sqrt(variance[at].sum(axis=1))
            for own, variance in zip(means, variances, strict=True)
        ]
        for expect, sign in SIGNS.items():
            power[comparison, expect] = stats.norm.cdf(sign * np.array(z) - critical).mean(axis=1)
    chosen: dict[tuple[Comparison, str], None] = {}
    for favoured, rival in pairs:
        leads = {key: shares[favoured] - shares[rival] for key, shares in power.items()}
        if leads and max(leads.values()) >= LEAST_LEAD:
            chosen[max(leads, key=leads.__getitem__)] = None
    return list(chosen)


def _hypothesis(comparison: Comparison, expect: str) -> Hypothesis:
    named = {key: comparison.columns[key] for key in ("contrast", "rotation", "cues")}
    parts = {key: value for key in ("stage", "rounds") if (value := comparison.columns[key])}
    return Hypothesis.model_validate(named | parts | {"expect": expect})


def _people(mean: Floats, sd: float, trials: int, size: int, rng: np.random.Generator) -> Floats:
    """Accuracies as [study, participant], with the variance that `Studies.variances` gives."""
    concentration, drawn = 1 / (4 * sd**2) - 1, min(size, MOST_DRAWN)
    true = rng.beta(mean * concentration, (1 - mean) * concentration, (len(mean), drawn))
    # Fewer who vary less have the mean and the standard error of the whole sample.
    return np.asarray(mean + np.sqrt(drawn / size) * (rng.binomial(trials, true) / trials - mean))
