"""The dashboard's CSV files, streamed row by row. They hold no recruiter's id and no free text."""

from collections.abc import Iterator

from sqlalchemy import Engine, null, select

from server.dashboard.standing import everybody
from study.settings import Settings
from study.sheets import csv_text
from study.storage.database import snapshot
from study.storage.sample import sessions_finished
from study.storage.tables import Source, participants
from study.storage.trial_query import Query, trial_query

MODELS_COLUMNS = ("p_target", "p_click", "p_beside", "p_diagonal", "p_invalid", "network_seed")
"""The last columns of an export, which are empty in participants' rows."""


def trial_table(settings: Settings, source: Source) -> Query:
    """What `curriculab export` writes, up to the first row of a model."""
    answers = trial_query(settings.exclusions).where(participants.c.source == source)
    return answers.add_columns(*(null().label(name) for name in MODELS_COLUMNS))


def participant_table(settings: Settings, source: Source) -> Query:
    """Everybody in the trial table, and those who consented but have no answers."""
    person = everybody(settings).add_columns(sessions_finished().label("sessions")).subquery().c
    several = len(settings.design.sessions) > 1
    return (
        select(
            person.id.label("participant"),
            *person["source", "curriculum", "rotation", "standing", "excluded", "answered"],
            *person["trial_count", "check_attempts", "consent", "median_rt_ms", "same_spot"],
            *person["focus_lost", "first_sight", "filler_accuracy"],
            ((person.finished_at - person.enrolled_at) / 60).label("minutes"),
            person.design.is_(None).label("imported"),
            *([person.sessions.label("sessions_finished")] if several else []),
        )
        .where(person.source == source)
        .order_by(person.enrolled_at, person.id)
    )


TABLES = {"trials": trial_table, "participants": participant_table}


def as_csv(engine: Engine, query: Query) -> Iterator[str]:
    with snapshot(engine) as db:
        result = db.execute(query.execution_options(yield_per=2000))
        yield csv_text([result.keys()])
        yield from map(csv_text, result.partitions())
