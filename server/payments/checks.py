"""The launch checks on completion codes and pay. Each yields a sentence for each thing it finds."""

import math
from collections.abc import Iterator
from statistics import median

import tomlkit
from sqlalchemy import Connection
from tomlkit.items import Integer

from server.payments.costs import minimum_hourly_cents, minutes_taken
from server.payments.earnings import money_text
from study.files import read_text
from study.folder import SETTINGS_FILE, Study
from study.settings.recruitment import PLACEHOLDER, Codes, Connect

ENOUGH_TO_TIME = 5
"""With this many usable finishers, their median time replaces the advertised one."""

UNPAID = Connect().unpaid


def code_problems(study: Study) -> Iterator[str]:
    recruiters = study.settings.recruitment.recruiters
    if not recruiters:
        yield (
            "No recruiter is set up, so nobody gets a completion code. Fill in a table such as"
            " [recruitment.prolific], or add [recruitment.plain] if you need none."
        )
    for name, table in recruiters.items():
        values = table.model_dump(exclude_none=True)
        if isinstance(table, Connect) and table.redirect:
            del values["completed"]  # the redirect takes its place
        for key, value in values.items():
            if PLACEHOLDER in str(value).upper():
                yield f"recruitment.{name}.{key} still holds {PLACEHOLDER}."
        if isinstance(table, Codes) and table.completed:
            for outcome in UNPAID:
                if (table.code(outcome) or "").lower() == table.completed.lower():
                    yield f"recruitment.{name}.{outcome} is the same as completed, so it would pay."
    yield from _codes_read_as_numbers(study)


def pay_problems(study: Study, db: Connection | None = None) -> Iterator[str]:
    """Base pay against Prolific's minimum. With `db`, a pilot's times are used."""
    settings, payment = study.settings, study.settings.payment
    if settings.recruitment.prolific is None:
        return
    if not payment.base:
        yield "Set payment.base to the reward on Prolific. The minimum and part payments need it."
        return
    if not (minimum := minimum_hourly_cents(settings)):
        yield f'Prolific pays in "GBP" or "USD", and payment.currency is "{payment.currency}".'
        return
    times = minutes_taken(db, settings) if db else []
    measured = len(times) >= ENOUGH_TO_TIME
    minutes = median(times) if measured else settings.advertised_minutes()
    if payment.base_cents < (needed := math.ceil(minimum * minutes / 60)):
        hourly, least = (
            money_text(cents, payment.currency)
            for cents in (60 * payment.base_cents / minutes, minimum)
        )
        whose = "the usable finishers' median" if measured else "the expected"
        yield (
            f"payment.base comes to {hourly} an hour at {whose} {minutes:.0f} minutes, and"
            f" Prolific's minimum is {least}, without bonuses. Pay {needed / 100:.2f} or more."
        )


def advice(study: Study) -> Iterator[str]:
    """What the researcher must see to on Prolific's site, where no check can look."""
    if (table := study.settings.recruitment.prolific) is None:
        return
    if not table.study_id and (named := [outcome for outcome in UNPAID if table.code(outcome)]):
        yield (
            f'On Prolific, give the action "Request a return" to the code for {", ".join(named)}.'
            " With any other, a submission that you do not review is paid in full after 21 days."
        )


def _codes_read_as_numbers(study: Study) -> Iterator[str]:
    """Without quotes, 0x1F and 1_000 are whole numbers, and come out as other digits."""
    typed = tomlkit.parse(read_text(study.folder / SETTINGS_FILE, max_bytes=1_000_000))
    for name, table in study.settings.recruitment.recruiters.items():
        for key, item in typed.get("recruitment", {}).get(name, {}).items():
            read = getattr(table, key, None)
            if isinstance(item, Integer) and isinstance(read, str) and item.as_string() != read:
                yield f'recruitment.{name}.{key} is read as {read}. Put the code in "quotes".'
