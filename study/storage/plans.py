"""The preregistered plans, and how the study file and the models' runs depart from each."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from study.folder import Study
from study.model_files import source_hash
from study.settings import Settings
from study.storage.tables import plans

_PLANNED: dict[str, Any] = {
    **dict.fromkeys(("design", "analysis", "exclusions", "device", "comprehension"), True),
    "recruitment": {"per_condition"},
    "network": {"architecture", "metalearning", "yoked"},
    "language": {
        **dict.fromkeys(("formats", "format", "context", "reply_tokens", "dtype"), True),
        "hosted": {"always_chat", "temperature", "reasoning_effort", "model_version"},
    },
    "learners": True,
}
"""What a plan fixes: who counts, what they do, what is tested, and the models' settings."""

RunSettings = Mapping[str, Mapping[str, Any]]
"""By a run's label, the values that it was run with."""


class Departure(NamedTuple):
    """A setting that differs from the plan. The values are as the study file writes them."""

    key: str
    planned: str
    now: str


@dataclass(frozen=True)
class Plan:
    version: int
    hash: str
    registered: datetime
    people: int
    """How many real participants had begun the task by then."""
    per_condition: int
    departures: list[Departure]


def plan_status(db: Connection, study: Study, runs: RunSettings | None = None) -> list[Plan]:
    """Every version of the plan, oldest first. The last is in force. Empty if there is none."""
    return [
        Plan(
            row.version,
            row.hash,
            datetime.fromtimestamp(row.registered_at, UTC),
            row.people,
            row.settings["recruitment.per_condition"],
            departures(row.settings, study, runs),
        )
        for row in db.execute(select(plans).order_by(plans.c.version))
    ]


def planned_values(settings: Settings, folder: Path) -> dict[str, Any]:
    """The planned settings, and a hash of each of the study's own models, as an edit changes it."""
    hashes = {name: source_hash(table.kind, folder) for name, table in settings.learners.items()}
    sources = {f"learners.{name}.source": found for name, found in hashes.items() if found}
    return planned_settings(settings) | sources


def planned_settings(settings: Settings) -> dict[str, Any]:
    """Each value that a plan fixes, under its key, such as `analysis.hypotheses[2].expect`."""
    values = settings.model_dump(mode="json", include=_PLANNED)
    # Listed again, because no contrasts at all must differ from the default ones.
    return dict(_flattened("", values)) | {"design.contrasts": values["design"]["contrasts"]}


def changed_settings(settings: Settings) -> dict[str, Any]:
    """The planned settings that are not at their defaults. A later release adds none to these."""
    changed = settings.model_dump(mode="json", include=_PLANNED, exclude_defaults=True)
    return dict(_flattened("", changed))


def departures(
    planned: dict[str, Any], study: Study, runs: RunSettings | None = None
) -> list[Departure]:
    """A setting that the plan's release lacked departs only if it has left its default.

    A run departs by itself through a command's option, or an edit that has since been undone.
    """
    now, defaults = planned_values(study.settings, study.folder), planned_settings(Settings())
    planned = _with_defaults(planned, defaults)
    tables = {key.rpartition(".")[0] for key in planned}
    at_default = planned_settings(study.settings).keys() - changed_settings(study.settings)
    before = {key: now[key] for key in at_default if key.rpartition(".")[0] in tables}
    before |= {key: defaults[key] for key in now if key in defaults and "[" not in key} | planned
    return [
        Departure(key, _shown(before.get(key)), _shown(now.get(key)))
        for key in {**now, **before}
        if before.get(key) != now.get(key)
    ] + [
        Departure(f"{key} for {label}", _shown(before.get(key)), _shown(value))
        for label, used in (runs or {}).items()
        for key, value in _with_defaults(used, defaults).items()
        if value not in (before.get(key), now.get(key))
    ]


def _with_defaults(stored: Mapping[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """None was stored for a setting that the study file left out."""
    return {key: defaults.get(key) if value is None else value for key, value in stored.items()}


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(f"{key}.{name}" if key else name, item)
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for number, item in enumerate(value, 1):
            yield from _flattened(f"{key}[{number}]", item)
    else:
        yield key, value


def _shown(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
