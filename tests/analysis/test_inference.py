import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_ind

from analysis.inference import (
    accuracy_interval,
    contrast,
    equivalence,
    hedges_g,
    holm,
    mean,
    quasi_binomial,
    unseen_margin,
)

accuracies = st.lists(st.integers(0, 32).map(lambda k: k / 32), min_size=2, max_size=12)


@pytest.mark.parametrize(
    ("blocked", "interleaved", "total", "from_r"),
    [
        ([160, 159, 160, 160, 160], [42, 158, 81, 17, 20], 160, "19.162"),
        ([55, 68, 54, 56, 56], [90, 90, 90, 90, 90], 90, "322.09"),
    ],
)
def test_the_quasi_binomial_test_matches_r(blocked, interleaved, total, from_r):
    result = quasi_binomial([blocked, interleaved], [total, total])
    assert f"{result.chi2:.5g}" == from_r
    assert result.p == pytest.approx(stats.chi2.sf(float(from_r), 1), rel=0.01)


def test_the_quasi_binomial_interaction_matches_two_whole_fits():
    rng = np.random.default_rng(1)
    totals = rng.integers(20, 60, (4, 7))
    successes = rng.binomial(totals, rng.beta(2, 3, (4, 7)))
    counts = np.column_stack([successes.ravel(), (totals - successes).ravel()])
    terms = np.repeat([[1, 0, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1]], 7, axis=0)
    full, additive = (sm.GLM(counts, terms[:, :k], sm.families.Binomial()).fit() for k in (4, 3))
    expected = (additive.deviance - full.deviance) / (full.pearson_chi2 / full.df_resid)
    assert quasi_binomial(successes, totals, (1, -1, -1, 1)).chi2 == pytest.approx(expected)


def test_the_quasi_binomial_test_is_undefined_when_nobody_varies():
    assert math.isnan(quasi_binomial([[9, 9], [3, 3]], [9, 9]).chi2)


def test_unequal_groups_get_welchs_interval():
    a, b = [0.9, 0.92, 0.95, 0.91], [0.2, 0.8, 0.5, 0.35, 0.6, 0.1, 0.75]
    ours, theirs = contrast([a, b]), stats.ttest_ind(a, b, equal_var=False)
    assert (ours.t, ours.df, ours.p) == pytest.approx((theirs.statistic, theirs.df, theirs.pvalue))
    assert (ours.ci_low, ours.ci_high) == pytest.approx(tuple(theirs.confidence_interval()))


@given(accuracies, accuracies)
def test_an_interval_has_width_is_possible_and_agrees_with_its_p(a, b):
    result = contrast([a, b])
    assert -1 <= result.ci_low <= result.estimate <= result.ci_high <= 1
    assert result.ci_low < result.ci_high
    assert (result.p < 0.05) == (result.ci_low > 0 or result.ci_high < 0)
    assert contrast([b, a]).ci_low == pytest.approx(-result.ci_high)


def test_identical_participants_do_not_give_certainty():
    exact = stats.binomtest(6, 6).proportion_ci()
    assert mean([1.0] * 6)[1:3] == pytest.approx((exact.low, 1))
    few, many = (contrast([[1.0] * n, [0.5] * n]) for n in (3, 50))
    assert few.method == "bound"
    assert few.ci_low < 0 < many.ci_low
    assert few.p > 0.05 > 1e-6 > many.p


def test_one_participant_gives_an_estimate_and_no_interval():
    result = contrast([[0.75], [0.25, 0.75]])
    assert (result.estimate, result.method) == (0.25, "none")
    assert math.isnan(result.ci_low)


def test_hedges_g_shrinks_cohens_d():
    assert hedges_g([[2, 3, 4], [0, 1, 2]]) == pytest.approx(2 * 0.8)


def test_holm_corrects_each_row_and_ignores_tests_that_could_not_be_made():
    corrected = holm([[math.nan, 0.04, 0.001], [0.6, 0.011, 0.01]])
    assert corrected.ravel() == pytest.approx([math.nan, 0.04, 0.002, 0.6, 0.03, 0.03], nan_ok=True)


def test_holm_matches_statsmodels():
    p = np.random.default_rng(1).uniform(0, 0.5, 12).round(1) ** 3
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_equivalence_is_two_one_sided_welch_tests():
    a, b = np.random.default_rng(1).uniform(0.4, 0.6, (2, 12))
    expected = ttost_ind(a, b[:7], -0.1, 0.1, usevar="unequal")[0]
    assert equivalence([a, b[:7]], (1, -1), 0.1) == pytest.approx(expected)


def test_an_interaction_of_infinite_log_odds_has_no_chi_square():
    """It was given as 0.00, with p = 1.000, however far apart the accuracies were."""
    groups = [[32] * 4, [3, 9, 5, 12], [32] * 4, [30, 29, 31, 28]]
    assert math.isnan(quasi_binomial(groups, [32] * 4, (1, -1, -1, 1)).chi2)


def test_one_stray_answer_hardly_changes_an_interval():
    nobody, stray = np.zeros(6), np.array([1 / 16, 0, 0, 0, 0, 0])
    moments = np.array([(x.mean(), x.var(ddof=1), 6, 96) for x in (nobody, stray)])
    low, high = accuracy_interval(*moments.T)
    assert low[0] == 0
    assert 0.03 < high[0] < high[1] < 0.1
    lows = [contrast([np.ones(6), x], answers=16).ci_low for x in (nobody, stray)]
    assert lows[0] == pytest.approx(lows[1], abs=0.03)


def test_with_networks_a_balanced_contrast_is_a_t_test_on_the_networks_own_contrasts():
    rng = np.random.default_rng(1)
    first = rng.normal(0.5, 0.1, (10, 1)) + rng.normal(0, 0.02, (10, 6))
    second, networks = rng.normal(0.4, 0.02, (10, 6)), [np.repeat(range(10), 6)] * 2
    groups, own = [first.ravel(), second.ravel()], first.mean(axis=1) - second.mean(axis=1)
    ours, theirs = contrast(groups, networks=networks), stats.ttest_1samp(own, 0)
    assert (ours.method, ours.df, ours.p) == ("networks", 9, pytest.approx(theirs.pvalue))
    assert (ours.ci_low, ours.ci_high) == pytest.approx(tuple(theirs.confidence_interval()))
    assert equivalence(groups, (1, -1), 0.2, networks=networks) == pytest.approx(
        stats.ttest_1samp(own, 0.2, alternative="less").pvalue
    )


def test_networks_that_agree_or_a_single_network_leave_welchs_interval():
    groups = [[0.2, 0.8] * 4, [0.1, 0.5] * 4]
    for networks in [1, 1, 2, 2, 3, 3, 4, 4], [7] * 8:
        assert contrast(groups, networks=[networks] * 2) == contrast(groups)


def test_a_group_of_guessers_leaves_room_for_generalisers_that_it_missed():
    guessers, uniform = np.tile([0.08, 0.1, 0.1, 0.12], 5), np.tile([0.16, 0.2], 10)
    margin = unseen_margin([guessers, uniform]).item()
    assert margin == pytest.approx(0.8 * stats.binomtest(0, 20).proportion_ci().high)
    assert unseen_margin([1 - guessers, 1 - uniform]) == pytest.approx(margin)
    found = contrast([guessers, uniform], least_margin=margin)
    assert (found.method, found.ci_high) == ("unseen", pytest.approx(margin - 0.08))
    assert contrast([guessers, uniform]).p < 0.05 < found.p
    assert unseen_margin([guessers + 0.4, np.linspace(0, 0.4, 20)]) == 0
