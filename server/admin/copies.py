"""Finding people in the backups and exports inside a study's folder, and erasing them there."""

import csv
import gzip
import os
import re
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from sqlalchemy import URL, select

from server.admin.folder_contents import users_files
from server.api.messages import AnswerFile
from server.participants.answer_files import MAX_FILE_BYTES
from server.participants.withdrawal import finish_erasure, withdraw
from study.errors import UserError
from study.files import read_text, replacing
from study.folder import ARCHIVE_FILE, Study
from study.sheets import read_sheet
from study.storage.database import connect, migrate, snapshot
from study.storage.records import PARTICIPANT_ID, imported_id
from study.storage.tables import identities

_ID = re.compile(PARTICIPANT_ID.encode())
_NEVER_READ = ("-wal", "-shm", ".safetensors", ".gguf")
"""A log is read with its database, and a model's weights are large and hold no answers."""
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_SQLITE, _PARQUET = b"SQLite format 3\0", b"PAR1"
_NOT_TEXT = re.compile(rb"[\x00-\x08]")
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Copy:
    """A file that holds the answers of `people`, or that cannot be read and so may."""

    path: Path
    people: frozenset[str]
    eraser: Callable[[Path, frozenset[str]], None] | None = None
    """None where only the researcher can edit it, as for a workbook or a zip file."""

    @property
    def is_archive(self) -> bool:
        """Whether it is a whole folder that `archive` wrote, which must be written again."""
        return os.access(self.path / ARCHIVE_FILE, os.R_OK)

    def erase(self) -> None:
        """Take those people out, and leave everybody else as they were."""
        if self.eraser:
            self.eraser(self.path.resolve(), self.people)


def find_copies(study: Study, people: frozenset[str]) -> list[Copy]:
    with snapshot(study.engine) as db:
        imported = db.execute(select(identities).filter_by(recruiter="import")).all()
    aliases = {row.recruiter_id: row.participant for row in imported if row.participant in people}
    copies = []
    for path in _files_to_search(study):
        try:
            copy = _inspect(path, people)
        except _UNREADABLE:
            readable = os.access(path, os.R_OK) and path.is_file()
            copy = Copy(path, _ids_in(path.open("rb")) & people if readable else people)
        if copy.people or (copy := Copy(path, _imported_from(path, aliases))).people:
            copies.append(copy)
    return _with_whole_archives(copies, study.folder)


def _with_whole_archives(copies: list[Copy], folder: Path) -> list[Copy]:
    """Erasing an archive's rows would leave a report that its data no longer give."""
    found: dict[Path, Copy] = {}
    for copy in copies:
        around = (each for each in copy.path.parents if folder in each.parents)
        archives = (Copy(each, copy.people) for each in around)
        copy = next((each for each in archives if each.is_archive), copy)
        earlier = found.get(copy.path, copy)
        found[copy.path] = replace(copy, people=copy.people | earlier.people)
    return list(found.values())


def unsearchable_files(study: Study) -> list[Path]:
    """Those that may hold anybody unseen: all but plain text, and databases or Parquet of ours."""
    files = (path for path in _files_to_search(study) if path.suffix.lower() not in _PICTURES)
    return [path for path in files if not _is_searchable(path)]


def erase_in_backup(database: Path, people: frozenset[str]) -> None:
    if held := _in_database(database) & people:
        _erase_in_database(database, held)


def _files_to_search(study: Study) -> Iterator[Path]:
    for path in users_files(study.folder, other_studies=True):
        if not path.name.endswith(_NEVER_READ) and path.parent.name != "payments":  # which is kept
            yield path


def _is_searchable(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(_SQLITE):
            _in_database(path)  # which raises unless it is a study's
            return True
        if start.startswith(_PARQUET):
            return any(re.fullmatch(PARTICIPANT_ID, str(who)) for who in _in_parquet(path))
    except _UNREADABLE:
        return False
    return not _NOT_TEXT.search(start)


def _inspect(path: Path, people: frozenset[str]) -> Copy:
    with path.open("rb") as file:
        start = file.read(16)
    if start == _SQLITE:
        return Copy(path, _in_database(path) & people, _erase_in_database)
    if start.startswith(_PARQUET):
        return Copy(path, _in_parquet(path) & people, _erase_in_parquet)
    if start.startswith(b"PK\3\4"):  # a workbook is one too
        with zipfile.ZipFile(path) as archive:
            found = [_ids_in(archive.open(name)) for name in archive.namelist()]
        return Copy(path, frozenset().union(*found) & people)
    if start.startswith(b"\x1f\x8b"):
        return Copy(path, _ids_in(gzip.open(path)) & people)
    erasers = {".csv": _erase_rows, ".tsv": _erase_rows, ".jsonl": _erase_lines}
    eraser = _delete if start.startswith(b"{") and _is_answer_file(path) else None
    return Copy(path, _ids_in(path.open("rb")) & people, erasers.get(path.suffix.lower(), eraser))


def _ids_in(file: IO[bytes] | BufferedIOBase) -> frozenset[str]:
    found, tail = set(), b""
    with file:
        while block := file.read(1 << 20):
            found.update(_ID.findall(tail + block))
            tail = block[-20:]
    return frozenset(map(bytes.decode, found))


def _imported_from(path: Path, aliases: dict[str, str]) -> frozenset[str]:
    """The people whom a file for `curriculab import` holds under its own ids."""
    if not aliases or path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return frozenset()
    try:
        rows = read_sheet(path, ("participant", "trial"), max_bytes=path.stat().st_size)
        ids = {imported_id(row.text("participant")) for row in rows}
    except (UserError, OSError):
        return frozenset()
    return frozenset(aliases[alias] for alias in ids & aliases.keys())


def _in_database(path: Path) -> frozenset[str]:
    """Plain SQL, so that looking migrates nothing."""
    query = "SELECT id FROM participants WHERE status != 'withdrawn'"
    try:
        with closing(sqlite3.connect(path)) as connection:
            return frozenset(participant for (participant,) in connection.execute(query))
    except sqlite3.Error as error:
        raise ValueError(error) from None


def _erase_in_database(path: Path, people: frozenset[str]) -> None:
    engine = connect(URL.create("sqlite", database=str(path)))
    try:
        migrate(engine)
        for participant in people:
            withdraw(engine, participant)
        if reason := finish_erasure(engine):
            raise UserError(f"the erased rows are still in the file, as {reason}")
    finally:
        engine.dispose()


def _in_parquet(path: Path) -> frozenset[str]:
    from pyarrow import parquet  # late, so that a server stays small

    with parquet.ParquetFile(path) as file:
        if "participant" not in file.schema_arrow.names:
            return frozenset()
        return frozenset(file.read(["participant"])["participant"].unique().to_pylist())


def _erase_in_parquet(path: Path, people: frozenset[str]) -> None:
    from pyarrow import array, compute, dictionary, parquet, string, types

    table = parquet.read_table(path)
    who = table["participant"].cast(string())
    kept = table.filter(compute.invert(compute.is_in(who, array(people))))
    for index, field in enumerate(kept.schema):
        if types.is_dictionary(field.type) and field.name in ("participant", "reply"):
            # A column of categories would go on listing the values of the rows that are gone.
            fresh = kept[field.name].cast(string()).cast(dictionary("int32", string()))
            kept = kept.set_column(index, field.name, fresh)
    with replacing(path) as scratch:
        parquet.write_table(kept, scratch)
        shutil.copymode(path, scratch)


def _erase_rows(path: Path, people: frozenset[str]) -> None:
    def kept(file: IO[str]) -> Iterator[str]:
        lines: list[str] = []  # those of one row, as a reply can span several

        def noting() -> Iterator[str]:
            for line in file:
                lines.append(line)
                yield line

        separator = max(",;\t", key=file.read(2000).count)
        file.seek(0)
        for cells in csv.reader(noting(), delimiter=separator):
            if people.isdisjoint(cells):
                yield from lines
            lines.clear()

    _rewrite(path, kept)


def _erase_lines(path: Path, people: frozenset[str]) -> None:
    _rewrite(path, lambda file: (line for line in file if not any(p in line for p in people)))


def _rewrite(path: Path, kept: Callable[[IO[str]], Iterator[str]]) -> None:
    """Latin-1 gives every byte back as it was, whatever the file's real encoding."""
    with (
        replacing(path) as scratch,
        path.open(encoding="latin-1", newline="") as old,
        scratch.open("w", encoding="latin-1", newline="") as new,
    ):
        shutil.copymode(path, scratch)
        new.writelines(kept(old))


def _is_answer_file(path: Path) -> bool:
    try:
        AnswerFile.model_validate_json(read_text(path, max_bytes=MAX_FILE_BYTES))
    except (UserError, ValueError):
        return False
    return True


def _delete(path: Path, _people: frozenset[str]) -> None:
    path.unlink()
