"""Who can open the dashboard, take a place, or resume a run."""

import re
from dataclasses import replace

import pytest

from server.dashboard.access import known_browser_key
from server.keys import Purpose
from server.participants import assignment, enrolment
from server.state import FAILED_LOGINS, set_state
from study.errors import UserError
from study.storage import tables
from study.storage.database import transaction
from tests.server.actors import Lab, prolific_link
from tests.server.researcher import Researcher
from tests.studies import new_study

COOKIE = "curriculab_dashboard"


def signed_in(lab):
    researcher = Researcher(lab)
    assert researcher.sign_in() == 303
    return researcher


def with_a_copy_of_the_cookie(researcher, lab):
    copy = Researcher(lab)
    copy.client.set_cookie(COOKIE, researcher.client.get_cookie(COOKIE, path="/dashboard").value)
    assert copy.get("trials.csv").status_code == 200
    return copy


def change_password(study, password):
    path = study.folder / "secrets.toml"
    path.write_text(re.sub('(?<=dashboard_password = ")[^"]*', password, path.read_text()))


def closed(lab, **link):
    return (lab.visitor(**link).arrive().welcome["closed"] or {}).get("outcome")


def test_every_page_needs_the_password_and_every_form_its_token(study):
    lab = Lab(study)
    stranger, researcher, person = Researcher(lab), signed_in(lab), lab.visitor().start()
    assert stranger.sign_in("wrong é") == 401
    stranger.client.set_cookie(COOKIE, person.run["token"])
    pages = [rule for rule in lab.app.url_map.iter_rules() if rule.rule.startswith("/dashboard/")]
    guarded = [rule for rule in pages if not rule.endpoint.endswith(("login", "static"))]
    assert len(guarded) >= 11
    before = lab.everything()
    for rule in guarded:
        method = "POST" if "POST" in rule.methods else "GET"
        reply = stranger.client.open(re.sub("<.*>", "trials", rule.rule), method=method)
        assert (reply.status_code, reply.location) == (303, "login")
        if method == "POST":
            form = {"token": "forged", "id": person.id}
            assert researcher.client.post(rule.rule, data=form).status_code == 403
    assert lab.everything() == before


def test_signing_out_ends_every_copy_of_that_sign_in_and_no_other(lab):
    researcher, colleague = signed_in(lab), signed_in(lab)
    copy = with_a_copy_of_the_cookie(researcher, lab.restarted())
    token = re.search(r'name="token" value="(.*?)"', copy.get().text)[1]
    researcher.client.post("/dashboard/logout", data={"token": token})
    copy.client.post("/dashboard/pause", data={"token": token, "paused": "yes"})
    assert closed(lab) is None
    assert [r.get("trials.csv").status_code for r in (researcher, copy, colleague)] == [
        303,
        303,
        200,
    ]


def test_a_changed_password_works_at_once_and_signs_everybody_out(study):
    researcher = signed_in(Lab(study))
    old = study.secrets.dashboard_password
    change_password(study, "a new long password")
    assert researcher.get().status_code == 303
    assert (researcher.sign_in(old), researcher.sign_in("a new long password")) == (401, 303)


@pytest.mark.parametrize("noticed_by", ["a visit", "a sign-in", "a restart"])
def test_going_back_to_an_earlier_password_revives_no_sign_in(lab, noticed_by):
    researcher, old = signed_in(lab), lab.study.secrets.dashboard_password
    elsewhere = with_a_copy_of_the_cookie(researcher, lab.restarted())
    change_password(lab.study, "a new long password")
    {
        "a visit": Researcher(lab).get,
        "a sign-in": lambda: Researcher(lab).sign_in("a new long password"),
        "a restart": lab.restarted,
    }[noticed_by]()
    change_password(lab.study, old)
    assert (researcher.get().status_code, elsewhere.get().status_code) == (303, 303)
    assert researcher.sign_in() == 303 and researcher.get().status_code == 200


@pytest.mark.parametrize("password", ["easy", "", 'half "quoted secret'])
def test_a_weak_or_unreadable_new_password_closes_only_the_dashboard(study, password):
    lab = Lab(study)
    researcher = signed_in(lab)
    change_password(study, password)
    page = researcher.get()
    assert page.status_code == 503 and "secrets.toml" in page.text and "quoted" not in page.text
    assert researcher.sign_in(password) == 503
    assert lab.visitor().start().run["stage"] == "task"


def test_there_is_no_fallback_for_a_missing_or_weak_secret(study):
    path = study.folder / "secrets.toml"
    path.write_text('secret_key = "dev"\ndashboard_password = "correct horse battery"')
    with pytest.raises(UserError, match=r"secret_key .* easy to guess"):
        Lab(replace(study))
    path.unlink()
    with pytest.raises(UserError, match=r"secrets\.toml is missing"):
        Lab(replace(study))


def test_guessing_is_limited_across_servers_and_then_allowed_again(lab):
    guesser = Researcher(lab)
    assert [guesser.sign_in("guess") for _ in range(11)] == [401] * 10 + [429]
    assert Researcher(lab.restarted()).sign_in(known="made up") == 429
    with transaction(lab.study.engine, exclusive=True) as db:
        set_state(db, FAILED_LOGINS, [0.0] * 10)
    assert guesser.sign_in() == 303


def test_a_strangers_guesses_do_not_lock_out_a_browser_that_has_signed_in(study):
    lab = Lab(study)
    researcher, stranger = signed_in(lab), Researcher(lab)
    researcher.client.delete_cookie(COOKIE, path="/dashboard")  # as after 12 hours
    assert [stranger.sign_in("guess") for _ in range(11)][-1] == 429
    assert researcher.sign_in() == 303
    assert [researcher.sign_in("guess") for _ in range(11)] == [401] * 10 + [429]


def test_the_link_that_serve_prints_gets_a_new_browser_past_a_lock_out(study):
    lab = Lab(study)
    assert [Researcher(lab).sign_in("guess") for _ in range(11)][-1] == 429
    researcher = Researcher(lab)
    page = researcher.get(f"login?known={known_browser_key(lab.app.config['SITE'])}").text
    known = re.search(r'name="known" value="(.*?)"', page)[1]
    assert (researcher.get().status_code, researcher.sign_in("guess", known=known)) == (303, 401)
    assert researcher.sign_in(known=known) == 303


def test_one_browser_holds_one_place_under_any_number_of_ids(open_lab):
    lab = open_lab(recruitment={"per_condition": 1})
    browser, runs = lab.visitor(), []
    for number in range(8):
        browser.link = prolific_link(number)
        runs.append(browser.start().run)
    for browser.run in runs:
        browser.play(1, 1)
    assert all(lab.visitor().arrive().consent().run for _ in range(7))
    assert closed(lab) == "full"


def test_a_shared_computer_seats_one_person_after_another_up_to_an_hourly_limit(study):
    lab = Lab(study)
    computer = lab.visitor()
    for number in range(30):
        computer.link = {"participant": f"seat-{number}"}
        assert computer.arrive().consent().run
    computer.link = {"participant": "one-more"}
    computer.arrive().consent(status=403)
    assert lab.visitor(participant="elsewhere").start().run["stage"] == "task"
    computer.link = {"participant": "seat-0"}
    lab.change(computer.arrive(), enrolled_at=computer.row.enrolled_at - 3601)
    computer.link = {"participant": "one-more"}
    assert computer.arrive().consent().run
    assert len(lab.rows(tables.participants)) == enrolment.MAX_STARTS_AN_HOUR + 2


def test_unfinished_recruited_ids_cannot_close_a_large_study(tmp_path):
    """Nothing tells these apart from a real launch, so they are all let in, and so is the next."""
    lab = Lab(new_study(tmp_path, recruitment={"per_condition": 7}))
    assert all(lab.visitor(**prolific_link(n)).arrive().consent().run for n in range(56))
    assert lab.visitor(**prolific_link(99)).start().run["stage"] == "task"


def test_the_last_places_still_close_behind_a_recruited_crowd(tmp_path, monkeypatch):
    monkeypatch.setattr(assignment, "MOST_HELD_BY_RECRUITED", 3)
    lab = Lab(new_study(tmp_path, recruitment={"per_condition": 1}))
    crowd = [lab.visitor(**prolific_link(n)).start() for n in range(8)]
    for person in crowd[:5]:
        assert closed(lab) is None
        person.play()
    assert closed(lab) == "full"


def test_a_classroom_behind_one_address_fills_exactly_its_places(tmp_path):
    lab = Lab(new_study(tmp_path, recruitment={"per_condition": 7}))
    assert all(lab.visitor().arrive().consent().run for _ in range(56))
    assert closed(lab) == "full"


@pytest.mark.parametrize("link", [{}, {"survey_code": "4711"}])
def test_a_resume_link_ties_the_new_browser_to_the_run(lab, link):
    person = lab.visitor(**link).start().play(1, 7)
    moved = lab.visitor(resume=lab.app.config["SITE"].keys.make(Purpose.RESUMING, person.id))
    moved.arrive().arrive()
    for moved.link in link, {}:
        assert moved.arrive().consent().id == person.id
    assert person.arrive().run["next_trial"] == 8
    moved.post("withdraw")
    assert moved.arrive().consent().run["stage"] == "ended"
    assert len(lab.rows(tables.participants)) == 1
