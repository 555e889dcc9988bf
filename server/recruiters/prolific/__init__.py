"""Prolific: its link and completion codes here, and its API in the modules beside this one."""

import os
from urllib.parse import urlencode

from server.recruiters.contract import HandIn, LinkParameters
from study.settings.recruitment import Outcome, Prolific

PARAMETERS = LinkParameters("PROLIFIC_PID", session="SESSION_ID", listing="STUDY_ID")
LINK_QUERY = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
COMPLETION_PAGE = "https://app.prolific.com/submissions/complete"

MINIMUM_HOURLY_CENTS = {"GBP": 600, "USD": 800}
"""From the reward and the median time. No bonus counts toward it."""
MAX_BONUSES = 200
"""In one bulk payment, through the form or the API."""


def hand_in(table: Prolific | None, outcome: Outcome, session: int) -> HandIn:
    """Whatever its code, a submission that is neither returned nor reviewed is paid in the end."""
    code = table.of_session(session).code(outcome) if table else None
    redirect = f"{COMPLETION_PAGE}?{urlencode({'cc': code})}" if code else None
    return HandIn(code, redirect, must_return=outcome is not Outcome.COMPLETED)


def api_url() -> str:
    return os.environ.get("PROLIFIC_API_URL", "").strip() or "https://api.prolific.com/api/v1"
