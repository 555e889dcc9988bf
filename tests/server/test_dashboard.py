import csv
import html
import re
from dataclasses import replace

import pytest

from server.dashboard.summary import summarise
from server.keys import Purpose
from server.state import FAILED_LOGINS, set_state
from study.errors import UserError
from study.storage.database import snapshot, transaction
from study.storage.tables import Source
from tests.server.actors import PROLIFIC_ID, Lab, prolific_link


class Researcher:
    def __init__(self, lab):
        self.lab, self.client = lab, lab.app.test_client()

    def sign_in(self, password=None):
        form = {"password": password or self.lab.study.secrets.dashboard_password}
        return self.client.post("/dashboard/login", data=form).status_code

    def get(self, page=""):
        return self.client.get(f"/dashboard/{page}")

    def submit(self, page, headers=None, **form):
        token = re.search(r'name="token" value="(.*?)"', self.get().text)[1]
        return self.client.post(f"/dashboard/{page}", data={"token": token} | form, headers=headers)


@pytest.fixture
def researcher(lab):
    researcher = Researcher(lab)
    assert researcher.sign_in() == 303
    return researcher


def test_every_page_needs_the_password(lab):
    stranger, person = Researcher(lab), lab.visitor().start()
    assert stranger.sign_in("wrong é") == 401
    stranger.client.set_cookie("curriculab_dashboard", person.run["token"])
    pages = [rule for rule in lab.app.url_map.iter_rules() if rule.rule.startswith("/dashboard/")]
    guarded = [rule for rule in pages if not rule.endpoint.endswith(("login", "static"))]
    assert len(guarded) >= 5
    for rule in guarded:
        method = "POST" if "POST" in rule.methods else "GET"
        reply = stranger.client.open(re.sub("<.*>", "trials", rule.rule), method=method)
        assert (reply.status_code, reply.location) == (303, "login")


def test_guessing_is_limited_across_servers_and_then_allowed_again(lab, researcher):
    guesser = Researcher(lab)
    assert [guesser.sign_in("guess") for _ in range(11)] == [401] * 10 + [429]
    assert Researcher(lab.restarted()).sign_in() == 429
    assert researcher.get().status_code == 200
    with transaction(lab.study.engine, exclusive=True) as db:
        set_state(db, FAILED_LOGINS, [0.0] * 10)
    assert guesser.sign_in() == 303


def test_signing_out_or_changing_the_password_ends_access(lab, researcher):
    cookie = researcher.client.get_cookie("curriculab_dashboard", path="/dashboard")
    path = lab.study.folder / "secrets.toml"
    path.write_text(
        path.read_text().replace(lab.study.secrets.dashboard_password, "a new long one!")
    )
    thief = Researcher(lab.restarted())
    thief.client.set_cookie(cookie.key, cookie.value)
    researcher.submit("logout")
    assert (thief.get().status_code, researcher.get().status_code) == (303, 303)


def test_there_is_no_fallback_for_a_missing_or_weak_secret(study):
    path = study.folder / "secrets.toml"
    path.write_text('secret_key = "dev"\ndashboard_password = "correct horse battery"')
    with pytest.raises(UserError, match=r"secret_key .* easy to guess"):
        Lab(replace(study))
    path.unlink()
    with pytest.raises(UserError, match=r"secrets\.toml is missing"):
        Lab(replace(study))


def test_pausing_needs_the_forms_token(lab, researcher):
    assert researcher.submit("pause", paused="yes", token="forged").status_code == 403
    assert lab.visitor().arrive().welcome["closed"] is None
    researcher.submit("pause", paused="yes")
    assert lab.visitor().arrive().welcome["closed"]["outcome"] == "paused"
    researcher.submit("pause", paused="no")
    assert lab.visitor().arrive().welcome["closed"] is None


def test_the_summary_counts_progress_drop_outs_time_and_pay(open_lab):
    lab = open_lab(payment={"base": 4, "max_bonus": 2})
    for play, minutes in ({}, 20), ({"x": 3.2, "y": 1.3}, 40):
        person = lab.visitor().complete(**play)
        lab.change(person, enrolled_at=person.row.finished_at - 60 * minutes)
    lab.visitor().start().play(1, 30).post("leave")
    lab.visitor().arrive().consent().post("leave")
    playing = lab.visitor().start()
    lab.visitor(rehearsal=lab.app.config["SITE"].keys.make(Purpose.REHEARSAL, "bots")).complete()

    with snapshot(lab.study.engine) as db:
        summary = summarise(db, lab.study.settings, Source.HUMAN)
    assert summary.standings == {"usable": 1, "excluded": 1, "left": 2, "taking part": 1}
    assert summary.by_condition[playing.condition]["taking part"] == 1
    assert summary.exclusions == {"same spot": 1}
    assert summary.stopped_at == {"Instructions": 1, "Round 1": 0, "Round 2": 1}
    assert (summary.median_minutes, summary.hourly_pay) == pytest.approx((30, 10))


def test_a_look_up_shows_participants_text_as_text_and_a_link_to_resume(lab, researcher):
    person = lab.visitor(**prolific_link()).start(user_agent="<b>UA</b>")
    person.post("errors", {"message": "<script>alert(1)</script>"})
    person.play().finish(["<img src=x>", ""])
    behind_proxy = {"Referer": "https://lab.example/hunt/dashboard/"}
    page = researcher.submit("find", behind_proxy, id=f" {PROLIFIC_ID.upper()} ").text
    assert person.id in page and "&lt;img src=x&gt;" in page and "&lt;b&gt;UA" in page
    assert "&lt;script&gt;" in researcher.get().text and "<script" not in page
    key = html.unescape(re.search(r'"https://lab.example/hunt/\?resume=(.*?)"', page)[1])
    assert lab.visitor(resume=key).arrive().id == person.id
    assert "Nobody who consented" in researcher.submit("find", id="%\0").text


def test_every_condition_can_be_previewed(lab, researcher):
    keys = re.findall(r'\?preview=(.*?)"', researcher.get().text)
    previews = [lab.visitor(preview=key).start().condition for key in keys]
    assert previews == lab.study.settings.design.conditions


def test_downloads_hold_the_answers_and_no_recruiters_id(lab, researcher):
    person = lab.visitor(**prolific_link()).start().play().finish(["=secret strategy", ""])
    trials, people = (researcher.get(f"{name}.csv").text for name in ("trials", "participants"))
    assert PROLIFIC_ID not in trials + people and "strategy" not in trials + people
    rows = list(csv.DictReader(trials.splitlines()))
    assert [row["trial"] for row in rows] == [str(n) for n in range(1, 51)]
    assert all(float(row["response_x"]) == float(row["target_x"]) for row in rows)
    (row,) = csv.DictReader(people.splitlines())
    assert (row["participant"], row["standing"]) == (person.id, "usable")
    assert len(researcher.get("trials.csv?simulated").text.splitlines()) == 1
