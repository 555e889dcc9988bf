"""What the server tells a browser about score and pay, and what it notes of endings."""

import pytest

from server.dashboard.turned_away import STATE
from server.participants.links import preview_query
from server.state import PAUSED, get_state, set_state
from study.storage.database import transaction
from tests.server.actors import MISS, Lab, prolific_link
from tests.studies import new_study

CODES = {"completed": "DONE1234", "failed_check": "CHECK567", "withdrawn": "LEFT890"}
SONA = {"site": "https://sona.invalid", "experiment_id": "1", "credit_token": "abc"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    recruitment = {"prolific": CODES, "sona": SONA, "plain": {}}
    payment = {"base": 5, "max_bonus": 2}
    return Lab(new_study(tmp_path_factory.mktemp("s"), recruitment=recruitment, payment=payment))


def test_a_finisher_is_given_score_and_bonus_and_keeps_them_on_withdrawing(lab):
    person = lab.visitor(**prolific_link(1)).start().play(1, 40).play(41, **MISS)
    assert person.arrive().run["ending"] is None
    ending = person.finish().run["ending"]
    assert (ending["found"], ending["bonus_cents"], ending["code"]) == (40, 160, "DONE1234")
    after = person.withdraw().run["ending"]
    assert (after["bonus_cents"], after["code"], after["finished"]) == (160, "DONE1234", True)
    assert "You keep any payment" in after["message"]


def test_withdrawing_at_the_last_trial_says_what_is_paid(lab):
    person = lab.visitor().start().play(1, 49)
    assert person.run["pays_part"]
    ending = person.withdraw().run["ending"]
    assert ending["bonus_cents"] == 49 * (500 + 200) / 50 and person.id in ending["message"]

    student = lab.visitor(survey_code="1").start().play(1, 49)
    assert not student.run["pays_part"]
    assert "will not be paid or credited" in student.withdraw().run["ending"]["message"]


def test_withdrawing_after_a_failed_check_keeps_that_code(lab):
    person = lab.visitor(**prolific_link(2)).arrive().consent().check(False).check(False)
    assert person.withdraw().run["ending"]["code"] == "CHECK567"


def test_a_sona_finisher_is_told_how_credit_comes(lab):
    ending = lab.visitor(survey_code="2").complete().run["ending"]
    assert "You get your credit only when" in ending["message"]


def test_hits_on_test_trials_and_the_condition_stay_hidden(lab):
    run = lab.visitor().start().play(1, 30).arrive().run
    assert run["found"] == [*range(1, 10), *range(26, 31)] and run["condition"] is None


def test_an_ending_counts_as_seen_only_once_the_browser_says_so(lab):
    person = lab.visitor().start().see_ending().play().finish()
    assert person.row.saw_ending is False
    assert person.see_ending().arrive().row.saw_ending is True


def test_people_who_are_turned_away_are_counted_once_and_previews_never(study):
    lab = Lab(study)
    preview = dict([preview_query(lab.app.config["SITE"])[1:].split("=")])
    late = lab.visitor().arrive()
    with transaction(study.engine) as db:
        set_state(db, PAUSED, True)
    late.consent().arrive()
    lab.visitor().arrive().arrive()
    for link in {"participant": "?"}, {"preview": "expired"}:
        lab.app.test_client().post("/api/arrive", json={"link": link})
    for link in {}, preview:
        lab.visitor().post("turned-away", {"link": link, "outcome": "declined"})
    with study.engine.connect() as db:
        assert get_state(db, STATE) == {"paused": 2, "refused": 1, "declined": 1}
