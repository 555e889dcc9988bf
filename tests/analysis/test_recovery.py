import pandas as pd
import pytest

from analysis.recovery import summaries
from curriculab import open_study
from curriculab.api.models import chosen_learners
from model_runner.fitting import recovery
from model_runner.jobs import Local
from model_runner.learner import Options
from tests.studies import new_study

UNUSED = """
import numpy as np

from model_runner.cognitive.additive import Additive
from model_runner.learner import Parameter


class Idle(Additive):
    '''<b>The additive learner</b>, with a parameter that matters only at 0.'''

    idle = Parameter(0.5, low=0, high=1)

    def predict(self, cue):
        return np.where(self.idle == 0, np.arange(25) == 0, super().predict(cue))
"""


def test_recovery_names_what_the_design_cannot_identify_and_resumes(tmp_path, monkeypatch):
    study = new_study(tmp_path / "study", design={"rounds": 3, "curricula": ["blocked"]})
    (study.folder / "models.py").write_text(UNUSED)
    models, out = ["additive", "models.py:Idle"], tmp_path / "out"
    recovery.simulate_and_fit(
        list(chosen_learners(models, Options(folder=study.folder))),
        study.settings.design,
        6,
        out / "cache",
        pool=Local(1),
    )
    simulated, simulate = [], recovery.simulate_clicks
    monkeypatch.setattr(recovery, "simulate_clicks", lambda *a: simulated.append(1) or simulate(*a))
    found = open_study(study.folder).recover(*models, out=out, participants=8, workers=1)
    assert len(simulated) == 2 * 2

    said, page = str(found), (out / "index.html").read_text(encoding="utf-8")
    assert "cannot identify models.py:Idle’s idle" in said
    assert "is confused with" in said and "is confused with" in page
    assert "<b>" not in page
    planted = pd.read_csv(out / "parameters.csv").query("parameter == 'rate'")
    assert len(planted) == 16 and summaries.rank_correlation(planted) > 0.8
    shares = pd.read_csv(out / "confusion.csv").groupby("generating")["share"].sum()
    assert list(shares) == pytest.approx([1, 1])
    assert not (study.folder / "study.db").exists()


def test_wins_are_counted_by_person_and_ties_are_shared():
    scores = {("a", 1): (-1, -2), ("a", 2): (-5, -5), ("b", 1): (-3, -1), ("b", 2): (-9, -8)}
    fits = pd.DataFrame(
        {"generating": generating, "participant": who, "fitted": name, "log_likelihood": score}
        for (generating, who), pair in scores.items()
        for name, score in zip("ab", pair, strict=True)
    )
    confused = summaries.confusion(fits)
    assert list(confused["share"]) == [0.75, 0.25, 0, 1]
    clear = fits.assign(rotation="rotated", log_likelihood=1.0 * (fits.generating == fits.fitted))
    both = pd.concat([fits.assign(rotation="scrambled"), clear], ignore_index=True)
    sentence, other = summaries.about_models(summaries.by_rotation(summaries.confusion, both))
    assert "scrambled" in sentence and "rotated task, this design tells the models apart" in other
    assert "a: it wins for 75% of its own participants, and is confused with b (25%)" in sentence
