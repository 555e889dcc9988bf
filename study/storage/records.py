"""Schedules as rows of the `trials` table, and back."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Protocol

from sqlalchemy import Connection, select

from study.storage import tables
from study.task.grid import Cell, Rotation, Stimuli
from study.task.mappings import Mapping
from study.task.schedule import Group, Phase, Trial

PARTICIPANT_ID = r"p[0-9a-f]{12}"


def new_participant_id() -> str:
    """An anonymous id. The letter stops spreadsheets from reading it as a number."""
    return f"p{secrets.token_hex(6)}"


def imported_id(text: str) -> str:
    """Another lab's id, in a form that survives a spreadsheet: 007, 7 and 7.0 are one."""
    return re.sub(r"^0*(\d+)([.,]0)?$", r"\1", " ".join(text.lower().split()))


@dataclass(frozen=True)
class StoredSchedule:
    participant: str
    rotation: Rotation
    stimuli: Stimuli
    hit_radius: float
    trials: tuple[Trial, ...]


def trial_rows(
    trials: Sequence[Trial], rotation: Rotation, stimuli: Stimuli
) -> list[dict[str, Any]]:
    """The trial table's columns that a schedule decides."""
    rows = []
    for trial in trials:
        colour, animal = stimuli.words(trial.cue)
        target = rotation.location(trial.cell)
        rows.append(
            {
                "trial": trial.trial,
                "round": trial.round,
                "phase": trial.phase.value,
                "group": trial.group.value,
                "colour": colour,
                "animal": animal,
                "target_x": target.x,
                "target_y": target.y,
                "cell_x": trial.cell.x,
                "cell_y": trial.cell.y,
                "stage": trial.stage,
                "session": trial.session,
                "pause_s": trial.pause_s,
            }
        )
    return rows


class NumberedTrial(Protocol):
    """A `Trial`, or a row of a file that is being imported."""

    @property
    def trial(self) -> int: ...
    @property
    def session(self) -> int: ...


def later_session_rows(trials: Sequence[NumberedTrial]) -> list[dict[str, Any]]:
    """The rows of `later_sessions` to store with a schedule. Most schedules have none."""
    sessions = {number: list(own) for number, own in groupby(trials, lambda trial: trial.session)}
    return [
        {"session": number, "first_trial": own[0].trial, "last_trial": own[-1].trial}
        for number, own in sessions.items()
        if number > 1
    ]


def mapping_columns(mapping: Mapping) -> dict[str, Any]:
    """A mapping as the `participants` table holds it."""
    pairs = sorted([*cue, *cell] for cue, cell in mapping.cells.items())
    return {"mapping": pairs, "colour_sets_x": mapping.colour_sets_x}


def load_schedule(db: Connection, participant: str, sessions: int | None = None) -> StoredSchedule:
    """All of a participant's trials, or only those of their first so many sessions."""
    people, trials = tables.participants, tables.trials
    person = db.execute(select(people).where(people.c.id == participant)).one()
    rotation = Rotation(person.rotation)
    stimuli = Stimuli(tuple(person.colours), tuple(person.animals))
    place = trials.c["trial", "round", "phase", "group", "colour", "animal", "cell_x", "cell_y"]
    query = select(*place, *trials.c["stage", "session", "pause_s"]).order_by(trials.c.trial)
    if sessions is not None:
        query = query.where(trials.c.session <= sessions)
    schedule = tuple(
        Trial(n, round_, Phase(phase), Group(group), stimuli.cue(colour, animal), Cell(x, y), *when)
        for n, round_, phase, group, colour, animal, x, y, *when in db.execute(
            query.filter_by(participant=participant)
        ).all()
    )
    return StoredSchedule(participant, rotation, stimuli, person.hit_radius, schedule)
