"""Read a TOML file into a section, with errors that name the file, the key and what is allowed."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from study.errors import UserError
from study.files import read_text
from study.settings.section import Section

S = TypeVar("S", bound=Section)


def read_settings(path: Path, kind: type[S]) -> S:
    text = read_text(path, max_bytes=1_000_000)
    if not text.strip():
        raise UserError(f"{path} is empty. Restore it, or copy one that `curriculab init` made.")
    try:
        return checked_settings(tomllib.loads(text), kind, str(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f'{path} is not valid TOML: {error}. Text goes in straight "quotes", decimals take a'
            " point, true and false are lower case, a comment starts with #, and no-break spaces"
            " from a word processor must be typed again."
        ) from None
    except RecursionError:
        raise UserError(f"{path} has brackets nested too deeply to be a study's file.") from None


def checked_settings(values: dict[str, Any], kind: type[S], where: str) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise UserError(
            "\n".join(f"{where}: {_explain(e, kind)}" for e in _causes(error))
        ) from None


def section_in(annotation: Any) -> type[Section] | None:
    """The section that a field holds, alone, optionally or in a collection."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _causes(error: ValidationError) -> list[ErrorDetails]:
    """Leave out "list too short" where it only follows from a bad item."""
    found = error.errors()
    parents = {problem["loc"][:-1] for problem in found}
    return [p for p in found if p["type"] != "too_short" or p["loc"] not in parents]


def _explain(problem: ErrorDetails, root: type[Section]) -> str:
    section, meaning = root, None
    for part in problem["loc"]:
        if field := section.model_fields.get(str(part)):
            section, meaning = section_in(field.annotation) or section, field.description
    path = [part for part in problem["loc"] if part != "[key]"]
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in path)[1:]

    if problem["type"] == "extra_forbidden":
        allowed = list(section.model_fields)
        near = get_close_matches(str(problem["loc"][-1]).lower(), allowed, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        return f"{key} is not a setting.{hint} Allowed here: {', '.join(allowed)}."

    value = "" if isinstance(problem["input"], dict) else f" = {problem['input']!r:.80}"
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    cause = cause.replace("Tuple ", "").replace("tuple", "list in [brackets]")
    cause = cause.replace(" after validation", "")
    if not key or cause.startswith(f"{key}."):  # a check across settings names its own keys
        return f"{cause}."
    return f"{key}{value}: {cause}." + (f" ({' '.join(meaning.split())})" if meaning else "")
