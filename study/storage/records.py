"""Schedules as rows of the `trials` table, and back."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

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


def later_session_rows(trials: Sequence[Trial]) -> list[dict[str, Any]]:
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
    rows = db.execute(
        select(trials).where(trials.c.participant == participant).order_by(trials.c.trial)
    ).all()
    schedule = tuple(
        Trial(
            row.trial,
            row.round,
            Phase(row.phase),
            Group(row.group),
            stimuli.cue(row.colour, row.animal),
            Cell(row.cell_x, row.cell_y),
            row.stage,
            row.session,
            row.pause_s,
        )
        for row in rows
        if sessions is None or row.session <= sessions
    )
    return StoredSchedule(participant, rotation, stimuli, person.hit_radius, schedule)
