"""Load a user's model, and report its faults by file and line."""

import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from difflib import get_close_matches
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from study.errors import UserError
from study.fingerprint import fingerprint
from study.model_files import OUR_PACKAGES, code_hash, source_files, with_imports

_BUILT_IN = ("model_runner.learner.", "model_runner.network.", "model_runner.language.")
FILE_MODULE = "_curriculab_model_"
_OURS = [Path(__file__).parents[1] / package for package in OUR_PACKAGES]
_INSTALLED = {"site-packages", "dist-packages"}

loaded_kinds: dict[str, str] = {}
"""What `load_class` was asked for, and the module in which it found each."""

_imported: dict[str, dict[Path, str]] = {}
"""For each module that `load_class` imported, the hashes that its files had then."""

_folders: list[str] = []
"""The folders of users' models that were added to `sys.path`, the latest first."""


def is_built_in(kind: type) -> bool:
    """The simple rivals do not count: they are treated as a user's copy of them would be."""
    return f"{kind.__module__}.".startswith(_BUILT_IN)


def is_users(file: str | None) -> bool:
    """Whether a file is neither one of ours nor an installed library's."""
    if not file or file.startswith("<frozen") or _INSTALLED.intersection(Path(file).parts):
        return False
    return not any(map(Path(file).is_relative_to, [*_OURS, Path(sysconfig.get_path("stdlib"))]))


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


def fresh_class(kind: type, name: str, folder: Path) -> Any:
    """A class from FILE.py as a new process would find it, by running the file again."""
    if name in loaded_kinds and kind.__module__.startswith(FILE_MODULE):
        sys.modules.pop(kind.__module__, None)
        return load_class(name, folder)
    return kind


def _load_file(path: Path) -> ModuleType:
    """It gets a module name of its own, so that it may be called study.py or random.py."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}. A model's path starts at the study's folder.")
    _allow_imports_from(path.parent)
    files = with_imports(path, path.parent)
    name = FILE_MODULE + fingerprint([str(path), sorted(map(code_hash, files))])
    if name not in sys.modules:
        _forget(files - {path})
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            with _blaming(str(path)):
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except UserError:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _load_module(name: str, folder: Path) -> ModuleType:
    _allow_imports_from(folder.resolve())
    package = name.partition(".")[0]
    if find_spec(package) is None:
        raise UserError(f"There is no package named {package}. For a file, write FILE.py:Class.")
    hashes = {file: code_hash(file) for file in source_files(f"{name}:", folder)}
    if _imported.get(name, hashes) != hashes:
        _forget(hashes)
    _imported[name] = hashes
    with _blaming(name):
        return import_module(name)


def _forget(files: Iterable[Path]) -> None:
    """Have these imported anew. Python may hold an older version, or another study's namesake."""
    for file in files:
        parts = (file.parent if file.stem == "__init__" else file.with_suffix("")).parts
        for name in (".".join(parts[start:]) for start in range(len(parts))):
            if is_users(getattr(sys.modules.get(name), "__file__", None)):
                del sys.modules[name]


def _allow_imports_from(folder: Path) -> None:
    """It goes after all that is installed, so as to hide nothing, and before other studies'."""
    if (added := str(folder)) in _folders or added not in sys.path:
        _folders[:] = [added, *(each for each in _folders if each != added and each in sys.path)]
        sys.path[:] = [each for each in sys.path if each not in _folders] + _folders


def copied_from_memory(kind: type) -> bytes:
    """A pickle of a class with the user's code that it uses, whose files may have changed since."""
    own = [
        module
        for name, module in [*sys.modules.items()]
        if type(module) is ModuleType and module.__name__ == name
        if is_users(file := vars(module).get("__file__")) and str(file).endswith(".py")
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(kind))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def place_of(code: Any) -> str:
    """Where a method is defined, as "models.py, line 12". For a class, its file and name."""
    if inspect.isclass(code):
        return f"{_shown(_file_of(code))}, class {code.__name__}"
    definition = inspect.unwrap(code).__code__
    return f"{_shown(definition.co_filename)}, line {definition.co_firstlineno}"


def _file_of(kind: type) -> str:
    return str(getattr(sys.modules.get(kind.__module__), "__file__", kind.__module__))


def fault(method: Callable[..., Any], what: str) -> UserError:
    return UserError(f"{place_of(method)}: `{method.__name__}` gave {what}.")


def reporting_errors(kind: type) -> AbstractContextManager[None]:
    """Around a call of a learner's own code. A built-in one's exception is a bug, and is left."""
    return nullcontext() if is_built_in(kind) else _blaming(place_of(kind), _file_of(kind))


@contextmanager
def _blaming(otherwise: str, file: str = "") -> Iterator[None]:
    """Turn an exception into a message that names the innermost line of the user's own."""
    try:
        yield
    except UserError:
        raise
    except SyntaxError as error:
        place = f"{_shown(str(error.filename))}, line {error.lineno}"
        raise UserError(f"{place}: {type(error).__name__}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        places = [
            f"{_shown(frame.filename)}, line {frame.lineno}, at `{frame.line}`"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.line and (is_users(frame.filename) or frame.filename == file)
        ]
        place = places[-1] if places else otherwise
        raise UserError(f"{place}: {type(error).__name__}: {error}") from None


def _shown(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
