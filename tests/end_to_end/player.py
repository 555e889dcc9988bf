"""A participant in a real browser, who knows only what the page shows."""

import math
import secrets

from playwright.sync_api import expect
from sqlalchemy import select

from server.api.messages import TrialAnswer
from server.keys import Ticket
from server.participants.answers import save_answers
from server.participants.instructions import check_questions
from study.storage import tables
from study.storage.database import transaction
from study.task.grid import Point
from tests.server.actors import answer
from tests.studies import new_study

expect.set_options(timeout=30_000)

# A locator would look again only every half second, and wait_for_function breaks the page's policy.
READY_CUE = """new Promise((resolve, reject) => {
  setTimeout(reject, 30000, new Error("no trial began"));
  (function look() {
    const cue = document.querySelector("[data-state=ready] .cue");
    cue ? resolve(cue.getAttribute("aria-label")) : setTimeout(look, 10);
  })();
})"""


def quick_study(folder, design=None, **sections):
    """One round of 25 trials without pauses, which does not exclude a robot for being one."""
    design = {"rounds": 1, "feedback_ms": 0, "gap_ms": 0} | (design or {})
    exclusions = {"automated_browser": False, "min_median_rt_ms": 0}
    return new_study(folder, design=design, exclusions=exclusions, **sections)


def prolific_link(url):
    person, session = secrets.token_hex(12), secrets.token_hex(12)
    return f"{url}?PROLIFIC_PID={person}&STUDY_ID=s&SESSION_ID={session}"


def spot(trial):
    """Where a player digs by default. It differs on every trial, and reaches every quadrant."""
    radius, angle = 0.5 + trial % 6 / 2, 2.4 * trial
    return Point(radius * math.cos(angle), radius * math.sin(angle))


def rows(study, table, participant=None):
    query = select(table).order_by(*table.primary_key)
    with study.engine.connect() as db:
        found = db.execute(query).all()
    return [row for row in found if participant is None or row.participant == participant]


def assert_stored_once(study, participant, clicks):
    """The server holds these clicks in order, each to within a pixel or two, and nothing else."""
    stored = rows(study, tables.responses, participant)
    assert [row.trial for row in stored] == list(range(1, len(clicks) + 1))
    for row, click in zip(stored, clicks, strict=True):
        assert math.dist((row.response_x, row.response_y), click) < 0.04, row


class Player:
    def __init__(self, page, study, touch=False):
        self.page, self.study, self.settings, self.touch = page, study, study.settings, touch
        self.participant, self.cues, self.clicks = None, [], []

    def press(self, label):
        button = self.page.get_by_role("button", name=label, exact=True)
        if self.touch:
            self.page.wait_for_timeout(500)  # any sooner is a double tap, which the task ignores
            button.tap()
        else:
            button.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def consent(self, url, label="I agree to take part"):
        self.page.goto(url)
        with self.page.expect_response("**/api/enrol") as enrolled:
            self.press(label)
        self.participant = enrolled.value.json()["run"]["participant"]

    def take_check(self, right=True):
        for question in check_questions(self.settings):
            choice = next(o for o in question.options if (o == question.answer) == right)
            self.page.get_by_role("group", name=question.prompt).get_by_label(choice).check()
        self.press("Check my answers")

    def start(self, url):
        """From the link to the first trial."""
        self.consent(url)
        self.press("Continue")
        if self.settings.comprehension.questions:
            self.take_check()
        self.press("Start digging")

    def resume(self):
        self.page.reload()
        self.press("Keep digging")

    def cue(self):
        """Wait until a trial takes answers, and return its cue in words."""
        return self.page.evaluate(READY_CUE)

    def pixel(self, point):
        """Where a point in arena units lies in the window."""
        box = self.page.locator(".scene .arena").bounding_box()
        scale = box["width"] / 2 / self.settings.design.arena_radius
        return (
            box["x"] + box["width"] / 2 + point.x * scale,
            box["y"] + box["height"] / 2 - point.y * scale,
        )

    def dig(self, point=None):
        self.cues.append(self.cue())
        point = point or spot(len(self.cues))
        if self.clicks and math.dist(point, self.clicks[-1]) < 0.4:
            self.page.wait_for_timeout(550)  # or it would be taken for a double click
        self.clicks.append(point)
        pointer = self.page.touchscreen.tap if self.touch else self.page.mouse.click
        pointer(*self.pixel(point))

    def stop_clock(self):
        """From now on the page's time passes only when a test moves it. Install the clock first."""
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + 60)

    def run_clock_until(self, selector):
        for _ in range(600):
            if self.page.locator(selector).count():
                return
            self.page.clock.run_for(500)
        raise TimeoutError(f"the page never showed {selector}")

    def do_sum(self, right=True, by_key=False):
        """Answer the filler's next sum."""
        asked = self.page.locator("[data-state=asking] .sum").inner_text()
        total = str(sum(map(int, asked.split("+"))))
        choices = self.page.locator(".choice")
        place = (choices.all_inner_texts().index(total) + (not right)) % 3
        if by_key:
            self.page.keyboard.press(("ArrowLeft", "ArrowDown", "ArrowRight")[place])
        elif self.touch:
            choices.nth(place).tap()
        else:
            choices.nth(place).click()

    def dig_until(self, trial):
        while len(self.clicks) < trial:
            self.dig()

    def skip_to(self, trial):
        """Store perfect answers to the earlier trials, with no clicks. Reload the page next."""
        self.wait_until(lambda: len(self.stored(tables.responses)) >= len(self.clicks))
        skipped = self.stored(tables.trials)[: trial - 1]
        answers = [TrialAnswer(**answer(t.trial, t.target_x, t.target_y)) for t in skipped]
        ticket = Ticket(self.participant, self.record().schedule)
        with transaction(self.study.engine) as db:
            save_answers(db, ticket, answers)

    def finish(self, *replies):
        self.sees("That was the last dig!")
        for index, reply in enumerate(replies):
            self.page.get_by_role("textbox").nth(index).fill(reply)
        self.press("Finish")

    def stored(self, table):
        return rows(self.study, table, self.participant)

    def record(self):
        return next(r for r in rows(self.study, tables.participants) if r.id == self.participant)

    def wait_until(self, condition):
        for _ in range(600):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise TimeoutError("the server never came to hold what was expected")

    def assert_saved(self):
        """The player saw their schedule's cues, none twice, and the server holds each click."""
        self.wait_until(lambda: len(self.stored(tables.responses)) >= len(self.clicks))
        assert_stored_once(self.study, self.participant, self.clicks)
        shown = self.stored(tables.trials)[: len(self.cues)]
        assert self.cues == [f"{trial.colour} {trial.animal}" for trial in shown]
