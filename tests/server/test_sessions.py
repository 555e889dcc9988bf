"""Studies with a later session: when it opens, and who may begin it."""

import pytest

from server.participants import sessions
from server.refusal import Refusal
from study.storage import tables
from study.storage.database import snapshot, transaction
from tests.server.actors import answer

TWO_SESSIONS = {
    "stages": [{"name": "today"}, {"name": "tomorrow", "teach": "none", "after_hours": [20, 48]}]
}


@pytest.fixture
def lab(open_lab):
    return open_lab(design=TWO_SESSIONS)


def due(lab):
    with snapshot(lab.study.engine) as db:
        return [row.participant for row in sessions.due(db, 2)]


def begin(lab, person):
    with transaction(lab.study.engine) as db:
        sessions.begin_session(db, person.id, 2)


def test_a_session_takes_answers_only_once_it_is_begun_in_time(lab):
    person, late = (lab.visitor().start().play() for _ in range(2))
    first = lab.study.settings.design.trials_in(1)
    second = {"answers": [answer(n) for n in range(first + 1, person.row.trial_count + 1)]}
    assert person.row.status == "finished"
    lab.pass_hours(19.9)
    assert due(lab) == []
    with pytest.raises(Refusal):
        begin(lab, person)
    lab.pass_hours(0.2)
    assert due(lab) == [person.id, late.id]
    person.post("answers", second, 400)
    begin(lab, person)
    lab.pass_hours(28)
    assert due(lab) == []
    with pytest.raises(Refusal):
        begin(lab, late)
    person.post("answers", second)
    assert lab.rows(tables.identities, participant=person.id)[0].hit_rate == 1
    assert lab.rows(tables.later_identities)[0].hit_rate < 0.5
