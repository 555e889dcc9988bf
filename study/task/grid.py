"""Cues, the grid of locations, and the scoring rule."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import product
from typing import NamedTuple

SIZE = 5
"""Colours, animals, and cells along each side of the grid."""

Numbers = tuple[int, int]
"""A location as models read and write it."""


class Cue(NamedTuple):
    """An animal in a colour, each an index into the participant's `Stimuli`."""

    colour: int
    animal: int


class Cell(NamedTuple):
    x: int
    y: int


class Point(NamedTuple):
    """A place in the arena: the origin is the centre, y points up, locations lie 1 apart."""

    x: float
    y: float


CELLS = tuple(Cell(x, y) for x, y in product(range(SIZE), repeat=2))
"""Every cell. A model's 25 probabilities are always in this order."""


@dataclass(frozen=True)
class Stimuli:
    """The words behind a cue's indices."""

    colours: tuple[str, ...]
    animals: tuple[str, ...]

    def words(self, cue: Cue) -> tuple[str, str]:
        return self.colours[cue.colour], self.animals[cue.animal]

    def cue(self, colour: str, animal: str) -> Cue:
        return Cue(self.colours.index(colour), self.animals.index(animal))


class Rotation(StrEnum):
    UNROTATED = "unrotated"
    ROTATED = "rotated"
    SCRAMBLED = "scrambled"
    """The unrotated grid, with the cues dealt to its cells at random."""

    @property
    def has_rule(self) -> bool:
        return self is not Rotation.SCRAMBLED

    def numbers(self, cell: Cell) -> Numbers:
        if self is not Rotation.ROTATED:
            return cell.x, cell.y
        return cell.x + cell.y, cell.y - cell.x + SIZE - 1

    def point(self, numbers: Numbers) -> Point:
        """Where two numbers lie in the arena, whether or not a reward is there."""
        a, b = numbers
        if self is not Rotation.ROTATED:
            return Point(float(a - SIZE // 2), float(b - SIZE // 2))
        return Point((a - SIZE + 1) / math.sqrt(2), (b - SIZE + 1) / math.sqrt(2))

    @cache
    def location(self, cell: Cell) -> Point:
        return self.point(self.numbers(cell))

    def nearest_cell(self, point: Point) -> Cell:
        return min(CELLS, key=lambda cell: math.dist(self.location(cell), point))


ROTATIONS_WITH_A_RULE = (Rotation.UNROTATED, Rotation.ROTATED)
"""The paper's two rotations. In both, each feature moves the reward along a line."""


def is_correct(response: Point | None, target: Point, hit_radius: float) -> bool:
    """The one scoring rule, for people and models. A missing response is wrong."""
    return response is not None and math.dist(response, target) <= hit_radius
