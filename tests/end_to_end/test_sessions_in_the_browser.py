"""Two sessions in real browsers. The clock is moved by moving every stored moment back."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from math import ceil
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from server.keys import Purpose
from server.site import load_site
from study.settings import Settings
from study.settings.reading import read_settings
from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.player import quick_study, rows
from tests.server.actors import pass_hours
from tests.server.payees import command
from tests.server.researcher import figures
from tests.studies import Server

TRIALS = 9
DESIGN = {
    "curricula": ["blocked"],
    "rotations": ["unrotated"],
    "stages": [
        {"name": "today", "test": []},
        {"name": "tomorrow", "teach": "none", "test": ["study"], "after_hours": [20, 48]},
    ],
}
PAYMENT = {"base": 3, "max_bonus": 0.9, "sessions": {"2": {"base": 2, "max_bonus": 1.8}}}
MISSES = Point(3.2, 1.3), Point(-3.2, -1.3)
DEBRIEF = "What this was about"


def two_sessions(folder, **sections):
    asks = {"comprehension": {"questions": []}, "contact": "lab@example.org"}
    return quick_study(folder, DESIGN, payment=PAYMENT, **asks, **sections)


def play(player, session, hits):
    trials = [trial for trial in player.stored(tables.trials) if trial.session == session]
    for number, trial in enumerate(trials):
        player.dig(Point(trial.target_x, trial.target_y) if number < hits else MISSES[number % 2])


def opening_in_tokyo(player):
    [session] = player.stored(tables.later_sessions)
    opens = datetime.fromtimestamp(60 * ceil(session.opens_at / 60), ZoneInfo("Asia/Tokyo"))
    return f"between {opens:%A, %B} {opens.day} at {opens.hour % 12 or 12}:{opens:%M %p} GMT+9"


def test_a_personal_link_leads_back_on_another_browser(tmp_path, new_player):
    study = two_sessions(tmp_path)
    with Server(study, "--workers", "1") as server:
        player = new_player(study)
        player.page.goto(server.url)
        player.sees("Part 2 is 20 to 48 hours after you finish part 1")
        player.sees("It pays £2.00. You can earn a bonus of up to £1.80")
        player.start(server.url)
        play(player, 1, hits=4)
        player.sees("Part 1 is done")
        expect(player.page.get_by_text(DEBRIEF)).to_have_count(0)
        link = player.page.get_by_label("Your personal link").input_value()
        player.wait_until(lambda: player.record().saw_ending)

        other = new_player(study, timezone_id="Asia/Tokyo")
        other.participant = player.participant
        other.page.goto(link)
        other.sees("It is not time yet")
        other.sees(opening_in_tokyo(other))
        pass_hours(study, 47)
        other.page.reload()
        other.press("Start part 2")
        other.sees("Round 1 of 1")
        other.dig_until(2)
        pass_hours(study, 2)
        other.resume()
        other.dig_until(TRIALS)
        other.finish()
        other.sees(DEBRIEF)
        other.sees(f"of your {TRIALS} turns")
        assert len(other.stored(tables.responses)) == 2 * TRIALS

        preview = new_player(study)
        preview.start(f"{server.url}?preview={load_site(study).keys.make(Purpose.PREVIEW, 'a')}")
        play(preview, 1, hits=0)
        preview.press("Go on to part 2")
        preview.sees("Welcome back to part 2")


def test_from_draft_to_pay_over_two_sessions(
    tmp_path, database_url, prolific, new_player, browser_context
):
    """The dashboard, and the stand-in's account of what was paid, must equal the test's own."""
    recruitment = {"per_condition": 5, "prolific": {"address": "http://ADDRESS/", "budget": 54}}
    study = two_sessions(tmp_path, database_url=database_url, recruitment=recruitment)
    server, file = Server(study, "--workers", "1"), study.folder / "study.toml"
    file.write_text(file.read_text().replace("http://ADDRESS/", server.url))
    (study.folder / "consent.md").write_text("Approved text.")
    command(study, "prolific", "draft")
    command(study, "prolific", "draft", "--session", 2)
    study = replace(study, settings=read_settings(file, Settings))
    table = study.settings.recruitment.prolific
    listings = {1: table.study_id, 2: table.sessions[2].study_id}
    links, earned, states = {}, {}, {}

    def hand_in(player, submission, label="Hand in and finish"):
        link = player.page.get_by_role("link", name=label).get_attribute("href")
        player.page.close()  # before it follows that link by itself
        prolific.hand_in(submission, parse_qs(urlsplit(link).query)["cc"][0])

    def take_part(name, session, hits):
        """Each visit is on a new browser."""
        _, submission, link = prolific.take_place(listings[session], name)
        player = new_player(study)
        if session == 1:
            player.start(link)
        else:
            player.participant = links[name][0]
            player.page.goto(link)
            player.sees("Welcome back to part 2")
            player.press("Start part 2")
        play(player, session, hits)
        if session == 2:
            player.finish()
            player.sees(DEBRIEF)
        base, bonus = {1: (300, 10 * hits), 2: (200, 20 * hits)}[session]
        player.sees(f"a bonus of £{bonus / 100:.2f}")
        if session == 1:
            personal = player.page.get_by_label("Your personal link").input_value()
            links[name] = player.participant, personal
        earned[submission], states[name] = (base, bonus), "waiting" if session == 1 else "done"
        hand_in(player, submission)

    def invite(*names):
        command(study, "prolific", "publish", "--session", 2, "--yes")
        assert {name for name in links if prolific.is_offered(listings[2], name)} == {*names}
        states.update(dict.fromkeys(names, "due"))

    def assert_dashboard(*, paid):
        dashboard.goto(f"{server.url}dashboard/")
        shown, counts = figures(dashboard.content()), Counter(states.values())
        base, bonuses = (sum(cents) / 100 for cents in zip(*earned.values(), strict=True))
        tally = {f"2: {state}": counts[state] for state in ("waiting", "due", "late", "done")}
        tally |= {"consented": 5, "withdrew": counts["withdrawn"], "to pay": 0 if paid else 5}
        tally |= {"base owed": 0 if paid else base, "bonuses owed": 0 if paid else bonuses}
        assert {name: shown[name] for name in tally} == tally

    with server:
        command(study, "prolific", "publish", "--yes")
        dashboard = browser_context().new_page()
        dashboard.goto(f"{server.url}dashboard/")
        dashboard.get_by_label("Password").fill(study.secrets.dashboard_password)
        dashboard.get_by_role("button", name="Sign in").click()
        for hits, name in enumerate(["prompt", "late", "never", "withdrawer"], 1):
            take_part(name, 1, hits)
        invite()

        pass_hours(study, 10)
        take_part("early", 1, hits=5)
        withdrawer = new_player(study)
        withdrawer.participant, link = links["withdrawer"]
        withdrawer.page.goto(link)
        withdrawer.press("Withdraw")
        withdrawer.press("Withdraw and erase")
        withdrawer.sees(DEBRIEF)
        withdrawer.page.close()
        assert not withdrawer.stored(tables.trials) and not withdrawer.stored(tables.responses)
        states["withdrawer"] = "withdrawn"

        pass_hours(study, 11)
        invite("prompt", "late", "never")
        early = new_player(study, timezone_id="Asia/Tokyo")
        early.participant, link = links["early"]
        early.page.goto(link)
        early.sees("It is not time yet")
        early.sees(opening_in_tokyo(early))
        assert_dashboard(paid=False)
        take_part("prompt", 2, hits=6)

        pass_hours(study, 28)
        _, submission, link = prolific.take_place(listings[2], "late")  # who is still in the group
        late = new_player(study)
        late.page.goto(link)
        late.sees(DEBRIEF)
        hand_in(late, submission, "Return to your recruiter")
        assert prolific.submissions[submission]["study_code"] == table.sessions[2].too_late
        states |= {"late": "late", "never": "late"}
        invite("early")
        take_part("early", 2, hits=7)
        assert_dashboard(paid=False)
        dashboard.goto(f"{server.url}dashboard/sessions")
        assert figures(dashboard.content()) == {"not debriefed: prolific": 1}
        expect(dashboard.locator(".ids")).to_have_text("never")

        for session in 1, 2, 1, 2:
            command(study, "prolific", "pay", "--session", session, "--yes")
            prolific.settle()
            command(study, "prolific", "status", "--session", session)
        assert_dashboard(paid=True)

    assert len(rows(study, tables.responses)) == (4 + 2) * TRIALS
    assert prolific.bonuses_of == {submission: [bonus] for submission, (_, bonus) in earned.items()}
    rewards = {study["id"]: study["reward"] for study in prolific.studies.values()}
    assert {
        submission: times * rewards[prolific.submissions[submission]["study_id"]]
        for submission, times in prolific.approvals_of.items()
    } == {submission: base for submission, (base, _) in earned.items()}
