"""Reading a file of trials, one checked cell at a time."""

import math
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from analysis.importing.kept import KeptCell, read_kept
from analysis.importing.units import Units
from study.errors import UserError
from study.settings.design import MAX_TRIALS, Design
from study.settings.stages import MAX_HOURS
from study.sheets import Row
from study.storage.records import imported_id
from study.storage.sample import REASONS
from study.storage.tables import Source
from study.task.grid import Cell, Point, Rotation
from study.task.schedule import Group, Phase
from study.task.stages import ONLY_STAGE

REQUIRED = (
    *("participant", "curriculum", "rotation", "trial", "round", "phase", "colour", "animal"),
    *("target_x", "target_y", "response_x", "response_y"),
)
OPTIONAL = (
    *("learner", "source", "group", "correct", "rt_ms", "interrupted"),
    *("finished", "excluded", "hit_radius", "arena_radius", "stage", "session", "pause_s"),
)

SNAP = 0.05
"""How far a target may lie from a location, which allows for rounding to one decimal."""

RENAME = ". If this column means something else, rename it"
OTHER_REASON = "in the imported file"
Text = TypeVar("Text", bound=str)
_PHASES, _GROUPS = tuple(Phase), tuple(Group)
_SOURCES = (Source.HUMAN, Source.SIMULATED)
YES_NO = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)


class Facts(NamedTuple):
    """What must be the same on all of a participant's rows. Each field is named as its column.

    `finished` and `excluded` may differ between their sessions.
    """

    source: Source
    curriculum: str
    rotation: Rotation
    finished: bool | None
    excluded: str | None
    hit_radius: float
    arena_radius: float


class Entry(NamedTuple):
    """One trial, and the number of the row that it came from."""

    row: int
    trial: int
    round: int
    phase: Phase
    group: Group | None
    colour: str
    animal: str
    cell: Cell
    response: Point | None
    rt_ms: float | None
    interrupted: bool | None
    said_correct: bool | None
    stage: str
    session: int
    pause_s: int
    kept: dict[str, KeptCell]


def is_a_models(row: Row) -> bool:
    return row.text("learner").lower() not in ("", *_SOURCES)


def read_id(row: Row) -> str:
    return imported_id(_name(row, "participant", 200))


def read_session(row: Row) -> int:
    return _count(row, "session") if "session" in row.sheet.columns else 1


def facts_as_written(row: Row) -> tuple[str, ...]:
    """The cells behind `read_facts`. A row that repeats them need not be read again."""
    return tuple(map(row.text, ("learner", "session", *Facts._fields)))


def read_facts(row: Row, design: Design) -> Facts:
    said = {_choice(row, name, _SOURCES) for name in ("source", "learner") if row.text(name)}
    if len(said) > 1:
        raise row.problem("source", f"contradicts the learner, {row.text('learner')!r}")
    return Facts(
        Source(said.pop() if said else Source.HUMAN),
        _choice(row, "curriculum", design.definitions),
        Rotation(_choice(row, "rotation", list(Rotation))),
        YES_NO[_choice(row, "finished", YES_NO)] if "finished" in row.sheet.columns else None,
        _exclusion(row),
        _within(row, "hit_radius", 0.001, 3) or design.hit_radius,
        _within(row, "arena_radius", 2.8, 20) or design.arena_radius,
    )


def read_entry(row: Row, facts: Facts, units: Units, keep: Sequence[str]) -> Entry:
    grouped = "group" in row.sheet.columns
    return Entry(
        row.number,
        _count(row, "trial"),
        _count(row, "round"),
        _choice(row, "phase", _PHASES),
        _choice(row, "group", _GROUPS) if grouped else None,
        _name(row, "colour", 60).lower(),
        _name(row, "animal", 60).lower(),
        _cell(row, facts.rotation),
        _response(row, facts.arena_radius, units),
        _within(row, "rt_ms", 0, 1e9),
        None if row.is_blank("interrupted") else YES_NO[_choice(row, "interrupted", YES_NO)],
        YES_NO.get(row.text("correct").lower()),
        _name(row, "stage", 40).lower() if "stage" in row.sheet.columns else ONLY_STAGE,
        read_session(row),
        round(_within(row, "pause_s", 0, 3600 * MAX_HOURS) or 0),
        {name: read_kept(row, name) for name in keep},
    )


def _choice(row: Row, column: str, options: Collection[Text]) -> Text:
    text = row.text(column).lower()
    for option in options:
        if option.lower() == text:
            return option
    allowed = "true or false" if options is YES_NO else f"one of {', '.join(options)}"
    raise _wrong(row, column, f"should be {allowed}")


def _wrong(row: Row, column: str, complaint: str) -> UserError:
    return row.problem(column, complaint + (RENAME if column in OPTIONAL else ""))


def _name(row: Row, column: str, longest: int) -> str:
    name = " ".join(row.text(column).split())
    if not 0 < len(name) <= longest or "Cc" in map(unicodedata.category, name):
        raise _wrong(row, column, f"should be 1 to {longest} printable characters")
    return name


def _exclusion(row: Row) -> str | None:
    """Another lab's reason is not kept, because reports show it and it may name somebody."""
    reason = row.text("excluded").lower()
    if row.is_blank("excluded") or YES_NO.get(reason) is False:
        return None
    return reason if reason in REASONS else OTHER_REASON


def _within(row: Row, column: str, least: float, most: float) -> float | None:
    value = row.decimal(column)
    if value is not None and not least <= value <= most:
        raise _wrong(row, column, f"should be from {least:g} to {most:,.0f}, or empty")
    return value


def _count(row: Row, column: str) -> int:
    value = row.decimal(column)
    if value is None or not value.is_integer() or not 1 <= value <= MAX_TRIALS:
        raise _wrong(row, column, f"should be a whole number from 1 to {MAX_TRIALS}")
    return int(value)


def _cell(row: Row, rotation: Rotation) -> Cell:
    x, y = row.decimal("target_x"), row.decimal("target_y")
    if x is None or y is None:
        raise row.problem("target_x" if x is None else "target_y", "should be a number")
    cell, location = _nearest(rotation, Point(x, y))
    if math.dist(location, (x, y)) > SNAP:
        raise row.problem(
            "target_x" if abs(x - location.x) >= abs(y - location.y) else "target_y",
            f"puts the target at ({x:g}, {y:g}), which is none of the 25 {rotation} locations."
            " Check the rotation, and give places in arena units: the centre is (0, 0), and"
            " neighbouring locations lie 1 apart",
        )
    return cell


@lru_cache(maxsize=256)
def _nearest(rotation: Rotation, target: Point) -> tuple[Cell, Point]:
    cell = rotation.nearest_cell(target)
    return cell, rotation.location(cell)


def _response(row: Row, arena_radius: float, units: Units) -> Point | None:
    x, y = row.decimal("response_x"), row.decimal("response_y")
    if x is None and y is None:
        return None
    advice = "For a missed response, leave both response_x and response_y empty"
    if x is None or y is None:
        raise row.problem("response_x" if x is None else "response_y", f"needs a number. {advice}")
    point = units.apply(Point(x, y))
    if math.hypot(*point) > 2 * arena_radius:
        raise row.problem(
            "response_x" if abs(x) >= abs(y) else "response_y",
            f"is far outside the arena, whose radius is {arena_radius:g}. Give responses in the"
            f" same units as targets, or convert them with --scale. {advice}",
        )
    return point
