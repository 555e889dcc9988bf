import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.choosing import race as racing
from analysis.choosing.candidates import Budget, candidates
from analysis.choosing.race import FRESH_SEED, SCHEDULES, Score, race
from analysis.choosing.studies import People
from analysis.prediction.sweep import sets_of
from curriculab import new_study
from study.errors import UserError
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.settings.presets import preset_settings
from tests.studies import curriculab

TWO = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"], "rounds": 2}


def budget_of(amount=2500, fees=0.4, **sections):
    return Budget(Settings.model_validate({"design": TWO} | sections), 600, fees, amount)


def drawn(design, schedules, rng, advantage=0):
    """People whose accuracy rises with one parameter, and who gain `advantage` from blocks."""
    sets = len(sets_of(design))
    return pd.DataFrame(
        {"schedule": schedule, "point": 0, "shares": [share]}
        | {"accuracy": 0.2 + 0.3 * share + gain + rng.uniform(-0.15, 0.15, sets)}
        for gain in (advantage, 0)
        for schedule in range(schedules)
        for share in [(0.618 * schedule) % 1]
    )


def score(candidate, seed, advantage, schedules=36):
    rng = np.random.default_rng(seed)
    pools = [People.of(drawn(candidate.design, schedules, rng, each)) for each in (advantage, 0)]
    return Score.of(candidate, pools, 0.3)


def test_two_pools_of_one_model_are_not_told_apart_however_large_the_sample():
    """A reference that held a study's own people would know it by their chance quirks."""
    huge = budget_of(1_000_000).candidate("huge", Design(**TWO))
    scores = [score(huge, seed, advantage=0) for seed in range(12)]
    assert np.mean([each.share for each in scores]) == pytest.approx(0.5, abs=0.08)
    assert sum(not each.confused_pairs() for each in scores) <= 1


def test_a_score_rises_with_the_difference_and_with_the_sample():
    poor, rich = (budget_of(amount).candidate("", Design(**TWO)) for amount in (30, 1000))
    small, large = score(rich, 1, advantage=0.05), score(rich, 1, advantage=0.3)
    assert large.share > 0.95
    assert not large.confused_pairs()
    assert small.is_clearly_below(large)
    assert score(poor, 1, advantage=0.3).is_clearly_below(large)
    assert large.with_fewer < large.share


def test_poor_candidates_are_dropped_and_the_winner_is_scored_afresh(monkeypatch):
    monkeypatch.setattr("analysis.choosing.studies.SPLITS", 4)
    every = candidates([], ["gap_ms=1,2,3,4,5,6,7"], budget_of())
    asked = []

    def simulate(_title, designs, schedules, seed):
        """Only one design separates the models, and on fresh simulations it does not."""
        asked.append((len(designs), schedules, seed))
        gains = [0.3 * (each.gap_ms == 5 and seed != FRESH_SEED) for each in designs]
        return [
            [drawn(design, schedules, np.random.default_rng(seed), each) for each in (gain, 0)]
            for design, gain in zip(designs, gains, strict=True)
        ]

    found = race(every, simulate, 0.3)
    assert [each[:2] for each in asked] == [(8, 12), (3, 96), (1, 96)]
    assert asked[-1][2] not in {0, *(each[2] for each in asked[:-1])}
    assert found.winner.name == found.order[0] == "gap_ms=5"
    assert found.rounds[-1]["gap_ms=5"].share > 0.95
    assert found.fresh.share == pytest.approx(0.5)
    race(every, simulate, 0.3, thorough=True)
    assert asked[-2][:2] == (8, SCHEDULES[-1])


def test_the_sample_is_the_largest_that_the_budget_covers_with_bonus_and_fees():
    budget = budget_of(payment={"base": 3, "minutes": 20, "max_bonus": 1})
    own = budget.candidate("own", budget.settings.design)
    assert (own.minutes, own.base_cents, own.per_condition) == (20, 300, 223)  # 5.60 each
    for each in candidates([], [], budget):
        assert each.base_cents == 15 * each.minutes
        assert (
            0
            <= 250_000 - each.people * each.each_cents
            < each.each_cents * len(each.design.conditions)
        )


def test_every_session_is_paid_for_and_only_those_who_return_count():
    found = budget_of(fees=0).candidate("", PRESETS["retention"])
    assert found.each_cents == 10 * PRESETS["retention"].guessed_minutes
    assert found.analysed == round(0.8 * found.per_condition)


def test_without_a_budget_the_plan_is_what_can_be_afforded():
    budget = budget_of(None, payment={"base": 2.35}, recruitment={"per_condition": 77})
    assert budget.candidate("own", budget.settings.design).per_condition == 77


def test_variations_cross_and_the_same_design_is_tried_once(tmp_path):
    (path := tmp_path / "a.toml").write_text("[design]\nrounds = 3\n")
    vary = ["design.rounds = 2, 6", 'rotations=unrotated,["rotated", scrambled]']
    found = candidates([path, Path("Short")], vary, budget_of())
    assert [(each.design.rounds, len(each.design.rotations)) for each in found] == [
        *[(2, 1), (2, 2), (6, 1), (6, 2)],
        *[(3, 2), (2, 2)],
    ]
    assert found[0].name == "study.toml = rounds=2, rotations=[unrotated]"


def test_a_stage_is_varied_by_its_name_or_its_place():
    budget = Budget(preset_settings("forgetting"), 600, 0, 2500)
    _, found = candidates([], ["stages.more.repeats=4", "design.stages[3].pause_s=30"], budget)
    assert (found.design.stages[1].repeats, found.design.stages[2].pause_s) == (4, 30)
    with pytest.raises(UserError, match=r"no effect.*design\.stages\.rule\.rounds"):
        candidates([], ["design.rounds=2,3"], budget)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        (["design.round=2"], "should name a setting"),
        (["payment.base=2"], "should name a setting"),
        (["design.rounds"], "should list values"),
        (["design.rounds=2;6"], "should list values"),
        (["design.rounds=" + "[" * 5000], "should list values"),
        (["design.rounds=0,2"], "rounds=0.*greater than"),
        (["rounds=2", "design.rounds=3"], "twice"),
        (["stages.more.repeats=2"], "no table stages.more"),
        (["rounds.x=2"], "no table rounds"),
        ([f"{key}={','.join(map(str, range(999)))}" for key in ("gap_ms", "feedback_ms")], "limit"),
    ],
)
def test_a_bad_variation_is_refused_with_its_cause(vary, cause):
    with pytest.raises(UserError, match=cause):
        candidates([], vary, budget_of())


def test_other_bad_input_is_refused_before_any_work(tmp_path):
    study = new_study(tmp_path / "study")
    (tmp_path / "best.toml").write_text('title = "Mine"')
    for options, cause in [
        ({"budget": 20}, "under 5 people"),
        ({"fees": 40}, "0.4 is 40%"),
        ({"design": ["none.toml"]}, "neither a file nor a preset"),
        ({"design": [tmp_path / "best.toml"]}, r"no \[design\] table"),
        ({"out": tmp_path}, "holds best.toml"),
    ]:
        with pytest.raises(UserError, match=cause):
            study.choose("rule", "decay", **options)
    with pytest.raises(UserError, match="two models"):
        study.choose("rule")
    with pytest.raises(UserError, match=r"Set payment\.base"):
        new_study(tmp_path / "euros", payment={"currency": "EUR"}).choose("rule", "decay")
    assert not (study.folder / "choice").exists()


def test_the_winner_is_ready_to_use_and_one_model_twice_has_none(tmp_path, monkeypatch):
    monkeypatch.setattr(racing, "SCHEDULES", (12, 24))
    study = new_study(
        tmp_path, design=TWO | {"rotations": ["scrambled"], "rounds": 1}, title="Mine"
    )
    vary = ["design.rotations=unrotated", "design.rounds=3,150"]
    found = study.choose("rule", "decay", vary=vary, budget=150, workers=1)
    assert list(found.designs["standing"]) == ["best", "worse", "unaffordable"]
    assert found.designs["design"][0] == "rotations=[unrotated], rounds=3"
    assert found.designs["cost"].max() <= 150

    (tmp_path / "study.toml").write_text(
        (tmp_path / "choice" / "best.toml").read_text("utf-8"), "utf-8"
    )
    best = study.settings
    assert (best.title, best.design.rounds, best.untestable) == ("Mine", 3, [])
    cost = 2 * best.recruitment.per_condition * best.payment.base * 1.4
    assert math.isclose(cost, found.designs["cost"][0])
    assert (best.hypotheses[0].cues, best.hypotheses[0].expect) == ("novel", "positive")
    supported = found.hypotheses.query("hypothesis == 1").set_index("learner")["supported"]
    assert supported["rule"] > 0.25 > 0.05 > supported["decay"]

    twice = study.choose("rule", "rule", design=[tmp_path / "study.toml"], budget=150, workers=1)
    assert "Nothing here separates rule and rule (2)" in str(twice)
    assert twice.designs["fresh_score"][0] == pytest.approx(0.5)
    assert not (tmp_path / "choice" / "best.toml").exists()


def test_the_command_takes_each_option_more_than_once(tmp_path):
    said = curriculab(
        *("choose", "rule", "decay", "--vary", "rounds=2", "--vary", "rounds=3"),
        *("--design", "short", "--design", "standard"),
        ok=False,
        cwd=tmp_path,
    )
    assert "names a setting twice" in said
