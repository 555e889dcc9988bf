"""Write a commented study file from the sections' own docstrings, so the two cannot drift."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from pydantic.fields import FieldInfo

from study.settings import Settings
from study.settings.network import Network
from study.settings.reading import section_in
from study.settings.recruitment import Connect, Plain
from study.settings.section import Section

WIDTH = 100
SPELLED_OUT = {"", "design", "analysis", "recruitment", "payment", "exclusions"}
"""Tables written in full, so that a study keeps them even if a later release's defaults differ."""
ONLY_IF_CHANGED = ("network.", "language.")
"""Few studies touch these tables, so a file shows only their changed settings."""
FOR_LATER_SESSIONS = {"sessions", "return_rate"}
"""Settings that the file of a study with one session does not mention."""


def commented_toml(settings: Settings) -> str:
    unneeded = set() if len(settings.design.sessions) > 1 else FOR_LATER_SESSIONS
    # The network's preset sets the defaults of its tables, but is itself a change from "fast".
    network = Network(preset=settings.network.preset).model_copy(update={"preset": "fast"})
    default = Settings().model_copy(update={"network": network})
    return "\n".join(_table(settings, default, "", True, unneeded)).strip() + "\n"


def _table(
    section: Section,
    default: Section | None,
    name: str,
    in_use: bool,
    unneeded: set[str],
    explained: bool = True,
) -> Iterator[str]:
    """A value that is the `default` table's own is commented out."""
    yield from ["", ""] if explained else [""]
    if name:
        yield f"[{name}]" if in_use else f"# [{name}]"
    yield from _comment(type(section).__doc__) if explained else []
    tables: list[str] = []
    for key, value in section.model_dump(mode="json").items():
        field = type(section).model_fields.get(key, FieldInfo())  # a learner's parameters have none
        held, usual = getattr(section, key), getattr(default, key, None)
        child, inner = section_in(field.annotation), f"{name}.{key}".lstrip(".")
        if key in unneeded and held == field.default:
            continue
        if f"{inner}.".startswith(ONLY_IF_CHANGED) and held == usual:
            continue
        if _is_a_spare_code(section, key):
            continue
        if child and isinstance(held, dict):
            tables += [] if held else ["", "", *_comment(field.description)]
            for number, (label, entry) in enumerate(held.items()):
                own = entry != usual.get(label) if usual else True
                heading = f"{inner}.{_key(str(label))}"
                tables += _table(entry, None, heading, own, unneeded, explained=number == 0)
        elif child and (held is None or isinstance(held, Section)):
            tables += _table(held or child(), usual, inner, held is not None, unneeded)
        elif child and usual == ():  # as [[tables]], to which a user can append one more
            tables += [] if held else ["", *_comment(field.description)]
            for number, entry in enumerate(held):
                tables += _table(entry, None, f"[{inner}]", True, unneeded, explained=number == 0)
        elif explained or value is not None:
            yield from ["", *_comment(field.description)] if explained else []
            line = f"{_key(key)} = {'' if value is None else toml_value(value)}".strip()
            written = in_use and value is not None and (name in SPELLED_OUT or held != usual)
            yield line if written else textwrap.indent(line, "# ")
    yield from tables


def _is_a_spare_code(section: Section, key: str) -> bool:
    """Outside Prolific, most studies have a code for completion alone."""
    is_a_code = isinstance(section, Connect | Plain) and key in section.unpaid
    return is_a_code and getattr(section, key) is None


def _key(label: str) -> str:
    return label if re.fullmatch(r"[A-Za-z0-9_-]+", label) else toml_value(label)


def _comment(text: str | None) -> list[str]:
    words = " ".join((text or "").split())
    return textwrap.wrap(words, WIDTH, initial_indent="## ", subsequent_indent="## ")


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{key} = {toml_value(item)}" for key, item in value.items() if item is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        items = [toml_value(item) for item in value]
        if sum(map(len, items)) < WIDTH - 20 or len(items) == 1:
            return f"[{', '.join(items)}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    return json.dumps(value, ensure_ascii=False)
