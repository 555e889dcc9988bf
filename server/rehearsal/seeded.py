"""Simulated participants who are the same every time, for the demo.

A rehearsal over HTTP cannot be repeated, as the server draws its own ids and schedules.
"""

from itertools import cycle, islice
from random import Random
from time import time

from sqlalchemy import Connection, insert, select

from server.app import create_app
from server.participants.assignment import assign
from server.participants.people import change_person
from server.rehearsal.behaviour import Mind
from server.site import Site
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import transaction
from study.storage.records import load_schedule
from study.storage.sample import stored_measures
from study.storage.tables import ParticipantRecord, Source, Status, participants, responses
from study.task.grid import Point, is_correct
from study.task.schedule import Condition, Phase


def add_seeded_participants(study: Study, count: int, progress: Progress = silent) -> None:
    """Deal `count` over the conditions. Those who are there already are left as they are."""
    site: Site = create_app(study).config["SITE"]  # which stores the design that they take
    wanted = islice(cycle(study.settings.design.conditions), count)
    for number, condition in enumerate(wanted, 1):
        rng = Random(number)
        participant = f"p{rng.randbytes(6).hex()}"
        with transaction(study.engine) as db:
            if not db.scalar(select(participants.c.id).filter_by(id=participant)):
                _take_part(db, site, participant, condition, rng)
        progress("Simulated participants", number, count)


def _take_part(
    db: Connection, site: Site, participant: str, condition: Condition, rng: Random
) -> None:
    settings, now = site.study.settings, time()
    person = ParticipantRecord(
        id=participant,
        source=Source.SIMULATED,
        status=Status.CONSENTED,
        design=site.design_id,
        enrolled_at=now,
        last_seen_at=now,
    )
    db.execute(insert(participants), person.model_dump())
    assign(db, settings, participant, condition, rng)
    schedule, mind = load_schedule(db, participant), Mind(settings.design.arena_radius, rng)
    rows = []
    for trial in schedule.trials:
        cue, target = schedule.stimuli.words(trial.cue), schedule.rotation.location(trial.cell)
        click = mind.answer(cue)
        if trial.phase is Phase.STUDY:
            mind.learn(cue, complex(*target))
        response = Point(round(click.real, 4), round(click.imag, 4))
        rows.append(
            {
                "participant": participant,
                "trial": trial.trial,
                "response_x": response.x,
                "response_y": response.y,
                "correct": is_correct(response, target, schedule.hit_radius),
                "rt_ms": round(mind.reaction_time_ms(), 1),
                "saved_at": now,
            }
        )
    db.execute(insert(responses), rows)
    finished = {"status": Status.FINISHED, "finished_at": now, "answered": len(rows)}
    change_person(db, participant, **finished, **stored_measures(db, participant))
