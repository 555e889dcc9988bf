"""The default inks, under simulated loss of each kind of cone."""

import re
from itertools import combinations
from pathlib import Path

import pytest
from coloraide import Color

from server.stimuli.inks import CARD, difference
from study.settings.design import Design

STYLES = Path(__file__).parents[2] / "experiment_frontend" / "styles" / "base.css"
VISIONS = [None, "protan", "deutan", "tritan"]
APART = 20
"""In CIEDE2000 units, where about 1 is just noticeable side by side."""


def seen(colour, vision):
    return Color(colour).filter(vision).fit() if vision else Color(colour)


def closest_pair(inks, vision):
    return min(difference(one, other, vision) for one, other in combinations(inks, 2))


@pytest.mark.parametrize("vision", VISIONS)
def test_any_two_inks_look_far_apart(vision):
    assert closest_pair(Design().inks, vision) > APART


def test_an_everyday_red_and_green_would_not_pass():
    inks = ["#d62728", "#2ca02c"]
    assert closest_pair(inks, "deutan") < APART < closest_pair(inks, None)


@pytest.mark.parametrize("vision", VISIONS)
def test_a_cue_stands_out_from_its_card(vision):
    styles = dict(re.findall(r"--(\w+): (#\w+)", STYLES.read_text()))
    paper, outline = seen(styles["paper"], vision), seen(styles["outline"], vision)
    assert styles["paper"] == CARD
    assert outline.contrast(paper) > 7  # WCAG's strictest ratio
    assert min(seen(ink, vision).delta_e(paper, method="2000") for ink in Design().inks) > 15
