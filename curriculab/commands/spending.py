"""The steps that the `prolific` commands share before and after they spend money."""

from typing import TYPE_CHECKING

import typer

from curriculab.terminal import suggest
from study.errors import UserError

if TYPE_CHECKING:
    from server.recruiters.prolific.api import Listing
    from study.folder import Study


def require_session(study: "Study", session: int | None) -> None:
    if (session or 1) > (count := len(study.settings.design.sessions)):
        raise UserError(
            f"There is no session {session}, as this study has {count}. A stage with after_hours"
            " begins a new one."
        )


def require_served(study: "Study", listing: "Listing") -> None:
    from server.recruiters.terms import serving_problem
    from server.site import load_site

    if problem := serving_problem(load_site(study), str(listing.external_study_url)):
        stop_at([problem])


def require_open(study: "Study", listing: "Listing", session: int = 1) -> "Listing":
    if listing.is_changing:
        raise UserError(
            "Prolific has taken the request, and after a minute the study is not yet open."
            f" {next_step(study, 'status', session)} shows when it is."
        )
    return listing


def stop_at(problems: list[str]) -> None:
    if problems:
        raise UserError("\n- ".join(["Nothing was spent. Fix this first:", *problems]))


def confirm(question: str, yes: bool) -> None:
    if yes:
        print(f"{question} Yes.", flush=True)
    else:
        typer.confirm(question, abort=True)


def next_step(study: "Study", command: str, session: int = 1) -> str:
    """One of the `prolific` commands, as it is typed, between backticks."""
    from server.recruiters.prolific.study_file import session_option

    return f"`{suggest(f'prolific {command}{session_option(session)}', study.folder)}`"
