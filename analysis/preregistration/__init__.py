"""Recording the plan that later reports are held to, and keeping every version of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import Row, func, insert, select

from analysis.prediction.power import planned_power
from analysis.prediction.stored import load_predictions, stored_spread
from analysis.preregistration.document import Draft, changes_since, signed_document
from study.errors import UserError
from study.files import replacing
from study.folder import Study
from study.storage.database import snapshot, transaction
from study.storage.planned_lists import numbers_to_store
from study.storage.plans import hypothesis_numbers, planned_values
from study.storage.tables import Source, participants, plans

DOCUMENT = "preregistration.md"
VERSIONS = "preregistrations"


@dataclass(frozen=True)
class Registration:
    version: int
    hash: str
    people: int
    is_new: bool
    predicted: list[str]
    outdated: list[str]
    """Learners whose stored predictions were made under other settings or code: left out."""


def preregister(study: Study) -> Registration:
    """Record a new version, unless nothing has changed since the last, and write the documents."""
    settings = study.settings
    if settings.untestable:
        remedy = "Change or delete that in study.toml. A plan must hold only what can be tested."
        raise UserError(" ".join([*settings.untestable, remedy]))
    took_part = (participants.c.source == Source.HUMAN) & participants.c.curriculum.is_not(None)
    with snapshot(study.engine) as db:
        predictions, outdated = load_predictions(db, study)
    # Simulated beforehand, so that a live server does not wait for it.
    power = planned_power(settings, stored_spread(predictions))
    with transaction(study.engine, exclusive=True) as db:
        earlier = db.execute(select(plans).order_by(plans.c.version)).all()
        hypotheses = hypothesis_numbers(db, settings)
        changes = changes_since(earlier[-1], study, hypotheses, predictions) if earlier else []
        is_new = not earlier or bool(changes)
        if is_new:
            now, people = (
                time.time(),
                db.execute(select(func.count()).where(took_part)).scalar_one(),
            )
            planned = planned_values(settings, study.folder) | numbers_to_store(hypotheses)
            draft = Draft(
                settings, planned, hypotheses, predictions, power, people, earlier, changes, now
            )
            document, digest = signed_document(draft)
            db.execute(
                insert(plans).values(
                    version=len(earlier) + 1,
                    hash=digest,
                    registered_at=now,
                    people=people,
                    settings=planned,
                    predictions=predictions,
                    document=document,
                )
            )
        versions = db.execute(select(plans).order_by(plans.c.version)).all()
    _write_documents(study.folder, versions)
    last, names = versions[-1], [each["learner"] for each in predictions]
    return Registration(last.version, last.hash, last.people, is_new, names, outdated)


def _write_documents(folder: Path, versions: Sequence[Row[*tuple[Any, ...]]]) -> None:
    """A file that somebody has edited is moved aside, and never overwritten."""
    texts = {folder / VERSIONS / f"version-{row.version}.md": row.document for row in versions}
    ours = {text.encode() for text in texts.values()}
    for path, text in (texts | {folder / DOCUMENT: versions[-1].document}).items():
        if path.exists() and path.read_bytes() not in ours:
            names = (folder / VERSIONS / f"edited-{number}.md" for number in count(1))
            (folder / VERSIONS).mkdir(exist_ok=True)
            path.rename(next(name for name in names if not name.exists()))
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode())
