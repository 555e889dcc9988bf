import numpy as np
import pandas as pd
import pytest

from analysis.contrasts import differences, effects, interactions, levels
from analysis.hypotheses import conclusions, hypotheses
from study.task.grid import Rotation
from study.task.measures import Measure
from study.task.schedule import Condition
from tests.analysis.planted import count_table, equivalence_rate, planned

CONDITIONS = [(c, r) for r in ("unrotated", "scrambled") for c in ("blocked", "interleaved")]
SPREAD = np.tile([0, 1, 2, 0, 1, 2], 4)
PAIR = "blocked-interleaved"


def counts(**means):
    """Out of 32 on each kind of cue, for 24 participants in each of `CONDITIONS`."""
    return {
        (cues, *condition): SPREAD + mean
        for cues, own in means.items()
        for condition, mean in zip(CONDITIONS, own, strict=True)
    }


FORGETTING = counts(novel=(20, 12, 0, 0), A=(20, 20, 12, 20), B=(20, 20, 28, 20))


def test_forgetting_of_a_is_found_though_b_cancels_it():
    table = effects(count_table(human=FORGETTING)).query("rotation == 'scrambled'")
    assert dict(zip(table.cues, table.verdict, strict=True)) == {
        "novel": "floor",
        "study": "equivalent",
        "A": "negative",
        "B": "positive",
    }


@pytest.mark.parametrize(
    ("rotation", "cues", "expect", "found"),
    [
        ("scrambled", "A", "negative", "supported"),
        ("scrambled", "A", "positive", "contradicted"),
        ("scrambled", "A", "none", "contradicted"),
        ("unrotated", "A", "negative", "equivalent to none"),
        ("unrotated", "A", "none", "supported"),
        ("scrambled", "novel", "none", "undecided"),
        ("unrotated-scrambled", "A", "positive", "supported"),
        ("scrambled-unrotated", "A", "positive", "contradicted"),
    ],
)
def test_a_hypothesis_is_judged_by_what_it_expects(rotation, cues, expect, found):
    table = hypotheses(count_table(human=FORGETTING), planned((PAIR, rotation, cues, expect)))
    assert table.conclusion.item() == found


def test_a_clear_effect_that_is_too_small_to_matter_supports_a_null():
    trials = count_table(human=counts(novel=(21, 20, 0, 0)))
    settings = planned(*((PAIR, "unrotated", "novel", expect) for expect in ("none", "positive")))
    table = hypotheses(trials, settings)
    assert set(zip(table.verdict, table.conclusion, strict=True)) == {("positive", "supported")}
    assert list(table.p_holm) == list(table.p)


def test_the_hypotheses_are_one_family_and_change_no_other_row():
    trials = count_table(human=FORGETTING)
    settings = planned(
        (PAIR, "scrambled", "A", "negative"), (PAIR, "scrambled-unrotated", "A", "negative")
    )
    tested = hypotheses(trials, settings)
    assert tested.p_holm.min() == pytest.approx(2 * tested.p.min(), abs=0)
    bare, held = effects(trials), effects(trials, settings)
    pd.testing.assert_frame_equal(bare[held.exploratory], held[held.exploratory])
    assert held.p_holm[~held.exploratory].item() == tested.p_holm[0]
    across = interactions(trials, settings).query("cues == 'A'")
    assert (across.rotation.item(), across.p_holm.item()) == (tested.rotation[1], tested.p_holm[1])


def test_a_hypothesis_with_an_empty_group_is_undecided():
    trials = count_table(human=FORGETTING).query("rotation == 'unrotated'")
    row = hypotheses(trials, planned((PAIR, "scrambled", "A", "negative"))).iloc[0]
    assert (row.conclusion, row.verdict, row.n) == ("undecided", "too few", 0)


def test_many_studies_at_once_get_the_reports_own_conclusions():
    rng = np.random.default_rng(1)
    settings = planned(
        (PAIR, "unrotated", "novel", "positive"),
        (PAIR, "scrambled", "novel", "positive"),
        (PAIR, "unrotated-scrambled", "novel", "none"),
    )
    drawn = {c: rng.binomial(32, rng.uniform(0.44, 0.56, (12, 1)), (12, 20)) for c in CONDITIONS}
    accuracies = {
        (Measure("novel"), Condition(c, Rotation(r))): k / 32 for (c, r), k in drawn.items()
    }
    at_once = conclusions(accuracies, settings)
    for study, expected in enumerate(at_once.T):
        trials = count_table(human={("novel", *c): k[study] for c, k in drawn.items()})
        assert list(hypotheses(trials, settings).conclusion) == list(expected)
    assert len(set(at_once.ravel())) == 4


def test_a_null_is_called_equivalent_and_the_smallest_effect_that_matters_seldom_is():
    assert equivalence_rate("moderate spread", effect=0, each=100) > 0.9
    assert 0.02 < equivalence_rate("moderate spread", effect=0.1, each=100) <= 0.07
    assert equivalence_rate("guessers and generalisers", effect=0.1, each=200) <= 0.07


def test_models_far_from_the_participants_accuracy_differ_though_their_effects_match():
    half = counts(novel=(15,) * 4)
    perfect, lost = ({key: 0 * own + k for key, own in half.items()} for k in (32, 0))
    trials = count_table(human=half, perfect=perfect, lost=lost, alike=half)
    assert set(differences(trials).verdict) == {"equivalent"}
    table = levels(trials).query("rotation == 'unrotated'").set_index("learner")
    assert table.estimate.to_dict() == {"perfect": -0.5, "lost": 0.5, "alike": 0}
    assert table.verdict.to_dict() == {
        "perfect": "negative",
        "lost": "positive",
        "alike": "equivalent",
    }


def test_the_study_files_own_contrasts_are_the_ones_tested():
    names = "blocked", "late-blocks", "threes"
    trials = count_table(human={("novel", c, "scrambled"): SPREAD + 9 for c in names})
    own = {name: {"cells": "cross", "order": 3} for name in names[1:]}
    settings = planned(curricula=names, curriculum=own, contrasts=[("late-blocks", "threes")])
    row = effects(trials, settings).iloc[0]
    assert (row.contrast, row.curriculum_first) == ("late-blocks-threes", "late-blocks")
    assert list(effects(trials).contrast) == ["blocked-late-blocks", "blocked-threes"]
