from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.accuracy import mean_accuracy
from analysis.geometry import chance, nearest_location
from analysis.trials import COLUMNS, load_trials
from study.task.grid import CELLS, Cell, Point, Rotation
from tests.analysis.yoking import add_model
from tests.studies import add_participant


def test_a_model_has_its_participants_trials_and_its_own_answers(study):
    person = add_participant(study, rotation="rotated")
    add_model(study, "network", [person], lambda trial: Cell(0, 0))
    trials = load_trials(study.folder)
    own, model = (trials[trials.learner == name] for name in ("human", "network"))
    shared = list(COLUMNS)[1:13]
    assert list(trials) == list(COLUMNS)
    assert len(own) == 50
    assert own[shared].values.tolist() == model[shared].values.tolist()
    assert own.correct.all()
    assert model.correct.sum() == 2
    assert model.rt_ms.isna().all()


def test_the_docs_describe_every_column():
    page = (Path(__file__).parents[2] / "docs/data-formats.md").read_text(encoding="utf-8")
    section = page.partition("## The trial table")[2].partition("\n## ")[0]
    assert [column for column in COLUMNS if f"`{column}`" not in section] == []


def test_the_default_sample_is_usable_people(study):
    kept = add_participant(study)
    others = {add_participant(study, status="active"), add_participant(study, median_rt_ms=100)}
    bot = add_participant(study, source="simulated")
    add_participant(study, source="preview")
    assert set(load_trials(study).participant) == {kept}
    assert set(load_trials(study, everyone=True).participant) == {kept, *others}
    assert set(load_trials(study, simulated=True).participant) == {bot}


def test_simulated_participants_stand_in_until_a_person_answers(study):
    assert load_trials(study).empty
    add_participant(study, source="simulated")
    assert set(load_trials(study).learner) == {"simulated"}


def test_probabilities_are_those_of_the_target_and_of_the_click(study):
    corner = Rotation.ROTATED.location(Cell(4, 1))
    person = add_participant(study, rotation="rotated", click=lambda *_: (corner.x + 0.2, corner.y))
    add_model(study, "stuck", [person], lambda trial: Cell(4, 1), sure=0.75)
    add_model(study, "mute", [person], sure=None)
    trials = load_trials(study, probabilities=True)
    stuck = trials[trials.learner == "stuck"]
    assert set(stuck.p_click) == set(stuck.p_cell_41) == {0.75}
    assert set(stuck.p_invalid) == {0.25}
    assert list(stuck.p_target) == list(0.75 * stuck.correct)
    assert trials[trials.learner == "mute"].filter(like="p_").isna().all(axis=None)


@pytest.mark.parametrize("rotation", Rotation)
@given(x=st.integers(-400, 400), y=st.integers(-400, 400))
def test_the_nearest_location_is_the_tasks_own(rotation, x, y):
    click = Point(x / 100 + 0.0013, y / 100 + 0.0031)
    row = pd.DataFrame([{"rotation": rotation, "response_x": click.x, "response_y": click.y}])
    assert CELLS[nearest_location(row)[0]] == rotation.nearest_cell(click)


def test_one_column_to_split_by_needs_no_list(study):
    add_participant(study)
    assert list(mean_accuracy(load_trials(study), by="round")["round"]) == [1, 2, 1, 2]


@pytest.mark.parametrize(("hit", "arena"), [(2 / 3, 3.5), (1.5, 2.9), (3, 2.83)])
def test_chance_is_how_often_a_random_click_hits(hit, arena):
    x, y = np.meshgrid(*[np.linspace(-arena, arena, 400)] * 2)
    clicks = (x + 1j * y)[np.hypot(x, y) <= arena]
    hits = [np.mean(abs(clicks - complex(*Rotation.ROTATED.location(c))) <= hit) for c in CELLS]
    found = chance(pd.DataFrame({"hit_radius": [hit], "arena_radius": [arena]}))
    assert found == pytest.approx(np.mean(hits), abs=0.001)
    assert hit != 1.5 or found == pytest.approx(0.213, abs=0.001)
