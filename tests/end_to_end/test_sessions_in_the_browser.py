"""Two sessions in real browsers. The clock is moved by moving every stored moment back."""

from datetime import datetime
from math import ceil
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from server.keys import Purpose
from server.site import load_site
from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.player import quick_study
from tests.server.actors import pass_hours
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
