"""Making Prolific's study from the study file, and seeing that the two still agree."""

import html
import re
import secrets
from collections.abc import Iterator
from typing import Any

from server.keys import Keys
from server.participants.links import session_query
from server.participants.sessions import hours_before
from server.payments.checks import code_problems, pay_problems, session_pay_problems
from server.payments.earnings import money_text
from server.recruiters.prolific import LINK_QUERY, PARAMETERS
from server.recruiters.prolific.api import Cost, Listing, NotDone, ProlificApi, ProlificError
from server.recruiters.prolific.study_file import (
    group_id,
    listing_id,
    prolific_table,
    session_option,
    table_name,
    write_keys,
)
from server.site import load_site
from server.words import Words, load_words
from study.errors import UserError
from study.folder import SETTINGS_FILE, Study
from study.settings import Settings
from study.settings.recruitment import PLACEHOLDER, Codes, Outcome, base_key

GROUP_FILTER = "participant_group_allowlist"

CODE_TYPES = {Outcome.DECLINED: "NO_CONSENT", Outcome.UNSUITABLE_DEVICE: "INCOMPATIBLE_DEVICE"}
"""Prolific's names for the unpaid outcomes that it knows. It calls the rest OTHER."""

ACTIONS_WITHOUT_FULL_PAY = {"REQUEST_RETURN", "FIXED_SCREEN_OUT_PAYMENT"}

SMALLEST_WINDOWS = {"tablet": (768, 650), "mobile": (360, 550)}
"""What an ordinary device of each kind has, in CSS pixels, whichever way a tablet is held."""

CODE_LETTERS = "ACDEFHJKLMNPRTUVWXY34679"
"""None can be taken for another."""


def draft(study: Study, api: ProlificApi, places: int, session: int = 1) -> tuple[Study, Listing]:
    """Make or update a draft. The study comes back with its codes and ids written in."""
    table = prolific_table(study)
    if not table.address:
        raise UserError('Set recruitment.prolific.address, as in address = "https://example.org/".')
    study_id, project = table.of_session(session).study_id, table.project
    if session > 1:
        first = listing_id(study)
        project = project or api.project_of(first)
    if study_id and not api.listing(study_id).is_draft:
        raise UserError(
            f"Prolific's study {study_id} is already published. `curriculab prolific"
            f" top-up{session_option(session)}` adds places. To draft another, delete"
            f" {table_name(session)}.study_id from {SETTINGS_FILE}."
        )
    # The first draft makes every session's codes, so that no later one needs the server restarted.
    for each in study.settings.design.sessions[session - 1 :]:
        study = write_keys(study, each, _missing_codes(table.of_session(each)))
    about_pay = pay_problems(study) if session == 1 else session_pay_problems(study, session)
    if problems := [*code_problems(study), *about_pay]:
        raise UserError("\n".join(problems))

    # The name finds a draft again whose id was lost with its reply, so that there is only one.
    seal = Keys(study.secrets.secret_key).seal(f"draft{session_option(session)}")
    mark = f"(curriculab {seal[:8]})"
    name = f"{study.settings.title[:60]}{f', session {session}' if session > 1 else ''} {mark}"
    fields = _fields(study, places, session) | {"internal_name": name}
    if project:
        fields["project"] = project
    if session > 1:
        study = _with_group(study, api, session, project, name)
        group = group_id(study, session)
        fields["filters"] = [{"filter_id": GROUP_FILTER, "selected_values": [group]}]
    if study_id := study_id or api.find_draft(mark):
        listing = api.change(study_id, fields)
    else:
        try:
            listing = api.create({"filters": []} | fields)  # an update keeps the screeners
        except NotDone:
            raise
        except ProlificError as error:
            raise UserError(f"{error} Run this again: it will not make a second draft.") from None
    return write_keys(study, session, {"study_id": listing.id}), listing


def disagreements(study: Study, listing: Listing, cost: Cost, session: int = 1) -> Iterator[str]:
    """Where Prolific's study would mispay people, or lock them out, given the study file."""
    table, payment = prolific_table(study), study.settings.payment.of_session(session)
    actions = {c.code: {each.action for each in c.actions} for c in listing.completion_codes}
    for outcome in Outcome:
        if (code := table.of_session(session).code(outcome)) is None:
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
        yield f"Prolific's reward is {listing.reward / 100:.2f}, which is not {base_key(session)}."
    if session == 1:
        yield from _advert_problems(study, listing)
    else:
        yield from _later_session_problems(study, listing, session)
    yield from currency_problems(study, cost)


def currency_problems(study: Study, cost: Cost) -> Iterator[str]:
    ours, theirs = study.settings.payment.currency.upper(), cost.rewards.currency.upper()
    if theirs and theirs != ours:
        yield f"Prolific pays this study in {theirs}, and payment.currency is {ours}."


def _advert_problems(study: Study, listing: Listing) -> Iterator[str]:
    payment, words = study.settings.payment, load_words(study)
    sentence = words.say("prolific.advert_bonus", amount="AMOUNT")
    if (advertised := _advertised(sentence, listing)) > payment.max_bonus:
        yield f"The advert offers a bonus of {advertised:.2f}, and payment.max_bonus is less."
    numbers = dict.fromkeys(("least", "most", "minutes"), "NUMBER")
    for part in study.settings.design.sessions[1:]:
        sentence = words.say("prolific.advert_part", part=part, amount="AMOUNT", **numbers)
        if (offered := _advertised(sentence, listing)) > payment.of_session(part).base:
            yield f"The advert offers {offered:.2f} for part {part}, and {base_key(part)} is less."


def _later_session_problems(study: Study, listing: Listing, session: int) -> Iterator[str]:
    if (key := session_query(load_site(study), session)) not in (listing.external_study_url or ""):
        yield f"Prolific's link to the study does not lead to session {session}. Add &{key} to it."
    limits = [f.get("selected_values") for f in listing.filters or [] if GROUP_FILTER in f.values()]
    if (group := group_id(study, session)) and [group] not in limits:
        yield f"Prolific's study is not limited to the participant group {group} alone."


def _missing_codes(table: Codes) -> dict[str, str]:
    missing = [o for o in table.outcomes if PLACEHOLDER in (table.code(o) or PLACEHOLDER).upper()]
    return {outcome.value: _new_code() for outcome in missing}


def _with_group(
    study: Study, api: ProlificApi, session: int, project: str | None, name: str
) -> Study:
    """A lost reply leaves only an empty group behind, which no study uses."""
    if group_id(study, session):
        return study
    if not project:
        raise UserError(
            "Set recruitment.prolific.project to the end of your project's address on Prolific."
            f" Session {session} needs a participant group in that project's workspace."
        )
    return write_keys(study, session, {"group_id": api.create_group(project, name)})


def _fields(study: Study, places: int, session: int) -> dict[str, Any]:
    settings, table, words = study.settings, prolific_table(study), load_words(study)
    needs = settings.device
    small_enough = [
        kind
        for kind, (width, height) in SMALLEST_WINDOWS.items()
        if needs.min_width <= width and needs.min_height <= height
    ]
    advert = table.of_session(session).description or _advert(settings, words, session)
    paragraphs = filter(str.strip, advert.splitlines())
    key = f"&{session_query(load_site(study), session)}" if session > 1 else ""
    return {
        "name": _title(settings, words, session),
        "description": "".join(f"<p>{html.escape(text, quote=False)}</p>" for text in paragraphs),
        "external_study_url": f"{str(table.address).rstrip('/')}/?{LINK_QUERY}{key}",
        "prolific_id_option": "url_parameters",
        "total_available_places": places,
        "reward": settings.payment.of_session(session).base_cents,
        "estimated_completion_time": settings.advertised_minutes(session),
        "device_compatibility": ["desktop", *small_enough],
        "completion_codes": _completion_codes(table.of_session(session), words),
    } | ({"is_external_study_url_secure": True} if table.signed_links else {})


def _completion_codes(table: Codes, words: Words) -> list[dict[str, Any]]:
    """Finishers wait for review, so that a code that was passed around pays nobody at once."""
    review = [{"action": "MANUALLY_REVIEW"}]
    codes = {table.code(Outcome.COMPLETED): {"code_type": "COMPLETED", "actions": review}}
    for outcome in table.unpaid:
        kind, reason = CODE_TYPES.get(outcome, "OTHER"), words.say(f"prolific.{outcome}")
        actions = [{"action": "REQUEST_RETURN", "return_reason": reason}]
        codes.setdefault(table.code(outcome), {"code_type": kind, "actions": actions})
    return [{"code": code, **rest} for code, rest in codes.items()]


def _title(settings: Settings, words: Words, session: int) -> str:
    title = words.translate(settings.title)
    return title if session == 1 else words.say("prolific.later_title", title=title, part=session)


def _advert(settings: Settings, words: Words, session: int) -> str:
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


def _advertised(sentence: str, listing: Listing) -> float:
    """The AMOUNT in a sentence that `_advert` writes, or 0 if the advert has no such sentence."""
    pattern = re.escape(sentence).replace("NUMBER", r"[\d.]+")
    pattern = pattern.replace("AMOUNT", r"\D?(\d+\.\d\d)(?: [A-Z]{3})?")
    found = re.search(pattern, html.unescape(listing.description or ""))
    return float(found[1]) if found and found.groups() else 0


def _new_code() -> str:
    return "C" + "".join(secrets.choice(CODE_LETTERS) for _ in range(7))
