"""The designs to choose among, and the sample that a budget buys of each."""

import json
import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from analysis.page import counted
from analysis.verdicts import FEWEST
from study.errors import UserError
from study.settings import Settings
from study.settings.design import PRESETS, REPLACED_BY_STAGES, Design
from study.settings.reading import checked_settings, read_settings

MOST_CANDIDATES = 200
MOST_PER_CONDITION = 100_000
OWN = "study.toml"

_KEY = re.compile(r"(?:design\.)?(\w+)((?:\.[\w-]+|\[\d{1,4}\])*)")
_BARE_WORD = re.compile(r"""("[^"]*"|'[^']*'|\b(?:true|false)\b|\d[\w.]*)|([^\W\d][\w-]*)""")


class SessionPay(NamedTuple):
    minutes: int
    base_cents: int


@dataclass(frozen=True)
class Candidate:
    name: str
    design: Design
    sessions: list[SessionPay]
    each_cents: float
    """What one participant can cost: every session's base pay and whole bonus, with fees."""
    per_condition: int
    analysed: int
    """How many of those are expected to come to every session."""

    @property
    def minutes(self) -> int:
        return sum(session.minutes for session in self.sessions)

    @property
    def base_cents(self) -> int:
        return sum(session.base_cents for session in self.sessions)

    @property
    def people(self) -> int:
        return self.per_condition * len(self.design.conditions)

    @property
    def is_affordable(self) -> bool:
        return self.analysed >= FEWEST


@dataclass(frozen=True)
class Budget:
    """Every candidate is paid at the hourly rate of the study's own first session."""

    settings: Settings
    minimum_hourly_cents: int
    """The least that the recruiter allows, or 0 if that is unknown."""
    fees: float
    """The recruiter's fees and tax, as a share of what participants are paid."""
    amount: float | None
    """In whole currency units. With None, the Prolific budget, or else what the plan costs."""

    def __post_init__(self) -> None:
        if not self.hourly_cents:
            raise UserError(
                "Set payment.base in study.toml. No minimum pay is known in"
                f" {self.settings.payment.currency.upper()}, so no design has a price."
            )

    @property
    def hourly_cents(self) -> Fraction:
        own = Fraction(60 * self.settings.payment.base_cents, self.settings.advertised_minutes())
        return own or Fraction(self.minimum_hourly_cents)

    @property
    def cents(self) -> float:
        recruitment, design = self.settings.recruitment, self.settings.design
        if amount := self.amount or (recruitment.prolific and recruitment.prolific.budget):
            return 100 * amount
        people = recruitment.per_condition * len(design.conditions)
        return math.ceil(round(people * self._each_cents(design), 6))

    def candidate(self, name: str, design: Design) -> Candidate:
        each = self._each_cents(design)
        bought = math.floor(round(self.cents / (each * len(design.conditions)), 9))
        bought = min(bought, MOST_PER_CONDITION)
        returning = self.settings.share_expected_at(design.sessions[-1])
        return Candidate(name, design, self._pay(design), each, bought, round(bought * returning))

    def money(self, cents: float) -> str:
        return f"{cents / 100:,.2f} {self.settings.payment.currency.upper()}"

    def _pay(self, design: Design) -> list[SessionPay]:
        """A `payment.minutes` from a pilot corrects every design's guess in the same proportion."""
        pace = Fraction(self.settings.advertised_minutes(), self.settings.design.minutes_in(1))
        times = (math.ceil(pace * design.minutes_in(session)) for session in design.sessions)
        return [SessionPay(each, math.ceil(self.hourly_cents * each / 60)) for each in times]

    def _each_cents(self, design: Design) -> float:
        payment = self.settings.payment
        bonuses = sum(payment.of_session(session).max_bonus_cents for session in design.sessions)
        return (sum(pay.base_cents for pay in self._pay(design)) + bonuses) * (1 + self.fees)


def candidates(given: Sequence[Path], vary: Sequence[str], budget: Budget) -> list[Candidate]:
    """The study's design, its variations, and those `given`, or else the presets. Each is once."""
    own = budget.settings.design
    named = [(OWN, own), *_variations(own, vary)]
    named += [(str(path), _read(path)) for path in given]
    named += [] if given or vary else PRESETS.items()
    distinct: dict[str, tuple[str, Design]] = {}
    for name, design in named:
        if (key := json.dumps(design.hashable(), sort_keys=True)) not in distinct:
            distinct[key] = name, design
        elif name != distinct[key][0]:
            distinct[key] = f"{distinct[key][0]} = {name}", distinct[key][1]
    _require_few(len(distinct))
    found = [budget.candidate(*each) for each in distinct.values()]
    if not any(each.is_affordable for each in found):
        raise UserError(
            f"{budget.money(budget.cents)} buys under {FEWEST} people a condition in every design."
            " Raise --budget, or give designs with fewer conditions."
        )
    return found


def _require_few(count: int) -> None:
    if count > MOST_CANDIDATES:
        many = counted(count, "candidate")
        raise UserError(f"That makes {many}, and the limit is {MOST_CANDIDATES}. Give fewer.")


def _read(path: Path) -> Design:
    if path.expanduser().is_file():
        settings = read_settings(path.expanduser(), Settings)
        if "design" not in settings.model_fields_set:
            raise UserError(f"{path} has no [design] table, so it describes no candidate.")
        return settings.design
    if str(path).lower() in PRESETS:
        return PRESETS[str(path).lower()]
    raise UserError(f"--design {path} is neither a file nor a preset ({', '.join(PRESETS)}).")


def _variations(design: Design, vary: Sequence[str]) -> Iterator[tuple[str, Design]]:
    """Every combination of the values that `--vary` lists."""
    axes = dict(map(_parsed, vary))
    if len(axes) < len(vary):
        raise UserError("--vary names a setting twice. List all its values in one --vary.")
    _require_few(math.prod(map(len, axes.values())))
    for chosen in product(*axes.values()) if axes else ():
        values, settings = design.model_dump(mode="json"), dict(zip(axes, chosen, strict=True))
        name = ", ".join(f"{key}={_shown(value)}" for key, value in settings.items())
        for key, value in settings.items():
            _assign(values, key, value)
        yield name, checked_settings({"design": values}, Settings, f"--vary {name}").design


def _parsed(text: str) -> tuple[str, list[Any]]:
    """The key without `design.`, and its values. Words need no quotes."""
    key, _, listed = (part.strip() for part in text.partition("="))
    example = "as in --vary design.rounds=2,6,14 or --vary design.rotations=[rotated],[scrambled]"
    if not (found := _KEY.fullmatch(key)) or found[1] not in Design.model_fields:
        raise UserError(
            f"--vary {text:.80} should name a setting of [design], {example}. Those are:"
            f" {', '.join(Design.model_fields)}."
        )
    quoted = _BARE_WORD.sub(lambda word: word[1] or f'"{word[2]}"', listed)
    try:
        values = tomllib.loads(f"values = [{quoted}]")["values"]
    except (tomllib.TOMLDecodeError, RecursionError):
        values = []
    if not values:
        raise UserError(f"--vary {text:.80} should list values with commas between, {example}.")
    if not found[2] and get_origin(Design.model_fields[found[1]].annotation) is tuple:
        values = [value if isinstance(value, list) else [value] for value in values]
    return found[1] + found[2], values


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).replace(
        '"', ""
    )


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    """A stage is named as `stages.NAME` or, counting from 1, as `stages[2]`."""
    if key in REPLACED_BY_STAGES and values["stages"]:
        first = values["stages"][0]["name"]
        raise UserError(
            f"design.{key} has no effect in a design with stages. Vary a stage's setting, as in"
            f" --vary design.stages.{first}.rounds=2,6."
        )
    *path, last = re.findall(r"[\w-]+", key)
    table: Any = values
    for part in path:
        if isinstance(table, list):
            rows = [(n, row) for n, row in enumerate(table, 1) if isinstance(row, dict)]
            table = {row["name"]: row for _, row in rows} | {str(n): row for n, row in rows}
        table = table.get(part) if isinstance(table, dict) else None
    if not isinstance(table, dict):
        raise UserError(
            f"--vary design.{key}: the study's design has no table {'.'.join(path)}. Name a"
            " setting of one of its stages or own curricula, as in design.stages.NAME.repeats."
        )
    table[last] = value
