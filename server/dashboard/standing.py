"""How the dashboard classes each participant: one standing, and any troubles."""

from enum import StrEnum

from sqlalchemy import ColumnElement, Table, case, func, select

from server.participants.assignment import present
from study.settings import Settings
from study.storage.sample import exclusion, usable
from study.storage.tables import Source, Status, events, identities, later_sessions, participants
from study.storage.trial_query import Query


class Standing(StrEnum):
    USABLE = "usable"
    TAKING_PART = "taking part"
    EXCLUDED = "excluded"
    LEFT = "left"
    FAILED_CHECK = "failed the check"
    WITHDREW = "withdrew"


def _code_not_seen(session: Table) -> ColumnElement[bool]:
    return session.c.finished_at.is_not(None) & session.c.saw_ending.is_(False)


_person = participants.c
_shared = select(identities.c.browser_hash).group_by(identities.c.browser_hash)

TROUBLES: dict[str, ColumnElement[bool]] = {
    "code not seen": _code_not_seen(participants)
    | _person.id.in_(select(later_sessions.c.participant).where(_code_not_seen(later_sessions))),
    "browser error": _person.id.in_(select(events.c.participant).where(events.c.kind == "error")),
    "shared browser": identities.c.browser_hash.in_(
        _shared.join(participants)
        .where(_person.source == Source.HUMAN)
        .having(func.count() > 1)
        .correlate(None)
    ),
}
"""Tests on a row of `participant_query`."""


def standing(settings: Settings) -> ColumnElement[str]:
    return case(
        (usable(settings.exclusions), Standing.USABLE.value),
        (_person.status == Status.FINISHED, Standing.EXCLUDED.value),
        (present(settings), Standing.TAKING_PART.value),
        (_person.status == Status.WITHDRAWN, Standing.WITHDREW.value),
        (_person.status == Status.FAILED_CHECK, Standing.FAILED_CHECK.value),
        else_=Standing.LEFT.value,
    )


def everybody(settings: Settings) -> Query:
    """Select all participants, imported ones too, with `standing` and any `excluded` reason."""
    judged = standing(settings).label("standing"), exclusion(settings.exclusions).label("excluded")
    return select(participants, *judged)


def participant_query(settings: Settings) -> Query:
    """Select those of `everybody` who enrolled here, with their `recruiter`."""
    enrolled = everybody(settings).where(_person.design.is_not(None))
    return enrolled.add_columns(identities.c.recruiter).join(identities)
