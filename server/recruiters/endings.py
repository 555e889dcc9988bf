"""The wording of a visit's ending. `hand_in` and `earnings` decide its code and pay."""

from sqlalchemy import Connection

from server.api.messages import Ending
from server.participants.links import Recruiter
from server.participants.people import Person
from server.payments.earnings import earnings, pay_record
from server.recruiters import hand_in
from server.recruiters.contract import HandIn
from server.site import Site
from study.settings.recruitment import Outcome
from study.storage.tables import Status


def visitor_ending(site: Site, outcome: Outcome, recruiter: str, session: int = 1) -> Ending:
    """For somebody who never enrolled, or who cannot begin a later session."""
    handed = hand_in(outcome, site.study.settings.recruitment, recruiter, session=session)
    message = " ".join(map(site.words.say, [f"outcomes.{outcome}", *_what_to_do(handed)]))
    return Ending(outcome=outcome, message=message, code=handed.code, redirect=handed.redirect)


def participant_ending(db: Connection, site: Site, person: Person, session: int = 1) -> Ending:
    """Somebody who withdraws after finishing, or after failing the check, keeps that code."""
    settings = site.study.settings
    known = pay_record(db, person.id, session)
    earned = earnings(settings.payment, known)
    assert earned.outcome, "only somebody whose part is over has an ending"
    handed = hand_in(
        earned.outcome, settings.recruitment, known.recruiter, known.recruiter_id, session
    )
    finished, withdrew = earned.outcome is Outcome.COMPLETED, person.status == Status.WITHDRAWN
    outcome = Outcome.WITHDRAWN if withdrew else earned.outcome

    keys = [f"outcomes.{outcome}"]
    if withdrew and (finished or session > 1):
        keys.append("ending.keeps_pay")
    elif earned.outcome is Outcome.WITHDRAWN and not earned.bonus_cents:
        keys.append("ending.no_pay")
    keys += _what_to_do(handed)
    if known.recruiter == Recruiter.PLAIN and (finished or earned.bonus_cents):
        keys.append("ending.keep_id")
    scored = earned.hit_rate is not None and not withdrew
    return Ending(
        outcome=outcome,
        message=" ".join(site.words.say(key, id=person.id) for key in keys),
        code=handed.code,
        redirect=handed.redirect,
        finished=finished,
        found=round((earned.hit_rate or 0) * known.trial_count) if scored else None,
        bonus_cents=earned.bonus_cents,
    )


def _what_to_do(handed: HandIn) -> list[str]:
    steps = {
        "ending.must_return": handed.must_return,
        "ending.credit": handed.grants_credit,
        "ending.credit_by_hand": handed.credit_by_hand,
    }
    return [key for key, needed in steps.items() if needed]
