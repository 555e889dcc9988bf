"""Find the files of a user's models, without running any of them."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import select

from study.fingerprint import fingerprint
from study.folder import Study
from study.storage.database import snapshot
from study.storage.tables import runs

OUR_PACKAGES = {"analysis", "curriculab", "migrations", "model_runner", "server", "study"}
_MODEL_SOURCES = {"hf", "openai"}
"""Before a colon, these name a language model and not a package."""
_COMMIT_LENGTH = 40
"""Of a revision on the Hugging Face Hub. A local folder's is a shorter hash."""


def model_files(study: Study) -> dict[str, Path]:
    """The files of the models that the study names or has run, by their path in a backup."""
    folder = study.folder.resolve()
    found = {f for table in study.settings.learners.values() for f in _files_of(table.kind, folder)}
    with snapshot(study.engine) as db:
        for identity in db.scalars(select(runs.c.identity)):
            for file in filter(Path.is_file, map(folder.joinpath, _hashed_files(identity))):
                found |= with_imports(file, folder)
    return {_name_in_backup(path, folder): path for path in sorted(found)}


def name_of_run(label: str, identity: dict[str, Any]) -> str:
    """The name that the model was given to `run` or `fit` under."""
    name = re.sub(r"#\d+$", "", label)
    return name.removesuffix("-fitted") if "fit" in identity else name


def rerun_kind(label: str, identity: dict[str, Any], folder: Path) -> str | None:
    """What loads a run's model from the files in `folder`. None if nothing does."""
    kind = str(identity.get("kind") or name_of_run(label, identity))
    where = kind.rpartition(":")[0]
    if where.endswith(".py"):
        return kind if (folder / where).is_file() else None
    if where or "class" not in identity:
        return kind
    definition = re.compile(rf"^class {re.escape(kind)}\b".encode(), re.MULTILINE)
    for name in _hashed_files(identity):  # it was given as a class, which may be from a file
        if (folder / name).is_file() and definition.search((folder / name).read_bytes()):
            return f"{name}:{kind}"
    return None


def why_not_rerunnable(label: str, identity: dict[str, Any], folder: Path) -> str | None:
    kind = rerun_kind(label, identity, folder)
    if kind is None and "class" in identity:
        return "it was given as a class, as in a notebook, and the study stored no source for it"
    if kind is None:
        return "its file was missing when the archive was written"
    if kind.startswith("openai:"):
        return "it is a hosted model"
    if kind.startswith("hf:") and len(str(identity.get("revision"))) != _COMMIT_LENGTH:
        return "its weights were in a local folder"
    return None


def source_files(kind: str, folder: Path) -> set[Path]:
    """The code that `kind` names, wherever it lives. A built-in model has none."""
    return _files_of(kind, folder.resolve()) or _installed_files(kind.rpartition(":")[0])


def source_hash(kind: str, folder: Path) -> str | None:
    files = source_files(kind, folder)
    return fingerprint(sorted(map(code_hash, files))) if files else None


def code_hash(file: Path, other_models: Collection[str] = ()) -> str:
    """A hash without comments or layout, or those classes in `other_models` that nothing uses."""
    return _hash_of_source(file.read_bytes(), frozenset(other_models))


@lru_cache(maxsize=256)
def _hash_of_source(source: bytes, other_models: frozenset[str]) -> str:
    with suppress(SyntaxError, ValueError):
        tree = ast.parse(source)
        for node in tree.body[::-1]:
            if isinstance(node, ast.ClassDef) and node.name in other_models:
                rest = [other for other in tree.body if other is not node]
                if not re.search(rf"\b{node.name}\b", "\n".join(map(ast.unparse, rest))):
                    tree.body = rest
        return fingerprint(ast.unparse(tree))
    return fingerprint(source.hex())


def _files_of(kind: str, folder: Path) -> set[Path]:
    where = kind.rpartition(":")[0]
    if not where.endswith(".py"):
        return {path for f in _module_files(where, folder) for path in with_imports(f, folder)}
    file = folder / Path(where).expanduser()
    return with_imports(file, file.parent) if file.is_file() else set()


def _installed_files(module: str) -> set[Path]:
    """A module, and what it imports from its own package."""
    package = module.partition(".")[0]
    if not package.isidentifier() or package in _MODEL_SOURCES or not (spec := find_spec(package)):
        return set()
    roots = [Path(place).parent for place in spec.submodule_search_locations or [str(spec.origin)]]
    return {
        path
        for root in roots
        for file in _module_files(module, root)
        for path in with_imports(file, root, package)
    }


def with_imports(file: Path, root: Path, package: str | None = None) -> set[Path]:
    """A file, and those under `root` that it imports at any remove, or only those of `package`."""
    found, waiting = set(), [file]
    while waiting:
        if (path := waiting.pop().resolve()) not in found:
            found.add(path)
            for module in _imported(path, root.resolve()):
                if package in (None, module.partition(".")[0]):
                    waiting += _module_files(module, root)
    return found


def _imported(file: Path, root: Path) -> Iterator[str]:
    """The modules that a file may import. One that is not yet valid Python imports none."""
    package = file.relative_to(root).parent.parts if file.is_relative_to(root) else ()
    yield ".".join(package)
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                for alias in node.names:
                    yield ".".join(filter(None, [*base, node.module, alias.name]))


def _module_files(module: str, root: Path) -> list[Path]:
    """What importing `a.b` would run from `root`: a.py or a/__init__.py, and so on down."""
    parts = module.split(".")
    if parts[0] in OUR_PACKAGES | sys.stdlib_module_names or not all(map(str.isidentifier, parts)):
        return []
    stems = [root.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)]
    files = [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [file for file in files if file.is_file()]


def _hashed_files(identity: dict[str, Any]) -> list[str]:
    """An older learner's identity may use the key `source` for something else."""
    source = identity.get("source")
    return [name for name in source if name.endswith(".py")] if isinstance(source, dict) else []


def _name_in_backup(path: Path, folder: Path) -> str:
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return Path("models-from-elsewhere", *path.parts[-2:]).as_posix()
