"""What a visitor is told when their visit ends, and the code or address that gets them paid."""

from urllib.parse import urlencode, urljoin

from server.api.messages import Ending
from server.participants.links import PLAIN_LINKS, Recruiter
from study.settings.recruitment import Codes, Connect, Outcome, Plain, Recruitment, Sona

PROLIFIC_COMPLETION = "https://app.prolific.com/submissions/complete"

MESSAGES = {
    Outcome.COMPLETED: "All your answers are saved. Thank you for taking part.",
    Outcome.DECLINED: "You chose not to take part. Nothing about you was stored.",
    Outcome.UNSUITABLE_DEVICE: "This study needs a larger screen, such as a laptop's or tablet's.",
    Outcome.FAILED_CHECK: "Some answers did not match the instructions, so the study ends here.",
    Outcome.WITHDRAWN: "You have withdrawn, and your answers have been erased.",
    Outcome.FULL: "Sorry, every place in this study is taken at the moment.",
    Outcome.PAUSED: "Sorry, this study is not taking new participants at the moment.",
}
RETURN = " Please return your submission. This does not count as a rejection."
YOUR_ID = " Your participant id is {}: keep it, for any bonus or to have your data erased."


def ending(
    outcome: Outcome, recruitment: Recruitment, recruiter: str, recruiter_id: str = ""
) -> Ending:
    message, code, redirect = MESSAGES[outcome], None, None
    table = recruitment.plain if recruiter in PLAIN_LINKS else recruitment.recruiters.get(recruiter)
    completed = outcome is Outcome.COMPLETED
    if isinstance(table, Codes):
        code = table.model_dump().get(outcome)
        if isinstance(table, Connect | Plain):
            if completed and table.redirect:
                code, redirect = None, table.redirect
        elif code:
            redirect = f"{PROLIFIC_COMPLETION}?{urlencode({'cc': code})}"
    elif isinstance(table, Sona) and completed:
        credit = table.model_dump(exclude={"site"}) | {"survey_code": recruiter_id}
        redirect = urljoin(table.site, f"/webstudy_credit.aspx?{urlencode(credit)}")
    if recruiter in (Recruiter.PROLIFIC, Recruiter.CONNECT) and not code and not completed:
        message += RETURN
    return Ending(outcome=outcome, message=message, code=code, redirect=redirect)
