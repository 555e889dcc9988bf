import pandas as pd
import pytest
from statsmodels.stats.power import TTestIndPower

from analysis.power import family_size, pilot_trials, planned, power
from study.errors import UserError
from study.settings import Settings
from study.settings.design import PRESETS
from study.settings.presets import preset_settings
from tests.analysis.filling import fill
from tests.analysis.test_prediction import model, powers, settings_with
from tests.studies import curriculab


def test_power_for_a_near_normal_population_is_the_textbooks():
    table = power(planned(0.05, 0.475, 0.1), [20, 64], family=8)
    for column, alpha in ("power", 0.05), ("power_corrected", 0.05 / 8):
        expected = [TTestIndPower().power(0.5, n, alpha) for n in (20, 64)]
        assert list(table[column]) == pytest.approx(expected, abs=0.035)  # 3 standard errors


def test_no_effect_is_found_in_the_expected_direction_at_half_the_tests_level():
    assert power(planned(0, 0.4, 0.3), [50]).power.item() == pytest.approx(0.025, abs=0.01)


def test_it_gives_what_predict_gives_for_the_same_effect():
    settings = settings_with({"expect": "positive"})
    [_, predicted] = powers(model("m", 60, 40), settings, sd=0.3)["power"]
    assert power(planned(0.2, 0.4, 0.3), [50]).power.item() == pytest.approx(predicted, abs=0.03)


def test_an_effect_that_the_report_would_call_a_ceiling_has_no_power():
    assert power(planned(0.02, 0.97, 0.02), [100]).power.item() == 0


@pytest.mark.parametrize(
    ("effect", "sd", "sizes", "message"),
    [
        (15, 0.3, [50], "write 15 points as 0.15"),
        (float("nan"), 0.3, [50], "between 0 and 1"),
        (0.1, 30, [50], "Write 30 points as 0.3"),
        (0.1, 0.3, [10**9], "between 5 and 2000"),
    ],
)
def test_an_impossible_plan_is_explained(effect, sd, sizes, message):
    with pytest.raises(UserError, match=message):
        power(planned(effect, 0.4, sd), sizes)


def test_a_group_at_ceiling_varies_no_more_than_it_can():
    [row] = power(planned(0.49, 0.51, 0.3), [10]).to_dict("records")
    assert (row["sd_first"], row["sd_second"]) == (0, 0.3)
    assert row["power"] > 0.95


def test_the_family_is_the_hypotheses_or_else_follows_the_design():
    sizes = {name: family_size(Settings(design=design)) for name, design in PRESETS.items()}
    assert sizes == {"standard": 8, "forgetting": 6, "retention": 6, "short": 8}
    assert family_size(preset_settings("forgetting")) == 3


def test_a_study_serves_as_its_own_pilot(study, tmp_path):
    fill(study, 5, curricula=["blocked", "interleaved"], rotations=["rotated"], source="simulated")
    with pytest.raises(UserError, match="no real person has finished it"):
        pilot_trials(study.folder)
    said = curriculab(
        "power", "--study", study.folder, "--simulated", "--sizes", "5,40", "--out", tmp_path
    )
    assert "Simulated pilot's 95% interval" in said
    table = pd.read_csv(tmp_path / "power.csv").set_index(["scenario", "per_condition"])
    novel = table.power["blocked-interleaved, rotated, novel cues"]
    assert novel[5] < novel[40]
    assert (tmp_path / "power.svg").exists()
