import math
from itertools import permutations, product
from random import Random

import numpy as np
import pytest

from analysis.agreement import IDEAL, UNIFORM, kappas, likelihood, likelihoods
from analysis.ideal import ideal_near_clicks, predict
from analysis.trials import load_trials
from study.task.grid import CELLS, Cell, Rotation
from study.task.schedule import make_schedule
from tests.analysis.planted import answer_table
from tests.analysis.yoking import add_model
from tests.studies import add_participant


@pytest.mark.parametrize(
    ("own", "model", "kappa"),
    [
        ([1, 1, 0, 0], [1, 1, 0, 0], 1),
        ([1, 1, 0, 0], [0, 0, 1, 1], -1),
        ([1, 1, 1, 0], [1, 1, 0, 0], 0.5),
        ([1, 0, 1, 0], [1, 1, 1, 1], 0),
        ([1, 1, 1, 1], [1, 1, 1, 1], math.nan),
    ],
)
def test_error_consistency_keeps_its_sign(own, model, kappa):
    trials = answer_table({"simulated": np.array([own]), "model": np.array([model])}, rounds=1)
    assert kappas(trials).kappa.item() == pytest.approx(kappa, nan_ok=True)


@pytest.fixture(scope="module")
def mappings():
    """Every mapping with a rule, as the index of each colour's and animal's cell."""
    colours, animals = np.array(list(product(permutations(range(5)), repeat=2))).swapaxes(0, 1)
    x, y = colours[:, :, None], animals[:, None, :]
    return np.concatenate([5 * x + y, 5 * y + x])


@pytest.mark.parametrize("curriculum", ["misaligned", "interleaved"])
def test_the_ideal_learner_counts_the_mappings_that_still_fit(mappings, curriculum):
    seen = {}
    for trial in make_schedule(curriculum, Random(3))[:11]:
        cells = mappings[:, *trial.cue]
        expected = np.bincount(cells, minlength=25) / len(cells)
        assert predict(seen, *trial.cue) == pytest.approx(expected)
        seen[trial.cue] = trial.cell
        mappings = mappings[cells == CELLS.index(trial.cell)]


def test_the_ideal_learner_knows_nothing_at_first_and_everything_by_the_test(study):
    add_participant(study, "misaligned", "rotated")
    trials = load_trials(study)
    p = ideal_near_clicks(trials).p_click
    assert p.iloc[0] == pytest.approx(1 / 25)
    assert set(p[trials.trial > 9]) == {1}
    assert ideal_near_clicks(trials[trials.phase == "test"]).p_click.isna().all()


def test_a_model_that_makes_the_participants_mistakes_beats_the_ideal_learner(study):
    def mirrored(trial):
        return Cell(4 - trial.cell.x, trial.cell.y)

    def click(trial, _):
        return Rotation.UNROTATED.location(mirrored(trial))

    people = [add_participant(study, "aligned", seed=seed, click=click) for seed in range(3)]
    add_model(study, "alike", people, mirrored, sure=0.5)
    add_model(study, "mute", people, mirrored, sure=None)
    table = likelihood(load_trials(study)).query("cues == 'novel'").set_index("learner")
    # Half of its mass is invalid, and is spread over the 25 locations.
    alike = 1 - math.log(0.5 + 0.5 / 25) / math.log(1 / 25)
    expected = {"alike": alike, IDEAL: 0, UNIFORM: 0}
    assert table.pseudo_r2.to_dict() == pytest.approx(expected, abs=0.001)


def test_a_participants_lapse_is_fitted_on_the_others(study):
    perfect = add_participant(study, "aligned")
    lost = add_participant(study, "aligned", click=lambda *_: (0.0, 0.0))
    table = likelihoods(load_trials(study)).query("cues == 'novel' and learner == @IDEAL")
    table = table.set_index("participant")
    assert table.lapse.to_dict() == {perfect: 1, lost: 0.002}
    assert table.pseudo_r2[lost] < 0
