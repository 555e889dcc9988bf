"""Simulated participants who are the same every time, for the demo.

A rehearsal over HTTP cannot be repeated, as the server draws its own ids and schedules.
"""

from itertools import cycle, islice
from random import Random
from time import time

from sqlalchemy import Connection, insert, select

from server.api.responses import shown_trials
from server.app import create_app
from server.keys import Ticket
from server.participants.answers import save_answers
from server.participants.assignment import assign
from server.participants.people import load_person
from server.participants.sessions import begin_session, hours_before
from server.rehearsal.behaviour import SimulatedLearner
from server.rehearsal.bot import play_trial
from server.site import Site
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import transaction
from study.storage.tables import ParticipantRecord, Source, Status, participants
from study.task.schedule import Condition


def add_seeded_participants(
    study: Study, count: int, progress: Progress = silent, no_return: float = 0
) -> None:
    """Deal `count` over the conditions. Those who are there already are left as they are.

    Each stays away from each later session with the chance `no_return`.
    """
    site: Site = create_app(study).config["SITE"]  # which stores the design that they take
    wanted = islice(cycle(study.settings.design.conditions), count)
    for number, condition in enumerate(wanted, 1):
        rng = Random(number)
        participant = f"p{rng.randbytes(6).hex()}"
        with transaction(study.engine) as db:
            if not db.scalar(select(participants.c.id).filter_by(id=participant)):
                _take_part(db, site, participant, condition, rng, no_return)
        progress("Simulated participants", number, count)


def _take_part(
    db: Connection,
    site: Site,
    participant: str,
    condition: Condition,
    rng: Random,
    no_return: float,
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
    learner = SimulatedLearner(settings.design.arena_radius, rng)
    ticket = Ticket(participant, load_person(db, participant).schedule)
    for session in settings.design.sessions:
        if session > 1:
            if rng.random() < no_return:
                break
            learner.wait(hours_before(settings.design, session)[0])
            begin_session(db, participant, session)
        trials = shown_trials(db, settings.design, participant, session)
        save_answers(db, ticket, [play_trial(learner, trial) for trial in trials])
