import csv
import html
import io
import json
import os
import re
from collections import Counter
from time import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from analysis.export import export_trials
from analysis.importing import import_trials
from server.admin.backup import back_up
from server.dashboard import activity, lists
from server.dashboard.formatting import with_code
from server.keys import Purpose
from study.storage import tables
from study.storage.database import transaction
from tests.server.actors import MISS, PROLIFIC_ID, Lab, answer, prolific_link
from tests.server.researcher import Researcher, figures
from tests.studies import add_participant, new_study

TWO_CONDITIONS = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]}


def signed_in(lab):
    researcher = Researcher(lab)
    assert researcher.sign_in() == 303
    return researcher


def listed(page):
    return re.findall(r'href="participant\?id=(\w+)"', page)


def link_to(text, page):
    return html.unescape(re.search(rf'href="([^"]*)">\s*{text}', page)[1])


def follow_preview(researcher, address):
    query = urlsplit(researcher.get(address).location).query
    return researcher.lab.visitor(**dict(parse_qsl(query)))


@pytest.fixture
def researcher(study):
    """Signed in to a study on SQLite."""
    return signed_in(Lab(study))


def test_the_overview_counts_people_time_money_and_accuracy(open_lab):
    lab = open_lab(
        design=TWO_CONDITIONS, payment={"base": 4, "max_bonus": 2}, recruitment={"per_condition": 4}
    )
    for play, minutes in ({}, 20), (MISS, 40):
        person = lab.visitor().complete(**play)
        lab.change(person, enrolled_at=person.row.finished_at - 60 * minutes)
    lab.visitor().start().play(1, 30).post("leave")
    lab.visitor().arrive().consent().post("leave")
    lab.visitor().arrive().consent().check(right=False).check(right=False)
    lab.visitor().start().play(1, 3).post("withdraw")
    lab.visitor().start()
    researcher = signed_in(lab)
    lab.visitor(rehearsal=lab.app.config["SITE"].keys.make(Purpose.REHEARSAL, "bots")).complete()
    follow_preview(researcher, "preview?curriculum=blocked&rotation=unrotated").complete()

    page = researcher.get().text
    part_payment = 3 / 50 * (4 + 2)  # for the person who withdrew
    expected = {
        **{"consented": 7, "usable": 1, "excluded": 1, "left": 2, "taking part": 1},
        **{"failed the check": 1, "withdrew": 1, "wanted": 7, "median minutes": 20},
        **{"to pay": 3, "base owed": 8, "bonuses owed": 2 + part_payment, "hourly pay": 12},
        "projected total": 8 + 2 + part_payment + 7 * (4 + 1),
        "study accuracy": 100 * (18 + 14) / (18 + 18 + 14),
    }
    assert {name: figures(page)[name] for name in expected} == pytest.approx(expected)
    assert "same spot 1" in page and re.search(r"Last answer saved: <span[^>]*>\d+ \w+ ago", page)
    assert re.findall(r'title="(Instructions: \d|Round \d: \d)"', page) == [
        "Instructions: 1",
        "Round 1: 0",
        "Round 2: 1",
    ]
    bots = researcher.figures("?simulated")
    assert (bots["consented"], bots["study accuracy"]) == (1, 100) and "to pay" not in bots


def test_a_leaver_is_placed_in_their_own_round_when_rounds_differ_in_length(tmp_path):
    stages = [{"name": "long", "repeats": 5}, {"name": "brief", "rounds": 2, "test": []}]
    lab = Lab(new_study(tmp_path, "standard", design={"stages": stages}))
    first_round = lab.study.settings.design.trial_count - 2 * 9
    for answered in first_round - 1, first_round:
        lab.visitor().start().play(1, answered).post("leave")
    assert re.findall(r'title="Round \d: (\d)"', signed_in(lab).get().text) == ["1", "1", "0"]


def test_a_surplus_in_one_condition_leaves_the_others_place_wanted(tmp_path):
    lab = Lab(new_study(tmp_path, design=TWO_CONDITIONS, recruitment={"per_condition": 1}))
    for _ in range(2):
        lab.change(lab.visitor().complete(), curriculum="blocked")
    shown = signed_in(lab).figures()
    assert (shown["usable"], shown["usable: blocked, unrotated"], shown["wanted"]) == (2, 2, 1)


def test_no_list_or_overview_changes_with_the_effect(tmp_path, monkeypatch):
    """One condition gets every trial right and the other none, and then the other way round."""
    lab = Lab(new_study(tmp_path, design=TWO_CONDITIONS, payment={"max_bonus": 2}))
    researcher, people = signed_in(lab), [lab.visitor().complete() for _ in range(2)]
    now = time()
    monkeypatch.setattr("server.dashboard.views.time", lambda: now)

    def pages_when_won_by(winner):
        with transaction(lab.study.engine) as db:
            for person in people:
                theirs, won = {"participant": person.id}, person is winner
                db.execute(update(tables.responses).filter_by(**theirs).values(correct=won))
                db.execute(update(tables.identities).filter_by(**theirs).values(hit_rate=1.0 * won))
        pages = ["", "participants", "participants?curriculum=blocked", "comments"]
        return [researcher.get(page).text for page in pages]

    first, second = map(pages_when_won_by, people)
    assert first == second and figures(first[0])["study accuracy"] == 50


def test_the_state_is_green_only_when_what_is_served_is_ready(tmp_path):
    study = new_study(tmp_path, contact="lab@example.org", recruitment={"plain": {}})
    (study.folder / "debrief.md").write_text("Thank you.")
    researcher = signed_in(Lab(study))
    page = researcher.get().text
    assert figures(page)["state"] == "Open, with problems" and "REPLACE_ME" in page

    (study.folder / "consent.md").write_text("Our approved text.")
    os.utime(study.folder / "consent.md", (1, 1))
    page = researcher.get().text
    assert figures(page)["state"] == "Open, with problems" and "consent.md has changed" in page
    assert signed_in(Lab(study)).figures()["state"] == "Open to newcomers"


def test_failing_saves_are_shown_and_nobody_is_asked_to_consent(researcher):
    lab = researcher.lab
    lab.app.config["HEALTH"].note_failure(OSError("database or disk is full"))
    page = signed_in(lab).get().text
    assert figures(page)["state"] == "Not saving" and "disk is full" in page
    lab.visitor().post("arrive", {"link": {}}, 503)


def test_a_deleted_database_is_named_to_the_researcher_only(researcher):
    for path in researcher.lab.study.folder.glob("study.db*"):
        path.unlink()
    page = researcher.get().text
    assert figures(page)["state"] == "Not saving" and "study.db" in page
    assert "study.db" in researcher.submit("pause", paused="yes").text
    page = Researcher(researcher.lab).client.post("/dashboard/login", data={"password": "x"})
    assert page.status_code == 503 and "study.db" not in page.text


def test_the_last_backup_is_shown(researcher, tmp_path):
    assert "Last backup: never" in researcher.get().text
    back_up(researcher.lab.study, tmp_path / "copy")
    assert re.search(r"Last backup: <span[^>]*>\d+ \w+ ago", researcher.get().text)


def test_pausing_twice_stays_paused_and_each_browser_turned_away_counts_once(researcher):
    lab = researcher.lab
    for _ in range(2):
        researcher.submit("pause", paused="yes")
    for visitor in lab.visitor(**prolific_link()), lab.visitor():
        assert visitor.arrive().arrive().welcome["closed"]["outcome"] == "paused"
    lab.visitor().post("arrive", {"link": {"PROLIFIC_PID": ""}}, 400)
    shown = researcher.figures()
    assert (shown["The study was paused"], shown["Their link or id was refused"]) == (2, 1)
    assert shown["state"] == "Paused" and PROLIFIC_ID not in str(lab.everything())
    researcher.submit("pause", paused="no")
    assert lab.visitor().arrive().welcome["closed"] is None


def test_declining_leaves_no_cookie_unless_the_browser_has_a_run(researcher):
    def decline(visitor):
        visitor.arrive().post("turned-away", {"link": visitor.link, "outcome": "declined"})
        names = "browser", "declined", "unsuitable_device"
        return [n for n in names if visitor.client.get_cookie(f"curriculab_{n}", path="/api")]

    lab = researcher.lab
    visitor = lab.visitor().arrive()
    visitor.post("turned-away", {"link": {}, "outcome": "unsuitable_device"})
    assert decline(visitor) == []
    assert visitor.start().run["stage"] == "task"  # they can still change their mind

    shared = lab.visitor(participant="seat-1").start()
    first, shared.link = shared.id, {"participant": "seat-2"}
    resumed = lab.visitor(resume=lab.app.config["SITE"].keys.make(Purpose.RESUMING, first)).arrive()
    resumed.link = {"participant": "seat-3"}
    for browser in shared, resumed:
        assert decline(browser) == ["browser"]
        browser.link = {"participant": "seat-1"}
        assert browser.arrive().id == first
    assert researcher.figures()["They did not consent"] == 3


def test_the_list_is_newest_first_and_can_be_filtered(open_lab, monkeypatch):
    lab = open_lab(design=TWO_CONDITIONS)
    researcher = signed_in(lab)
    paid, codeless, unfinished = (lab.visitor().start() for _ in range(3))
    lab.change(paid.play().finish(), saw_ending=True)
    codeless.play()
    preview = follow_preview(researcher, "preview?curriculum=blocked&rotation=unrotated").start()
    for person, message in (paid, "rare"), (unfinished, "common"), (preview, "common"):
        person.post("errors", {"message": message})

    def ids(query):
        return listed(researcher.get(f"participants?{query}").text)

    everyone = [unfinished.id, codeless.id, paid.id]
    assert ids("") == ids("standing=%00&rotation=&page=x") == everyone
    assert ids("standing=taking+part") == [unfinished.id]
    assert ids("trouble=code+not+seen") == [codeless.id]
    assert ids("trouble=browser+error&standing=usable") == [paid.id]
    assert ids(f"standing=usable&curriculum={paid.condition[0]}") == [paid.id]

    overview = researcher.get().text
    assert figures(overview)["browser error"] == 2
    assert listed(researcher.get(link_to(r"1\s+participant", overview)).text) == [unfinished.id]
    assert listed(researcher.get(link_to(r"1\s+preview", overview)).text) == [preview.id]
    for error in "", "9" * 30, "999", "%00":
        assert researcher.get(f"participants?error={error}").status_code == 404

    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    older = link_to("Older", researcher.get("participants?rotation=unrotated").text)
    assert older == "participants?page=2&rotation=unrotated"
    assert ids("page=-1") + ids("page=" + "9" * 30) == everyone


def test_people_who_enrolled_in_one_browser_can_be_found(lab):
    computer = lab.visitor(participant="seat-1").start()
    first, computer.link = computer.id, {"participant": "seat-2"}
    computer.start()
    lab.visitor(participant="seat-3").start()
    page = signed_in(lab).get("participants?trouble=shared+browser").text
    assert listed(page) == [computer.id, first]


def test_a_look_up_and_the_comments_show_participants_text_as_text(lab):
    researcher, person = signed_in(lab), lab.visitor(**prolific_link())
    person.start(user_agent="<b>UA</b>").post("errors", {"message": "<script>alert(1)</script>"})
    person.play().finish(["<img src=x>", ""])
    lab.visitor().complete()
    found = researcher.submit("find", id=f" {PROLIFIC_ID.upper()} ").location
    assert found == f"participant?id={person.id}"

    page, overview, comments = (researcher.get(name).text for name in (found, "", "comments"))
    assert "&lt;img src=x&gt;" in page and "&lt;b&gt;UA" in page and "&lt;script&gt;" in overview
    assert "<script>" not in page + overview and "<img" not in page + comments
    assert listed(comments) == [person.id] and "&lt;img src=x&gt;" in comments
    key = html.unescape(re.search(r'"\.\./\?resume=(.*?)"', page)[1])
    assert lab.visitor(resume=key).arrive().id == person.id
    assert "Nobody who consented" in researcher.submit_and_read("find", id="%\0")
    assert "Nobody who consented" in researcher.get("participant?id=%00").text


def test_somebody_can_be_withdrawn_with_their_copies(researcher):
    lab = researcher.lab
    person, other = lab.visitor().start().play().finish(["my secret", ""]), lab.visitor().complete()
    copy = lab.study.folder / "backups" / "monday"
    back_up(lab.study, copy)
    assert researcher.submit("withdraw", id="p000").status_code == 404

    page = researcher.submit_and_read("withdraw", id=person.id)
    assert "monday" in page and "my secret" not in page
    assert {row.participant for row in lab.rows(tables.responses)} == {other.id}
    assert "monday" not in researcher.get(f"participant?id={person.id}").text
    assert b"my secret" in (copy / "study.db").read_bytes()
    researcher.submit("withdraw", id=person.id, copies="on")
    assert b"my secret" not in (copy / "study.db").read_bytes()


def test_an_answer_file_is_taken_in_and_a_bad_one_is_named(researcher):
    person = researcher.lab.visitor().start().play(1, 10)
    answers = [answer(trial) for trial in range(1, 51)]
    file = {"format": "curriculab-answers-1", "token": person.run["token"], "answers": answers}

    def upload(text):
        return {"file": (io.BytesIO(text.encode()), "<sent>.json")}

    for text in "", "[1,", json.dumps(file | {"token": "another study's"}):
        refusal = researcher.submit("answer-file", **upload(text))
        assert refusal.status_code == 400 and "&lt;sent&gt;.json" in refusal.text
    assert researcher.submit("answer-file").status_code == 400
    assert researcher.submit("answer-file", **upload(" " * 6_000_000)).status_code == 413
    assert person.row.answered == 10
    padded = json.dumps(file) + " " * 2_000_000
    assert "Added 40 answers" in researcher.submit_and_read("answer-file", **upload(padded))
    again = researcher.submit_and_read("answer-file", **upload(padded))
    assert "answers are all saved" in again and "50 of 50" in again and "Added" not in again
    assert person.arrive().finish().run["ending"]["outcome"] == "completed"


def test_every_condition_can_be_previewed_and_taken_again(tmp_path):
    threes = {"threes": {"cells": "cross", "order": 3}}
    design = {"curricula": ["blocked", "threes"], "curriculum": threes, "contrasts": []}
    lab = Lab(new_study(tmp_path, design=design | {"rotations": ["unrotated", "scrambled"]}))
    researcher = signed_in(lab)
    addresses = map(html.unescape, re.findall(r'href="(preview\?.*?)"', researcher.get().text))
    previews = [follow_preview(researcher, address).start() for address in addresses]
    assert [preview.condition for preview in previews] == lab.study.settings.design.conditions
    assert [preview.row.colour_sets_x is None for preview in previews] == [False] * 2 + [True] * 2

    preview, first = previews[-1], previews[-1].id
    assert preview.play().arrive().id == first
    assert preview.finish().arrive().run is None
    assert preview.start().id != first and preview.condition == ("threes", "scrambled")
    assert researcher.get("preview?curriculum=none").status_code == 404


def test_downloads_hold_the_answers_and_no_recruiters_id(lab):
    researcher = signed_in(lab)
    person = lab.visitor(**prolific_link()).start().play().finish(["=secret strategy", ""])
    trials, people = (researcher.get(f"{name}.csv").text for name in ("trials", "participants"))
    assert PROLIFIC_ID not in trials + people and "strategy" not in trials + people
    rows = list(csv.DictReader(trials.splitlines()))
    assert [row["trial"] for row in rows] == [str(n) for n in range(1, 51)]
    assert all(float(row["response_x"]) == float(row["target_x"]) for row in rows)
    (row,) = csv.DictReader(people.splitlines())
    assert (row["participant"], row["standing"]) == (person.id, "usable")
    assert len(researcher.get("trials.csv?simulated").text.splitlines()) == 1


@given(st.lists(st.floats(0, 1e8), min_size=1, max_size=30))
def test_a_chart_of_arrivals_holds_everybody_in_few_columns(ages):
    now = 1.8e9
    charts = activity.arrival_charts([now - age for age in ages], now)
    assert sum(charts.get("all", charts["recent"]).counts.values()) == len(ages)
    assert all(len(chart.counts) <= activity.COLUMNS + 2 for chart in charts.values())


@pytest.mark.parametrize("name", ["secret_key", "study_id"])
def test_a_changed_secret_is_a_problem_at_once_until_the_old_one_is_back(researcher, name):
    path = researcher.lab.study.folder / "secrets.toml"
    old = path.read_text()
    path.write_text(old.replace(f'{name} = "', f'{name} = "new'))
    assert re.search(f"{name} has changed [^<]* Put the old one back", researcher.get().text)
    path.write_text(old)
    assert f"{name} has changed" not in researcher.get().text


def test_commands_are_set_as_code_and_nothing_else_is_markup(researcher):
    assert (
        with_code("<b> `a <ID>` & `b`")
        == "&lt;b&gt; <code>a &lt;ID&gt;</code> &amp; <code>b</code>"
    )
    researcher.lab.app.config["HEALTH"].note_failure(OSError("Run `curriculab check`."))
    page = researcher.get().text
    assert "Run <code>curriculab check</code>." in page and "&lt;code" not in page


def test_a_study_with_participants_is_green_only_with_a_recent_backup(tmp_path, monkeypatch):
    study = new_study(tmp_path / "s", contact="lab@example.org", recruitment={"plain": {}})
    (study.folder / "consent.md").write_text("Our approved text.")
    researcher = signed_in(Lab(study))
    assert researcher.figures()["state"] == "Open to newcomers"
    researcher.lab.visitor().complete()
    page = researcher.get().text
    assert figures(page)["state"] == "Open, with problems" and "no backup" in page

    back_up(study, tmp_path / "copy")
    for days, state in (1, "Open to newcomers"), (30, "Open, with problems"):
        monkeypatch.setattr("server.dashboard.views.time", lambda d=days: time() + d * 24 * 3600)
        assert researcher.figures()["state"] == state
    assert "The last backup is 30 days old" in researcher.get().text


def test_a_look_up_finds_an_id_as_people_paste_it_and_guesses_no_other(lab):
    researcher, person = signed_in(lab), lab.visitor(**prolific_link()).start()
    student = lab.visitor(survey_code="4711").start()
    for pasted in (
        f"Your id: {person.id}",
        f"Ihre Kennung lautet „{person.id.upper()}“. Ich hatte 4711 Punkte.",
        f"あなたのID\uff1a{person.id}です",
        f"\u200f\u2068{person.id}\u2069\u00a0\r\n",
        f"{PROLIFIC_ID}@email.prolific.com",
        f"Participant <{PROLIFIC_ID}@email.prolific.co>",
        f"https://example.org/?PROLIFIC_PID={PROLIFIC_ID}&SESSION_ID={0:024}",
    ):
        assert researcher.submit("find", id=pasted).location == f"participant?id={person.id}"
    assert researcher.submit("find", id='"4711".').location == f"participant?id={student.id}"
    for other in "I have 4711 points", f"{person.id}0", f"a{PROLIFIC_ID}", person.id[:-1], "...":
        assert "Nobody who consented" in researcher.submit_and_read("find", id=other)


def test_the_downloads_agree_with_export_and_each_other_on_imported_people(lab, tmp_path):
    elsewhere = new_study(tmp_path / "elsewhere")
    add_participant(elsewhere), add_participant(elsewhere, "aligned", "rotated", status="active")
    export_trials(elsewhere, theirs := tmp_path / "theirs.csv")
    theirs.write_text(re.sub(r"p([0-9a-f]{12})", r"lab-\1", theirs.read_text(), count=50))
    import_trials(lab.study, theirs)
    lab.visitor().complete(), lab.visitor().complete(**MISS), lab.visitor().start().play(1, 7)

    researcher = signed_in(lab)
    trials, people = (researcher.get(f"{name}.csv").text for name in ("trials", "participants"))
    export_trials(lab.study, ours := tmp_path / "ours.csv")
    assert trials.splitlines() == ours.read_text().splitlines()
    rows = list(csv.DictReader(people.splitlines()))
    answered = Counter(row["participant"] for row in csv.DictReader(trials.splitlines()))
    assert {row["participant"]: int(row["answered"]) for row in rows} == answered
    assert sorted(row["standing"] for row in rows if row["imported"] == "TRUE") == [
        "left",
        "usable",
    ]
