"""Where participants come from. A recruiter's module has its link, and what its endings hand in."""

from server.recruiters import connect, plain, prolific, sona
from server.recruiters.contract import HandIn
from study.settings.recruitment import Outcome, Recruitment

PARAMETERS = {
    "prolific": prolific.PARAMETERS,
    "connect": connect.PARAMETERS,
    "sona": sona.PARAMETERS,
    "label": plain.PARAMETERS,
}


def hand_in(
    outcome: Outcome,
    recruitment: Recruitment,
    recruiter: str,
    recruiter_id: str = "",
    session: int = 1,
) -> HandIn:
    match recruiter:
        case "prolific":
            return prolific.hand_in(recruitment.prolific, outcome, session)
        case "connect":
            return connect.hand_in(recruitment.connect, outcome, session)
        case "sona":
            return sona.hand_in(recruitment.sona, outcome, session, recruiter_id)
        case "plain" | "label":
            return plain.hand_in(recruitment.plain, outcome, session)
    return HandIn()  # a preview or a rehearsal
