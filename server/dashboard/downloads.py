"""The dashboard's CSV files, streamed row by row. They hold no recruiter's id and no free text."""

from collections.abc import Iterator

from sqlalchemy import Engine, select

from server.dashboard.standing import participant_query
from study.settings import Settings
from study.sheets import csv_text
from study.storage.database import snapshot
from study.storage.tables import Source, participants
from study.storage.trial_query import Query, trial_query


def trial_table(settings: Settings, source: Source) -> Query:
    return trial_query(settings.exclusions).where(participants.c.source == source)


def participant_table(settings: Settings, source: Source) -> Query:
    person = participant_query(settings).subquery().c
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
        yield csv_text([result.keys()])
        yield from map(csv_text, result.partitions())
