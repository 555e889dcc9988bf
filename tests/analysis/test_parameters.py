from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

from analysis.contrasts import COLUMNS
from analysis.parameters import (
    parameter_effects,
    parameter_hypotheses,
    parameters,
    parameters_by_condition,
    with_conditions,
)
from analysis.provenance import FittedValues
from analysis.report.parameter_lines import hypothesised_parameter_lines, undetermined
from benchmarks.parameter_effects import found_rates
from study.settings import Settings

PAIR = {"contrast": "blocked-interleaved", "rotation": "unrotated"}
LOWER = PAIR | {"model": "m", "parameter": "storing", "expect": "negative"}


def planned(*hypotheses):
    return Settings(analysis={"hypotheses": hypotheses})


def fitted(**curricula):
    """Each curriculum lists its participants' values, and perhaps their details too."""
    fits, people = {}, []
    for curriculum, own in curricula.items():
        for each in own:
            values, details = each if isinstance(each, tuple) else (each, {})
            details = {} if details is None else {"flat": [], "log": ["rate"]} | details
            fits[name := str(len(fits))] = FittedValues.of(values, details)
            people.append({"participant": name, "curriculum": curriculum})
    people = pd.DataFrame(people).assign(source="human", rotation="unrotated")
    return parameters([SimpleNamespace(learner="m-fitted", fits=fits)]), people


def test_a_value_that_the_clicks_did_not_determine_is_never_given():
    usual = {"storing": 0.5, "lapse": 0.2}
    table, people = fitted(
        blocked=[
            usual,
            (usual | {"storing": 0.1}, {"flat": ["storing"]}),
            (usual | {"storing": 1}, {"at_limit": ["storing"]}),
            ({"storing": 0.1, "lapse": 1}, None),
        ]
    )
    storing = table[table.parameter == "storing"]
    assert list(storing.status) == ["estimated", "flat", "at limit", "flat"]
    assert list(storing.value.dropna()) == [0.5, 1]
    row = parameters_by_condition(with_conditions(table, people)).iloc[1]
    assert list(row[["parameter", "n", "median", "flat", "at_limit"]]) == ["storing", 2, 0.75, 2, 1]
    flat, at_limit, unchecked = undetermined(table)
    assert "flat, and no value is given, for storing in 2 of 4" in flat
    assert "end of its range for storing in 1 of 4" in at_limit
    assert "Fit it again" in unchecked


def test_a_planted_difference_is_welchs_test_and_a_rate_is_compared_on_logarithms():
    rng = np.random.default_rng(1)
    storing = rng.normal([[0.3], [0.6]], 0.1, (2, 12))
    rates = 10 ** rng.uniform(-5, -3, (2, 12))
    blocked, interleaved = (
        [{"storing": s, "rate": r} for s, r in zip(*own, strict=True)]
        for own in zip(storing, rates, strict=True)
    )
    flat = {"storing": 1, "rate": 1}, {"flat": ["storing", "rate"]}
    values = with_conditions(*fitted(blocked=[*blocked, flat], interleaved=interleaved))
    table = parameter_effects(values, settings := planned(LOWER))
    assert list(table) == [*COLUMNS, "parameter"]
    rate, found = (table[table.parameter == name].iloc[0] for name in ("rate", "storing"))
    welch = stats.ttest_ind(*storing, equal_var=False)
    assert (found.ci_low, found.ci_high) == pytest.approx(tuple(welch.confidence_interval()))
    assert (found.n, found.exploratory, found.p_holm) == (24, False, found.p)
    assert rate.p == pytest.approx(stats.ttest_ind(*np.log10(rates), equal_var=False).pvalue)
    assert (rate.method, rate.verdict, rate.exploratory) == ("welch on log10", "unclear", True)
    assert parameter_hypotheses(table, settings).conclusion.item() == "supported"


def test_a_null_is_seldom_found_among_values_piled_on_a_coarse_grid():
    pool = pd.DataFrame({"value": [0.03, 0.1, 0.25, 1, 1, 1, np.nan], "log": False})
    pool = pool.assign(learner="m-fitted", rotation="scrambled")
    assert sum(found_rates([pool, pool], 20, 300)) < 0.08
    assert found_rates([pool[:4], pool[2:]], 20, 50)[0] > 0.8


def test_a_hypothesis_that_cannot_be_tested_says_why_and_still_counts_in_the_correction():
    own = [{"storing": value, "rate": 1e-3} for value in (0.1, 0.2, 0.3, 0.4, 0.5)]
    table, people = fitted(blocked=own, interleaved=[v | {"storing": 0.9} for v in own])
    others = {"model": "other"}, {"parameter": "storring"}, {"parameter": "rate"}
    settings = planned(LOWER, *(LOWER | each for each in others))
    effects = parameter_effects(with_conditions(table, people), settings)
    tested = parameter_hypotheses(effects, settings)
    assert tested.p_holm[0] == pytest.approx(4 * tested.p[0])
    tables = {"hypotheses": tested, "parameters": table, "participant_accuracy": people}
    first, *lines = hypothesised_parameter_lines(tables)
    assert (first.claim, first.estimate) == (
        "Fitted storing is lower in blocked than in interleaved",
        "−0.6",
    )
    assert [(line.status, line.remark) for line in lines] == [
        ("undecided", "this report has no such fit"),
        ("undecided", "that fit has only storing and rate"),
        ("undecided", "everybody has the same value"),
    ]


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        (PAIR | {"expect": "none"}, "should give cues"),
        (LOWER | {"model": None}, "both model and parameter"),
        (LOWER | {"cues": "novel"}, "no cues, stage or rounds"),
        (LOWER | {"expect": "none"}, "positive or negative"),
    ],
)
def test_a_hypothesis_is_about_cues_or_about_a_parameter(hypothesis, message):
    with pytest.raises(ValidationError, match=message):
        planned(hypothesis)
