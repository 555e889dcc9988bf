"""The preregistered plans, and how the study file and the models' runs depart from each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from study.folder import Study
from study.model_files import source_hash
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.settings.comparing import Change, differences, flattened, shown
from study.storage.planned_lists import (
    HYPOTHESES,
    Numbered,
    dropped_and_added,
    hypothesis_changes,
    lists_in,
    numbered,
    planned_hypotheses,
    same_subject,
)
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

_SAME_SPOT, _FIRST_SIGHT = "exclusions.max_same_spot", "exclusions.max_first_sight"
_BEFORE_IT_EXISTED = {"network.yoked.tolerance": 0.0}
"""Settings whose default is not what earlier releases did, each with the value that is."""

RunSettings = Mapping[str, Mapping[str, Any]]
"""By a run's label, the values that it was run with."""


class Departure(NamedTuple):
    """Something that differs from the plan. The values are as the study file writes them."""

    key: str
    planned: str
    now: str


class Unplanned(StrEnum):
    """The mark of a hypothesis that was not in the plan when the first participant began."""

    ADDED = "added after the data"
    CHANGED = "changed after the data"
    ABSENT = "not in the plan"


@dataclass(frozen=True)
class Plan:
    version: int
    hash: str
    registered: datetime
    people: int
    """How many real participants had begun the task by then."""
    per_condition: int
    hypotheses: Numbered
    departures: list[Departure]


def plan_status(db: Connection, study: Study, runs: RunSettings | None = None) -> list[Plan]:
    """Every version of the plan, oldest first. The last is in force. Empty if there is none."""
    hypotheses = hypothesis_numbers(db, study.settings)
    return [
        Plan(
            row.version,
            row.hash,
            datetime.fromtimestamp(row.registered_at, UTC),
            row.people,
            row.settings["recruitment.per_condition"],
            planned_hypotheses(row.settings),
            departures(row.settings, study, runs, hypotheses),
        )
        for row in db.execute(select(plans).order_by(plans.c.version))
    ]


def hypothesis_numbers(db: Connection, settings: Settings) -> Numbered:
    """The study file's hypotheses. Once a plan has given one a number, it keeps it."""
    history = db.scalars(select(plans.c.settings).order_by(plans.c.version)).all()
    return numbered(settings.analysis.hypotheses, history)


def binding_plans(versions: Sequence[Plan]) -> Sequence[Plan]:
    """The last version from before any real participant began, and all since."""
    before = [index for index, plan in enumerate(versions) if plan.people == 0]
    return versions[max(before, default=0) :]


def unplanned(hypothesis: Hypothesis, versions: Sequence[Plan]) -> Unplanned | None:
    """Why a reader should not take a hypothesis as preregistered, in a study that has a plan."""
    binding = binding_plans(versions)
    in_time = [each for plan in binding if not plan.people for each in plan.hypotheses.values()]
    if not binding or hypothesis in in_time:
        return None
    if not any(hypothesis in plan.hypotheses.values() for plan in binding):
        return Unplanned.ABSENT
    turned = any(same_subject(hypothesis, each) for each in in_time)
    return Unplanned.CHANGED if turned else Unplanned.ADDED


def planned_values(settings: Settings, folder: Path) -> dict[str, Any]:
    """The planned settings, and a hash of each of the study's own models, as an edit changes it."""
    hashes = {name: source_hash(table.kind, folder) for name, table in settings.learners.items()}
    sources = {f"learners.{name}.source": found for name, found in hashes.items() if found}
    return planned_settings(settings) | sources


def planned_settings(settings: Settings) -> dict[str, Any]:
    """Each value that a plan fixes, under its key, such as `analysis.hypotheses[2].expect`."""
    values = settings.model_dump(mode="json", include=_PLANNED)
    # Listed again, because no contrasts at all must differ from the default ones.
    return flattened(values) | {"design.contrasts": values["design"]["contrasts"]}


def changed_settings(settings: Settings) -> dict[str, Any]:
    """The planned settings that are not at their defaults. A later release adds none to these."""
    changed = settings.model_dump(mode="json", include=_PLANNED, exclude_defaults=True)
    return flattened(changed)


def departures(
    planned: dict[str, Any],
    study: Study,
    runs: RunSettings | None = None,
    hypotheses: Numbered | None = None,
) -> list[Departure]:
    """How the study file and the runs differ from a plan's values.

    A run departs by itself through a command's option, or an edit that has since been undone.
    `hypotheses` are the study file's, from `hypothesis_numbers`, if there are other versions.
    """
    now, defaults = planned_values(study.settings, study.folder), planned_settings(Settings())
    at_default = planned_settings(study.settings).keys() - changed_settings(study.settings)
    planned = _BEFORE_IT_EXISTED | _as_of_this_release(planned, defaults)
    hypotheses = hypotheses or numbered(study.settings.analysis.hypotheses, [planned])
    changes = list(hypothesis_changes(planned_hypotheses(planned), hypotheses))

    # A setting that the plan's release lacked departs only if it has left its default.
    known = set(map(_field, planned))
    new = {key for key in at_default if _field(key) not in known}
    then, since = lists_in(planned), lists_in({k: v for k, v in now.items() if k not in new})
    resized = [key for key in {**then, **since} if len(then[key]) != len(since[key])]
    for key in resized:
        if key != HYPOTHESES:
            changes += dropped_and_added(key, then[key], since[key])
    tables = {key.rpartition(".")[0] for key in planned}
    before = {key: now[key] for key in at_default if key.rpartition(".")[0] in tables}
    before |= {key: defaults[key] for key in now if key in defaults and "[" not in key} | planned
    # The release that added the first-sight rule also changed what the same-spot rule reads.
    if _FIRST_SIGHT not in planned and max(before[_SAME_SPOT], now[_SAME_SPOT]) < 1:
        changes.append(Change(f"what {_SAME_SPOT} judges", "all trials", "study trials"))
    changes += [
        change
        for change in differences(before, now)
        if change.key.partition("[")[0] not in (HYPOTHESES, *resized)
    ]
    changes += [
        Change(f"{key} for {label}", before.get(key), value)
        for label, used in (runs or {}).items()
        for key, value in _as_of_this_release(used, defaults).items()
        if value not in (before.get(key), now.get(key))
    ]
    return [
        Departure(key, shown(was), "dropped" if _is_gone(was, value) else shown(value))
        for key, was, value in changes
    ]


def _as_of_this_release(stored: Mapping[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Without the settings that no longer exist. None was stored for one that was left out."""
    fixed_tables = {key.rpartition(".")[0] for key in defaults if "[" not in key}
    return {
        key: defaults.get(key) if value is None else value
        for key, value in stored.items()
        if key in defaults or key.rpartition(".")[0] not in fixed_tables
    }


def _field(key: str) -> str:
    """The key without its place in any list."""
    return re.sub(r"\[\d+\]", "", key)


def _is_gone(planned: Any, now: Any) -> bool:
    return isinstance(planned, dict) and now is None
