"""Run a curriculum experiment on people and on models, and compare them. See docs/python.md."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_PUBLIC = {
    "curriculab.api": ("Study", "new_study", "open_study"),
    "curriculab.api.archiving": ("reproduce",),
    "model_runner.learner": ("Answer", "Learner", "OnlineLearner", "Parameter", "Script"),
    "study.errors": ("UserError",),
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
_PACKAGES = "analysis", "model_runner", "server", "study"
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """A name is imported when it is first used, so that `import curriculab` is quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'curriculab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def _is_foreign(file: str | None) -> bool:
    return (
        file is not None and Path(file).resolve().parents[1] != Path(__file__).resolve().parents[1]
    )


def _hides_a_package(folder: str) -> bool:
    found = (PathFinder.find_spec(name, [folder]) for name in _PACKAGES)
    return any(spec and _is_foreign(spec.origin) for spec in found)


# A script's own folder comes first on the path, where its analysis.py would hide our package.
sys.path.sort(key=_hides_a_package)
for _name in _PACKAGES:
    if _is_foreign(_file := import_module(_name).__file__):
        raise ImportError(f"Rename {_file}: it hides curriculab's own package `{_name}`.")
