"""Self-contained HTML pages, and how numbers and learners are written on them."""

import json
import math
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from study.files import replacing
from study.storage.tables import Source
from study.task.measures import GROUPS, LAST, Measure

ABSENT = "–"
"""Stands in a table for a number that cannot be estimated."""


def number(value: float, digits: int = 2, sign: str = "") -> str:
    if not math.isfinite(value):
        return ABSENT
    sign = sign if round(value, digits) else ""
    return f"{value:{sign}z.{digits}f}".replace("-", "−")


def significant(value: float, sign: str = "") -> str:
    """Three significant digits, for a number whose scale is not known."""
    return f"{value:{sign}z.3g}".replace("-", "−") if math.isfinite(value) else ABSENT


def points(value: float, sign: str = "", digits: int = 1) -> str:
    """A difference between accuracies, in percentage points."""
    return number(100 * value, digits, sign)


def percent(value: float, digits: int = 0) -> str:
    """A share. One that is not quite nothing or everything is never rounded to either."""
    step = 10**-digits
    if 0 < 100 * value < step:
        return f"<{step:g}%"
    if 100 - step < 100 * value < 100:
        return f">{100 - step:g}%"
    return f"{100 * value:.{digits}f}%" if math.isfinite(value) else ABSENT


def p_value(value: float) -> str:
    """Three places, except that a p under .05 is never rounded up to it."""
    value = min(value, 0.049) if value < 0.05 else value
    return "<.001" if value < 0.001 else number(value, 3).removeprefix("0")


def interval_in_points(low: float, high: float) -> str:
    """In whole points, unless that would round an end onto zero."""
    nearest = 100 * min(abs(low), abs(high))
    digits = next((places for places in (0, 1, 2) if round(nearest, places)), 1)
    return f"[{points(low, digits=digits)}, {points(high, digits=digits)}]"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def span(values: Collection[float]) -> str:
    """From the least to the most, or the one value."""
    return " to ".join(dict.fromkeys(f"{round(end(values), 2):g}" for end in (min, max)))


def date_range(moments: Collection[float]) -> str:
    """From the first to the last day, in UTC, of some seconds since 1970."""
    days = [datetime.fromtimestamp(end(moments), UTC) for end in (min, max)]
    return " to ".join(dict.fromkeys(f"{day.day} {day:%B %Y}" for day in days))


def learner_label(learner: str) -> str:
    labels = {Source.HUMAN.value: "People", Source.SIMULATED.value: "Simulated participants"}
    return labels.get(learner, learner)


def cues_label(cues: str) -> str:
    return f"group {cues}" if cues in GROUPS else f"{cues} cues"


def measure_label(measure: Measure) -> str:
    """As in `novel cues in their last round of stage “rule”`."""
    part = []
    if numbers := [str(number) for number in measure.round_numbers]:
        part.append(f"round{'s' * (len(numbers) > 1)} {listed(numbers)}")
    elif measure.rounds == LAST:
        part.append(f"{'its' if measure.cues in GROUPS else 'their'} last round")
    if measure.stage:
        part.append(f"stage “{measure.stage}”")
    return " in ".join(filter(None, [cues_label(measure.cues), " of ".join(part)]))


def write_page(template: str, path: Path, **values: Any) -> None:
    """Render a template, named by its path under `analysis/`. Every value is escaped."""
    pages = Environment(
        loader=PackageLoader("analysis", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = number, significant, points, interval_in_points, percent, p_value
    words = counted, listed, date_range, learner_label, cues_label, measure_label
    pages.filters |= {f.__name__: f for f in (*numbers, *words)}
    pages.filters["json"] = partial(json.dumps, ensure_ascii=False)
    pages.tests["finite"] = math.isfinite
    with replacing(path) as scratch:
        scratch.write_text(pages.get_template(template).render(values), encoding="utf-8")
