"""The fixed split of mappings between metalearning, validation and everyone else."""

from enum import StrEnum
from functools import cache
from hashlib import sha256
from itertools import permutations, product
from random import Random

from study.task.grid import SIZE, Mapping

Orders = tuple[tuple[int, ...], tuple[int, ...]]
"""A colour order and an animal order."""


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
    colour_order, animal_order = rng.choice(orders(split))
    return Mapping(colour_order, animal_order, colour_sets_x=rng.random() < 0.5)
