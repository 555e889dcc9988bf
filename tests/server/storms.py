"""Killing real servers under load. The tests run it small, and `benchmarks.reliability` in full."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from random import Random

from sqlalchemy import func, select

from server.rehearsal.crowd import rehearse
from study.storage.sample import usable
from study.storage.tables import participants, responses
from tests.studies import Server


def usable_by_condition(study):
    condition = select(participants.c.curriculum, participants.c.rotation)
    with study.engine.connect() as db:
        return Counter(map(tuple, db.execute(condition.where(usable(study.settings.exclusions)))))


def stored_answers(study):
    with study.engine.connect() as db:
        return db.scalar(select(func.count()).select_from(responses))


def rehearse_through_kills(study, crowd, kills):
    """SIGKILL the server and its workers at random points of progress, while the bots play on."""
    total = crowd.finishers * study.settings.design.trial_count
    points = sorted(Random(1).sample(range(1, total // 2), kills))
    with Server(study) as server, ThreadPoolExecutor(1) as pool:
        visits = pool.submit(rehearse, study, server.url, crowd)
        for point in points:
            floor = max(point, stored_answers(study) + 1)  # so that each server does some work
            while stored_answers(study) < floor:
                assert not wait([visits], timeout=0.02).done, visits.result()
            server.kill()
            server.start()
        return visits.result()
