"""A learner's identity: the settings, weights and code that decide its answers."""

import inspect
import io
import json
import os
import pickle
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from model_runner.learner import Learner
from model_runner.user_code import (
    FILE_MODULE,
    is_built_in,
    is_users,
    loaded_kinds,
    reporting_errors,
)
from study.fingerprint import fingerprint
from study.model_files import code_hash, with_imports

CODE_KEYS = ("source", "class", "code")
"""The parts of an identity that hash code: a user's files, a class in memory, and our own."""

_SPEED_ONLY = ("batch_size", "fitted_together", "workers")

_ROOT = Path(__file__).parents[1]


def identity_of(learner: Learner) -> dict[str, Any]:
    kind, attributes = type(learner), learner.options.attributes
    in_memory = not kind.__module__.startswith((FILE_MODULE, "model_runner."))
    packages = {c.__module__.rpartition(".")[0] for c in kind.__mro__ if is_built_in(c)}
    ours = [f"{package.replace('.', '/')}/*.py" for package in packages - {"model_runner"}]
    with reporting_errors(kind):
        added = {
            "kind": learner.name if learner.label != learner.name else None,
            "parameters": learner.parameter_values(),
            "attributes": {k: v for k, v in attributes.items() if k not in _SPEED_ONLY},
            "source": _source_hashes(learner),
            "class": _class_hash(kind) if in_memory else None,
            "code": our_code("model_runner/learner.py", "model_runner/probabilities.py", *ours),
        }
        identity = learner.identity() | {key: value for key, value in added.items() if value}
        return dict(json.loads(json.dumps(identity, allow_nan=False)))


@cache
def our_code(*patterns: str) -> str:
    """A hash of some of our files. They are read once, so that it is of the code that runs."""
    return fingerprint(sorted(code_hash(file) for each in patterns for file in _ROOT.glob(each)))


@cache
def versions() -> dict[str, str]:
    """The software that a model's answers are recorded with."""
    packages = ("curriculab", "torch", "transformers", "openai")
    return {name: version(name) for name in packages} | {"python": python_version()}


def _source_hashes(learner: Learner) -> dict[str, str]:
    """A hash of each file behind a learner, by its path from the study or its package's home."""
    own = [c for c in type(learner).__mro__ if issubclass(c, Learner) and not is_built_in(c)]
    names = {c.__module__ for c in own} | {loaded_kinds.get(learner.name, "__main__")}
    hashes = {}
    for name in names - {"__main__"}:
        module = sys.modules.get(name)
        if not (file := getattr(module, "__file__", None)):
            continue
        path = Path(file).resolve()
        root = path.parents[name.count(".") + (path.stem == "__init__")]  # where imports start
        start = learner.options.folder.resolve() if name.startswith(FILE_MODULE) else root
        installed_package = None if is_users(file) else name.partition(".")[0]
        classes = filter(inspect.isclass, vars(module).values())
        other_models = [c.__name__ for c in classes if issubclass(c, Learner) and c not in own]
        for source in with_imports(path, root, installed_package):
            shown = Path(os.path.relpath(source, start)).as_posix()
            hashes[shown] = code_hash(source, other_models if source == path else ())
    return hashes


def _class_hash(kind: type) -> str:
    """For a class that may differ from any file, as in a notebook."""
    try:
        _CodePickler(pickled := io.BytesIO()).dump(kind)
    except (TypeError, RecursionError, pickle.PicklingError):
        return uuid4().hex  # it uses something that cannot be read, so it always counts as edited
    return fingerprint(pickled.getvalue().hex())


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a user's code with the functions and values that it uses, but not its line numbers.

    The result is only hashed, and never loaded.
    """

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            return dict, (), (thing.co_code, thing.co_consts, thing.co_names)
        if hasattr(type(thing), "cache_info"):
            return dict, (), (thing.__wrapped__,)
        if isinstance(thing, FunctionType | type | ModuleType):
            module = inspect.getmodule(thing)
            if is_users(getattr(module, "__file__", None)) or module is sys.modules["__main__"]:
                if isinstance(thing, FunctionType):
                    return self._dynamic_function_reduce(thing)
                members = {
                    name: member
                    for name, member in vars(thing).items()
                    if callable(member) or not name.startswith(("__", "_abc_"))
                }
                return dict, (), (getattr(thing, "__bases__", ()), thing.__doc__, members)
        return super().reducer_override(thing)
