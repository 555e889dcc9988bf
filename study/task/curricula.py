"""The curricula: which nine cells get feedback, and whether they come one line at a time.

To add a curriculum, add an entry to `CURRICULA`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from study.task.grid import SIZE, Cell

Line = tuple[Cell, ...]


@dataclass(frozen=True)
class Curriculum:
    lines: Callable[[Random], tuple[Line, Line]]
    """Draws two lines of five cells that share exactly one."""

    interleaved: bool = False
    """Whether the lines' trials are shuffled together."""


def _cross(x: int, y: int) -> tuple[Line, Line]:
    return tuple(Cell(i, y) for i in range(SIZE)), tuple(Cell(x, i) for i in range(SIZE))


def _middle_cross(_rng: Random) -> tuple[Line, Line]:
    return _cross(SIZE // 2, SIZE // 2)


def _random_cross(rng: Random) -> tuple[Line, Line]:
    return _cross(rng.randrange(SIZE), rng.randrange(SIZE))


def _diagonals(_rng: Random) -> tuple[Line, Line]:
    return tuple(Cell(i, i) for i in range(SIZE)), tuple(Cell(i, SIZE - 1 - i) for i in range(SIZE))


CURRICULA = {
    "aligned": Curriculum(_middle_cross),
    "misaligned": Curriculum(_diagonals),
    "blocked": Curriculum(_random_cross),
    "interleaved": Curriculum(_random_cross, interleaved=True),
}

CONTRASTS = (("aligned", "misaligned"), ("blocked", "interleaved"))
"""The pairs of curricula that reports compare, each as first minus second."""
