"""A withdrawal brings along the answers that the server lacks, so that they are paid for."""

import pytest

from study.storage import tables
from tests.server.actors import Lab, prolific_link
from tests.studies import new_study


@pytest.fixture
def paying_lab(tmp_path):
    recruitment = {"prolific": {"completed": "DONE1234"}}
    payment = {"base": 3.0, "max_bonus": 1.0}
    return Lab(new_study(tmp_path, design={"rounds": 2}, recruitment=recruitment, payment=payment))


def perfect_clicks(person, count):
    trials = person.lab.rows(tables.trials, participant=person.id)[:count]
    return [{"trial": t.trial, "x": t.target_x, "y": t.target_y} for t in trials]


@pytest.mark.parametrize(("played", "cents"), [(30, 180 + 60), (50, 100)])
def test_pay_is_the_same_whether_or_not_the_answers_had_arrived(paying_lab, played, cents):
    online = paying_lab.visitor(**prolific_link(0)).start().play(1, played).withdraw()
    cut_off = paying_lab.visitor(**prolific_link(1)).start().play(1, 5)
    clicks = perfect_clicks(cut_off, played)
    for _ in range(2):  # the reply may be lost, and the request sent again
        ending = cut_off.withdraw(clicks).run["ending"]
        assert ending["bonus_cents"] == cents
        assert str(ending).replace(cut_off.id, online.id) == str(online.run["ending"])
    assert paying_lab.rows(tables.responses) == []


def test_an_answer_that_is_refused_does_not_prevent_a_withdrawal(paying_lab):
    person = paying_lab.visitor(**prolific_link()).start().play(1, 5)
    assert person.withdraw([{"trial": 6, "x": 90.0, "y": 0.0}]).row.status == "withdrawn"
    assert paying_lab.rows(tables.responses) == []
