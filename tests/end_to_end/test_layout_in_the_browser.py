"""One participant with a short window, a keyboard, a printer and a second device."""

import re
import shutil
import subprocess

from playwright.sync_api import expect

from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.player import prolific_link, quick_study
from tests.studies import Server, require

SHORT, PHONE = {"width": 1280, "height": 560}, {"width": 390, "height": 700}
AT_ONCE = {"timeout": 5000}


def printed(page, path):
    page.pdf(path=path)
    program = require(shutil.which("pdftotext"), "needs poppler's pdftotext")
    return subprocess.run([program, path, "-"], capture_output=True, text=True, check=True).stdout


def test_from_a_long_consent_to_the_hand_in(tmp_path, new_player, subtests):
    recruitment = {"prolific": {"completed": "DONE1234"}}
    study = quick_study(tmp_path, {"rounds": 2}, recruitment=recruitment, contact="lab@example.org")
    paragraphs = "\n\n".join(f"Paragraph {n}. " + "Some words. " * 30 for n in range(1, 41))
    for name in "consent.md", "debrief.md":
        (tmp_path / name).write_text(paragraphs)
    player = new_player(study, viewport=SHORT)
    page = player.page

    def in_view(label, role="button"):
        player.sees(label)
        with subtests.test(f"{label} is in view"):
            expect(player.page.get_by_role(role, name=label)).to_be_in_viewport(ratio=1, **AT_ONCE)

    with Server(study) as server:
        link = prolific_link(server.url)
        page.goto(server.url)
        player.sees("Your link lacks the id")
        with subtests.test("a refusal gives an address"):
            assert "lab@example.org" in page.inner_text("main")

        page.goto(link)
        player.sees("Paragraph 1.")
        with subtests.test("the whole consent prints"):
            text = printed(page, tmp_path / "consent.pdf")
            assert len(re.findall(r"Paragraph \d+", text)) == 40 and "I agree" not in text

        player.consent(link)
        in_view("Continue")
        player.press("Continue")
        in_view("Check my answers")
        player.take_check()
        player.press("Start digging")
        for trial in player.stored(tables.trials)[:2]:
            player.dig(Point(trial.target_x, trial.target_y))

        player.cue()
        player.press("Withdraw")
        with subtests.test("the dialog speaks of pay"):
            assert "keeping all your pay" in page.inner_text("dialog")
        page.keyboard.press("Escape")
        with subtests.test("keys work after Escape"):
            page.keyboard.press("ArrowUp")
            expect(page.locator(".aim")).to_be_visible(**AT_ONCE)
        player.assert_saved()

        player.page = page = new_player(study, viewport=PHONE).page
        page.goto(link)
        with subtests.test("a phone cannot carry on"):
            player.sees(re.compile("bigger window|Welcome back"))
            assert page.inner_text("h1") == "We need a bigger window"
        page.set_viewport_size(SHORT)
        in_view("Keep digging")
        player.press("Keep digging")
        player.cue()
        with subtests.test("the treasure count follows to another browser"):
            assert page.inner_text(".found") == "2"

        player.skip_to(25)
        player.resume()
        player.cue()
        page.keyboard.press("ArrowUp")
        page.keyboard.down("Enter")
        player.sees("Time for a breather")
        page.keyboard.down("Enter")  # as it is still down, this one repeats
        page.keyboard.up("Enter")
        with subtests.test("a held Enter leaves the break up, and a new one ends it"):
            assert page.get_by_text("Time for a breather").is_visible()
            page.keyboard.press("Enter")
            player.cue()

        player.skip_to(51)
        page.reload()
        page.get_by_role("textbox").first.fill("Half a thought")
        page.reload()
        with subtests.test("the questionnaire outlasts a reload"):
            assert page.get_by_role("textbox").first.input_value() == "Half a thought"
        in_view("Finish")
        player.finish()
        in_view("Hand in and finish", "link")
