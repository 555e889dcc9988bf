"""Small seeded versions of `python -m benchmarks.calibration`."""

from random import Random

import numpy as np
import pandas as pd
import pytest

from analysis.agreement import error_consistency
from analysis.contrasts import effects
from analysis.inference import contrast
from analysis.strategies import strategies, strategy_shares
from benchmarks.network_intervals import miss_rates
from tests.analysis import planted as known
from tests.analysis.planted import NULLS


def intervals(name, studies=1500):
    """The report's interval for one case, straight from each participant's accuracy."""
    groups = known.accuracies(name, np.random.default_rng(1), (50, 50), studies)
    return pd.DataFrame(map(contrast, zip(*groups, strict=True)))


@pytest.fixture(scope="module")
def studies():
    rng = np.random.default_rng(1)
    return pd.concat(effects(known.simulated_study(rng, yoked=False)) for _ in range(80))


@pytest.mark.parametrize("name", NULLS)
def test_about_one_interval_in_twenty_excludes_a_true_zero(name):
    assert 0.03 <= known.excludes(intervals(name)) <= 0.07


def test_whole_trial_tables_are_analysed_by_participant(studies):
    """Taking trials as the unit would exclude zero in most of these."""
    nulls = pd.concat(known.case(studies, name) for name in NULLS)
    assert len(nulls) == 240
    assert 0.01 <= known.excludes(nulls) <= 0.1


def test_a_planted_effect_is_recovered_as_often_as_power_predicts(studies):
    planted = known.case(studies, "planted effect")
    assert planted.estimate.mean() == pytest.approx(known.PLANTED, abs=3 * planted.estimate.sem())
    detected = known.excludes(intervals("planted effect"))
    assert detected == pytest.approx(known.predicted_power()["power"], abs=0.04)


def test_rare_generalisers_fool_few_intervals_at_little_cost_in_power():
    welchs, reported = known.rare_null_rates(0.1, 20, 4000)
    assert reported < 0.08 < 0.1 < welchs
    for name in list(known.ORDINARY)[:5]:
        welchs, reported = known.clear_rates(known.ORDINARY[name], 20, 1000)
        assert welchs - reported < 0.03


def test_the_report_calls_nothing_clear_that_a_missed_generaliser_could_explain():
    guessers, uniform = np.tile([2, 3, 3, 4], 5), np.tile([5, 6, 6, 7], 5)
    counts = {
        ("novel", "blocked", "rotated"): guessers,
        ("novel", "interleaved", "rotated"): uniform,
    }
    table = effects(known.count_table(human=counts, model=counts))
    assert list(table.method + " " + table.verdict) == ["unseen unclear", "welch negative"]


def test_networks_that_differ_from_each_other_do_not_make_a_true_model_differ():
    rng = np.random.default_rng(1)
    blocked, interleaved = (rng.normal(mean, 0.15, (200, 1)) for mean in (0.6, 0.4))
    groups = [own + rng.normal(0, 0.05, (200, 5)) for own in (blocked, interleaved)]
    fixed, random = miss_rates(groups, (1, -1), 200, 600)
    assert random < 0.08 < 0.2 < fixed


def test_planted_strategies_are_found_even_in_a_short_study():
    found = strategies(known.planted_strategies(Random(1), rounds=2, repeats=6))
    assert len(found) == 192
    assert known.classified_correctly(found) >= 0.95
    generalisers = found.groupby(found.participant.str.split().str[0]).generaliser.mean()
    assert (generalisers["both_axes"], generalisers["guessing"]) == (1, 0)
    shares = strategy_shares(found)
    assert shares.both_axes.mean() == pytest.approx(0.25, abs=0.02)
    assert (shares.ci_low < shares.generalisers).all()


def test_the_round_in_which_an_axis_was_acquired_is_found():
    found = strategies(known.planted_strategies(Random(1), rounds=8, repeats=1, start=4))
    found = found.set_index(found.participant.str.split().str[0])
    assert set(found.colour_round[["colour_axis", "both_axes"]]) == {4}
    assert set(found.animal_round[["animal_axis", "both_axes"]]) == {4}
    assert found.colour_round[["animal_axis", "guessing"]].isna().all()


def test_two_learners_who_merely_both_improve_are_not_consistent():
    trials = known.improving_learners(np.random.default_rng(1))
    assert error_consistency(trials).kappa.abs().max() < 0.01
    assert error_consistency(trials.assign(round=1)).kappa.min() > 0.25
