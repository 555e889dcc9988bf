"""Predictions in the study's database, where `preregister` finds them."""

import math
import time
from collections.abc import Mapping
from typing import Any

import pandas as pd
from sqlalchemy import Connection, delete, insert, select

from analysis.prediction.spread import Spread
from analysis.prediction.sweep import Ranges, to_store
from analysis.prediction.tables import COMPARISON
from study.fingerprint import fingerprint
from study.folder import Study
from study.model_files import source_hash
from study.storage.database import transaction
from study.storage.plans import changed_settings
from study.storage.tables import predictions

_KEPT = [*COMPARISON, "estimate", "ci_low", "ci_high", "n"]


def store_predictions(
    study: Study,
    found: pd.DataFrame,
    descriptions: Mapping[str, str],
    spread: Spread | None = None,
    ranges: Ranges | None = None,
) -> None:
    """Keep each learner's effects, in place of any earlier ones under its name."""
    with transaction(study.engine, exclusive=True) as db:
        for learner, rows in found.groupby("learner"):
            db.execute(delete(predictions).filter_by(learner=learner))
            db.execute(
                insert(predictions).values(
                    learner=learner,
                    settings=settings_hash(study, str(learner)),
                    description=descriptions[str(learner)],
                    effects=rows[_KEPT].replace({math.nan: None}).to_dict("records"),
                    spread=spread and spread.to_store(),
                    sweep=to_store((ranges or {}).get(str(learner), {})) or None,
                    created_at=time.time(),
                )
            )


def load_predictions(db: Connection, study: Study) -> tuple[list[dict[str, Any]], list[str]]:
    """The predictions that hold for these settings, and the learners of those that are outdated.

    Those that were swept have a `sweep`. The latest also has the `spread` that its power rested on.
    """
    rows = db.execute(select(predictions).order_by(predictions.c.learner)).all()
    current = [row for row in rows if row.settings == settings_hash(study, row.learner)]
    kept = [
        {"learner": r.learner, "description": r.description, "effects": r.effects}
        | ({"sweep": r.sweep} if r.sweep else {})
        for r in current
    ]
    if current and (latest := max(current, key=lambda row: row.created_at)).spread:
        kept[current.index(latest)]["spread"] = latest.spread
    return kept, [row.learner for row in rows if row not in current]


def stored_spread(kept: list[dict[str, Any]]) -> Spread:
    """That of what `load_predictions` returned, or else the usual assumption."""
    return next((Spread.from_stored(each["spread"]) for each in kept if "spread" in each), Spread())


def settings_hash(study: Study, learner: str) -> str:
    """Defaults are left out, so that a later release's new settings outdate nothing."""
    named, kind = study.settings.lineage(learner)
    tables = "design.", "network.", "language.", *(f"learners.{name}." for name in named)
    changed = {
        key: value
        for key, value in changed_settings(study.settings).items()
        if key.startswith(tables)
    }
    return fingerprint([changed, source_hash(kind, study.folder)])
