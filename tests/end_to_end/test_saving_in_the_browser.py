"""No answer is lost, doubled or changed, whatever becomes of the connection or the browser."""

from playwright.sync_api import expect
from sqlalchemy import delete, update

from study.storage import tables
from study.storage.database import transaction
from study.storage.tables.money import early_exits
from tests.end_to_end.player import prolific_link
from tests.studies import curriculab

# Playwright's routes can miss a request sent during a reload, so the page's fetch is wrapped.
FAULTY_FETCH = """(() => {
  const real = (window.realFetch ??= fetch);
  window.fetch = async (address, options) => {
    const fault = address === "api/answers" && sessionStorage.getItem("fault");
    if (!fault) return real(address, options);
    if (fault === "unavailable") return Response.json({ error: "Unavailable." }, { status: 503 });
    if (fault === "acknowledgement lost") await real(address, options);
    throw new TypeError("Failed to fetch");
  };
})()"""


def break_saving(page, fault="request lost"):
    """In this tab alone, until `mend_saving`, however often it reloads."""
    page.add_init_script(FAULTY_FETCH)
    page.evaluate(FAULTY_FETCH)
    page.evaluate("fault => sessionStorage.setItem('fault', fault)", fault)


def mend_saving(page):
    page.evaluate("sessionStorage.clear()")


def test_answers_given_offline_arrive_once(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.dig_until(2)
    player.assert_saved()

    player.page.context.set_offline(True)
    player.dig_until(12)
    player.sees("Your answers are not reaching us")
    assert len(player.stored(tables.responses)) == 2

    player.page.context.set_offline(False)
    expect(player.page.get_by_text("Your answers are not reaching us")).to_be_hidden()
    player.resume()
    player.dig_until(14)
    player.assert_saved()


def test_a_reload_resumes_after_answers_that_the_server_has_not_acknowledged(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.page.on("dialog", lambda warning: warning.accept())
    for fault, trial in ("acknowledgement lost", 2), ("request lost", 4), ("unavailable", 5):
        break_saving(player.page, fault)
        player.dig_until(trial)
        player.resume()
    player.dig()
    assert len(player.stored(tables.responses)) <= 2
    mend_saving(player.page)
    player.assert_saved()


def test_a_closed_browser_resumes_and_sends_what_it_kept(live, new_player):
    player, link = new_player(live.study), prolific_link(live.url)
    player.start(link)
    player.dig_until(2)
    player.assert_saved()
    player.page.context.set_offline(True)
    player.dig_until(4)
    profile = player.page.context.storage_state()
    player.page.context.close()
    assert len(player.stored(tables.responses)) == 2

    player.page = new_player(live.study, storage_state=profile).page
    player.page.goto(link)
    player.sees("Turns left: 21")
    player.press("Keep digging")
    player.dig_until(6)
    player.assert_saved()


def test_leaving_the_page_gives_up_the_place_until_the_participant_returns(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.page.goto(f"{live.url}health")
    player.wait_until(lambda: player.record().page_closed)
    player.page.go_back()
    player.sees("Ready?")
    assert not player.record().page_closed


def test_a_second_tab_takes_over_and_the_first_is_told(live, new_player):
    player, link = new_player(live.study), prolific_link(live.url)
    player.start(link)
    first = player.page
    break_saving(first)
    first.on("dialog", lambda warning: warning.accept())
    player.dig_until(3)
    player.cue()
    in_the_arena = player.pixel(player.clicks[0])

    player.page = second = first.context.new_page()
    second.goto(link)
    player.press("Keep digging")
    expect(first.get_by_text("The study is open in another tab")).to_be_visible()
    mend_saving(first)
    first.mouse.click(*in_the_arena)
    player.dig_until(5)

    player.page = first
    player.press("Carry on here instead")
    player.press("Keep digging")
    expect(second.get_by_text("The study is open in another tab")).to_be_visible()
    player.dig_until(7)
    player.assert_saved()


def test_the_task_works_where_storage_is_blocked(live, new_player):
    player = new_player(live.study)
    player.page.add_init_script(
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error('blocked') } })"
    )
    player.start(prolific_link(live.url))
    player.page.context.set_offline(True)
    player.dig_until(3)
    player.page.context.set_offline(False)
    player.assert_saved()
    player.resume()
    player.dig()
    player.assert_saved()


def test_answers_that_never_arrive_can_be_downloaded_and_imported(live, new_player, tmp_path):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.dig_until(2)
    player.assert_saved()
    break_saving(player.page)
    player.page.on("dialog", lambda warning: warning.accept())
    player.dig_until(25)
    player.finish()
    player.sees("Your answers are not saved yet")
    assert "DONE1234" not in player.page.content()

    with player.page.expect_download() as download:
        player.press("Download my answers")
    file = tmp_path / download.value.suggested_filename
    download.value.save_as(file)
    assert "23" in curriculab("import", file, "--study", live.study.folder)
    player.assert_saved()

    player.page.reload()
    player.finish()
    player.sees("DONE1234")
    assert player.page.evaluate("localStorage.length") == 0


def test_answers_that_were_unsent_at_a_withdrawal_are_paid_for(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.dig_until(2)
    player.assert_saved()
    break_saving(player.page)
    player.dig_until(6)
    player.press("Withdraw")
    player.press("Withdraw and erase")
    player.sees("your answers have been erased")
    assert [row.share_answered for row in player.stored(early_exits)] == [6 / 25]
    assert player.stored(tables.responses) == []


def test_a_server_restored_from_a_backup_gets_its_lost_answers_again(live, new_player):
    player = new_player(live.study)
    player.start(prolific_link(live.url))
    player.dig_until(8)
    player.assert_saved()
    answers, people = tables.responses, tables.participants
    with transaction(live.study.engine) as db:
        mine = answers.c.participant == player.participant
        db.execute(delete(answers).where(mine, answers.c.trial > 3))
        db.execute(update(people).where(people.c.id == player.participant).values(answered=3))
    player.dig_until(25)
    player.finish("Asked only once.")
    player.sees("DONE1234")
    player.assert_saved()
    assert "Asked only once." in player.record().questionnaire.values()
