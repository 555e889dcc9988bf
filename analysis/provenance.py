"""What was really run on a sample: its designs, its consent texts and its models."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sqlalchemy import Connection, select

from study.fingerprint import fingerprint
from study.settings.design import Design
from study.storage.deleted_runs import DeletedRun, deleted_runs, labelled_runs
from study.storage.tables import consents, designs, yokings
from study.storage.tables.money import SubmissionStatus, submissions


@dataclass(frozen=True)
class FittedValues:
    """One participant's fit, with the names of the parameters that each remark applies to."""

    values: dict[str, float]
    checked: bool
    """Whether the fit recorded which values are flat or at a limit. Those of 0.2.0 did not."""
    flat: list[str]
    at_limit: list[str]
    logarithmic: list[str]

    @classmethod
    def of(cls, values: dict[str, float], details: dict[str, Any]) -> Self:
        remarks = (details.get(key, []) for key in ("flat", "at_limit", "log"))
        return cls(values, "flat" in details, *remarks)


@dataclass(frozen=True)
class RunSummary:
    learner: str
    fingerprint: str
    identity: dict[str, Any]
    settings: dict[str, Any]
    description: str
    fitted: bool
    fits: dict[str, FittedValues]
    """Each participant's fitted values. Empty unless the run is a fit."""
    participants: int
    """How many of the sample it has been yoked to."""
    trials_hash: str
    """One hash over those of each participant's trials."""
    versions: list[tuple[str, str]]
    times: list[float]


@dataclass(frozen=True)
class Provenance:
    designs: list[tuple[Design, int]]
    """Each design, with how many of the sample took it. Imported participants have none."""
    consents: list[tuple[str, str, int]]
    """Each consent text's version and words, with how many agreed to it."""
    runs: list[RunSummary]
    returned: int
    """How many of the sample returned the study on Prolific."""
    left_out: list[str]
    """The runs that were not asked for."""
    deleted: list[DeletedRun]


def read_provenance(
    db: Connection, sample: pd.DataFrame, models: Collection[str] | None = None
) -> Provenance:
    """`sample` holds rows of `read_participants`, and `models` the labels of the runs wanted."""
    stored = labelled_runs(db, required=models or ())
    left_out = [label for label in stored if models is not None and label not in models]
    took, agreed = Counter(sample["design"]), Counter(sample["consent"])
    ids, yoked = set(sample["participant"]), defaultdict(list)
    for row in db.execute(select(yokings).order_by(yokings.c.participant)):
        if row.participant in ids:
            yoked[row.run].append(row)
    returned = select(submissions.c.participant).filter_by(status=SubmissionStatus.RETURNED)
    return Provenance(
        [
            (Design.model_validate(row.settings), took[row.id])
            for row in db.execute(select(designs))
            if took[row.id]
        ],
        [(v, text, agreed[v]) for v, text in db.execute(select(consents)) if agreed[v]],
        [_run(row, yoked[row.id]) for label, row in stored.items() if label not in left_out],
        len(ids.intersection(db.scalars(returned))),
        left_out,
        deleted_runs(db),
    )


def _run(run: Any, yoked: list[Any]) -> RunSummary:
    versions = sorted({pair for row in yoked for pair in row.versions.items()})
    return RunSummary(
        run.learner,
        run.fingerprint,
        run.identity,
        run.settings or {},
        run.description,
        run.fitted,
        {
            row.participant: FittedValues.of(row.parameters, row.details or {})
            for row in yoked
            if row.parameters
        },
        len(yoked),
        fingerprint([row.trials_hash for row in yoked]),
        versions,
        [row.finished_at for row in yoked],
    )
