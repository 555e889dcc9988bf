"""The study file and users' model files, under names that hold no path."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import tomlkit

from analysis.archive.public import public_values
from analysis.archive.records import write_text
from analysis.archive.redaction import Redactor
from study.files import read_text
from study.folder import SETTINGS_FILE, Study
from study.model_files import model_files

ELSEWHERE = "models-from-elsewhere"
MAX_FILE_BYTES = 10_000_000


def archived_names(study: Study) -> dict[Path, str]:
    """Each model file's name. Files from one outside folder stay together, so imports work."""
    folder, files = study.folder.resolve(), list(model_files(study).values())
    outside = {file.parent for file in files if not file.is_relative_to(folder)}
    tops = sorted(each for each in outside if not outside.intersection(each.parents))
    homes = {folder: Path()} | {top: Path(ELSEWHERE, str(n)) for n, top in enumerate(tops, 1)}
    return {
        file: next(
            (home / file.relative_to(top)).as_posix()
            for top, home in homes.items()
            if file.is_relative_to(top)
        )
        for file in files
    }


def renames(study: Study, names: dict[Path, str], models: Iterable[str]) -> dict[str, str]:
    """A new spelling for each path in `models`, which are kinds, labels and files' names."""
    found, own = {f"{study.folder}/": ""}, dict[Path, str]()
    for path in sorted({path for model in models for path in _paths(model)}):
        place = (study.folder / Path(path).expanduser()).resolve()
        is_outside = path.startswith(("/", "~", "..")) or PureWindowsPath(path).drive
        if is_outside and place not in names and place not in own:
            # The file has gone, or it is a folder of weights, which no archive holds.
            name = PureWindowsPath(path).name
            taken = f"./{name}" in own.values()
            own[place] = f"./{len(own) + 1}-{name}" if taken else f"./{name}"
        if is_outside:
            found[path] = found[str(place)] = names.get(place) or own[place]
    return found


def _paths(model: str) -> Iterator[str]:
    if found := re.fullmatch(r"(.+\.py)(?::\w.*)?|(?:hf|openai):(.+?)(?:#\d+)?", model):
        yield found[1] or found[2]


def write_study_file(study: Study, redactor: Redactor, folder: Path) -> None:
    """Every value is written out, so that a later release's defaults change nothing."""
    settings = study.settings
    values = redactor.values(public_values(settings, settings.model_dump(mode="json")))
    for key in "title", "questionnaire":
        values[key] = redactor.values(values[key], redactor.shown)
    heading = "# The study's settings, without its contact address and its recruiters' tables.\n"
    write_text(heading + tomlkit.dumps(_without_none(values)), folder / SETTINGS_FILE)


def write_model_files(names: dict[Path, str], redactor: Redactor, folder: Path) -> list[str]:
    """Return the names of those from which something was removed."""
    edited = []
    for path, name in names.items():
        source = read_text(path, max_bytes=MAX_FILE_BYTES)
        write_text(public := redactor.code(source), folder / name)
        edited += [name] * (public != source)
    return edited


def _without_none(held: Any) -> Any:
    if isinstance(held, dict):
        return {key: _without_none(each) for key, each in held.items() if each is not None}
    return list(map(_without_none, held)) if isinstance(held, list) else held
