import json

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import insert

from analysis.comparisons import Comparison
from analysis.contrasts import COLUMNS
from analysis.prediction.sweep import Range, separators
from analysis.report.beyond_models import beyond_models, model_reach
from curriculab import OnlineLearner, Parameter, new_study
from study.storage.database import transaction
from study.storage.tables import designs
from study.task.grid import Rotation
from study.task.measures import Measure
from tests.analysis.filling import fill
from tests.analysis.test_prediction import settings_with

NOVEL = Comparison(("blocked", "interleaved"), (Rotation.UNROTATED,), Measure("novel"))
STUDY = NOVEL._replace(measure=Measure("study"))


def span(*estimates, margin=0.02):
    return Range(np.array([[each, each - margin, each + margin] for each in estimates]))


@pytest.mark.parametrize(
    ("effects", "expect", "where"),
    [
        (span(0.2, 0.5), "positive", "everywhere"),
        (span(0.2, -0.5), "positive", "somewhere"),
        (span(0.2, -0.5), "negative", "somewhere"),
        (span(0.09, -0.5), "positive", "nowhere"),
        (span(0.2, margin=0.3), "positive", "nowhere"),
        (span(0.09, -0.05), "none", "everywhere"),
    ],
)
def test_where_a_model_predicts_a_hypothesis(effects, expect, where):
    assert effects.where(expect, 0.1) == where


def test_a_models_reach_allows_for_lapses_to_halve_its_effect():
    assert span(0.42, 0.6).reach == pytest.approx((0.2, 0.62))
    assert span(-0.42, -0.6).reach == pytest.approx((-0.62, -0.2))
    assert span(-0.3, 0.6).reach == pytest.approx((-0.32, 0.62))


def test_each_pair_is_separated_only_where_one_can_do_what_the_other_cannot():
    ranges = {
        "a": {NOVEL: span(0, 0.3, 0.5, 0.6), STUDY: span(0, 0.1)},
        "b": {NOVEL: span(0, 0.01), STUDY: span(0, 0.15)},
        "c": {NOVEL: span(0, 0.05), STUDY: span(0.05, 0.1)},
    }
    found = separators(ranges, 0.1)
    [only] = found["a", "b"]
    assert (only.comparison, only.beyond) == (NOVEL, {"a": 0.75, "b": 0})
    assert found["b", "c"] == []


@pytest.mark.parametrize(
    ("estimate", "verdict", "outside"),
    [
        (0.5, "positive", ["flat"]),
        (-0.3, "negative", ["flat", "wide"]),
        (0.11, "positive", []),
        (0.125, "positive", []),  # outside before the correction for two hypotheses
        (0.9, "too few", []),
    ],
)
def test_an_effect_is_outside_only_if_its_whole_interval_is(estimate, verdict, outside):
    own = {"estimate": estimate, "ci_low": estimate - 0.1, "ci_high": estimate + 0.1}
    effects = pd.DataFrame([NOVEL.columns | own | {"learner": "human", "verdict": verdict}])
    ranges = {"flat": {NOVEL: span(0)}, "wide": {NOVEL: span(0, 0.45)}}
    settings = settings_with({"expect": "positive"}, {"expect": "none", "cues": "study"})
    reach = model_reach({"effects": effects, "interactions": effects[:0]}, ranges, settings)
    assert list(reach["learner"][reach["outside"].astype(bool)]) == outside
    said = " ".join(beyond_models(reach))
    assert [name for name in ranges if name in said] == outside


class Guesser(OnlineLearner):
    """Has no parameter, and learns nothing."""

    def predict(self, _cue):
        return np.full(25, 1 / 25)

    def observe(self, cue, location):
        pass


class Recent(Guesser):
    """Recalls a cue that had feedback lately, which blocks make likelier."""

    span = Parameter(5, low=0, high=6)

    def start(self):
        self.seen = []

    def predict(self, cue):
        lately = dict(self.seen[: int(self.span)])
        return np.eye(25)[lately[cue]] if cue in lately else super().predict(cue)

    def observe(self, cue, location):
        self.seen.insert(0, (cue, location))


def test_a_sweep_reaches_the_page_the_plan_and_the_report(tmp_path, monkeypatch):
    design = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]}
    about = {"contrast": "blocked-interleaved", "rotation": "unrotated", "expect": "positive"}
    study = new_study(
        tmp_path,
        design=design | {"rounds": 1, "repeats": 8},
        analysis={"hypotheses": [about | {"cues": "study"}, about | {"cues": "novel"}]},
    )
    found = study.predict(Recent, Guesser, sweep=True, schedules=8, workers=1)
    table = pd.read_csv(tmp_path / "prediction" / "sweep.csv")
    assert list(table) == [*COLUMNS, "point", "values"]
    own = table.query("learner == 'Recent' & cues == 'study'")
    assert [json.loads(each).get("span") for each in own["values"]] == [None, 0, 2, 4, 6]
    assert own["estimate"].iloc[1] == pytest.approx(0, abs=1e-6)
    assert set(table.query("learner == 'Guesser'")["point"]) == {0}
    assert set(found.separators["cues"]) == {"study"}

    clear = ((own["estimate"] >= 0.1) & (own["ci_low"] > 0)).sum()
    assert 0 < clear < 5
    study.preregister()
    for path in found.page, tmp_path / "preregistration.md":
        text = path.read_text(encoding="utf-8")
        assert f"somewhere ({clear} of 5 settings)" in text
        assert "nowhere (0 of 5 settings)" in text
        assert f"to +{100 * own['estimate'].max():.0f} (out of the other" in text

    # These people gain 20 points from blocks on novel cues, which neither model can.
    opened = study.open()
    with transaction(opened.engine) as db:
        db.execute(insert(designs).values(id="d", settings=opened.settings.design.hashable()))
    fill(opened, 30, ["blocked", "interleaved"], ["unrotated"], design="d")
    reach = study.tables()["model_reach"].set_index(["learner", "cues"])["outside"]
    assert reach["Recent", "novel"]
    assert not reach["Recent", "study"]
    monkeypatch.setattr("analysis.report._draw", lambda *_: {})
    study.archive(tmp_path / "archive")
    archived = pd.read_csv(tmp_path / "archive/report/tables/model_reach.csv")
    assert list(archived["outside"]) == list(reach)
    fill(opened, 1, ["blocked"], ["unrotated"])  # imported, so with trials that nobody swept
    assert study.tables()["model_reach"].empty
