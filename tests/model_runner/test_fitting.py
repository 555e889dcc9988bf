"""Fits are by likelihood, and their predictions are for trials that they did not see."""

import math
import re
from dataclasses import replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from curriculab import Study
from model_runner.cognitive.rule import Rule
from model_runner.engine import Runner
from model_runner.fitting import dry_run, fit
from model_runner.fitting.pilot import fitted_people
from model_runner.fitting.recovery import simulate_clicks
from model_runner.fitting.search import fit_clicks
from model_runner.jobs import Local, Slurm
from model_runner.learner import Answer, Case, Learner, Options, Parameter
from model_runner.probabilities import seeded
from model_runner.registry import load_learner
from model_runner.runs import Participant, folds_of
from model_runner.simulation import click, draw_participants, simulate
from server.participants.withdrawal import withdraw
from study.errors import UserError
from study.settings.design import Design
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.task.folds import FOLDS
from study.task.likelihood import (
    GUESS,
    NO_CLICK,
    RESPONSES,
    Response,
    log_likelihoods,
    near_clicks,
    nearest_location,
)
from tests.studies import add_participant, new_study

RIVALS = ("exemplar", "additive", "rule")
PERSON = next(draw_participants(Design(curricula=("blocked",), rounds=6)))
PERSON_FOLDS = folds_of(PERSON.schedule)


def runner(name):
    return Runner(load_learner(name, Options()))


def fitted(name, *clicks):
    return fit_clicks(runner(name), [Participant(PERSON.script, PERSON_FOLDS, c) for c in clicks])


def rows(study, table):
    with snapshot(study.engine) as db:
        return db.execute(select(table).order_by(*table.primary_key)).all()


def clicks_of(name, response, **values):
    [truth] = runner(name).probabilities([Case(PERSON.script, values)])
    points = click(truth, PERSON.script, response, seeded(0))
    return nearest_location(points, PERSON.condition.rotation)


def test_planted_values_come_back():
    planted = {"strength": 100, "fading": 0.05, "lending": 0.3}
    [found] = fitted("exemplar", clicks_of("exemplar", Response(0, 0), **planted))
    assert found.parameters["lending"] == pytest.approx(0.3, rel=0.6)
    [found] = fitted(
        "rule", clicks_of("rule", Response(0.1, 0.4), evidence=2, recall=1, spread=0.15)
    )
    assert 0.25 <= found.parameters["scatter"] <= 0.5 and found.parameters["lapse"] < 0.25


def test_a_value_that_the_clicks_did_not_determine_is_marked():
    [exact] = fitted("rule", clicks_of("rule", Response(0, 0), evidence=1, recall=1, spread=0.15))
    assert "lapse" in exact.at_limit and "evidence" not in exact.flat
    assert "recall" in exact.flat  # the rule gives the same answers as recalling them
    [never] = fitted("rule", clicks_of("rule", Response(0.1, 0), evidence=1e9, recall=0.8))
    assert never.parameters["evidence"] == 50 and "evidence" in never.at_limit
    assert {"recall", "lapse"} & set(never.flat)  # without the rule, one can stand in for the other
    [none] = fitted("rule", np.full(150, NO_CLICK))
    assert set(none.flat) == set(none.parameters)


class Racer(Learner):
    """Each draw is sure of the location that `aim` picks, but draw 0 is sure of the next one."""

    aim = Parameter(0, low=0, high=24, grid=tuple(range(25)))
    idle = Parameter(0, low=0, high=1, grid=(0, 1))
    draws, races = 10, True

    def idle_parameters(self, script):
        return {"idle"}

    def answer(self, scripts):
        draws = np.arange(self.first_draw, self.first_draw + self.draws)
        chances = tuple(np.eye(25)[(int(self.aim) + (draws == 0)) % 25].mean(axis=0))
        return [[Answer(None, chances)] * script.asked for script in scripts]


def test_a_race_needs_fewer_passes_and_ends_on_the_mean_of_all_draws():
    racer, passes = Runner(Racer("racer", Options())), []
    person = Participant(PERSON.script, PERSON_FOLDS, np.full(150, 7))
    found = []
    Local(1).run(
        partial(fit_clicks, racer), [[person]], lambda _, f: found.extend(f), passes.append
    )
    assert found[0].parameters["aim"] == 7 and found[0].flat == ["idle"]
    assert found[0].held_out[0, 7] == pytest.approx(0.9, abs=0.01)
    assert len(passes) > 25 and sum(passes) < 25 * 10 / 2
    [without_own] = fit_clicks(racer, [person], own_draw=False)
    assert without_own.held_out[0, 7] == pytest.approx(1, abs=0.01)


def test_the_search_finds_what_trying_every_value_finds(monkeypatch):
    rule, tried, sweep = runner("rule"), [], Rule.sweep
    _, clicks = simulate_clicks(rule, PERSON)
    grids = {name: p.searched() for name, p in rule.learner.free_parameters().items()}
    points = [dict(zip(grids, values, strict=True)) for values in product(*grids.values())]
    swept = rule.learner.sweep(PERSON.script, points)
    monkeypatch.setattr(Rule, "sweep", lambda *given: tried.extend(given[2]) or sweep(*given))
    found = fitted("rule", clicks)[0].parameters
    assert len(tried) < len(points) / 8
    every = np.array([log_likelihoods(near_clicks(rows, clicks)).sum(axis=1) for rows in swept])
    response = RESPONSES.index((found.pop("lapse"), found.pop("scatter")))
    assert every[points.index(found), response] > every.max() - 0.1


@settings(max_examples=6)
@given(st.sampled_from(RIVALS), st.integers(0, FOLDS - 1), st.integers(0, 99))
def test_a_folds_clicks_have_no_effect_on_its_predictions(name, fold, seed):
    _, clicks = simulate_clicks(runner(name), PERSON)
    inside = np.equal(PERSON_FOLDS, fold)
    changed = np.where(inside, seeded(seed).integers(NO_CLICK, 25, len(clicks)), clicks)
    before, after = (fitted(name, own)[0].held_out for own in (clicks, changed))
    np.testing.assert_allclose(before[inside], after[inside], rtol=1e-5)
    assert not np.allclose(before[~inside], after[~inside])


@pytest.mark.parametrize("name", RIVALS)
def test_no_model_beats_a_uniform_guess_on_random_clicks(name):
    clicks = seeded("random").integers(25, size=(12, 150))
    fits = fitted(name, *clicks)
    assert np.mean([found.log_likelihood for found in fits]) <= 150 * math.log(GUESS)


def test_people_who_are_fitted_together_get_the_fits_that_they_get_alone():
    people = [
        Participant(each.script, folds_of(each.schedule), simulate_clicks(runner("rule"), each)[1])
        for each in islice(draw_participants(Design(rounds=2)), 3)
    ]
    for person, together in zip(people, fit_clicks(runner("rule"), people), strict=True):
        assert fit_clicks(runner("rule"), [person])[0].parameters == together.parameters


def test_with_no_clicks_the_prediction_is_a_guess():
    [found] = fitted("rule", np.full(150, NO_CLICK))
    assert (found.parameters["lapse"], found.log_likelihood) == (1, 0)
    np.testing.assert_allclose(found.held_out, GUESS)


def test_fits_are_stored_resumed_and_erased(tmp_path, database_url, monkeypatch):
    ids = iter(["p000000000001", "p000000000002"])  # an id seeds the fitted model's answers
    monkeypatch.setattr("tests.studies.new_participant_id", ids.__next__)
    study, rng = new_study(tmp_path / "study", database_url=database_url), Random(0)
    perfect = add_participant(study, "misaligned", "rotated")
    learner = load_learner("additive", Options())
    assert fit(study, learner).label == "additive-fitted"
    guesser = add_participant(study, click=lambda *_: (rng.randint(-2, 2), rng.randint(-2, 2)))
    with transaction(study.engine) as db:
        missed = update(tables.responses).filter_by(participant=guesser, trial=3)
        db.execute(missed.values(response_x=None, response_y=None))
    other_default = load_learner("additive", Options(parameters={"rate": 0.1}))
    again = fit(study, other_default)
    assert (again.label, again.added, again.done_before) == ("additive-fitted", 1, 1)

    [run] = rows(study, tables.runs)
    assert run.fitted and "rate (0.01 to 1), a scatter of" in run.description
    fitted = {row.participant: row.parameters for row in rows(study, tables.yokings)}
    assert (
        fitted[perfect]["rate"] > 0.5 and fitted[perfect]["lapse"] < 0.3 < fitted[guesser]["lapse"]
    )
    answers = rows(study, tables.model_answers)
    sums = [np.frombuffer(answer.probabilities, "<f4").sum() for answer in answers]
    assert sums == pytest.approx([1] * 100, abs=1e-5)
    assert np.mean([a.correct for a in answers if a.participant == perfect and a.trial > 25]) > 0.6

    withdraw(study.engine, perfect)
    left = [*rows(study, tables.yokings), *rows(study, tables.model_answers)]
    assert {row.participant for row in left} == {guesser}


def test_a_fixed_parameter_is_left_alone_and_makes_another_run(study):
    add_participant(study)
    options = Options(parameters={"rate": 0.1}, fixed=("rate",))
    fit(study, load_learner("additive", options))
    other = load_learner("additive", replace(options, parameters={"rate": 0.2}))
    assert fit(study, other).label == "additive-fitted#2"
    assert "We held rate at 0.1." in rows(study, tables.runs)[0].description
    assert set(rows(study, tables.yokings)[0].parameters) == {"scatter", "lapse"}


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_moves_within_a_participant_as_far_as_a_dry_run_says(study, workers):
    for seed in range(2):
        add_participant(study, seed=seed)
    learner, shown = load_learner("rule", Options()), []
    said = re.search(r"fitted to 2 of .* about (\d+) passes", dry_run(study, learner))
    assert rows(study, tables.runs) == []
    fit(study, learner, progress=lambda *step: shown.append(step), pool=Local(workers))
    passes = [done for name, done, _ in shown if name.endswith("passes")]
    assert len(passes) > 6 and passes == sorted(passes)
    assert passes[-1] == pytest.approx(2 * int(said[1]), rel=0.5)
    assert "already" in dry_run(study, learner)


def test_a_pilots_fitted_people_predict_a_new_design(study):
    options = Options(study.settings)
    with pytest.raises(UserError, match="curriculab fit additive"):
        fitted_people(study, "additive-fitted", options, [])
    add_participant(study, "misaligned")
    add_participant(study, seed=1)
    add_participant(study, automated=True)
    fit(study, load_learner("additive", options), pool=Local(1))
    pilot = fitted_people(study, "additive-fitted", options, [])
    assert [set(values) for values in pilot.values] == [{"rate", "spread", "scatter", "lapse"}] * 2
    people = [{"rate": 0.8, "scatter": 0, "lapse": lapse} for lapse in (0, 1)]
    trials = simulate(pilot.learner, Design(curricula=("misaligned",), rounds=4), 2, fitted=people)
    accuracy = trials.groupby(trials.participant.str[-1]).correct.mean()
    assert set(trials.learner) == {"additive-fitted"} and "(2 in all)" in pilot.description
    assert accuracy["1"] > 0.6 and accuracy["2"] < 0.15


def test_a_cluster_gives_the_same_fit(study, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    add_participant(study)
    for label, pool in {"here": Local(1), "there": Slurm(tmp_path, executor="local")}.items():
        fit(study, Rule("rule", Options(label=label)), pool=pool)
    here, there = rows(study, tables.yokings)
    assert here.parameters == there.parameters


def test_a_model_without_parameters_is_refused_before_anything_is_fitted(study):
    add_participant(study)
    with pytest.raises(UserError, match="openai:any has no parameters"):
        Study(study.folder).fit("rule", "openai:any")
    assert rows(study, tables.runs) == []
