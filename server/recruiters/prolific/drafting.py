"""Making Prolific's study from the study file, and seeing that the two still agree."""

import html
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import tomlkit
from tomlkit.items import AbstractTable

from server.keys import Keys
from server.participants.sessions import hours_before
from server.payments.checks import UNPAID, code_problems, pay_problems
from server.payments.earnings import money_text
from server.recruiters.prolific import LINK_QUERY, PARAMETERS
from server.recruiters.prolific.api import Cost, Listing, NotDone, ProlificApi, ProlificError
from server.words import Words, load_words
from study.errors import UserError
from study.files import read_text, replacing
from study.folder import SETTINGS_FILE, Study
from study.settings import Settings
from study.settings.reading import read_settings
from study.settings.recruitment import PLACEHOLDER, Outcome, Prolific

CODE_TYPES = {Outcome.DECLINED: "NO_CONSENT", Outcome.UNSUITABLE_DEVICE: "INCOMPATIBLE_DEVICE"}
"""Prolific's names for the unpaid outcomes that it knows. It calls the rest OTHER."""

ACTIONS_WITHOUT_FULL_PAY = {"REQUEST_RETURN", "FIXED_SCREEN_OUT_PAYMENT"}

SMALLEST_WINDOWS = {"tablet": (768, 650), "mobile": (360, 550)}
"""What an ordinary device of each kind has, in CSS pixels, whichever way a tablet is held."""

CODE_LETTERS = "ACDEFHJKLMNPRTUVWXY34679"
"""None can be taken for another."""


def prolific_table(study: Study) -> Prolific:
    if (table := study.settings.recruitment.prolific) is None:
        raise UserError(
            f"{SETTINGS_FILE} has no [recruitment.prolific]. Uncomment that heading, and under it"
            ' set address = "https://YOUR-SERVER/".'
        )
    return table


def listing_id(study: Study) -> str:
    if not (study_id := prolific_table(study).study_id):
        raise UserError(
            "recruitment.prolific.study_id is not set. Run `curriculab prolific draft`, or copy the"
            " id of a study that you made by hand from its address on Prolific."
        )
    return study_id


def draft(study: Study, api: ProlificApi, places: int) -> tuple[Study, Listing]:
    """Make or update the draft. The study comes back with its codes and study_id written in."""
    table = prolific_table(study)
    if not table.address:
        raise UserError('Set recruitment.prolific.address, as in address = "https://example.org/".')
    if table.study_id and not api.listing(table.study_id).is_draft:
        raise UserError(
            f"Prolific's study {table.study_id} is already published. `curriculab prolific top-up`"
            f" adds places. To draft another, delete study_id from {SETTINGS_FILE}."
        )
    missing = [o for o in table.outcomes if PLACEHOLDER in (table.code(o) or PLACEHOLDER).upper()]
    study = _write(study, {outcome.value: _new_code() for outcome in missing})
    if problems := [*code_problems(study), *pay_problems(study)]:
        raise UserError("\n".join(problems))

    # The name finds a draft again whose id was lost with its reply, so that there is only one.
    mark = f"(curriculab {Keys(study.secrets.secret_key).seal('draft')[:8]})"
    name = f"{study.settings.title[:60]} {mark}"
    fields = _fields(study, places) | {"internal_name": name}
    if table.project:
        fields["project"] = table.project
    if study_id := table.study_id or api.find_draft(mark):
        listing = api.change(study_id, fields)
    else:
        try:
            listing = api.create(fields | {"filters": []})  # an update keeps the screeners
        except NotDone:
            raise
        except ProlificError as error:
            raise UserError(f"{error} Run this again: it will not make a second draft.") from None
    return _write(study, {"study_id": listing.id}), listing


def disagreements(study: Study, listing: Listing, cost: Cost) -> Iterator[str]:
    """Where Prolific's study would mispay people, or lock them out, given the study file."""
    table, payment = prolific_table(study), study.settings.payment
    actions = {c.code: {each.action for each in c.actions} for c in listing.completion_codes}
    for outcome in Outcome:
        if (code := table.code(outcome)) is None:
            continue
        if code not in actions:
            yield f"Prolific's study has no code {code}, which is given out for {outcome}."
        elif outcome is Outcome.COMPLETED and actions[code] & ACTIONS_WITHOUT_FULL_PAY:
            yield f'The code for {outcome} would not be paid. Give it the action "Manually review".'
        elif outcome is not Outcome.COMPLETED and not actions[code] & ACTIONS_WITHOUT_FULL_PAY:
            yield f'The code for {outcome} can end in full pay. Give it "Request a return".'
    if f"{PARAMETERS.person}=" not in (listing.external_study_url or ""):
        yield f"Prolific's link to the study lacks the ids. It should end in ?{LINK_QUERY}"
    if table.signed_links and not listing.is_external_study_url_secure:
        yield "signed_links is true, but Prolific does not sign these links, so nobody could enter."
    if round(listing.reward) != payment.base_cents:
        yield f"Prolific's reward is {listing.reward / 100:.2f}, which is not payment.base."
    if (advertised := _advertised_bonus(study, listing)) > payment.max_bonus:
        yield f"The advert offers a bonus of {advertised:.2f}, and payment.max_bonus is less."
    yield from currency_problems(study, cost)


def currency_problems(study: Study, cost: Cost) -> Iterator[str]:
    ours, theirs = study.settings.payment.currency.upper(), cost.rewards.currency.upper()
    if theirs and theirs != ours:
        yield f"Prolific pays this study in {theirs}, and payment.currency is {ours}."


def _fields(study: Study, places: int) -> dict[str, Any]:
    settings, table, words = study.settings, prolific_table(study), load_words(study)
    needs = settings.device
    small_enough = [
        kind
        for kind, (width, height) in SMALLEST_WINDOWS.items()
        if needs.min_width <= width and needs.min_height <= height
    ]
    paragraphs = filter(str.strip, (table.description or _advert(settings, words)).splitlines())
    return {
        "name": _title(settings, words, 1),
        "description": "".join(f"<p>{html.escape(text, quote=False)}</p>" for text in paragraphs),
        "external_study_url": f"{str(table.address).rstrip('/')}/?{LINK_QUERY}",
        "prolific_id_option": "url_parameters",
        "total_available_places": places,
        "reward": settings.payment.base_cents,
        "estimated_completion_time": settings.advertised_minutes(),
        "device_compatibility": ["desktop", *small_enough],
        "completion_codes": _completion_codes(table, words),
    } | ({"is_external_study_url_secure": True} if table.signed_links else {})


def _completion_codes(table: Prolific, words: Words) -> list[dict[str, Any]]:
    """Finishers wait for review, so that a code that was passed around pays nobody at once."""
    review = [{"action": "MANUALLY_REVIEW"}]
    codes = {table.code(Outcome.COMPLETED): {"code_type": "COMPLETED", "actions": review}}
    for outcome in UNPAID:
        kind, reason = CODE_TYPES.get(outcome, "OTHER"), words.say(f"prolific.{outcome}")
        actions = [{"action": "REQUEST_RETURN", "return_reason": reason}]
        codes.setdefault(table.code(outcome), {"code_type": kind, "actions": actions})
    return [{"code": code, **rest} for code, rest in codes.items()]


def _title(settings: Settings, words: Words, session: int) -> str:
    title = words.translate(settings.title)
    return title if session == 1 else words.say("prolific.later_title", title=title, part=session)


def _advert(settings: Settings, words: Words, session: int = 1) -> str:
    """A later session's names no bonus, as each person has been promised their own."""
    if session > 1:
        minutes = settings.advertised_minutes(session)
        return words.say("prolific.later_advert", part=session, minutes=minutes)
    payment = settings.payment
    most = money_text(payment.max_bonus_cents, payment.currency)
    bonus = words.say("prolific.advert_bonus", amount=most) if payment.max_bonus else ""
    lines = [words.say("prolific.advert", minutes=settings.advertised_minutes()), bonus]
    if later := settings.design.sessions[1:]:
        lines.append(words.say("prolific.advert_parts", parts=later[-1]))
    for part in later:
        least, longest = (f"{hours:g}" for hours in hours_before(settings.design, part))
        amount = money_text(payment.of_session(part).base_cents, payment.currency)
        facts = {"part": part, "minutes": settings.advertised_minutes(part), "amount": amount}
        lines.append(words.say("prolific.advert_part", least=least, most=longest, **facts))
    return "\n".join(lines)


def _advertised_bonus(study: Study, listing: Listing) -> float:
    """The amount in the sentence that `_advert` writes, or 0 if the advert has no such sentence."""
    sentence = re.escape(load_words(study).say("prolific.advert_bonus", amount="AMOUNT"))
    pattern = sentence.replace("AMOUNT", r"\D?(\d+\.\d\d)(?: [A-Z]{3})?")
    found = re.search(pattern, html.unescape(listing.description or ""))
    return float(found[1]) if found and found.groups() else 0


def _new_code() -> str:
    return "C" + "".join(secrets.choice(CODE_LETTERS) for _ in range(7))


def _write(study: Study, values: dict[str, str]) -> Study:
    """Set keys of `[recruitment.prolific]`, and leave the rest of the file as it was typed."""
    if not values:
        return study
    path = study.folder / SETTINGS_FILE
    document: Any = tomlkit.parse(read_text(path, max_bytes=1_000_000))
    table = document["recruitment"]["prolific"]
    # New keys go before the closing comments, as those may hold the heading of an unused table.
    body = table.value.body if isinstance(table, AbstractTable) else []  # dotted keys have none
    end = max((index + 1 for index, (key, _) in enumerate(body) if key is not None), default=0)
    closing, body[end:] = body[end:], []
    table.update(values)
    body.extend(closing)
    with replacing(path) as scratch:
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8")
        shutil.copymode(path, scratch)
        return replace(study, settings=read_settings(scratch, Settings))
