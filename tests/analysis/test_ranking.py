import math
from random import Random

import numpy as np
import pytest

from analysis.agreement import IDEAL, UNIFORM
from analysis.geometry import nearest_location
from analysis.ideal import ideal_near_clicks
from analysis.ranking import PREVIOUS, held_out, ranking, ranking_by_rotation
from analysis.trials import load_trials
from study.task import likelihood
from study.task.folds import fold
from study.task.grid import CELLS, Cell, Rotation
from study.task.likelihood import RESPONSES, Response
from tests.analysis.yoking import add_model
from tests.studies import add_participant


def mirrored(trial):
    return Cell(4 - trial.cell.x, trial.cell.y)


def clicks(cell):
    return lambda trial, _: Rotation.UNROTATED.location(cell(trial))


def test_each_fold_is_scored_with_the_scatter_and_lapse_of_the_other_folds(study):
    rng = Random(1)

    def click(trial, _):
        x, y = Rotation.ROTATED.location(trial.cell if rng.random() < 0.8 else rng.choice(CELLS))
        return rng.gauss(x, 0.4), rng.gauss(y, 0.4)

    person = add_participant(study, rotation="rotated", click=click)
    add_model(study, "plain", [person], sure=0.9)
    add_model(study, "plain-fitted", [person], sure=0.9)
    rows = load_trials(study, probabilities=True).query("learner == 'plain'")
    p = rows.filter(like="p_cell").to_numpy() + rows[["p_invalid"]].to_numpy() / 25
    clicked = np.arange(50), nearest_location(load_trials(study)[:50])
    folds = fold(rows.trial, rows["round"])

    def score(response, part):
        return np.log(response.clicks(p)[clicked][part]).sum()

    best = [max(RESPONSES, key=lambda each, k=k: score(each, folds != k)) for k in range(5)]
    found = held_out(load_trials(study)).set_index("learner").log_likelihood
    assert found["plain"] == pytest.approx(sum(score(r, folds == k) for k, r in enumerate(best)))
    assert found["plain-fitted"] == pytest.approx(np.log(p[clicked]).sum())
    assert all(response.scatter for response in best)


@pytest.mark.parametrize("scatter", [0.25, 0.4])
def test_scatter_moves_clicks_as_a_gaussian_does_and_leaves_a_guess_uniform(scatter):
    rng, response = np.random.default_rng(1), Response(0, scatter)
    for at in 0, 2, 12:
        points = rng.normal(Rotation.ROTATED.location(CELLS[at]), scatter, (40_000, 2))
        counts = np.bincount(likelihood.nearest_location(points, Rotation.ROTATED), minlength=25)
        assert response.clicks(np.eye(25)[at]) == pytest.approx(counts / 40_000, abs=0.012)
    assert response.clicks(np.full(25, 0.04)) == pytest.approx(0.04)


def test_the_references_get_the_scatter_that_a_model_gets(study):
    rng = Random(1)

    def click(trial, _):
        return tuple(rng.gauss(n, 0.4) for n in Rotation.UNROTATED.location(trial.cell))

    add_model(study, "right", [add_participant(study, "aligned", click=click)], sure=1)
    trials = load_trials(study)
    trials = trials.assign(**ideal_near_clicks(trials[:50]).set_axis(trials.index[50:]))
    gain = held_out(trials).set_index("learner").gain
    assert gain[IDEAL] == pytest.approx(gain["right"])


def test_the_previous_answer_predicts_only_cues_that_were_met_before(study):
    add_participant(study, "aligned", click=clicks(mirrored))
    gain = held_out(load_trials(study)).set_index("learner").gain
    assert gain[PREVIOUS] == pytest.approx(math.log(25) / 2, abs=0.01)
    assert gain[UNIFORM] == 0


def test_models_are_ranked_on_the_same_people_and_count_whom_they_fit_best(study):
    kinds = (
        [lambda trial: trial.cell] * 4
        + [mirrored] * 2
        + [lambda t: Cell(t.cell.x, (t.cell.y + 2) % 5)]
    )
    people = [add_participant(study, seed=i, click=clicks(cell)) for i, cell in enumerate(kinds)]
    add_model(study, "mirror", people, mirrored)
    add_model(study, "right", people)
    add_model(study, "lucky", people[:2], sure=0.99)
    add_model(study, "mute", people, sure=None)
    scores = held_out(load_trials(study))
    table = ranking(scores).set_index("learner")
    assert table["rank"].dropna().to_dict() == {"right": 1, "mirror": 2}
    assert table.best_for.dropna().to_dict() == {"right": 4, "mirror": 2, UNIFORM: 1}
    gains = scores.pivot(index="participant", columns="learner", values="gain")
    assert table.gap["lucky"] == pytest.approx((gains.lucky - gains.right).mean())
    assert list(table.gap) == pytest.approx(list(table.gain - table.first_gain))
    paired = gains.mirror - gains.right
    assert table.gap_high["mirror"] == pytest.approx(paired.mean() + 2.447 * paired.sem(), abs=1e-3)
    assert "mute" not in table.index


def test_no_model_beats_a_guess_on_random_clicks(study):
    rng = Random(1)
    click = clicks(lambda _: rng.choice(CELLS))
    add_model(study, "right", [add_participant(study, seed=i, click=click) for i in range(12)])
    assert not (ranking(held_out(load_trials(study))).ci_low > 0).any()


def test_the_ideal_learner_is_left_out_where_there_is_no_rule(study):
    ruled = add_participant(study)
    add_participant(study, rotation="scrambled")
    scores = held_out(load_trials(study))
    assert list(scores.participant[scores.learner == IDEAL]) == [ruled]


def test_each_rotation_has_its_own_winner_and_frequencies(study):
    turned = {"unrotated": lambda trial: trial.cell, "rotated": lambda _: Cell(0, 0)}
    people = [
        add_participant(
            study,
            "blocked",
            rotation,
            n,
            lambda t, _, r=rotation: Rotation(r).location(turned[r](t)),
        )
        for n, rotation in enumerate(["unrotated"] * 3 + ["rotated"])
    ]
    for name, cell in turned.items():
        add_model(study, f"like {name}", people, cell)
    scores = held_out(trials := load_trials(study))
    overall = ranking(scores).set_index("learner")
    assert overall.frequency.dropna().to_dict() == pytest.approx(
        {"like unrotated": 10 / 15, "like rotated": 4 / 15, UNIFORM: 1 / 15}
    )
    assert overall.exceedance.sum() == pytest.approx(1)
    first = ranking_by_rotation(scores, trials).query("rank == 1")
    assert list(zip(first.rotation, first.learner, first.n, strict=True)) == [
        ("unrotated", "like unrotated", 3),
        ("rotated", "like rotated", 1),
    ]
