"""Whether inks can be told apart, by CIEDE2000, where about 1 is just noticeable side by side."""

from collections.abc import Iterator
from itertools import combinations

from coloraide import Color

from study.settings.design import Design

CARD = "#fffdf7"
"""What every cue is drawn on: `--paper` in the task's styles."""

MIN_DIFFERENCE = 10
"""Cues are seen one at a time, so their colours must differ by far more than is just noticeable."""

COLOUR_BLINDNESS = {"protan": "protanopia", "deutan": "deuteranopia", "tritan": "tritanopia"}


def difference(one: str, other: str, vision: str | None = None) -> float:
    first, second = (Color(c).filter(vision).fit() if vision else Color(c) for c in (one, other))
    return first.delta_e(second, method="2000")


def ink_problems(design: Design) -> Iterator[str]:
    for pair, one, other in _pairs(design):
        if (apart := difference(one, other)) < MIN_DIFFERENCE:
            yield (
                f"design.inks: {pair} cannot be told apart. They differ by {apart:.1f} in"
                f" CIEDE2000, and {MIN_DIFFERENCE} is needed. Choose another ink."
            )


def ink_cautions(design: Design) -> Iterator[str]:
    """The pairs that only somebody colour-blind would confuse."""
    for pair, one, other in _pairs(design):
        confused = [
            name
            for vision, name in COLOUR_BLINDNESS.items()
            if difference(one, other, vision) < MIN_DIFFERENCE
        ]
        if confused and difference(one, other) >= MIN_DIFFERENCE:
            yield (
                f"design.inks: {pair} look alike to a colour-blind participant"
                f" ({', '.join(confused)}). Make one darker, or recruit only people with normal"
                " colour vision."
            )


def _pairs(design: Design) -> Iterator[tuple[str, str, str]]:
    """Each two colours that must differ: their names as a phrase, and their values."""
    named = [*zip(design.colours, design.inks, strict=True), ("the card behind it", CARD)]
    for (name, ink), (other_name, other) in combinations(named, 2):
        yield f"{name} ({ink}) and {other_name} ({other})", ink, other
