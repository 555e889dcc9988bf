"""The dashboard's pages and downloads, none of which changes anything."""

from http import HTTPStatus

from flask import Blueprint, Response, abort, current_app, g, render_template, request
from flask.blueprints import BlueprintSetupState
from sqlalchemy import select

from server.admin.backup import last_backup
from server.dashboard import activity, downloads, later_sessions, lists
from server.dashboard.navigation import redirect, take_notice
from server.dashboard.readiness import Readiness, backup_problems
from server.dashboard.standing import participant_query
from server.dashboard.summary import summarise
from server.dashboard.turned_away import LATER_LABELS, turned_away
from server.health import current_health
from server.keys import Purpose
from server.participants.assignment import is_full, places_wanted
from server.participants.links import personal_query, preview_query, session_query
from server.participants.sessions import due, undebriefed
from server.payments.costs import describe_pay, money_figures
from server.recruiters.prolific import LINK_QUERY
from server.site import current_site
from server.state import MAYBE_IN_COPIES, PAUSED, get_state
from study.storage.database import snapshot
from study.storage.tables import Source, events, identities, participants

blueprint = Blueprint("pages", __name__)


@blueprint.record_once
def note_served_files(setup: BlueprintSetupState) -> None:
    setup.app.config["READINESS"] = Readiness(setup.app.config["SITE"].study)


@blueprint.get("/")
def overview() -> str:
    failure, problems = current_health().problem(), current_app.config["READINESS"].problems()
    with snapshot(current_site().study.engine) as db:
        summary, wanted = summarise(db, g.settings, g.source), places_wanted(db, g.settings)
        return render_template(
            "overview.html",
            failure=failure,
            problems=[*problems, *backup_problems(db, g.now)],
            paused=get_state(db, PAUSED),
            maybe_in_copies=len(get_state(db, MAYBE_IN_COPIES) or []),
            full=is_full(db, g.settings),
            backed_up_at=last_backup(db),
            wanted=wanted,
            summary=summary,
            troubles=lists.count_troubles(db, g.settings, g.source),
            money=money_figures(db, g.settings, wanted) if g.source is Source.HUMAN else None,
            turned_away=turned_away(db),
            sessions=later_sessions.count_states(db, g.settings, g.source),
            turned_away_later=turned_away(db, LATER_LABELS),
            arrivals=activity.arrival_charts(summary.enrolled_at, g.now),
            answers=activity.recent_answers(db, g.source),
            errors={s: activity.browser_errors(db, s) for s in (g.source, Source.PREVIEW)},
        )


@blueprint.get("/participants")
def participant_list() -> str:
    choices, asked = lists.filter_choices(g.settings), request.args
    filters = {name: asked[name] for name in choices if asked.get(name) in choices[name]}
    with snapshot(current_site().study.engine) as db:
        error = activity.error_message(db, asked["error"]) if "error" in asked else None
        if "error" in asked and error is None:
            abort(HTTPStatus.NOT_FOUND, "That error is no longer stored.")
        page = lists.participant_list(db, g.settings, g.source, filters, error, _page_number())
    if error is not None:
        filters["error"] = asked["error"]
    return render_template(
        "participants.html", page=page, choices=choices, filters=filters, error=error
    )


@blueprint.get("/sessions")
def sessions() -> str:
    site, later = current_site(), g.settings.design.sessions[1:]
    if not later:
        abort(HTTPStatus.NOT_FOUND, "This study has one session.")
    starts = {"prolific": f"{LINK_QUERY}&", "connect": ""}  # Connect adds its ids by itself
    listed = [name for name in starts if name in g.settings.recruitment.recruiters]
    with snapshot(site.study.engine) as db:
        return render_template(
            "sessions.html",
            due={n: later_sessions.ids_by_recruiter(due(db, n)) for n in later},
            links={
                n: {name: starts[name] + session_query(site, n) for name in listed} for n in later
            },
            undebriefed=later_sessions.ids_by_recruiter(undebriefed(db)),
        )


@blueprint.get("/comments")
def comments() -> str:
    with snapshot(current_site().study.engine) as db:
        page = lists.comment_list(db, g.settings, g.source, _page_number())
    return render_template("comments.html", page=page)


@blueprint.get("/participant")
def participant() -> str:
    """Show everybody named by an `id`. Two recruiters can give out the same one."""
    site, ids = current_site(), filter(str.isprintable, request.args.getlist("id"))
    query = participant_query(g.settings).add_columns(identities.c.recruiter_id)
    with snapshot(site.study.engine) as db:
        found = [
            {
                "person": person,
                "pay": describe_pay(db, g.settings, person.id),
                "resume_key": site.keys.make(Purpose.RESUMING, person.id),
                "personal_link": personal_query(site, person.id),
                "sessions": later_sessions.history(db, g.settings, person.id),
                "events": db.execute(
                    select(events).filter_by(participant=person.id).order_by(events.c.at)
                ).all(),
            }
            for person in db.execute(query.where(participants.c.id.in_(ids))).all()
        ]
    return render_template("participant.html", found=found, notice=take_notice())


@blueprint.get("/preview")
def preview() -> Response:
    """Start a new preview at each click."""
    chosen = request.args.get("curriculum"), request.args.get("rotation")
    condition = next((c for c in g.settings.design.conditions if c == chosen), None)
    if condition is None:
        abort(HTTPStatus.NOT_FOUND, "This study has no such condition.")
    return redirect(f"../{preview_query(current_site(), condition)}")


@blueprint.get("/<any(trials, participants):name>.csv")
def download(name: str) -> Response:
    query = downloads.TABLES[name](g.settings, g.source)
    saved_as = {"Content-Disposition": f"attachment; filename={name}-{g.source}.csv"}
    rows = downloads.as_csv(current_site().study.engine, query)
    return Response(rows, mimetype="text/csv", headers=saved_as)


def _page_number() -> int:
    return request.args.get("page", default=1, type=int)
