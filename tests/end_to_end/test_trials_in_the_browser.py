"""What a trial shows and records, in a real layout and with real input events."""

import io
import math
import re
import time

import pytest
from coloraide import Color
from PIL import Image, ImageColor

from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.player import prolific_link, quick_study
from tests.studies import Server


def test_stray_clicks_are_not_answers(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.cue()
    mouse = player.page.mouse
    mouse.click(*player.pixel(Point(3, 3)))  # in the arena's square, but in the sea
    player.sees("Dig on the island")
    mouse.click(*player.pixel(Point(1, 0)), button="right")

    player.cues.append(player.cue())
    player.clicks.append(Point(-1, 2))
    x, y = player.pixel(Point(-1, 2))
    protocol, start = player.page.context.new_cdp_session(player.page), time.time()
    for click in range(4):  # with times of their own, which a busy machine cannot stretch
        press = {"x": x, "y": y, "button": "left", "timestamp": start + 0.2 * click}
        for kind in "mousePressed", "mouseReleased":
            protocol.send("Input.dispatchMouseEvent", press | {"type": kind})
        player.page.wait_for_timeout(200)
    player.dig()
    player.assert_saved()


def test_each_answer_says_how_it_was_given(live, new_player):
    player = new_player(live.study)
    page = player.page
    player.start(prolific_link(live.url))
    player.dig()

    player.cue()
    page.evaluate("dispatchEvent(new Event('blur'))")  # a headless window never loses focus
    page.set_viewport_size({"width": 700, "height": 900})
    player.dig()

    player.cues.append(player.cue())
    for key in "ArrowUp", "ArrowUp", "ArrowLeft", "Enter":
        page.keyboard.press(key)
    player.clicks.append(Point(-0.15, 0.3))

    player.assert_saved()
    stored = player.stored(tables.responses)
    assert [(r.pointer, r.focus_lost, r.viewport_width, r.viewport_height) for r in stored] == [
        ("mouse", False, 1280, 680),
        ("mouse", True, 700, 900),
        ("keyboard", False, 700, 900),
    ]
    assert min(row.rt_ms for row in stored) >= 150


def test_a_time_is_marked_after_a_reload_a_dialog_or_an_absence(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.dig()
    player.cue()
    player.resume()
    player.dig_until(3)
    player.cue()
    player.press("Withdraw")
    player.page.keyboard.press("Escape")
    player.dig_until(5)
    player.cue()
    player.page.evaluate("dispatchEvent(new Event('blur'))")
    player.dig_until(7)
    player.assert_saved()
    assert [row.trial for row in player.stored(tables.responses) if row.interrupted] == [2, 4, 6]


def test_the_browser_is_told_neither_its_condition_nor_a_novel_location(live, new_player):
    player, responses = new_player(live.study), []
    player.page.on("response", lambda response: responses.append(response))
    player.start(prolific_link(live.url))
    player.dig_until(12)
    player.assert_saved()
    assert player.page.locator(".treasure").count() == 0

    replies = [r for r in responses if "/api/" in r.url]
    everything = " ".join(r.text() for r in responses) + str(player.page.context.storage_state())
    assert not re.search(r"\b((mis)?aligned|interleaved|(un)?rotated|blocked)\b", everything)
    assert "followed a rule" not in everything
    assert {key for r in replies if r.url.endswith("answers") for key in r.json()} == {"saved"}
    [sent] = [r.json()["trials"] for r in replies if r.url.endswith("check")]
    for shown, trial in zip(sent, player.stored(tables.trials), strict=True):
        assert " ".join(shown) == "trial round colour animal target pause_s break_before"
        assert shown["round"] == trial.round
        assert (shown["target"] is None) == (trial.group == "novel")


def test_the_cue_has_its_ink_and_the_chest_its_location_at_every_size(tmp_path, new_player):
    study = quick_study(tmp_path, design={"feedback_ms": 60_000})
    design, player = study.settings.design, new_player(study)
    page = player.page
    with Server(study) as server:
        player.start(server.url)
        page.context.set_offline(True)
        player.dig()
        trial = player.stored(tables.trials)[0]
        page.context.set_offline(False)
        player.assert_saved()

        ink = ImageColor.getrgb(design.inks[design.colours.index(trial.colour)])
        picture = Image.open(io.BytesIO(page.locator(".cue").screenshot())).convert("RGB")
        area = picture.width * picture.height
        counts = {colour: count for count, colour in picture.getcolors(area)}
        assert 0.15 < counts[ink] / area < 0.7  # a silhouette: neither blank nor a square

        for width, height in (600, 450), (600, 620), (768, 1024), (1366, 620), (2560, 1300):
            page.set_viewport_size({"width": width, "height": height})
            cue, arena, chest = (
                page.locator(part).bounding_box() for part in (".cue", ".arena", ".treasure")
            )
            assert arena["width"] == pytest.approx(arena["height"]) and arena["width"] > 300
            for box in cue, arena:
                assert 0 <= box["x"] <= width - box["width"]
                assert 50 <= box["y"] <= height - box["height"]
            centre = chest["x"] + chest["width"] / 2, chest["y"] + chest["height"] / 2
            assert math.dist(centre, player.pixel(Point(trial.target_x, trial.target_y))) < 1

        player.resume()  # in the middle of the feedback
        second = player.stored(tables.trials)[1]
        assert player.cue() == f"{second.colour} {second.animal}"


def test_a_near_miss_and_the_black_cue_under_a_dark_high_contrast_theme(
    tmp_path, new_player, subtests
):
    study = quick_study(tmp_path, design={"feedback_ms": 60_000})
    player = new_player(study, forced_colors="active", color_scheme="dark")
    page = player.page

    def contrast_with_black(cue):
        corner = Image.open(io.BytesIO(cue.screenshot())).convert("RGB").getpixel((1, 1))
        return Color("#1a1a1a").contrast(f"rgb{corner}")

    with Server(study) as server:
        page.goto(server.url)
        with subtests.test("the consent's cues"):
            assert contrast_with_black(page.get_by_role("img", name="black horse")) > 7
        player.start(server.url)
        for trial, distance in zip(player.stored(tables.trials), (0.72, 0.61), strict=False):
            player.dig(
                Point(trial.target_x - math.copysign(distance, trial.target_x), trial.target_y)
            )
            hole, chest = (page.locator(part).bounding_box() for part in (".hole", ".treasure"))
            apart = abs(hole["x"] + hole["width"] / 2 - chest["x"] - chest["width"] / 2)
            with subtests.test(f"a dig {distance} away touches the chest only if it is a hit"):
                assert (apart < (hole["width"] + chest["width"]) / 2) == (distance < 2 / 3)
            with subtests.test("the trial's cue"):
                assert contrast_with_black(page.locator(".cue")) > 7
            player.resume()
