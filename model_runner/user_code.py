"""Load a user's model, hash its source, and report its faults by file and line."""

import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from study.errors import UserError
from study.fingerprint import fingerprint
from study.model_files import code_hash, with_imports

_BUILT_IN = ("model_runner.learner.", "model_runner.network.", "model_runner.language.")
_FILE_MODULE = "_curriculab_model_"

loaded_kinds: dict[str, str] = {}
"""What `load_class` was asked for, and the module in which it found each."""


class ModelError(UserError):
    """A fault in a model's own code, which puts all its answers in doubt."""


def is_built_in(kind: type) -> bool:
    """The simple rivals do not count: they are treated as a user's copy of them would be."""
    return f"{kind.__module__}.".startswith(_BUILT_IN)


def load_class(kind: str, folder: Path) -> Any:
    """What `FILE.py:Class` or `package.module:Class` names. A file is relative to `folder`."""
    where, _, name = kind.rpartition(":")
    invalidate_caches()
    if where.endswith(".py"):
        module = _load_file((folder / Path(where).expanduser()).resolve())
    else:
        module = _load_module(where, folder)
    if not hasattr(module, name):
        near = get_close_matches(name, [n for n in vars(module) if n[0].isupper()], n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UserError(f"{where} has no class named {name}.{hint}")
    loaded_kinds[kind] = module.__name__
    return getattr(module, name)


def _load_file(path: Path) -> ModuleType:
    """It gets a module name of its own, so that it may be called study.py or random.py."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}. A model's path starts at the study's folder.")
    _allow_imports_from(path.parent)
    files = with_imports(path, path.parent)
    name = _FILE_MODULE + fingerprint([str(path), sorted(map(code_hash, files))])
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(path)
        sys.modules[name] = module
        try:
            with _blaming(files, str(path)):
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except UserError:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _load_module(name: str, folder: Path) -> ModuleType:
    _allow_imports_from(folder.resolve())
    package = name.partition(".")[0]
    if (spec := find_spec(package)) is None:
        raise UserError(f"There is no package named {package}. For a file, write FILE.py:Class.")
    places = spec.submodule_search_locations or [str(spec.origin)]
    with _blaming({Path(place).resolve() for place in places}, name):
        return import_module(name)


def _allow_imports_from(folder: Path) -> None:
    """The folder comes last, so that a user's analysis.py can hide nothing that is installed."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def source_hashes(kind: type, name: str, folder: Path) -> dict[str, str]:
    """A hash of each file behind a learner, by its path from the study or its package's home."""
    hashes: dict[str, str] = {}
    for module in _modules(kind) + ([loaded_kinds[name]] if name in loaded_kinds else []):
        root, files = _sources(module)
        start = folder.resolve() if module.startswith(_FILE_MODULE) else root
        hashes |= {Path(os.path.relpath(f, start)).as_posix(): own for f, own in files.items()}
    return hashes


def _modules(kind: type) -> list[str]:
    """Where a learner's class, and the learners that it inherits from, are defined."""
    learners = [c for c in kind.__mro__ if hasattr(c, "answer") and not is_built_in(c)]
    return [learner.__module__ for learner in learners]


@cache
def _sources(module: str) -> tuple[Path, dict[Path, str]]:
    """The folder that a module is imported from, and the hashes of its file and those it imports.

    They are read once, so that they stay those of the code that is running.
    """
    if (file := getattr(sys.modules.get(module), "__file__", None)) is None:
        return Path(), {}
    path = Path(file).resolve()
    root = path.parents[module.count(".") + (path.stem == "__init__")]
    installed = root.name in ("site-packages", "dist-packages")
    files = with_imports(path, root, module.partition(".")[0] if installed else None)
    return root, {source: code_hash(source) for source in files}


def place_of(code: Any) -> str:
    """Where a method is defined, as "models.py, line 12". For a class, its file and name."""
    if inspect.isclass(code):
        file = getattr(sys.modules.get(code.__module__), "__file__", code.__module__)
        return f"{_shown(file)}, class {code.__name__}"
    definition = inspect.unwrap(code).__code__
    return f"{_shown(definition.co_filename)}, line {definition.co_firstlineno}"


@contextmanager
def reporting_errors(kind: type) -> Iterator[None]:
    """Around a call of a learner's own code. A built-in one's exception is a bug, and is left."""
    if is_built_in(kind):
        yield
    else:
        files = {file for module in _modules(kind) for file in _sources(module)[1]}
        with _blaming(files, place_of(kind)):
            yield


@contextmanager
def _blaming(theirs: set[Path], otherwise: str) -> Iterator[None]:
    """Name the innermost line that lies in one of `theirs`, which are files or folders."""
    try:
        yield
    except UserError:
        raise
    except SyntaxError as error:
        place = f"{_shown(str(error.filename))}, line {error.lineno}"
        raise ModelError(f"{place}: {type(error).__name__}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        places = [
            f"{_shown(frame.filename)}, line {frame.lineno}, at `{frame.line}`"
            for frame in traceback.extract_tb(error.__traceback__)
            if any(map(Path(frame.filename).resolve().is_relative_to, theirs))
        ]
        place = places[-1] if places else otherwise
        raise ModelError(f"{place}: {type(error).__name__}: {error}") from None


def _shown(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
