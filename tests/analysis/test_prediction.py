import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import TTestIndPower

from analysis.contrasts import COLUMNS
from analysis.prediction import check_predictable
from analysis.prediction.cost import SampleCost
from analysis.prediction.forecasts import power_words
from analysis.prediction.power import SMALLEST, planned_power, power_table
from analysis.prediction.spread import USUAL_SD, Spread
from analysis.prediction.tables import disagreements, effects_by_network
from analysis.simulated_studies import SimulatedStudies
from analysis.trials import load_participants
from curriculab import new_study
from study.errors import UserError
from study.settings import Settings
from study.settings.presets import preset_settings
from study.task.grid import Rotation
from study.task.schedule import Condition
from tests.analysis.planted import count_table, planned

BLOCKS = {"contrast": "blocked-interleaved", "rotation": "unrotated", "cues": "novel"}


def settings_with(*hypotheses, **sections):
    design = {"curricula": ["blocked", "interleaved"]}
    analysis = {"hypotheses": [BLOCKS | each for each in hypotheses]}
    return Settings.model_validate({"design": design, "analysis": analysis, **sections})


def model(name, blocked, interleaved=50, rotated=(50, 50), network=None):
    """A model that gets so many of 100 novel cues right in each condition, without any spread."""
    hits = {"unrotated": (blocked, interleaved), "rotated": rotated}
    return pd.DataFrame(
        {"learner": name, "source": "simulated", "participant": f"{curriculum}{rotation}{network}"}
        | {"curriculum": curriculum, "rotation": rotation, "network_seed": network, "phase": phase}
        | {"group": group, "correct": number < count}
        for rotation, counts in hits.items()
        for curriculum, count in zip(("blocked", "interleaved"), counts, strict=True)
        for phase, group in (("study", "A"), ("test", "novel"))
        for number in range(100)
    )


def powers(trials, settings, sd=0.1):
    return power_table(trials, settings, Spread.assumed(sd)).set_index("effect_from")


def test_power_takes_the_effect_from_the_model_and_the_spread_from_the_assumption():
    found = powers(model("m", 100, 95), settings_with({"expect": "positive"}))
    textbook = TTestIndPower()
    assert list(found.effect) == pytest.approx([0.1, 0.05])
    assert found.power["m"] == pytest.approx(textbook.power(0.5, 50, 0.05), abs=0.035)
    assert found.needed["m"] == pytest.approx(64, abs=5)
    assert found.needed[SMALLEST] == pytest.approx(17, abs=2)


def test_a_later_session_has_the_power_of_those_who_return():
    stages = [{"name": "today"}, {"name": "tomorrow", "after_hours": [20, 48]}]
    for stage, people in ("today", 100), ("tomorrow", 40):
        settings = settings_with(
            {"expect": "positive", "stage": stage},
            design={"curricula": ["blocked", "interleaved"], "stages": stages},
            payment={"return_rate": 0.4},
            recruitment={"per_condition": 100},
        )
        [row] = planned_power(settings, Spread.assumed(0.25))
        assert row["power"] == pytest.approx(TTestIndPower().power(0.4, people, 0.05), abs=0.035)


def test_the_forgetting_presets_sample_finds_half_of_the_networks_effects():
    """The network's effects are those in docs/predictions.md. With a rule, extra cues show none."""
    settings = preset_settings("forgetting")
    blocking, interleaving = (each.measure for each in settings.hypotheses[:2])
    effects = {
        (blocking, "unrotated"): 0.54,
        (interleaving, "scrambled"): -0.31,
        (interleaving, "unrotated"): 0,
    }
    means = {
        (measure, Condition(curriculum, Rotation(rotation))): 0.5 + side * effect / 2
        for (measure, rotation), effect in effects.items()
        for curriculum, side in (("blocked", 0.5), ("interleaved", -0.5))
    }
    studies = SimulatedStudies(settings, means, dict.fromkeys(means, USUAL_SD))
    assert min(studies.power(settings.recruitment.per_condition).values()) >= 0.8


def test_an_interaction_needs_twice_the_people_a_condition():
    settings = settings_with({"rotation": "unrotated-rotated", "expect": "positive"})
    found = powers(model("m", 70, 60, rotated=(15, 10)), settings)
    assert found.effect["m"] == pytest.approx(0.05)
    assert found.needed["m"] == pytest.approx(128, abs=10)


def test_a_model_that_expects_the_opposite_gives_no_sample_size():
    found = powers(model("m", 20), settings_with({"expect": "positive"}))
    assert found.power["m"] == 0
    assert np.isnan(found.needed["m"])


def test_a_hypothesis_of_no_effect_has_the_power_of_its_equivalence_test():
    found = powers(model("m", 80), settings_with({"expect": "none"}), sd=0.2)
    assert found.needed[SMALLEST] == pytest.approx(70, abs=6)  # 2 (1.645 + 1.282)² 0.2² / 0.1²
    assert found.power["m"] == 0


def test_without_hypotheses_an_effect_counts_in_either_direction():
    found = powers(model("m", 20), settings_with()).loc["m"]
    row = found.query("rotation == 'unrotated' and cues == 'novel'")
    assert (row.expect.item(), row.power.item()) == ("negative", 1)
    assert "unrotated-rotated" in set(found.rotation)


def test_a_pilot_gives_each_contrast_the_spread_of_its_own_conditions():
    """Pooled with the conditions at floor, it once advised half the sample that was needed."""
    varied, floor = np.tile([3, 3, 16, 29, 29], 4), np.tile([0, 1, 2, 1], 5)
    cells = {("unrotated", name): varied for name in ("blocked", "interleaved")}
    cells |= {("rotated", name): floor for name in ("blocked", "interleaved")}
    pilot = count_table(human={("novel", c, r): counts for (r, c), counts in cells.items()})
    others = {"rotation": "rotated"}, {"cues": "study"}
    settings = settings_with(*(each | {"expect": "positive"} for each in ({}, *others)))
    spread = Spread.of_pilot(pilot, settings)
    assert Spread.from_stored(json.loads(json.dumps(spread.to_store()))) == spread
    own, at_floor, unpiloted = planned_power(settings, spread)
    assert (own["sd"], own["sd_from"]) == (pytest.approx(np.std(varied / 32, ddof=1)), "pilot")
    textbook = TTestIndPower().power(0.1 / own["sd"], 50, 0.05 / 3)
    assert own["power"] == pytest.approx(textbook, abs=0.03)
    assert (at_floor["power"], at_floor["limit"]) == (0, "the pilot is at floor")
    assert (unpiloted["sd"], unpiloted["sd_from"]) == (0.3, "assumption")
    with pytest.raises(UserError, match="too small"):
        Spread.of_pilot(count_table(human={("novel", "blocked", "rotated"): varied[:4]}))


def test_a_sample_of_thousands_is_taken_at_its_size():
    settings = settings_with({"expect": "positive"}, recruitment={"per_condition": 2000})
    found = powers(model("m", 53), settings, sd=0.3).loc["m"]
    assert found.power == pytest.approx(TTestIndPower().power(0.1, 2000, 0.05), abs=0.03)
    assert found.needed == pytest.approx(1571, rel=0.08)


def test_no_power_is_promised_where_the_report_would_say_floor():
    pair = "blocked-interleaved"
    settings = planned(
        (pair, "scrambled", "novel", "none"), (pair, "unrotated-scrambled", "novel", "positive")
    )
    null, interaction = planned_power(settings, Spread.assumed(0.15))
    assert null["power"] == 0
    assert "novel cues stay at floor" in power_words(null)
    assert (interaction["effect"], interaction["limit"]) == (pytest.approx(0.1), "")
    found = powers(model("m", 2, 1), settings_with({"expect": "none"})).loc["m"]
    assert (found.power, found.limit) == (0, "the model is at floor")


def test_each_network_has_its_own_estimate():
    trials = pd.concat([model("network", 90, network=1), model("network", 40, network=2)])
    found = effects_by_network(trials, settings_with())
    own = found.query("rotation == 'unrotated' and cues == 'novel'")
    assert dict(zip(own.network_seed, own.estimate, strict=True)) == pytest.approx(
        {1: 0.4, 2: -0.1}
    )


def test_the_widest_disagreement_comes_first():
    estimates = {
        ("a", "novel"): 0.5,
        ("b", "novel"): 0.4,
        ("a", "study"): -0.2,
        ("b", "study"): 0.1,
    }
    names = BLOCKS | {"curriculum_first": "blocked", "curriculum_second": "interleaved"}
    names |= {"stage": "", "rounds": ""}
    rows = [names | {"learner": n, "cues": c, "estimate": e} for (n, c), e in estimates.items()]
    first = disagreements(pd.DataFrame(rows)).iloc[0]
    assert (first.cues, first.lowest_learner, first.gap) == ("study", "a", pytest.approx(0.3))


def test_the_cost_is_the_study_files_pay_or_else_the_minimum():
    paid = SampleCost(Settings.model_validate({"payment": {"base": 4, "max_bonus": 1.5}}), 600)
    assert paid.total(50) == "1,600 to 2,200 GBP"
    assert "2.40 (Prolific's minimum" in SampleCost(Settings(), 600).summary()
    assert "Set payment.base" in SampleCost(Settings(), 0).summary()


def test_the_cost_covers_every_session_at_the_stated_rate_of_return():
    payment = {"base": 4, "return_rate": 0.7, "sessions": {2: {"base": 2, "max_bonus": 1}}}
    settings = Settings.model_validate(
        {"design": preset_settings("retention").design, "payment": payment}
    )
    said = SampleCost(settings, 600).summary()
    assert "1,080 to 1,220 GBP if 70% return" in said and "1,200 to 1,400 GBP if all do" in said


def test_a_report_is_not_overwritten_and_one_curriculum_predicts_nothing(tmp_path):
    (tmp_path / "effects.csv").touch()
    with pytest.raises(UserError, match="which `predict` did not write"):
        check_predictable(Settings(), tmp_path)
    with pytest.raises(UserError, match="compares no two curricula"):
        check_predictable(Settings.model_validate({"design": {"curricula": ["blocked"]}}), tmp_path)


def test_a_prediction_reaches_its_page_and_the_preregistration(tmp_path):
    study, out = new_study(tmp_path / "study", "forgetting"), tmp_path / "out"
    study.predict("exemplar", "additive", out=out, schedules=5, workers=1)
    found = pd.read_csv(out / "effects.csv")
    assert list(found) == COLUMNS
    assert set(found.cues) == {"novel", "study", "extra", *"ABCD"}
    assert load_participants(study, simulated=True).empty
    [row] = found.query(
        "learner == 'exemplar' & cues == 'extra' & rotation == 'scrambled' & stage == 'delayed'"
    ).estimate
    estimate = f"{100 * row:+.1f}".replace("-", "−")
    assert estimate in (out / "index.html").read_text(encoding="utf-8")

    study.preregister()
    assert estimate in (study.folder / "preregistration.md").read_text(encoding="utf-8")
    path = study.folder / "study.toml"
    path.write_text(path.read_text().replace("repeats = 12", "repeats = 10"))
    assert "changed since additive, exemplar predicted" in str(study.preregister())
    assert "None were stored" in (study.folder / "preregistration.md").read_text(encoding="utf-8")
