"""The dashboard in a real browser. The test acts as participants in this process."""

import json

import pytest
from playwright.sync_api import expect

from server.state import set_paused
from tests.server.actors import Lab, answer, prolific_link
from tests.studies import Server, new_study

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(new_study(tmp_path_factory.mktemp("dashboard")), "--workers", "1") as server:
        yield server


@pytest.fixture
def open_dashboard(server, browser_context):
    def sign_in(**options):
        page = browser_context(**options).new_page()
        page.clock.install()
        page.goto(f"{server.url}dashboard")
        page.get_by_label("Password").fill(server.study.secrets.dashboard_password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/dashboard/")
        return page

    return sign_in


def figure(page, name):
    return page.locator(f'[data-figure="{name}"]')


def test_it_refreshes_itself_keeps_typing_and_says_when_it_cannot(server, open_dashboard):
    page = open_dashboard()
    before = int(figure(page, "consented").inner_text())
    page.get_by_label("Id", exact=True).fill("half typed")
    Lab(server.study).visitor().start()
    page.clock.fast_forward(15_000)
    expect(figure(page, "consented")).to_have_text(str(before + 1))
    expect(page.get_by_label("Id", exact=True)).to_have_value("half typed")

    as_of = page.locator("#as-of").inner_text()
    page.context.set_offline(True)
    page.clock.fast_forward(15_000)
    expect(page.get_by_text("These figures are out of date")).to_be_visible()
    expect(page.locator("#as-of")).to_have_text(as_of)
    page.context.set_offline(False)
    page.clock.fast_forward(15_000)
    expect(page.get_by_text("These figures are out of date")).to_be_hidden()


@pytest.mark.parametrize("options", [{}, PHONE], ids=["laptop", "phone"])
def test_more_clicks_where_pause_was_leave_the_study_paused(server, open_dashboard, options):
    set_paused(server.study.engine, False)
    page = open_dashboard(**options)
    box = page.get_by_role("button", name="Pause").bounding_box()
    for _ in range(4):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
        expect(figure(page, "state")).to_have_text("Paused")
    page.reload()
    page.get_by_text("Resume…").click()
    page.get_by_role("button", name="Let newcomers in").click()
    expect(figure(page, "state")).to_contain_text("Open")


def test_on_a_phone_every_page_fits_and_back_works(server, open_dashboard):
    person = Lab(server.study).visitor(**prolific_link()).start(user_agent="x" * 300)
    person.post("errors", {"message": "e" * 500})
    person.play().finish(["w" * 500, ""])
    page = open_dashboard(**PHONE)

    def assert_fits():
        page.wait_for_load_state()  # for the style sheet
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    assert_fits()
    page.get_by_label("Id", exact=True).fill(person.link["PROLIFIC_PID"])
    page.get_by_role("button", name="Look up").click()
    link = page.get_by_label("Link")
    page.wait_for_load_state()
    expect(link).to_be_visible()
    assert link.input_value().startswith(f"{server.url}?resume={person.id}")
    assert page.locator("dd").first.bounding_box()["width"] > 280
    for name in "Comments", "Participants":
        assert_fits()
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("link", name=person.id)).to_be_visible()
    assert_fits()
    page.go_back()
    page.go_back()
    expect(page.get_by_role("heading", name=person.id)).to_be_visible()


def test_a_double_click_sends_an_answer_file_once(server, open_dashboard):
    person = Lab(server.study).visitor().start()
    answers = [answer(trial) for trial in range(1, 11)]
    text = json.dumps(
        {"format": "curriculab-answers-1", "token": person.run["token"], "answers": answers}
    )
    page = open_dashboard()
    file = {"name": "answers.json", "mimeType": "application/json", "buffer": text.encode()}
    page.get_by_label("Answer file").set_input_files(file)
    # Both clicks come before any reply, however quick the server is.
    submissions = page.get_by_role("button", name="Take it in").evaluate(
        """button => {
          let count = 0;
          button.form.addEventListener("submit", () => count++);
          const click = {bubbles: true, cancelable: true};
          button.dispatchEvent(new MouseEvent("click", {...click, detail: 1}));
          button.dispatchEvent(new MouseEvent("click", {...click, detail: 2}));
          return count;
        }"""
    )
    expect(page.get_by_role("status")).to_contain_text("Added 10 answers")
    assert submissions == 1
