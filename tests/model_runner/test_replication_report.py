"""The claims are checked on tables made up to have known effects, and the page on a real run."""

from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.inference import Estimate
from analysis.replication import sweep_finding, write_report
from analysis.replication.causes import causes, rules
from analysis.replication.claims import (
    claims,
    control_claims,
    difference_verdict,
    range_verdict,
    summary,
    sweep_effects,
)
from analysis.replication.results import ReplicationResults
from curriculab.api.options import whole_numbers
from model_runner import registry
from model_runner.learner import Options
from model_runner.replication.protocol import Replication
from study.errors import UserError
from study.task.curricula import CURRICULA
from tests.model_runner.tiny import TINY
from tests.studies import curriculab, new_study

SEEDS, ROTATIONS = range(1, 5), ("unrotated", "rotated")
CELL = ["learner", "stage", "cues", "rotation", "curriculum"]
AS_IN_THE_PAPER = {
    "network few-shot novel unrotated blocked": 97,
    "network few-shot novel unrotated interleaved": 40,
    "network few-shot novel unrotated aligned": 90,
    "network few-shot novel unrotated misaligned": 20,
    "network finetuned study unrotated blocked": 98,
    "network finetuned study rotated blocked": 60,
    "network finetuned study rotated interleaved": 95,
    "network-scratch finetuned study unrotated blocked": 50,
    "network-scratch finetuned study unrotated interleaved": 90,
    "network-scratch finetuned study rotated blocked": 45,
    "network-scratch finetuned study rotated interleaved": 90,
}


def made_up(percent, tasks=ROTATIONS, **tables):
    """Results with these cells, and 0 in the rest. Seeds differ by a point either way."""
    cells = product(
        ("network", "network-scratch"),
        ("few-shot", "finetuned"),
        ("study", "novel"),
        tasks,
        CURRICULA,
    )
    rows = []
    for cell, seed in product(cells, SEEDS):
        correct = percent.get(" ".join(cell), 0)
        wobble = (-1) ** (seed + (cell[-1] in ("blocked", "aligned"))) if correct else 0
        rows.append([*cell, seed, 1, 10 * (correct + wobble), 1000])
    curves = [
        {"learner": "network", "rotation": task, "curriculum": "blocked", "group": "A"}
        | {"seed": seed, "step": step, "correct": correct, "total": 100}
        for seed, task in product(SEEDS, tasks)
        for step, correct in ((0, 0), (10, 100), (20, 20 + (-1) ** seed))
    ]
    settings = {"finetuning": {"blocks": 2, "steps_per_block": 10}}
    return ReplicationResults(
        {"model": "network", "seeds": list(SEEDS), "settings": settings},
        {"results": pd.DataFrame(rows, columns=[*CELL, "seed", "episode", "correct", "total"])}
        | {"curves": pd.DataFrame(curves), **tables},
    )


def test_each_claim_reads_its_own_cells_and_the_published_value():
    found = claims(made_up(AS_IN_THE_PAPER))
    estimates = [1, 0.57, 0.70, 0, 0.35, 0.80, 0.98, 0.40, 0.45]
    assert [claim.ours.estimate for claim in found] == pytest.approx(estimates)
    assert {claim.verdict for claim in found} == {"holds"}
    assert [found[n].published for n in (1, 4, 7, 8)] == ["0.60", "0.36", "0.55", "0.50"]


@pytest.mark.parametrize(
    ("cell", "percent", "claim", "verdict"),
    [
        ("few-shot novel unrotated blocked", 95, 0, "undecided"),
        ("few-shot novel unrotated blocked", 94, 0, "weaker"),
        ("few-shot novel unrotated interleaved", 80, 1, "weaker"),
        ("few-shot novel unrotated interleaved", 96, 1, "fails"),
        ("few-shot novel unrotated misaligned", 99, 2, "reversed"),
        ("few-shot novel rotated aligned", 30, 3, "fails"),
        ("finetuned study unrotated blocked", 90, 6, "fails"),
        ("finetuned study unrotated blocked", 96, 6, "undecided"),
    ],
)
def test_a_shortfall_changes_the_verdict(cell, percent, claim, verdict):
    found = claims(made_up(AS_IN_THE_PAPER | {f"network {cell}": percent}))
    assert found[claim].verdict == verdict


def test_a_network_that_learned_nothing_reproduces_no_claim_about_context():
    verdicts = [claim.verdict for claim in claims(made_up({}))[:4]]
    assert verdicts == ["fails", "at chance", "at chance", "at chance"]


def test_the_sweep_marks_only_rates_where_both_effects_hold_and_nothing_is_wrecked():
    good = AS_IN_THE_PAPER | {"network finetuned novel unrotated blocked": 90}
    by_rate = {
        0.1: good | {"network finetuned study rotated blocked": 95},
        0.2: good,
        0.3: good | {"network finetuned study unrotated blocked": 50},
        0.4: good | {"network finetuned novel unrotated blocked": 10},
    }
    sweep = pd.concat(
        made_up(percent).rows("results", learner="network", stage="finetuned").assign(rate=rate)
        for rate, percent in by_rate.items()
    )
    effects = sweep_effects(made_up({}, sweep=sweep))
    assert list(effects["verdict"]) == ["fails", "holds", "fails", "fails"]
    assert sweep_finding(effects).startswith(
        "All three measures pass together at 0.2. At every other"
    )

    thin = sweep_effects(made_up({}, sweep=sweep[(sweep["seed"] == 1) & (sweep["rate"] == 0.2)]))
    assert sweep_finding(thin) == "At 0.2, there are too few seeds or episodes to tell."


def test_two_episodes_leave_claims_undecided_and_fail_none():
    results = made_up(AS_IN_THE_PAPER)
    rows = results.tables["results"].query("seed <= 2").assign(episode=lambda r: r["seed"], seed=1)
    total = rows["cues"].map({"study": 9, "novel": 16})
    rows = rows.assign(correct=(rows["correct"] * total / 1000).round(), total=total)
    rows.loc[(rows["episode"] == 2) & (rows["curriculum"] == "interleaved"), "correct"] *= 0.5
    curves = results.tables["curves"].query("seed <= 2").assign(episode=lambda r: r["seed"], seed=1)
    thin = ReplicationResults(results.about | {"seeds": [1]}, {"results": rows, "curves": curves})
    found = claims(thin)
    assert {claim.verdict for claim in found} == {"holds", "undecided"}
    assert (found[6].ours.estimate, found[6].verdict) == (1, "undecided")
    assert summary(found).endswith("are undecided. Deciding takes more seeds or episodes.")


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3).map(sorted), st.floats(0, 1))
def test_no_verdict_outruns_its_interval(ends, bar):
    low, middle, high = ends
    level = range_verdict(Estimate(middle, low, high), bar, 1)
    assert (level == "holds", level == "fails") == (low >= bar, high < bar)
    low, middle, high = (2 * end - 1 for end in ends)
    difference = difference_verdict(Estimate(middle, low, high), bar)
    assert (difference in ("holds", "weaker")) == (low > 0)
    assert (difference == "undecided") == (low <= 0 and high >= bar)


def test_each_control_claim_reads_its_own_task():
    shifted = {c.replace("unrotated", "shifted"): p for c, p in AS_IN_THE_PAPER.items()}
    changes = {
        "network few-shot novel shifted blocked": 50,
        "network finetuned study scrambled blocked": 80,
        "network finetuned study scrambled interleaved": 90,
    }
    tasks = ("unrotated", "shifted", "rotated", "scrambled")
    found = control_claims(made_up(AS_IN_THE_PAPER | shifted | changes, tasks))
    assert {(c.claim, c.task): c.verdict for c in found if c.verdict != "holds"} == {
        ("Higher numbers alone do no harm", "shifted"): "fails",
        ("In context, blocking helps", "shifted"): "weaker",
        ("In weights, interleaving helps", "scrambled"): "weaker",
    }
    assert all(list(claim.units.index) == list(SEEDS) for claim in found)
    assert summary(found) == "Of the 13 claims, 10 hold, 2 are weaker than our bar and 1 fails."


def test_each_cause_of_forgetting_reads_its_own_networks_cues_and_task():
    def table(percent, *tasks):
        return made_up({f"network {cell}": p for cell, p in percent.items()}, tasks).tables[
            "results"
        ]

    def cells(task, *percents):
        names = (
            "few-shot study {} blocked",
            "finetuned study {} blocked",
            "finetuned study {} interleaved",
        )
        return {name.format(task): p for name, p in zip(names, percents, strict=True)}

    tables = {
        "control-paper": table(cells("scrambled", 99, 90, 95), "scrambled"),
        "control-results": table(cells("scrambled", 98, 80, 82), "scrambled"),
        "control-extra": table(cells("scrambled", 4, 50, 97), "scrambled").replace(
            "study", "extra"
        ),
        "control-sweep": table(
            cells("unrotated", 99, 70, 80) | cells("scrambled", 99, 60, 90),
            "unrotated",
            "scrambled",
        )
        .query("learner == 'network' and stage == 'finetuned'")
        .assign(rate=0.1, epsilon=0.2),
    }
    results = made_up(AS_IN_THE_PAPER | {"network few-shot study rotated blocked": 30}, **tables)
    assert causes(results).round(2).to_numpy()[1:, :7].tolist() == [
        ["paper", "study", "rotated", 0.3, 0.6, 0.95, 0.35],
        ["paper", "study", "scrambled", 0.99, 0.9, 0.95, 0.05],
        ["all", "study", "scrambled", 0.98, 0.8, 0.82, 0.02],
        ["all", "extra", "scrambled", 0.04, 0.5, 0.97, 0.47],
    ]
    assert rules(results).round(2).to_numpy()[:, :5].tolist() == [[0.2, 0.1, 0.1, 0.3, 0.2]]


def test_the_command_follows_the_study_file_and_writes_every_figure(tmp_path, own_cache):
    study, out = new_study(tmp_path / "study", network=TINY), tmp_path / "out"
    options = ["--seeds", "1,2", "--episodes", 1, "--workers", 1, "--validation", "--controls"]
    printed = curriculab("replicate", "--out", out, *options, cwd=study.folder)
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "index.html" in printed
    assert "architecture.layers = 2" in page
    assert "These are validation episodes" in page
    assert "799/800" in page
    assert len(list(out.glob("figures/*.png"))) == 9
    assert "Which claims survive the controls" in page
    assert len(pd.read_csv(out / "control-claims.csv")) == 13
    assert "When blocks cause forgetting" in page
    assert len(pd.read_csv(out / "control-causes.csv")) == 10
    assert len(pd.read_csv(out / "control-rules.csv")) == 6


def test_a_fine_tuned_models_page_has_its_rule_and_its_claims(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.LEARNERS, "forgetful", "tests.model_runner.tiny:Forgetful")
    monkeypatch.setattr("analysis.output.save", lambda *_: "")  # the test above saves figures
    Replication("forgetful", Options(), [1], 10, finetune=True).run(tmp_path)
    written = write_report(tmp_path)
    assert "It keeps two steps." in written.page.read_text(encoding="utf-8")
    assert written.findings[-2].startswith(
        "In context, forgetful is at chance in every condition. Of the 9"
    )
    found = pd.read_csv(tmp_path / "claims.csv")
    assert list(found["verdict"]) == ["at chance"] * 3 + ["holds"] * 6
    assert list(found["estimate"][3:]) == pytest.approx([5 / 9] * 3 + [1] * 3)


def test_seeds_are_read_as_people_write_them():
    assert whole_numbers("3, 1 – 2;7 3,", "--seeds") == [1, 2, 3, 7]


@pytest.mark.parametrize("text", ["one", "3-1", "-1", "1.5", "1-999999999", ","])
def test_other_seeds_are_refused(text):
    with pytest.raises(UserError, match="--seeds"):
        whole_numbers(text, "--seeds")
