"""From one snapshot of a study's database to an archive's data/, materials/ and plans/."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from time import time
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from analysis.accuracy import NETWORK
from analysis.archive import layout, materials, records
from analysis.archive.public import public_columns, public_values
from analysis.archive.records import MATERIALS, Record, day_of, write_text
from analysis.archive.redaction import Redactor, recruiters_ids, study_secrets
from analysis.export.questionnaire import read_replies
from analysis.importing.rows import OTHER_REASON
from analysis.prediction.stored import load_predictions
from analysis.provenance import FittedValues, read_provenance
from analysis.returning import read_returns
from analysis.trials import PROBABILITY_COLUMNS, pick_source, read_participants
from study.errors import UserError
from study.folder import SETTINGS_FILE, Study
from study.progress import Progress
from study.settings import Settings
from study.settings.design import Design
from study.settings.reading import read_settings
from study.storage import tables
from study.storage.deleted_runs import deleted_runs
from study.storage.plans import planned_values
from study.storage.sample import REASONS
from study.storage.tables import Source, Status
from study.storage.tables.people import wordings
from study.storage.trial_query import Query

_BATCH = 50
_NO_PROBABILITIES = np.full(len(PROBABILITY_COLUMNS), np.nan, "<f4").tobytes()
_TIME_OF_DAY = re.compile(r"(?<=\d{4}-\d\d-\d\d) at \d\d:\d\d UTC")
_PLAN_NOTE = (
    "> Times of day, and any paths or addresses, have been taken out of this copy. The hash at its"
    " end is that of the original.\n\n"
)


@dataclass(frozen=True)
class Published:
    source: Source
    record: Record
    participants: list[str]
    analysed: int
    withdrawn: int
    returned: int
    """How many of those analysed returned the study on Prolific."""
    model_files: list[str]
    edited: list[str]
    """The materials from which something was removed."""


class Publisher:
    """Writes what one source's participants did, and what they and the models were given."""

    def __init__(self, study: Study, db: Connection, simulated: bool, out: Path) -> None:
        self.study, self.db, self.out = study, db, out
        self.source = pick_source(db, simulated)
        self.everyone = read_participants(db, study.settings.exclusions, self.source)
        if not self.everyone["usable"].any():
            who = "simulated participant" if simulated else "participant"
            raise UserError(f"No usable {who} has finished yet, so there is nothing to archive.")
        self.people = self.everyone[self.everyone["status"] != Status.WITHDRAWN]
        self.ids = list(self.people["participant"])
        self.runs = self._all(tables.runs, tables.runs.c.created_at)
        self.plans = self._all(tables.plans, tables.plans.c.registered_at)
        self.predictions = load_predictions(db, study)[0]
        self.deleted = [asdict(run) for run in deleted_runs(db)]
        self.files = materials.archived_names(study)
        self.redactor = Redactor(
            study_secrets(study, [self.runs, self.plans]),
            recruiters_ids(db) - set(self.everyone["participant"]),
            materials.renames(study, self.files, self._models_named()),
        )
        self.labels = {run["id"]: self.redactor.text(run["learner"]) for run in self.runs}

    def write(
        self, shown: Mapping[str, str | bytes], free_text: bool, progress: Progress
    ) -> Published:
        edited = self._write_materials(shown)
        self._write_people()
        self._write_fits()
        layout.TRIALS.write(self.out, self._trials(progress))
        layout.MODEL_ANSWERS.write(self.out, self._model_answers(progress))
        if free_text:
            self._write_free_text(progress)
        for plan in self.plans:
            document = _PLAN_NOTE + self.redactor.text(_TIME_OF_DAY.sub("", plan["document"]))
            write_text(document, self.out / "plans" / f"version-{plan['version']}.md")
        records.write_entry(record := self._record(), self.out / records.RECORD_FILE)
        sample = self.people[self.people["usable"]]
        counts = len(sample), len(self.everyone) - len(self.people)
        returned, files = read_provenance(self.db, sample).returned, list(self.files.values())
        return Published(self.source, record, self.ids, *counts, returned, files, edited)

    def _all(self, table: Any, *others: Any) -> list[dict[str, Any]]:
        """A table's public columns, and `others`, which the caller must not publish as they are."""
        query = select(*public_columns(table), *others).order_by(*table.primary_key)
        if "participant" in table.c:
            query = query.join(tables.participants).where(*self._ours)
        return [row._asdict() for row in self.db.execute(query)]

    @property
    def _ours(self) -> tuple[Any, ...]:
        person = tables.participants.c
        return person.source == self.source, person.status != Status.WITHDRAWN

    def _models_named(self) -> Iterator[str]:
        settings = self.study.settings
        yield from (table.kind for table in settings.learners.values())
        yield from (each.model for each in settings.analysis.hypotheses if each.model)
        predicted = [each for plan in self.plans for each in plan["predictions"]]
        for each in *self.runs, *self.deleted, *self.predictions, *predicted:
            yield each["learner"]
        for each in *self.runs, *self.plans:
            values = (each["settings"] or {}).items()
            yield from (str(value) for key, value in values if key.endswith((".kind", ".model")))
        for run in self.runs:
            yield from files if isinstance(files := run["identity"].get("source"), dict) else ()

    def _write_materials(self, shown: Mapping[str, str | bytes]) -> list[str]:
        folder = self.out / MATERIALS
        materials.write_study_file(self.study, self.redactor, folder)
        edited = materials.write_model_files(self.files, self.redactor, folder)
        for name, content in shown.items():
            if isinstance(content, str):
                write_text(public := self.redactor.file(name, content), folder / name)
                edited += [name] * (public != content)
            else:
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)
        return edited

    def _write_people(self) -> None:
        query = select(*public_columns(tables.participants)).where(*self._ours).order_by("id")
        people = [_with_known_reason(row._asdict()) for row in self.db.execute(query)]
        for row in people:
            row["participant"] = row["id"]
            for key in "wordings", "colours", "animals":
                row[key] = json.dumps(row[key], ensure_ascii=False) if row[key] else None
        layout.PARTICIPANTS.write_rows(self.out, people)

        keys = [name for name in layout.WITHDRAWN.columns if name != "n"]
        gone = select(*(tables.participants.c[key] for key in keys)).order_by(*keys)
        counts = Counter(self.db.execute(gone.filter_by(source=self.source, status="withdrawn")))
        layout.WITHDRAWN.write_rows(self.out, (r._asdict() | {"n": n} for r, n in counts.items()))

        returns = read_returns(self.db, self.people, time()).to_dict("records")
        facts = {(row["participant"], row["session"]): row for row in returns}
        later = map(_with_known_reason, self._all(tables.later_sessions))
        layout.SESSIONS.write_rows(
            self.out, (facts[row["participant"], row["session"]] | row for row in later)
        )

    def _write_fits(self) -> None:
        yokings, fits = [], []
        for row in self._all(tables.yokings, tables.yokings.c.details):
            row["learner"], details = self.labels[row["run"]], row.pop("details") or {}
            network = details[NETWORK] if type(details.get(NETWORK)) is int else None
            yokings.append(row | {NETWORK: network, "versions": json.dumps(row["versions"])})
            fit = FittedValues.of(row["parameters"] or {}, details)
            fits += [
                row
                | {"parameter": name, "value": value, "log": name in fit.logarithmic}
                | {"flat": name in fit.flat if fit.checked else None}
                | {"at_limit": name in fit.at_limit}
                for name, value in fit.values.items()
            ]
        layout.YOKINGS.write_rows(self.out, yokings)
        layout.FITS.write_rows(self.out, fits)

    def _in_batches(self, query: Query, title: str, progress: Progress) -> Iterator[dict[str, Any]]:
        """The query's rows as columns, for a few participants at a time."""
        for start in range(0, len(self.ids), _BATCH):
            batch = self.ids[start : start + _BATCH]
            found = self.db.execute(query.where(query.selected_columns.participant.in_(batch)))
            if rows := found.all():
                yield dict(zip(found.keys(), zip(*rows, strict=True), strict=True))
            progress(title, start + len(batch), len(self.ids))

    def _trials(self, progress: Progress) -> Iterator[dict[str, Any]]:
        asked = public_columns(tables.trials)
        given = [c for c in public_columns(tables.responses) if not c.primary_key]
        query = select(*asked, *given).join_from(tables.trials, tables.responses)
        return self._in_batches(query.order_by(*asked[:2]), "Writing trials", progress)

    def _model_answers(self, progress: Progress) -> Iterator[dict[str, Any]]:
        query = select(*public_columns(tables.model_answers))
        query = query.order_by("participant", "run", "trial")
        for part in self._in_batches(query, "Writing models' answers", progress):
            packed = b"".join(each or _NO_PROBABILITIES for each in part["probabilities"])
            columns = np.frombuffer(packed, "<f4").reshape(-1, len(PROBABILITY_COLUMNS)).T
            part["learner"] = [self.labels[run] for run in part["run"]]
            yield part | dict(zip(PROBABILITY_COLUMNS, columns, strict=True))

    def _write_free_text(self, progress: Progress) -> None:
        clean = cache(self.redactor.reply)
        replies = read_replies(self.db, self.people).table.to_dict("records")
        for row in replies:
            row["question"] = self.redactor.shown(row["question"])
            row["reply"] = clean(row["reply"]) if isinstance(row["reply"], str) else None
        layout.QUESTIONNAIRE.write_rows(self.out, replies)

        answer = tables.model_answers.c
        query = select(*answer["participant", "run", "trial", "text"])
        query = query.where(answer.text.is_not(None)).order_by("participant", "run", "trial")
        layout.MODEL_REPLIES.write(
            self.out,
            (
                part
                | {"learner": [self.labels[run] for run in part["run"]]}
                | {"reply": list(map(self.redactor.text, part["text"]))}
                for part in self._in_batches(query, "Writing models' replies", progress)
            ),
        )
        kept = select(tables.kept_columns).order_by("participant", "name")
        layout.KEPT_COLUMNS.write(
            self.out,
            (
                {"participant": [who] * len(cells), "column": [name] * len(cells)}
                | {"trial": [trial for trial, _ in cells]}
                | {"value": [v if v is None else clean(_as_text(v)) for _, v in cells]}
                for part in self._in_batches(kept, "Writing kept columns", progress)
                for who, name, cells in zip(*part.values(), strict=True)
            ),
        )

    def _record(self) -> Record:
        redactor, everyone, public = self.redactor, self.everyone, self._public_json()
        enrolled = [day_of(at) for at in everyone["enrolled_at"][everyone["design"].notna()]]
        took, agreed = set(everyone["design"]), set(self.people["consent"])
        saw = set(self.people["wordings"].explode())
        designs = {
            row["id"]: Design.model_validate(row["settings"])
            for row in self._all(tables.designs)
            if row["id"] in took
        }
        return Record(
            days=(min(enrolled), max(enrolled)) if enrolled else None,
            designs={
                key: public_values(d, d.model_dump(mode="json")) for key, d in designs.items()
            },
            consents={
                row["version"]: redactor.shown(row["text"])
                for row in self._all(tables.consents)
                if row["version"] in agreed
            },
            wordings={
                row["version"]: redactor.values(row, redactor.shown)
                for row in self._all(wordings)
                if row["version"] in saw
            },
            runs=[records.Run(**public(run), **self._about(run)) for run in self.runs],
            deleted_runs=[
                records.DeletedRun(**public(run), day=day_of(run["deleted_at"]))
                for run in self.deleted
            ],
            plans=[
                records.Plan(**public(plan | {"document": ""}), day=day_of(plan["registered_at"]))
                for plan in self.plans
            ],
            predictions=public(self.predictions),
        )

    def _public_json(self) -> Any:
        """Redacting a model's file changes its hash, which must not look like a departure."""
        folder = self.out / MATERIALS
        before = planned_values(self.study.settings, self.study.folder)
        after = planned_values(read_settings(folder / SETTINGS_FILE, Settings), folder)
        hashes = {before[k]: after[k] for k in before.keys() & after if k.endswith(".source")}
        edit = cache(lambda text: hashes.get(text) or self.redactor.text(text))
        return lambda held: self.redactor.values(held, edit)

    def _about(self, run: dict[str, Any]) -> dict[str, Any]:
        done = tables.yokings.c.finished_at
        query = select(func.min(done), func.max(done)).where(tables.yokings.c.run == run["id"])
        ends = self.db.execute(query.join(tables.participants).where(*self._ours)).one()
        return {
            "days": tuple(day_of(run["created_at"] if at is None else at) for at in ends),
            "renamed": self.labels[run["id"]] != run["learner"],
        }


def _with_known_reason(row: dict[str, Any]) -> dict[str, Any]:
    """Another lab's own words for an exclusion are free text."""
    known = row["excluded_elsewhere"] in (None, *REASONS)
    return row if known else row | {"excluded_elsewhere": OTHER_REASON}


def _as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
