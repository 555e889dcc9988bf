"""The one query for participants' answers, behind the dashboard, the exports and the report."""

from typing import Any

from sqlalchemy import Select, select

from study.settings.screening import Exclusions
from study.storage.sample import exclusion
from study.storage.tables import Status, participants, responses, trials

Query = Select[*tuple[Any, ...]]


def trial_query(rules: Exclusions) -> Query:
    """A row for each answer, with what the browser recorded. Narrow it with `where`."""
    person = participants.c
    return (
        select(
            person.source.label("learner"),
            trials.c.participant,
            *person["source", "curriculum", "rotation"],
            *trials.c["trial", "round", "phase", "group", "colour", "animal"],
            *trials.c["target_x", "target_y"],
            *responses.c["response_x", "response_y", "correct", "rt_ms"],
            (person.status == Status.FINISHED).label("finished"),
            exclusion(rules).label("excluded"),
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
