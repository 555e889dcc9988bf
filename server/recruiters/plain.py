"""No recruiter: a plain link, or one with a label for a computer that people share."""

from server.recruiters.contract import HandIn, LinkParameters
from study.settings.recruitment import Outcome, Plain

PARAMETERS = LinkParameters("participant")


def hand_in(table: Plain | None, outcome: Outcome) -> HandIn:
    if table and table.redirect and outcome is Outcome.COMPLETED:
        return HandIn(redirect=table.redirect)
    return HandIn(table.code(outcome) if table else None)
