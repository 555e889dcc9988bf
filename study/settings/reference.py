"""Write the manual's page of settings from the sections' own docstrings, so the two cannot drift.

python -m study.settings.reference > docs/settings.md
"""

from collections.abc import Iterator
from typing import Any, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from study.settings import Settings
from study.settings.reading import section_in
from study.settings.section import Section
from study.settings.writing import toml_value

INTRODUCTION = """\
<!-- Generated from study/settings/ by: python -m study.settings.reference > docs/settings.md -->
# Settings

This page lists every setting of `study.toml`. A setting that you leave out has its default. If your
file lacks the table, add its heading at the end of the file and put the setting below it.
[Designing the task](study-file.md) has examples, and the [glossary](glossary.md) defines the terms.
"""
LONGEST_DEFAULT = 60
"""A longer one, such as a list of questions, would not fit in a cell."""


def reference_page() -> str:
    return "\n".join([INTRODUCTION, *_section(Settings, "", set())])


def _section(kind: type[Section], name: str, listed: set[tuple[str, ...]]) -> Iterator[str]:
    """One table's settings, then its inner tables'. Those that recruiters share are listed once."""
    rows, repeated, inner = [], [], {}
    for key, field in kind.model_fields.items():
        if child := section_in(field.annotation):
            inner[_inner_name(name, key, field)] = child
        if child and key != "questions":
            continue
        row = f"| `{key}` | {_default(field)} | {_one_line(field.description)} |"
        if (place := (name.partition(".")[0], row)) in listed:
            repeated.append(f"`{key}`")
        else:
            rows.append(row)
            listed.add(place)
    if name:
        yield from [f"{'###' if '.' in name else '##'} `{_heading(name)}`", ""]
        yield from [_one_line(kind.__doc__), ""] if kind.__doc__ else []
    if rows:
        yield from ["| key | default | meaning |", "|---|---|---|", *rows, ""]
    if repeated:
        yield from [f"It takes these as above: {', '.join(repeated)}.", ""]
    for child_name, child in inner.items():
        yield from _section(child, child_name, listed)


def _inner_name(outer: str, key: str, field: FieldInfo) -> str:
    """Such as `learners.NAME` for tables with names, or `design.stages[]` for a list of them."""
    endings: dict[Any, str] = {dict: ".N" if key == "sessions" else ".NAME", tuple: "[]"}
    return f"{outer}.{key}".lstrip(".") + endings.get(get_origin(field.annotation), "")


def _heading(name: str) -> str:
    return f"[[{name.removesuffix('[]')}]]" if name.endswith("[]") else f"[{name}]"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default is None:
        return "unset"
    text = toml_value(to_jsonable_python(field.default))
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else "as `init` writes"


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


if __name__ == "__main__":
    print(reference_page(), end="")
