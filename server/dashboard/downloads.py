"""The dashboard's CSV files, streamed row by row. They hold no recruiter's id and no free text."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Engine, Select, select

from server.dashboard.summary import people
from study.settings import Settings
from study.sheets import safe_cell
from study.storage.database import snapshot
from study.storage.sample import exclusion
from study.storage.tables import Source, Status, participants, responses, trials

Query = Select[*tuple[Any, ...]]


def trial_table(settings: Settings, source: Source) -> Query:
    """The participants' rows of the trial table, with what their browsers recorded."""
    person = participants.c
    return (
        select(
            person.source.label("learner"),
            trials.c.participant,
            *person["source", "curriculum", "rotation"],
            *(column for column in trials.c if column.name != "participant"),
            *responses.c["response_x", "response_y", "correct", "rt_ms"],
            (person.status == Status.FINISHED).label("finished"),
            exclusion(settings.exclusions).label("excluded"),
            *person["hit_radius", "arena_radius"],
            *responses.c["pointer", "focus_lost", "viewport_width", "viewport_height"],
            responses.c.pixel_ratio,
        )
        .select_from(participants.join(trials).join(responses))
        .where(person.source == source)
        .order_by(trials.c.participant, trials.c.trial)
    )


def participant_table(settings: Settings, source: Source) -> Query:
    person = people(settings).subquery().c
    return (
        select(
            person.id.label("participant"),
            *person["source", "curriculum", "rotation", "standing", "excluded", "answered"],
            *person["trial_count", "check_attempts", "consent", "median_rt_ms", "same_spot"],
            person.focus_lost,
            ((person.finished_at - person.enrolled_at) / 60).label("minutes"),
        )
        .where(person.source == source)
        .order_by(person.enrolled_at)
    )


TABLES = {"trials": trial_table, "participants": participant_table}


def as_csv(engine: Engine, query: Query) -> Iterator[str]:
    with snapshot(engine) as db:
        result = db.execute(query.execution_options(yield_per=2000))
        yield ",".join(result.keys()) + "\r\n"
        for rows in result.partitions():
            text = io.StringIO()
            csv.writer(text).writerows(
                [safe_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
            )
            yield text.getvalue()
