import numpy as np
import pandas as pd
import pytest

from analysis.accuracy import MEASURE, accuracy_by_measure
from analysis.prediction.sweep import sets_of
from model_runner.jobs import Local, Slurm
from model_runner.learner import Answer, Learner, Options, Parameter
from model_runner.registry import load_learner
from model_runner.simulation import simulate
from model_runner.sweeping import MOST_POINTS, Sweeper, grid_of
from study.settings.design import PRESETS, Design
from study.task.measures import Measure
from study.task.trial_sets import counted_in

SMALL = Design(curricula=("blocked", "interleaved"), rotations=("rotated",), rounds=2)


class Window(Learner):
    """Recalls the last few pieces of feedback, and gives no probabilities."""

    span = Parameter(3, low=0, high=30)
    patience = Parameter(1, low=0, high=1)

    def idle_parameters(self, script):
        return set() if any(step.pause_s for step in script.steps) else {"patience"}

    def answer(self, scripts):
        return [list(self.follow(script)) for script in scripts]

    def follow(self, script):
        seen = []
        for step in script.steps:
            yield Answer(dict(seen[: int(self.span)]).get(step.cue))
            seen = [(step.cue, step.feedback), *seen] if step.feedback else seen


def built(model, **options):
    return load_learner(model, Options(**options))


def test_a_grid_runs_from_end_to_end_of_whatever_can_matter():
    assert grid_of(built(Window), SMALL) == [{"span": pytest.approx(n)} for n in (0, 10, 20, 30)]
    assert len(grid_of(built(Window), PRESETS["forgetting"])) == 16
    assert grid_of(built(Window, fixed=("span",)), SMALL) == []
    ends = pd.DataFrame(grid_of(built("rule"), SMALL)).agg(["min", "max"])
    assert ends.to_dict("list") == {"evidence": [1, 50], "recall": [0, 1], "spread": [0.15, 2]}


def test_many_parameters_do_not_multiply_the_work():
    many = type("Many", (Window,), {f"p{n}": Parameter(0, 0, 1) for n in range(9)})
    assert len(grid_of(built(many), SMALL)) == MOST_POINTS


@pytest.mark.parametrize(("model", "column"), [("decay", "p_target"), (Window, "correct")])
def test_a_points_accuracies_are_those_of_the_model_at_those_values(model, column, tmp_path):
    stages = [
        {"name": "first", "rounds": 2, "test": ["study", "novel"]},
        {"name": "more", "teach": "extra", "repeats": 2, "test": []},
    ]
    design = Design(curricula=("interleaved",), rotations=("rotated",), stages=stages)
    [swept] = Sweeper([built(model)], tmp_path, pool=Local()).sweep(design, 2)
    rows, sizes = swept[swept["point"] == 1], sets_of(design)
    trials = simulate(built(model, parameters=rows["values"].iloc[0]), design, 2)
    wanted = [Measure("study", rounds="last"), Measure("extra", "more")]
    expected = accuracy_by_measure(trials.assign(correct=trials[column]), wanted)
    means = expected.groupby(MEASURE)["accuracy"].mean()
    assert len(means) == 7
    for key, mean in means.items():
        weights = np.array(counted_in(Measure(*key), sizes, design.all_stages)) * [*sizes.values()]
        found = np.average(np.mean(list(rows["accuracy"]), axis=0), weights=weights)
        assert found == pytest.approx(mean, abs=1e-4)


def test_nothing_is_simulated_twice(tmp_path):
    """Not for another design with the same condition, more schedules, or a lost file's sake."""
    begun = []
    sweeper = Sweeper([built(Window)], tmp_path, lambda *step: begun.append(step[1:]), Local())
    one = SMALL.model_copy(update={"curricula": ("blocked",)})

    def draw(designs, schedules, seed=1):
        begun.clear()
        return sweeper.draw("", designs, schedules, seed)[0][0], begun[0]

    few, work = draw([SMALL, one], 12)
    assert work == (0, 2)
    more, work = draw([SMALL], 24)
    assert work == (2, 4)
    pd.testing.assert_frame_equal(more[more["schedule"] < 12].reset_index(drop=True), few)
    next(tmp_path.iterdir()).unlink()
    again, work = draw([SMALL], 24)
    assert work == (3, 4)
    pd.testing.assert_frame_equal(again, more)
    assert draw([SMALL], 12, seed=2)[1] == (0, 2)


def test_a_cluster_gives_the_same_people(tmp_path):
    here, there = (
        Sweeper([built("decay")], tmp_path / name, pool=pool).draw("", [SMALL], 2, 1)[0][0]
        for name, pool in (("a", Local()), ("b", Slurm(tmp_path / "jobs", executor="local")))
    )
    pd.testing.assert_frame_equal(here, there)
