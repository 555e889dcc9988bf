"""The templates' filters."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from markupsafe import Markup, escape


def utc_time(moment: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return f"{datetime.fromtimestamp(moment, UTC):{pattern}} UTC"


def duration(seconds: float) -> str:
    """Round down to the largest unit that fits twice."""
    for unit, length in ("days", 24 * 3600), ("hours", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def labelled_by_time(counts: Mapping[int, int], pattern: str) -> list[tuple[str, int]]:
    return [(utc_time(moment, pattern), count) for moment, count in counts.items()]


def labelled_by_round(values: Mapping[int, float]) -> list[tuple[str, float]]:
    return [(f"Round {number}", value) for number, value in values.items()]


def with_code(sentence: str) -> Markup:
    """Show a sentence written for the terminal, with its `commands` set as code."""
    escaped = str(escape(sentence))  # as Markup, it would escape the tags that are put into it
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


FILTERS = (utc_time, duration, labelled_by_time, labelled_by_round, with_code)
