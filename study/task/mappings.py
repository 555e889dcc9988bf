"""Mappings from cues to cells, and their fixed split between metalearning and everyone else."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from hashlib import sha256
from itertools import permutations, product
from random import Random

from study.task.grid import CELLS, SIZE, Cell, Cue

Orders = tuple[tuple[int, ...], tuple[int, ...]]
"""A colour order and an animal order."""


@dataclass(frozen=True)
class Mapping:
    cells: dict[Cue, Cell]
    """Where each cue's reward lies. An imported participant's lacks cues that they never saw."""

    colour_sets_x: bool | None
    """True if colour sets x and animal y, False for the reverse, and None if there is no rule."""


def mapping_by_rule(along: Orders, colour_sets_x: bool) -> Mapping:
    """`along` lists the colours, and then the animals, from coordinate 0 to 4."""
    colours, animals = along
    cells = {Cue(colours[i], animals[j]): (i, j) if colour_sets_x else (j, i) for i, j in CELLS}
    return Mapping({cue: Cell(*cell) for cue, cell in cells.items()}, colour_sets_x)


class Split(StrEnum):
    METALEARNING = "metalearning"
    VALIDATION = "validation"
    HELD_OUT = "held-out"


@cache
def orders(split: Split) -> tuple[Orders, ...]:
    """The split's pairs of orders.

    Pairs are ranked by a hash, because a seeded shuffle may change between Python versions, and
    a changed split would show stored participants' mappings to newly trained networks.
    """
    pairs = product(permutations(range(SIZE)), permutations(range(SIZE)))
    ranked = tuple(sorted(pairs, key=lambda pair: sha256(bytes(pair[0] + pair[1])).digest()))
    return {
        Split.METALEARNING: ranked[:12_000],
        Split.VALIDATION: ranked[12_000:12_100],
        Split.HELD_OUT: ranked[12_100:],
    }[split]


def draw_mapping(split: Split, rng: Random) -> Mapping:
    return mapping_by_rule(rng.choice(orders(split)), colour_sets_x=rng.random() < 0.5)


def draw_scrambled_mapping(rng: Random) -> Mapping:
    cues = [Cue(*features) for features in product(range(SIZE), repeat=2)]
    return Mapping(dict(zip(cues, rng.sample(CELLS, len(CELLS)), strict=True)), colour_sets_x=None)
