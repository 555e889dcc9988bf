import numpy as np
import pandas as pd
import pytest

from analysis.accuracy import accuracy
from analysis.contrasts import differences, effects, interactions
from analysis.trials import load_trials
from study.errors import UserError
from study.task.schedule import Group, Phase
from tests.analysis.planted import answer_table
from tests.studies import add_participant, new_study

MISS = (0.0, 3.4)


def right_when(condition):
    return lambda trial, target: target if condition(trial) else MISS


def test_the_estimate_is_a_difference_of_participants_means(study):
    add_participant(study, "blocked")
    add_participant(study, "blocked", click=right_when(lambda trial: trial.round == 2))
    add_participant(study, "interleaved", click=right_when(lambda t: t.group is Group.A))
    add_participant(study, "aligned")
    table = effects(load_trials(study)).set_index("cues")
    assert list(table.contrast) == ["blocked-interleaved"] * 2
    assert table.estimate.to_dict() == pytest.approx({"novel": 0.75, "study": 0.75 - 5 / 9})
    assert list(table.n) == [3, 3]


def test_study_cues_are_measured_on_the_probes_where_there_are_any(tmp_path):
    study = new_study(tmp_path, "probed")
    add_participant(study, click=right_when(lambda trial: trial.phase is Phase.STUDY))
    table = accuracy(load_trials(study)).set_index("cues")
    assert table.total.to_dict() == {"novel": 32, "study": 18}
    assert table.correct.sum() == 0


def test_people_and_simulated_participants_cannot_be_pooled(study):
    add_participant(study)
    add_participant(study, source="simulated")
    with pytest.raises(UserError, match="mixes people"):
        effects(pd.concat([load_trials(study), load_trials(study, simulated=True)]))


def table_of(**learners):
    """Each learner's counts out of 32, for equally many participants in each condition.

    The conditions run: unrotated aligned, misaligned, blocked, interleaved; then rotated.
    """
    return answer_table(
        {name: np.arange(32) < np.ravel(counts)[:, None] for name, counts in learners.items()}, 2
    )


SPREAD = np.array([0, 1, 2, 0, 1, 2])


def test_floor_and_ceiling_are_named_even_if_a_test_would_pass():
    counts = [SPREAD // 2 + 2, 0 * SPREAD, SPREAD + 20, SPREAD + 5]
    counts += [SPREAD + 5, SPREAD + 20, 32 + 0 * SPREAD, 32 - SPREAD]
    table = effects(table_of(simulated=counts)).set_index(["rotation", "contrast"]).sort_index()
    assert list(table.verdict["unrotated"]) == ["floor", "positive"]
    assert list(table.verdict["rotated"]) == ["negative", "ceiling"]
    assert table.p_holm["unrotated", "aligned-misaligned"] < 0.05


def test_four_a_group_is_too_few_for_a_verdict():
    table = effects(table_of(simulated=[SPREAD[:4] + 25, SPREAD[:4] + 5] * 4))
    assert set(table.verdict) == {"too few"}


@pytest.mark.parametrize(("few", "verdict"), [(6, "too few"), (19, "too few"), (20, "positive")])
def test_a_small_group_beside_a_far_larger_one_gets_no_verdict(few, verdict):
    """A few who all happen to guess have almost no variance, which fools Welch's test."""
    trials = table_of(simulated=[np.tile(SPREAD, 7) + level for level in (25, 5) * 4])
    kept = (trials.curriculum != "misaligned") | (trials.participant % 42 < few)
    table = effects(trials[kept]).set_index("contrast")
    assert set(table.verdict["aligned-misaligned"]) == {verdict}


def test_a_model_changes_nothing_about_the_participants():
    own, model = np.random.default_rng(1).integers(0, 33, (2, 8, 6))
    alone, beside = effects(table_of(simulated=own)), effects(table_of(simulated=own, m=model))
    assert list(alone.p_holm) == list(beside[beside.learner == "simulated"].p_holm)
    assert alone.p_holm.min() == pytest.approx(min(1, 4 * alone.p.min()))


def test_the_interaction_is_the_unrotated_effect_minus_the_rotated():
    counts = [SPREAD + level for level in (24, 8, 16, 16, 12, 8, 8, 16)]
    table = interactions(table_of(simulated=counts))
    assert list(table.estimate) == pytest.approx([12 / 32, 8 / 32])
    assert list(table.n) == [24, 24]


def test_pairing_finds_a_gap_that_differences_between_participants_would_hide():
    own = np.tile([8, 12, 16, 20, 24, 30], (8, 1))
    model = own - SPREAD // 2
    model[0] -= 4
    table = differences(table_of(simulated=own, model=model)).set_index(["rotation", "contrast"])
    gap = table.loc["unrotated", "aligned-misaligned"]
    assert (gap.participants_effect, gap.model_effect) == pytest.approx((0, -4 / 32))
    assert gap.estimate == pytest.approx(4 / 32)
    assert sorted(table.verdict) == ["equivalent"] * 3 + ["positive"]


def test_a_half_finished_model_is_compared_with_its_own_participants_alone():
    own = np.random.default_rng(1).integers(0, 33, (8, 12))
    trials = table_of(simulated=own, model=own)
    table = differences(trials[(trials.learner == "simulated") | (trials.participant % 2 == 0)])
    assert set(table.n) == {12}
    assert set(table.estimate) == {0}
