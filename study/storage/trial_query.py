"""The one query for participants' answers, behind the dashboard, the exports and the report."""

from typing import Any

from sqlalchemy import Select, case, func, select

from study.settings.screening import Exclusions
from study.storage.sample import exclusion, later_exclusion, sessions_finished
from study.storage.tables import Status, participants, responses, trials

Query = Select[*tuple[Any, ...]]


def trial_query(rules: Exclusions) -> Query:
    """A row for each answer, with what the browser recorded. Narrow it with `where`."""
    person = participants.c
    is_first, (from_session, reason) = trials.c.session == 1, later_exclusion(rules)
    finished = case(
        (is_first, person.status == Status.FINISHED), else_=trials.c.session <= sessions_finished()
    )
    later = case((is_first, None), (trials.c.session >= from_session, reason))
    return (
        select(
            person.source.label("learner"),
            trials.c.participant,
            *person["source", "curriculum", "rotation"],
            *trials.c["trial", "round", "phase", "group", "colour", "animal"],
            *trials.c["target_x", "target_y"],
            *responses.c["response_x", "response_y", "correct", "rt_ms"],
            finished.label("finished"),
            func.coalesce(exclusion(rules), later).label("excluded"),
            *person["hit_radius", "arena_radius"],
            *responses.c["pointer", "focus_lost", "viewport_width", "viewport_height"],
            responses.c.pixel_ratio,
            *trials.c["cell_x", "cell_y"],
            person.colour_sets_x,
            *trials.c["stage", "session", "pause_s"],
            *responses.c["filler_ms", "filler_answered", "filler_correct", "interrupted"],
        )
        .select_from(participants.join(trials).join(responses))
        .order_by(trials.c.participant, trials.c.trial)
    )
