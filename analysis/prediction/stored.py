"""Predictions in the study's database, where `preregister` finds them."""

import json
import time
from collections.abc import Mapping
from typing import Any

import pandas as pd
from sqlalchemy import Connection, delete, insert, select

from analysis.prediction.tables import COMPARISON
from study.fingerprint import fingerprint
from study.folder import Study
from study.model_files import source_hash
from study.storage.database import transaction
from study.storage.plans import changed_settings
from study.storage.tables import predictions

_KEPT = [*COMPARISON, "estimate", "ci_low", "ci_high", "n"]


def store_predictions(study: Study, found: pd.DataFrame, descriptions: Mapping[str, str]) -> None:
    """Keep each learner's effects, in place of any earlier ones under its name."""
    with transaction(study.engine, exclusive=True) as db:
        for learner, rows in found.groupby("learner"):
            db.execute(delete(predictions).filter_by(learner=learner))
            db.execute(
                insert(predictions).values(
                    learner=learner,
                    settings=_settings_hash(study, str(learner)),
                    description=descriptions[str(learner)],
                    effects=json.loads(rows[_KEPT].to_json(orient="records")),
                    created_at=time.time(),
                )
            )


def load_predictions(db: Connection, study: Study) -> tuple[list[dict[str, Any]], list[str]]:
    """The predictions that hold for these settings, and the learners of those that are outdated."""
    rows = db.execute(select(predictions).order_by(predictions.c.learner)).all()
    current = [row for row in rows if row.settings == _settings_hash(study, row.learner)]
    kept = [
        {"learner": r.learner, "description": r.description, "effects": r.effects} for r in current
    ]
    return kept, [row.learner for row in rows if row not in current]


def _settings_hash(study: Study, learner: str) -> str:
    """Defaults are left out, so that a later release's new settings outdate nothing."""
    named, kind = study.settings.lineage(learner)
    tables = "design.", "network.", "language.", *(f"learners.{name}." for name in named)
    changed = {
        key: value
        for key, value in changed_settings(study.settings).items()
        if key.startswith(tables)
    }
    return fingerprint([changed, source_hash(kind, study.folder)])
