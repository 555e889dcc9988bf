import time
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from study.storage import tables
from tests.server.actors import answer


def save_together(lab, requests):
    """Hold the lock until every request is waiting, so that they must share a commit."""
    group = lab.app.config["GROUP_COMMIT"]
    with ThreadPoolExecutor(len(requests)) as pool:
        with group._lock:
            sent = [
                pool.submit(person.post, "answers", {"answers": [given]}, status)
                for person, given, status in requests
            ]
            while group._waiting.qsize() < len(requests) and not any(s.done() for s in sent):
                time.sleep(0.01)
            assert not any(reply.done() for reply in sent)
        for reply in sent:
            reply.result()


def test_one_refusal_does_not_spoil_the_commit_that_others_share(lab):
    people, commits = [lab.visitor().start() for _ in range(3)], []
    event.listen(lab.study.engine, "commit", commits.append)
    save_together(lab, list(zip(people, map(answer, [1, 51, 2]), [200, 400, 200], strict=True)))
    assert (len(commits), [person.row.answered for person in people]) == (1, [1, 0, 1])


def test_nobody_is_acknowledged_when_the_commit_fails(lab):
    def full_disk(connection):
        connection.connection.rollback()
        raise OperationalError("COMMIT", None, OSError("disk full"))

    people = [lab.visitor().start() for _ in range(3)]
    event.listen(lab.study.engine, "commit", full_disk, once=True)
    save_together(lab, [(person, answer(1), 503) for person in people])
    assert lab.rows(tables.responses) == []
    assert people[0].play(1, 1).row.answered == 1
