"""Every sentence on the first screen must follow from the tables, however odd the study."""

import re
from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.contrasts import differences, effects, interactions, levels, participant_accuracy
from analysis.hypotheses import hypotheses
from analysis.report.first_screen import FirstScreen
from tests.analysis.planted import TRIALS, count_table, planned

CONDITIONS = [(c, r) for r in ("unrotated", "scrambled") for c in ("blocked", "interleaved")]
CLEAR = ("positive", "negative")
CHANCE = (2 / 3 / 3.5) ** 2
PHRASES = {
    "shows? a clear effect": "clear",
    "cannot be judged": "not judged",
    **{
        f"(?:is|are) {status}": status
        for status in ("supported", "contradicted", "equivalent to none", "undecided", "unclear")
    },
}

sizes = st.sampled_from(
    [(24,) * 4, (8,) * 4, (40, 40, 6, 7), (2, 6, 5, 6), (0, 9, 9, 9), (1, 1, 30, 6)]
)
means = st.sampled_from(
    [(0,) * 4, (1,) * 4, (0.5,) * 4, (0.03, 0.04, 1, 0.99), (0.8, 0.4, 0.3, 0.6), (1, 0, 0.5, 0.55)]
)
expectations = st.lists(
    st.tuples(
        st.just("blocked-interleaved"),
        st.sampled_from(["unrotated", "scrambled", "unrotated-scrambled", "scrambled-unrotated"]),
        st.just("novel"),
        st.sampled_from(["positive", "negative", "none"]),
    ),
    max_size=4,
    unique=True,
)


@settings(max_examples=25)
@given(sizes, means, means, st.sampled_from([2, 40]), expectations)
def test_every_sentence_follows_from_the_tables(sizes, own, models, covered, expectations):
    rng, plan = np.random.default_rng(1), planned(*expectations)
    counts = {
        learner: {
            ("novel", *condition): rng.binomial(TRIALS, mean, size)[:most]
            for condition, size, mean in zip(CONDITIONS, sizes, truth, strict=True)
        }
        for learner, truth, most in [("human", own, None), ("model", models, covered)]
    }
    trials = count_table(**counts)
    tables = {
        f.__name__: f(trials, plan)
        for f in (hypotheses, effects, interactions, differences, levels)
    }
    tables["participant_accuracy"] = participant_accuracy(trials, plan)
    screen = FirstScreen(tables, plan, plan.design.conditions)

    assert len(screen.lines) == (len(expectations) or 2)
    statuses = Counter(line.status for line in screen.lines)
    if screen.headline == "No contrast can be judged.":
        assert set(statuses) == {"not judged"}
    else:
        assert headline_counts(screen.headline) == statuses
    for line, hypothesis in zip(screen.lines, expectations or [None] * 2, strict=True):
        groups = [counts["human"]["novel", *c] / TRIALS for c in line.comparison.conditions]
        check_line(line, groups, hypothesis and hypothesis[3])
    check_model(screen, tables)


def headline_counts(headline):
    found = Counter()
    for phrase, status in PHRASES.items():
        if said := re.search(rf"(\d+|one|Both) (?:hypothes.s |contrasts? )?{phrase}", headline):
            found[status] = int({"one": 1, "Both": 2}.get(said[1], said[1]))
    return found


def check_line(line, groups, expect):
    counts, row = [len(group) for group in groups], line.rows.get("human")
    thin = min(counts) < 5 or (min(counts) < 20 and max(counts) >= 2 * min(counts))
    assert ("too few" in line.remark) == thin
    if thin:
        assert [int(n) for n in re.findall(r"\d+", line.remark)] == counts
    else:
        assert ("at floor" in line.remark) == all(g.mean() <= CHANCE + 0.05 for g in groups)
        assert ("at ceiling" in line.remark) == all(g.mean() >= 0.95 for g in groups)
    if thin or "every group" in line.remark:
        assert line.status in ("undecided", "not judged")
        assert not re.search(r"\bp [=<]", line.remark)
        return

    effect = np.dot(line.comparison.weights, [group.mean() for group in groups])
    clear, small = row["p_holm"] < 0.05, row["p_equivalent"] < 0.05
    direction = "positive" if effect > 0 else "negative"
    assert len(re.findall(r"\bp [=<]", line.remark)) == 1
    assert ("under 10 points" in line.remark) == small
    assert not small or abs(effect) < 0.1
    assert not clear or row["ci_low"] > 0 or row["ci_high"] < 0
    claimed = {"Blocked beats|is higher": "positive", "Interleaved beats|is lower": "negative"}
    claimed = [sign for words, sign in claimed.items() if re.search(words, line.claim)]
    assert {
        "supported": small and not claimed
        if expect == "none"
        else clear and claimed == [direction],
        "contradicted": clear and claimed != [direction] and not (expect == "none" and small),
        "equivalent to none": small and not clear,
        "undecided": not clear and not small,
        "clear": clear and claimed == [direction],
        "unclear": not clear and not small and not claimed,
    }[line.status]


def check_model(screen, tables):
    said = screen.about_models["model"]
    gaps = tables["differences"].set_index("rotation").verdict
    gaps = [gaps.get(line.comparison.columns["rotation"], "too few") for line in screen.lines]
    shown = tables["levels"][
        tables["levels"].rotation.isin([line.rotation for line in screen.levels])
    ]
    apart = shown[shown.verdict.isin(CLEAR)]
    lower = int((apart.model_accuracy < apart.participants_accuracy).sum())
    for words, count in [
        ("less accurate on", lower),
        ("more accurate on", len(apart) - lower),
        ("differs on", sum(gap in CLEAR for gap in gaps)),
    ]:
        assert re.findall(rf"{words} (\d+)", said) == ([str(count)] if count else [])
    assert ("on every line" in said) == ({*gaps, *shown.verdict} == {"equivalent"})
    assert "too few" not in said or (shown.n < 5).all()
