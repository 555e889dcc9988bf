"""Making an archive's tables again, with the report's own code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from analysis.archive import layout
from analysis.archive.comparing import MAX_TABLE_BYTES, differences
from analysis.archive.records import (
    MATERIALS,
    RECORD_FILE,
    REPORT,
    Manifest,
    checksum,
    damaged,
    read_entry,
)
from analysis.export.tables import write_csv
from analysis.report.results import compute, table_name
from study.errors import UserError
from study.files import require_file
from study.folder import ARCHIVE_FILE, Study
from study.progress import Progress

_MAX_FILES = 20_000
_MAX_BYTES = {file.name: file.max_bytes for file in (*layout.ANALYSED, *layout.FREE_TEXT)}


def read_manifest(archive: Path) -> Manifest:
    """Refuse, before any slow work, a folder that is no archive, leads outside or is too large."""
    if not (archive / ARCHIVE_FILE).is_file():
        raise UserError(
            f"{archive} is not an archive: it has no {ARCHIVE_FILE}. Name a folder that"
            " `curriculab archive` wrote. If it was zipped, unpack it first."
        )
    for number, path in enumerate(_contents(archive)):
        if number > _MAX_FILES:
            raise damaged(archive, f"it has over {_MAX_FILES:,} files")
        if path.is_symlink():
            raise damaged(path, "it is a link")
    manifest = read_entry(archive / ARCHIVE_FILE, Manifest)
    for name in manifest.checksums:
        if not (archive / name).resolve().is_relative_to(archive.resolve()):
            raise damaged(archive / ARCHIVE_FILE, f"it names {name!r}, which lies outside")
        if (archive / name).exists():
            require_file(archive / name, max_bytes=_MAX_BYTES.get(name, MAX_TABLE_BYTES))
    if unlisted := {RECORD_FILE, *(f.name for f in layout.ANALYSED)} - manifest.checksums.keys():
        raise damaged(archive / ARCHIVE_FILE, f"it has no checksum for {min(unlisted)}")
    return manifest


def _contents(archive: Path) -> Iterator[Path]:
    """Only what is read. A reader may keep other things beside it, such as an environment."""
    yield archive / ARCHIVE_FILE
    for top in "data", MATERIALS, REPORT:
        yield archive / top
        for folder, folders, files in os.walk(archive / top):
            yield from (Path(folder, name) for name in (*folders, *files))


def changed_files(archive: Path, manifest: Manifest, progress: Progress) -> list[str]:
    """A changed click or reaction time need not move any table, so files are checked as well."""
    said = []
    for done, (name, expected) in enumerate(manifest.checksums.items(), 1):
        if not (archive / name).is_file():
            said.append(f"{name} is missing.")
        elif checksum(archive / name) != expected:
            said.append(f"{name} has been changed since the archive was written.")
        progress("Checking files", done, len(manifest.checksums))
    return said


def compare_tables(
    archive: Path, manifest: Manifest, study: Study, progress: Progress
) -> tuple[int, list[str]]:
    """How many tables were made, and a sentence for each that is not as the archive has it."""
    with blaming(archive):
        results = compute(study, manifest.source == "simulated", progress)
    made = {f"{REPORT}/{table_name(name)}.csv": table for name, table in results.tables.items()}
    said, again = [], study.folder / "table.csv"
    for name, table in made.items():
        write_csv(table, again)
        if not (archive / name).is_file():
            said.append(f"{name} is missing.")
        elif found := differences(archive / name, again):
            said.append(f"{name} differs: {'; '.join(found)}.")
    for path in sorted((archive / REPORT).rglob("*.csv")):
        if (name := path.relative_to(archive).as_posix()) not in made:
            said.append(f"{name!r} is not a table that this version of curriculab makes.")
    if said and manifest.curriculab != (ours := version("curriculab")):
        said.append(
            f"The archive is from curriculab {manifest.curriculab}, and this is {ours}. Install"
            " that version to rule out a change in the program."
        )
    return len(made), said


@contextmanager
def blaming(archive: Path) -> Iterator[None]:
    """Files that are each in order can contradict each other in more ways than can be listed."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"its files cannot be analysed together: {type(error).__name__}: {error!r:.200}"
        raise damaged(archive, cause) from error
