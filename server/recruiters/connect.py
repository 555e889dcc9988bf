"""CloudResearch Connect, which adds its ids to any link, and takes back a code or a redirect."""

from server.recruiters.contract import HandIn, LinkParameters
from study.settings.recruitment import Connect, Outcome

PARAMETERS = LinkParameters("participantId", session="assignmentId", listing="projectId")


def hand_in(connect: Connect | None, outcome: Outcome, session: int) -> HandIn:
    table = connect.of_session(session) if connect else None
    completed = outcome is Outcome.COMPLETED
    if table and table.redirect and completed:
        return HandIn(redirect=table.redirect)
    code = table.code(outcome) if table else None
    return HandIn(code, must_return=not completed and not code)
