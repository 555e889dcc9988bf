"""The figures on the dashboard."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from sqlalchemy import Connection, Row, case, func, select

from server.admin.payments import bonus_cents
from server.participants.assignment import present
from server.participants.people import Person
from study.settings import Settings
from study.storage.sample import exclusion, usable
from study.storage.tables import Source, Status, events, identities, participants
from study.storage.trial_query import Query
from study.task.schedule import Condition


@dataclass(frozen=True)
class Summary:
    standings: Counter[str]
    by_condition: dict[Condition, Counter[str]]
    exclusions: Counter[str]
    stopped_at: dict[str, int]
    """Where those who did not finish left off, in the order of the study."""
    median_minutes: float | None
    """From consent to the last answer."""
    hourly_pay: float | None
    """The base pay and the mean bonus, over the median time."""


def participant_query(settings: Settings) -> Query:
    """Everybody who enrolled on this server, with their `standing` and any `excluded` reason."""
    person = participants.c
    standing = case(
        (usable(settings.exclusions), "usable"),
        (person.status == Status.FINISHED, "excluded"),
        (present(settings), "taking part"),
        (person.status == Status.WITHDRAWN, "withdrew"),
        (person.status == Status.FAILED_CHECK, "failed the check"),
        else_="left",
    )
    judged = standing.label("standing"), exclusion(settings.exclusions).label("excluded")
    return select(participants, *judged).where(person.design.is_not(None))


def summarise(db: Connection, settings: Settings, source: Source) -> Summary:
    query = participant_query(settings).add_columns(identities.c.hit_rate).join(identities)
    everyone = db.execute(query.where(participants.c.source == source)).all()
    by_condition = defaultdict[tuple[str, str], Counter[str]](Counter)
    for person in everyone:
        by_condition[person.curriculum, person.rotation][person.standing] += 1
    finishers = [person for person in everyone if person.finished_at]
    minutes = pay = None
    if finishers:
        minutes = median(person.finished_at - person.enrolled_at for person in finishers) / 60
        bonus = fmean(bonus_cents(settings.payment, person.hit_rate) for person in finishers) / 100
        if source is Source.HUMAN and settings.payment.base and minutes:
            pay = (settings.payment.base + bonus) * 60 / minutes
    return Summary(
        standings=Counter(person.standing for person in everyone),
        by_condition={c: by_condition[c] for c in settings.design.conditions},
        exclusions=Counter(p.excluded for p in everyone if p.standing == "excluded"),
        stopped_at=_stopped_at([p for p in everyone if p.standing == "left"], settings),
        median_minutes=minutes,
        hourly_pay=pay,
    )


def browser_errors(db: Connection) -> Sequence[Row[str, int, float]]:
    """The latest distinct errors, each with the number of participants who met it."""
    latest = func.max(events.c.at).label("latest")
    met_by = func.count(events.c.participant.distinct()).label("participants")
    errors = select(events.c.detail, met_by, latest).where(events.c.kind == "error")
    return db.execute(errors.group_by(events.c.detail).order_by(latest.desc()).limit(20)).all()


def _stopped_at(leavers: list[Person], settings: Settings) -> dict[str, int]:
    rounds = settings.design.rounds
    reached = Counter(
        1 + rounds * person.answered // person.trial_count if person.trial_count else 0
        for person in leavers
    )
    return {f"Round {n}" if n else "Instructions": reached[n] for n in range(rounds + 1)}
