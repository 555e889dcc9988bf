"""The curricula: which nine cells get feedback, and in what order."""

from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import Literal

from study.task.grid import CELLS, SIZE, Cell

Line = tuple[Cell, ...]
Order = Literal["blocked", "interleaved"] | int
"""All of one group and then the other, the two shuffled together, or by turns in runs this long."""
Orders = Order | tuple[Order, ...]
"""Several orders share the rounds out between them, as evenly as they can."""


class Layout(StrEnum):
    """Where the study cues lie: always on two lines of five cells that share exactly one."""

    CROSS = "cross"
    MIDDLE = "middle"
    DIAGONALS = "diagonals"

    def lines(self, shared: Cell) -> tuple[Line, Line]:
        steps = range(SIZE)
        if self is Layout.DIAGONALS:
            return tuple(Cell(i, i) for i in steps), tuple(Cell(i, SIZE - 1 - i) for i in steps)
        return tuple(Cell(i, shared.y) for i in steps), tuple(Cell(shared.x, i) for i in steps)

    def possible_lines(self) -> list[tuple[Line, Line]]:
        return [self.lines(shared) for shared in (CELLS if self is Layout.CROSS else [_CENTRE])]

    def draw_lines(self, rng: Random) -> tuple[Line, Line]:
        anywhere = self is Layout.CROSS
        return self.lines(Cell(rng.randrange(SIZE), rng.randrange(SIZE)) if anywhere else _CENTRE)


_CENTRE = Cell(SIZE // 2, SIZE // 2)


@dataclass(frozen=True)
class Curriculum:
    cells: Layout
    order: Orders
    distract_s: int = 0
    """Seconds of the filler task after each feedback, as a load on memory."""


def order_in(orders: Orders, round_: int, rounds: int) -> Order:
    """The order of one study phase. Rounds count from 1."""
    listed = orders if isinstance(orders, tuple) else (orders,)
    return listed[(round_ - 1) * len(listed) // rounds]


CURRICULA = {
    "aligned": Curriculum(Layout.MIDDLE, "blocked"),
    "misaligned": Curriculum(Layout.DIAGONALS, "blocked"),
    "blocked": Curriculum(Layout.CROSS, "blocked"),
    "interleaved": Curriculum(Layout.CROSS, "interleaved"),
}

CONTRASTS = (("aligned", "misaligned"), ("blocked", "interleaved"))
"""The built-in pairs of curricula that reports compare, each as first minus second."""


def contrast_name(pair: tuple[str, str]) -> str:
    return "-".join(pair)
