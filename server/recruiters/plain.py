"""No recruiter: a plain link, or one with a label for a computer that people share."""

from server.recruiters.contract import HandIn, LinkParameters
from study.settings.recruitment import Outcome, Plain

PARAMETERS = LinkParameters("participant")


def hand_in(plain: Plain | None, outcome: Outcome, session: int) -> HandIn:
    table = plain.of_session(session) if plain else None
    if table and table.redirect and outcome is Outcome.COMPLETED:
        return HandIn(redirect=table.redirect)
    return HandIn(table.code(outcome) if table else None)
