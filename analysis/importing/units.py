"""Responses in other units than their targets: noticing it, and converting them when told to."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from study.errors import UserError
from study.task.grid import Point, is_correct

FAR_BETTER = 1.5
"""How many times as many hits another reading must give, for a file to be refused."""

BEYOND_CHANCE = 3.5
"""The z of McNemar's test that it must also reach, so that a small file is not refused by luck."""


@dataclass(frozen=True)
class Units:
    """How to read a file's responses. None stands for what the user has not said."""

    y_down: bool | None = None
    scale: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise UserError(f"--scale should be a number above 0, not {self.scale:g}.")

    def apply(self, point: Point) -> Point:
        scale = self.scale or 1
        return Point(point.x * scale, point.y * (-scale if self.y_down else scale))


class UnitsCheck:
    """Counts the hits under each other reading that the user has not ruled out."""

    def __init__(self, said: Units, arena_radius: float) -> None:
        # ±1 may stand for the arena's edge, or for the outermost location in either rotation.
        scales = [None] if said.scale else [None, arena_radius, 2, round(2 * math.sqrt(2), 4)]
        flips = [None, True] if said.y_down is None else [None]
        self.readings = [Units(flip, scale) for scale in scales for flip in flips][1:]
        self.responses = self.hits = 0
        self.gained: Counter[Units] = Counter()
        self.lost: Counter[Units] = Counter()

    def add(self, response: Point, target: Point, hit_radius: float) -> None:
        hit = is_correct(response, target, hit_radius)
        self.responses, self.hits = self.responses + 1, self.hits + hit
        for reading in self.readings:
            if is_correct(reading.apply(response), target, hit_radius) != hit:
                (self.lost if hit else self.gained)[reading] += 1

    def refuse_if_another_fits(self, path: Path) -> None:
        best = max(self.readings, key=lambda r: self.gained[r] - self.lost[r], default=Units())
        gained, lost = self.gained[best], self.lost[best]
        hits = self.hits + gained - lost
        if (
            gained - lost <= BEYOND_CHANCE * math.sqrt(gained + lost)
            or hits < FAR_BETTER * self.hits
        ):
            return
        changes = [("y points down", "--y-axis down", "--y-axis up")] if best.y_down else []
        if best.scale:
            scaled = f"they are scaled to ±1, and are multiplied by {best.scale:g}"
            changes.append((scaled, f"--scale {best.scale:g}", "--scale 1"))
        meanings, converted, unchanged = zip(*changes, strict=True)
        raise UserError(
            f"{path}: as written, {self.hits / self.responses:.0%} of the responses hit their"
            f" target, but {hits / self.responses:.0%} do if {' and '.join(meanings)}. Say which is"
            f" meant: add {' '.join(converted)} to convert them, or {' '.join(unchanged)} to take"
            " them as they are. Nothing was added."
        )
