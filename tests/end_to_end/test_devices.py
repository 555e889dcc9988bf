"""The whole flow, from link to completion code, where other platforms have broken."""

import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from study.storage import tables
from tests.end_to_end.player import assert_stored_once, prolific_link, rows, spot
from tests.studies import free_port, require

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port};
    location /psych/hunt/ {{ proxy_pass {upstream}; }}
    location / {{ return 404; }}
  }}
}}
"""


@pytest.fixture
def behind_nginx(live, tmp_path):
    nginx = require(shutil.which("nginx"), "needs nginx")
    port = free_port()
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=live.url))
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            url = f"http://127.0.0.1:{port}/psych/hunt"
            with httpx.Client(transport=httpx.HTTPTransport(retries=6)) as client:
                client.get(f"{url}/health").raise_for_status()
            yield url
        finally:
            process.terminate()


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    options.binary_location = require(program, "needs Firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # so that it cannot call home
    options.set_preference("network.proxy.type", 0)
    service = webdriver.FirefoxService(require(shutil.which("geckodriver"), "needs geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


def play_through(player, url):
    player.start(prolific_link(url))
    player.dig_until(12)
    player.resume()
    player.dig_until(25)
    player.finish("Top left for cats 🐈")
    player.sees("DONE1234")
    expect(player.page.get_by_role("link", name="Hand in and finish")).to_have_attribute(
        "href", "https://app.prolific.com/submissions/complete?cc=DONE1234"
    )
    player.assert_saved()
    assert list(player.record().questionnaire.values()) == ["Top left for cats 🐈", ""]
    return {(row.pointer, row.pixel_ratio) for row in player.stored(tables.responses)}


def test_behind_nginx_under_a_sub_path_at_200_percent(live, behind_nginx, new_player):
    # A 1920 × 1080 screen at 200%, less the browser's own bars. The link lacks its last slash.
    player = new_player(live.study, viewport={"width": 960, "height": 460}, device_scale_factor=2)
    missing = []
    player.page.on("response", lambda reply: reply.status >= 400 and missing.append(reply.url))
    assert play_through(player, behind_nginx) == {("mouse", 2)}
    assert not missing


def test_by_touch_on_an_upright_tablet(live, new_player):
    tablet = {"viewport": {"width": 768, "height": 950}, "has_touch": True, "is_mobile": True}
    assert play_through(new_player(live.study, **tablet), live.url) == {("touch", 1)}


def test_in_firefox(live, firefox):
    def find(xpath):
        wait = WebDriverWait(firefox, 30, poll_frequency=0.05)
        return wait.until(lambda driver: driver.find_element(By.XPATH, xpath))

    def press(*labels):
        for label in labels:
            find(f'//*[self::button or self::label][.="{label}"]').click()

    link = prolific_link(live.url)
    firefox.get(link)
    press("I agree to take part", "Continue")
    press(*(question.answer for question in live.study.settings.comprehension.questions))
    press("Check my answers", "Start digging")
    clicks = [spot(trial) for trial in range(1, 26)]
    for trial, click in enumerate(clicks, start=1):
        if trial == 13:
            firefox.refresh()
            press("Keep digging")
        arena = find('//*[@data-state="ready"]/*[@class="arena"]')
        scale = arena.rect["width"] / 2 / live.study.settings.design.arena_radius
        pointer = webdriver.ActionChains(firefox, duration=0)
        pointer.move_to_element_with_offset(arena, click.x * scale, -click.y * scale)
        pointer.click().perform()
    press("Finish")
    assert find("//code").text == "DONE1234"

    [who] = [row for row in rows(live.study, tables.identities) if row.recruiter_id in link]
    assert_stored_once(live.study, who.participant, clicks)
    assert [event.kind for event in rows(live.study, tables.events, who.participant)] == ["reload"]
