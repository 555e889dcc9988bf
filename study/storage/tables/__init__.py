"""The database's tables. A change here needs a migration: see docs/architecture.md.

Moments are seconds since 1970 (UTC). Places are in arena units. Deleting a participant's trials
deletes every answer to them, a person's or a model's.

Each class describes a table. Queries use the `Table` beside it, which is quicker than the ORM.
Every module is imported here, so that migrations and backups see all the tables.
"""

from study.storage.tables.access import ResumedBrowserRecord, resumed_browsers
from study.storage.tables.answers import (
    KeptColumnRecord,
    ResponseRecord,
    TrialRecord,
    kept_columns,
    responses,
    trials,
)
from study.storage.tables.base import Record
from study.storage.tables.money import IdentityRecord, identities
from study.storage.tables.people import (
    ConsentRecord,
    DesignRecord,
    EventRecord,
    ParticipantRecord,
    Source,
    Status,
    consents,
    designs,
    events,
    participants,
)
from study.storage.tables.planning import PlanRecord, PredictionRecord, plans, predictions
from study.storage.tables.runs import (
    ModelAnswerRecord,
    RunRecord,
    YokingRecord,
    model_answers,
    runs,
    yokings,
)
from study.storage.tables.service import StateRecord, state
from study.storage.tables.sessions import (
    LaterIdentityRecord,
    LaterSessionRecord,
    later_identities,
    later_sessions,
)

__all__ = [
    "ConsentRecord",
    "DesignRecord",
    "EventRecord",
    "IdentityRecord",
    "KeptColumnRecord",
    "LaterIdentityRecord",
    "LaterSessionRecord",
    "ModelAnswerRecord",
    "ParticipantRecord",
    "PlanRecord",
    "PredictionRecord",
    "Record",
    "ResponseRecord",
    "ResumedBrowserRecord",
    "RunRecord",
    "Source",
    "StateRecord",
    "Status",
    "TrialRecord",
    "YokingRecord",
    "consents",
    "designs",
    "events",
    "identities",
    "kept_columns",
    "later_identities",
    "later_sessions",
    "model_answers",
    "participants",
    "plans",
    "predictions",
    "responses",
    "resumed_browsers",
    "runs",
    "state",
    "trials",
    "yokings",
]
