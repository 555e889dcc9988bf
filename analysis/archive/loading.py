"""From an archive's files to a temporary study, which the report and the models can work on.

Nothing that the archive holds is run. It has no moments, so each is given a stand-in that keeps
the days and the distances that the report uses.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sqlalchemy import URL, Connection, Table, insert
from sqlalchemy.exc import IntegrityError

from analysis.accuracy import NETWORK
from analysis.archive import layout
from analysis.archive.data_files import DataFile, python_values
from analysis.archive.materials import MAX_FILE_BYTES
from analysis.archive.records import MATERIALS, RECORD_FILE, Record, damaged, midnight, read_entry
from analysis.prediction.stored import settings_hash
from analysis.trials import PROBABILITY_COLUMNS
from study.files import require_file
from study.folder import DATABASE_FILE, SETTINGS_FILE, Study
from study.progress import Progress
from study.settings import Settings
from study.settings.reading import read_settings
from study.storage import tables
from study.storage.database import transaction
from study.storage.deleted_runs import DeletedRun, note_deleted_runs
from study.storage.tables import Status
from study.storage.tables.people import wordings

_NEVER = 1e11
"""When a session closes that could still be begun, so that the date of reading changes nothing."""

_MAX_MODEL_BYTES = 100_000_000


@contextmanager
def opened(archive: Path, progress: Progress) -> Iterator[tuple[Study, Record]]:
    """It never uses DATABASE_URL, and writes nothing into the archive."""
    record = read_entry(archive / RECORD_FILE, Record)
    require_file(archive / MATERIALS / SETTINGS_FILE, max_bytes=MAX_FILE_BYTES)
    settings = read_settings(archive / MATERIALS / SETTINGS_FILE, Settings)
    with TemporaryDirectory(prefix="curriculab-") as scratch:
        folder = Path(scratch).resolve()
        _copy_model_files(archive / MATERIALS, folder)
        study = Study(folder, settings, URL.create("sqlite", database=str(folder / DATABASE_FILE)))
        try:
            with transaction(study.engine) as db:
                _Loader(archive, record, db, progress).load(study)
            yield study, record
        finally:
            study.engine.dispose()


def _copy_model_files(source: Path, folder: Path) -> None:
    files = [path for path in source.rglob("*.py") if path.is_file()]
    if sum(path.stat().st_size for path in files) > _MAX_MODEL_BYTES:
        raise damaged(source, f"its code is over the limit of {_MAX_MODEL_BYTES / 1e6:g} MB")
    for path in files:
        require_file(path, max_bytes=MAX_FILE_BYTES)
        (copy := folder / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


class _Loader:
    def __init__(self, archive: Path, record: Record, db: Connection, progress: Progress) -> None:
        self.archive, self.record, self.db, self.progress = archive, record, db, progress
        self.runs = {run.learner: number for number, run in enumerate(record.runs)}
        self.participants: set[str] = set()

    def load(self, study: Study) -> None:
        with self._blaming(RECORD_FILE):
            self._load_record(study)
        with self._blaming(layout.PARTICIPANTS.name):
            self._insert(tables.participants, self._people())
        with self._blaming(layout.WITHDRAWN.name):
            self._insert(tables.participants, self._withdrawn())
        with self._blaming(layout.SESSIONS.name):
            self._insert(tables.later_sessions, self._sessions())
        with self._blaming(layout.TRIALS.name):
            for batch in self._batches(layout.TRIALS, "Loading trials"):
                cells = {name: python_values(batch[name]) for name in batch.column_names}
                self._insert_columns(tables.trials, cells)
                self._insert_columns(tables.responses, cells | {"saved_at": [0] * len(batch)})
        with self._blaming(layout.YOKINGS.name):
            self._insert(tables.yokings, self._yokings())
        with self._blaming(layout.MODEL_ANSWERS.name):
            for batch in self._batches(layout.MODEL_ANSWERS, "Loading models' answers"):
                self._insert_columns(tables.model_answers, self._answers(batch))

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            cause = "a row is there twice, or names something that the other files lack"
            raise damaged(self.archive / name, cause) from None
        except KeyError as missing:
            cause = f"it needs {missing!s:.100}, which is missing"
            raise damaged(self.archive / name, cause) from None
        except (ValueError, RecursionError) as error:
            raise damaged(self.archive / name, f"{error!s:.200}") from None

    def _insert(self, table: Table, rows: Iterable[dict[str, Any]]) -> None:
        """Keys that are not the table's columns are left out."""
        waiting = ({k: v for k, v in row.items() if k in table.c} for row in rows)
        while part := list(islice(waiting, 5000)):
            self.db.execute(insert(table), part)

    def _insert_columns(self, table: Table, cells: dict[str, list[Any]]) -> None:
        """For the long tables, whose values need no converting."""
        statement = insert(table).compile(self.db, column_keys=list(cells.keys() & table.c.keys()))
        columns = (cells[name] for name in statement.positiontup or ())
        if rows := list(zip(*columns, strict=True)):
            self.db.exec_driver_sql(str(statement), rows)

    def _batches(self, file: DataFile, title: str) -> Iterator[Any]:
        seen: set[str] = set()
        for batch in file.read(self.archive):
            yield batch
            seen.update(batch["participant"].unique().to_pylist())
            self.progress(title, len(seen), len(self.participants))
        if seen:
            self.progress(title, len(self.participants), len(self.participants))

    def _load_record(self, study: Study) -> None:
        record = self.record
        self._insert(tables.designs, ({"id": k, "settings": v} for k, v in record.designs.items()))
        self._insert(
            tables.consents, ({"version": k, "text": v} for k, v in record.consents.items())
        )
        self._insert(wordings, (v | {"version": k} for k, v in record.wordings.items()))
        self._insert(
            tables.runs,
            (dict(run, id=n, created_at=0) for n, run in enumerate(record.runs)),
        )
        self._insert(
            tables.plans,
            (dict(plan, registered_at=midnight(plan.day), document="") for plan in record.plans),
        )
        self._insert(
            tables.predictions,
            (
                {"spread": None, "sweep": None, **each, "created_at": 0}
                | {"settings": settings_hash(study, str(each["learner"]))}
                for each in record.predictions
            ),
        )
        notes = [
            DeletedRun(**run.model_dump(exclude={"day"}), deleted_at=midnight(run.day))
            for run in record.deleted_runs
        ]
        note_deleted_runs(self.db, notes)

    def _people(self) -> Iterator[dict[str, Any]]:
        days = [midnight(day) for day in self.record.days or ()] or [0]
        for row in layout.PARTICIPANTS.rows(self.archive):
            self.participants.add(row["participant"])
            lists = {key: json.loads(row[key] or "null") for key in ("colours", "animals")}
            enrolled_at = days.pop() if row["design"] and len(days) > 1 else days[0]
            finished_at = 0 if row["status"] == Status.FINISHED else None
            times = {"enrolled_at": enrolled_at, "last_seen_at": 0, "finished_at": finished_at}
            yield row | lists | times | {"id": row["participant"], "wordings": None}

    def _withdrawn(self) -> Iterator[dict[str, Any]]:
        rows = list(layout.WITHDRAWN.rows(self.archive))
        if sum(row["n"] for row in rows) > layout.MAX_PARTICIPANTS:
            raise ValueError(f"it counts over {layout.MAX_PARTICIPANTS:,} people")
        times = {"enrolled_at": midnight(self.record.days[0]) if self.record.days else 0}
        for number, row in enumerate(each for each in rows for _ in range(each["n"])):
            who = {"id": f"withdrawn-{number}", "status": Status.WITHDRAWN.value}
            yield row | who | times | {"last_seen_at": 0}

    def _sessions(self) -> Iterator[dict[str, Any]]:
        """Every session ends at moment 0, so each begins as long after that as it really did."""
        for row in layout.SESSIONS.rows(self.archive):
            yield row | {
                "started_at": None if row["hours"] is None else 3600 * row["hours"],
                "finished_at": 0 if row["returned"] else None,
                "closes_at": _NEVER if row["waiting"] else 0,
            }

    def _yokings(self) -> Iterator[dict[str, Any]]:
        fits = defaultdict(list)
        for row in layout.FITS.rows(self.archive):
            fits[row["learner"], row["participant"]].append(row)
        begun = set()
        for row in layout.YOKINGS.rows(self.archive):
            run, fit = self.runs[row["learner"]], fits.pop((row["learner"], row["participant"]), [])
            details = {NETWORK: row[NETWORK]} | {
                remark: [each["parameter"] for each in fit if each[remark]]
                for remark in ("flat", "at_limit", "log")
                if any(each[remark] is not None for each in fit)
            }
            yield row | {
                "run": run,
                "versions": json.loads(row["versions"]),
                "details": details,
                "parameters": {each["parameter"]: each["value"] for each in fit} or None,
                "finished_at": midnight(self.record.runs[run].days[run in begun]),
            }
            begun.add(run)
        if fits:
            raise KeyError(f"a row for each fit in {layout.FITS.name}")

    def _answers(self, batch: Any) -> dict[str, list[Any]]:
        plain = [name for name in batch.column_names if name not in PROBABILITY_COLUMNS]
        cells = {name: python_values(batch[name]) for name in plain}
        columns = [batch[name].to_numpy(zero_copy_only=False) for name in PROBABILITY_COLUMNS]
        p = np.stack(columns, axis=1).astype("<f4")
        known = ~np.isnan(p)
        if (known.any(axis=1) != known.all(axis=1)).any():
            raise ValueError("a row has only some of the 25 probabilities")
        pairs = zip(p, known[:, 0].tolist(), strict=True)
        return cells | {
            "run": [self.runs[learner] for learner in cells["learner"]],
            "probabilities": [row.tobytes() if is_known else None for row, is_known in pairs],
        }
