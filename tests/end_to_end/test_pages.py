"""The pages around the task: getting in, being turned away, and leaving."""

from playwright.sync_api import expect

from server.dashboard.turned_away import STATE
from server.participants.links import preview_query
from server.site import load_site
from server.state import PAUSED, get_state, set_state
from study.storage import tables
from study.storage.database import transaction
from study.task.grid import Rotation
from study.task.schedule import Condition
from tests.end_to_end.player import prolific_link, quick_study, rows
from tests.studies import Server


def test_nothing_is_stored_before_consent(live, new_player):
    before = len(rows(live.study, tables.participants))
    player = new_player(live.study, viewport={"width": 390, "height": 700})
    player.page.goto(prolific_link(live.url))
    player.press("I cannot make it bigger")
    player.sees("SMALL890")

    player.page.reload()
    player.sees("We need a bigger window")
    player.page.set_viewport_size({"width": 900, "height": 700})
    player.press("No, thank you")
    player.sees("Please return your submission")
    assert len(rows(live.study, tables.participants)) == before

    def counted():
        with live.study.engine.connect() as db:
            return {"declined", "unsuitable_device"} <= set(get_state(db, STATE) or ())

    player.wait_until(counted)


def test_a_refused_link_gets_a_page_that_says_what_to_do(live, new_player):
    player, stranger, link = new_player(live.study), new_player(live.study), prolific_link(live.url)
    player.page.goto(live.url + "?PROLIFIC_PID={{%PROLIFIC_PID%}}")
    player.sees("was not filled in")
    player.consent(link.replace("?", "?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID=x?"))
    stranger.page.goto(link.partition("&")[0])
    stranger.sees("already been used in another browser")


def test_the_check_keeps_the_instructions_in_view_and_a_reload_buys_no_try(live, new_player):
    player = new_player(live.study)
    player.consent(prolific_link(live.url))
    player.press("Continue")
    player.take_check(right=False)
    player.sees("You have one try left")
    player.page.reload()
    player.sees("You have one try left")
    expect(player.page.get_by_text("Some digs are secret")).to_be_in_viewport()
    player.take_check(right=False)
    player.sees("CHECK567")
    assert player.record().curriculum is None


def test_withdrawing_mid_task_asks_first_and_then_erases_everything(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.dig_until(2)
    player.press("Withdraw")
    player.press("Stay in the study")
    player.dig()
    player.assert_saved()

    player.press("Withdraw")
    player.page.context.set_offline(True)
    player.press("Withdraw and erase")
    player.sees("We could not reach the study")
    player.page.context.set_offline(False)
    player.press("Withdraw and erase")
    player.sees("your answers have been erased")
    assert player.stored(tables.responses) == []
    assert player.page.evaluate("localStorage.length") == 0
    player.page.reload()
    player.sees("your answers have been erased")


def test_an_error_in_the_page_reaches_the_researcher(live, new_player):
    player = new_player(live.study, expect_errors=True)
    player.start(prolific_link(live.url))
    player.page.evaluate("setTimeout(() => { throw new Error('broken at ' + location.href) })")
    player.wait_until(lambda: player.stored(tables.events))
    [event] = player.stored(tables.events)
    assert event.kind == "error" and "broken at" in event.detail and "PID" not in event.detail
    player.dig()
    player.assert_saved()


def test_a_picture_that_cannot_be_drawn_stops_the_study_before_consent(live, new_player):
    player = new_player(live.study)
    broken = {"body": "<svg", "content_type": "image/svg+xml"}
    player.page.route("**/animals/1.svg", lambda route: route.fulfill(**broken))
    player.page.goto(prolific_link(live.url))
    player.sees("The picture of the fish cannot be drawn")


def test_a_preview_names_its_condition_and_can_be_taken_again(live, new_player):
    player, condition = new_player(live.study), Condition("blocked", Rotation.ROTATED)
    player.start(live.url + preview_query(load_site(live.study), condition))
    player.cue()
    player.sees("Preview: blocked, rotated")
    player.sees(f"Your id: {player.participant}")
    player.skip_to(26)
    player.page.reload()
    player.finish()
    player.press("Take it again")
    player.sees("I agree to take part")


def test_a_study_of_ones_own_words_without_questions_can_pause_and_go_on(tmp_path, new_player):
    markup = '<img src="x"> & "co"'
    none = {"questions": []}
    study = quick_study(
        tmp_path, title=markup, contact=markup, comprehension=none, questionnaire=none
    )
    player = new_player(study)
    with Server(study) as server:
        player.page.goto(server.url)
        player.sees(f"Contact {markup}")
        assert player.page.title() == markup and player.page.locator("img").count() == 0

        with transaction(study.engine) as db:
            set_state(db, PAUSED, True)
        player.press("I agree to take part")
        player.sees("This study is paused")
        with transaction(study.engine) as db:
            set_state(db, PAUSED, False)

        player.start(server.url)
        player.dig_until(25)
        player.sees("Thank you for playing!")
        player.assert_saved()
        player.press("Withdraw")
        player.press("Withdraw and erase")
        player.sees("your answers have been erased")
        assert player.stored(tables.responses) == []
