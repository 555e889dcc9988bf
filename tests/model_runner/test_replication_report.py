"""The claims are checked on tables made up to have known effects, and the page on a real run."""

from itertools import product

import pandas as pd
import pytest

from analysis.replication.claims import claims, sweep_effects
from analysis.replication.results import ReplicationResults
from curriculab.commands.network import _seeds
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
    "network finetuned study unrotated blocked": 96,
    "network finetuned study rotated blocked": 60,
    "network finetuned study rotated interleaved": 95,
    "network-scratch finetuned study unrotated blocked": 50,
    "network-scratch finetuned study unrotated interleaved": 90,
    "network-scratch finetuned study rotated blocked": 45,
    "network-scratch finetuned study rotated interleaved": 90,
}


def made_up(percent, **tables):
    """Results with these cells, and 0 in the rest. Seeds differ by a point either way."""
    cells = product(
        ("network", "network-scratch"),
        ("few-shot", "finetuned"),
        ("study", "novel"),
        ROTATIONS,
        CURRICULA,
    )
    rows = []
    for cell, seed in product(cells, SEEDS):
        correct = percent.get(" ".join(cell), 0)
        wobble = (-1) ** (seed + (cell[-1] in ("blocked", "aligned"))) if correct else 0
        rows.append([*cell, seed, 1, correct + wobble, 100])
    curves = [
        {"learner": "network", "rotation": "rotated", "curriculum": "blocked", "group": "A"}
        | {"seed": seed, "step": step, "correct": correct, "total": 100}
        for seed in SEEDS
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
    estimates = [1, 0.57, 0.70, 0, 0.35, 0.80, 0.96, 0.40, 0.45]
    assert [claim.ours.estimate for claim in found] == pytest.approx(estimates)
    assert {claim.verdict for claim in found} == {"holds"}
    assert [found[n].published for n in (1, 4, 7, 8)] == ["0.60", "0.36", "0.55", "0.50"]


@pytest.mark.parametrize(
    ("cell", "percent", "claim", "verdict"),
    [
        ("few-shot novel unrotated blocked", 95, 0, "weaker"),
        ("few-shot novel unrotated interleaved", 80, 1, "weaker"),
        ("few-shot novel unrotated interleaved", 96, 1, "not shown"),
        ("few-shot novel unrotated misaligned", 99, 2, "reversed"),
        ("few-shot novel rotated aligned", 30, 3, "fails"),
        ("finetuned study unrotated blocked", 90, 6, "fails"),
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
    assert list(sweep_effects(made_up({}, sweep=sweep))["both"]) == [False, True, False, False]


def test_the_command_follows_the_study_file_and_writes_every_figure(tmp_path, own_cache):
    study, out = new_study(tmp_path / "study", network=TINY), tmp_path / "out"
    options = ["--seeds", "1,2", "--episodes", 1, "--workers", 1, "--validation"]
    printed = curriculab("replicate", "--out", out, *options, cwd=study.folder)
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "index.html" in printed
    assert "architecture.layers = 2" in page
    assert "These are validation episodes" in page
    assert "799/800" in page
    assert len(list(out.glob("figures/*.png"))) == 6


def test_seeds_are_read_as_people_write_them():
    assert _seeds("3, 1 – 2;7 3,") == [1, 2, 3, 7]


@pytest.mark.parametrize("text", ["one", "3-1", "-1", "1.5", "1-999999999", ","])
def test_other_seeds_are_refused(text):
    with pytest.raises(UserError, match="--seeds"):
        _seeds(text)
