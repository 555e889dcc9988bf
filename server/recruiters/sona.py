"""SONA, which grants credit when the participant's own browser follows the credit link."""

from urllib.parse import urlencode, urljoin

from server.recruiters.contract import HandIn, LinkParameters
from study.settings.recruitment import Outcome, Sona

PARAMETERS = LinkParameters("survey_code")


def hand_in(table: Sona | None, outcome: Outcome, session: int, survey_code: str) -> HandIn:
    if table is None or outcome is not Outcome.COMPLETED:
        return HandIn()
    if session > 1:  # a survey code stands for one sign-up, which the first session has credited
        return HandIn(credit_by_hand=True)
    credit = table.model_dump(exclude={"site"}) | {PARAMETERS.person: survey_code}
    link = urljoin(table.site, f"/webstudy_credit.aspx?{urlencode(credit)}")
    return HandIn(redirect=link, grants_credit=True)
