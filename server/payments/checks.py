"""The launch checks on completion codes and pay. Each yields a sentence for each thing it finds."""

import math
from collections.abc import Iterator
from statistics import median
from typing import Any

import tomlkit
from sqlalchemy import Connection
from tomlkit.items import Integer

from server.participants.links import LIST_EACH_SESSION
from server.payments.costs import minimum_hourly_cents, minutes_taken
from server.payments.earnings import money_text
from server.payments.promises import still_to_come
from study.files import read_text
from study.folder import SETTINGS_FILE, Study
from study.settings import Settings
from study.settings.recruitment import (
    PLACEHOLDER,
    Codes,
    Connect,
    LaterConnect,
    LaterPayment,
    Outcome,
    Sona,
    base_key,
)

ENOUGH_TO_TIME = 5
"""With this many usable finishers, their median time replaces the advertised one."""


def code_problems(study: Study) -> Iterator[str]:
    recruiters = study.settings.recruitment.recruiters
    if not recruiters:
        yield (
            "No recruiter is set up, so nobody gets a completion code. Fill in a table such as"
            " [recruitment.prolific], or add [recruitment.plain] if you need none."
        )
    for name, recruiter in recruiters.items():
        tables = _tables_by_key(study.settings, name)
        for where, table in tables.items():
            values = table.model_dump(exclude_none=True, exclude={"sessions"})
            if isinstance(table, Connect | LaterConnect) and table.redirect:
                del values["completed"]  # the redirect takes its place
            for key, value in values.items():
                if PLACEHOLDER not in str(value).upper():
                    continue
                if key in table.model_fields_set or table is recruiter:
                    yield f"{where}.{key} still holds {PLACEHOLDER}."
                else:
                    yield f"{where}.{key} is not set. Each session needs a code of its own."
        yield from _codes_that_would_pay(tables)
    yield from _codes_read_as_numbers(study)


def pay_problems(study: Study, db: Connection | None = None) -> Iterator[str]:
    """With `db`, a pilot's times are used, and what people have been promised."""
    settings, sessions = study.settings, study.settings.design.sessions
    for session in sessions:
        yield from session_pay_problems(study, session, db)
    for session in sorted(settings.payment.sessions.keys() - sessions):
        yield (
            f"[payment.sessions.{session}] is for a session that the design does not have. A stage"
            " with after_hours begins one."
        )


def session_pay_problems(study: Study, session: int, db: Connection | None = None) -> Iterator[str]:
    settings, payment = study.settings, study.settings.payment.of_session(session)
    key = base_key(session)
    if session > 1 and settings.payment.sessions.get(session, LaterPayment()).base is None:
        yield (
            f"Session {session} has no pay. Add [payment.sessions.{session}] with its base, which"
            " may be 0 where no recruiter pays, and any max_bonus."
        )
        return
    promises = still_to_come(db, settings.payment) if db and session > 1 else []
    promised = [
        promise.pay.base_cents
        for promise in promises
        if promise.session == session and promise.recruiter in LIST_EACH_SESSION
    ]
    if (most := max(promised, default=0)) > payment.base_cents:
        yield (
            f"People who have yet to return were promised {money_text(most, payment.currency)}, and"
            f" {key} is less. A recruiter pays everybody the same, so raise it again."
        )
    if settings.recruitment.prolific is None:
        return
    if not payment.base:
        yield f"Set {key} to the reward on Prolific. The minimum and part payments need it."
        return
    if not (minimum := minimum_hourly_cents(settings)):
        if session == 1:
            yield f'Prolific pays in "GBP" or "USD", and payment.currency is "{payment.currency}".'
        return
    times = minutes_taken(db, settings, session) if db else []
    measured = len(times) >= ENOUGH_TO_TIME
    minutes = median(times) if measured else settings.advertised_minutes(session)
    if payment.base_cents < (needed := math.ceil(minimum * minutes / 60)):
        hourly, least = (
            money_text(cents, payment.currency)
            for cents in (60 * payment.base_cents / minutes, minimum)
        )
        whose = "the usable finishers' median" if measured else "the expected"
        yield (
            f"{key} comes to {hourly} an hour at {whose} {minutes:.0f} minutes, and"
            f" Prolific's minimum is {least}, without bonuses. Pay {needed / 100:.2f} or more."
        )


def advice(study: Study) -> Iterator[str]:
    """What the researcher must see to on a recruiter's site, where no check can look."""
    recruitment, sessions = study.settings.recruitment, study.settings.design.sessions
    if recruitment.sona and len(sessions) > 1:
        yield (
            "SONA credits only the first session by itself. `curriculab payments` names whom to"
            " credit by hand for a later one."
        )
    if recruitment.prolific is None:
        return
    for session in sessions:
        table = recruitment.prolific.of_session(session)
        if recruitment.prolific.study_id and not table.study_id:
            yield (
                f"Session {session} needs a Prolific study of its own, which `curriculab prolific"
                f" draft --session {session}` makes."
            )
        elif not table.study_id and (named := [each for each in table.unpaid if table.code(each)]):
            where = "On Prolific" if session == 1 else f"In session {session}'s Prolific study"
            yield (
                f'{where}, give the action "Request a return" to the code for {", ".join(named)}.'
                " With any other, a submission that you do not review is paid in full after 21"
                " days."
            )


def _tables_by_key(settings: Settings, recruiter: str) -> dict[str, Codes | Sona]:
    """A recruiter's table for each session, under its name in the study file."""
    first, key = settings.recruitment.recruiters[recruiter], f"recruitment.{recruiter}"
    if isinstance(first, Sona):
        return {key: first}
    later = {f"{key}.sessions.{n}": first.of_session(n) for n in settings.design.sessions[1:]}
    return {key: first, **later}


def _codes_that_would_pay(tables: dict[str, Codes | Sona]) -> Iterator[str]:
    """Whoever is given one session's `completed` for anything else can hand it in for pay."""
    codes = {
        (where, outcome): code.lower()
        for where, table in tables.items()
        if isinstance(table, Codes)
        for outcome in table.outcomes
        if (code := table.code(outcome)) and PLACEHOLDER not in code.upper()
    }
    paying: dict[str, str] = {}
    for (where, outcome), code in codes.items():
        if outcome is Outcome.COMPLETED:
            paying.setdefault(code, where)
    for (where, outcome), code in codes.items():
        if code in paying and (where, outcome) != (paying[code], Outcome.COMPLETED):
            other = "completed" if paying[code] == where else f"{paying[code]}.completed"
            yield f"{where}.{outcome} is the same as {other}, so it would pay."


def _codes_read_as_numbers(study: Study) -> Iterator[str]:
    """Without quotes, 0x1F and 1_000 are whole numbers, and come out as other digits."""
    document = tomlkit.parse(read_text(study.folder / SETTINGS_FILE, max_bytes=1_000_000))
    for name in study.settings.recruitment.recruiters:
        for where, table in _tables_by_key(study.settings, name).items():
            typed: Any = document
            for part in where.split("."):
                typed = typed.get(part, {})
            for key, item in typed.items():
                read = getattr(table, key, None)
                if isinstance(item, Integer) and isinstance(read, str) and item.as_string() != read:
                    yield f'{where}.{key} is read as {read}. Put the code in "quotes".'
