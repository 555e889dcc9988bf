"""Find the files of a user's models, without running any of them."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import select

from study.folder import Study
from study.storage.database import snapshot
from study.storage.tables import runs

OUR_PACKAGES = {"analysis", "curriculab", "migrations", "model_runner", "server", "study"}


def model_files(study: Study) -> dict[str, Path]:
    """The files of the models that the study names or has run, by their path in a backup."""
    folder, named = study.folder.resolve(), []
    for learner in study.settings.learners.values():
        where = learner.kind.rpartition(":")[0]
        if where.endswith(".py"):
            named.append((file := folder / Path(where).expanduser(), file.parent))
        else:
            named += [(file, folder) for file in _module_files(where, folder)]
    with snapshot(study.engine) as db:
        for identity in db.scalars(select(runs.c.identity)):
            named += [(folder / name, folder) for name in _source_files(identity)]
    found = {path for file, root in named if file.is_file() for path in with_imports(file, root)}
    return {_name_in_backup(path, folder): path for path in sorted(found)}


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


def _source_files(identity: dict[str, Any]) -> list[str]:
    """An older learner's identity may use the key `source` for something else."""
    source = identity.get("source")
    return [name for name in source if name.endswith(".py")] if isinstance(source, dict) else []


def _name_in_backup(path: Path, folder: Path) -> str:
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return Path("models-from-elsewhere", *path.parts[-2:]).as_posix()
