import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.end_to_end.player import Player, quick_study
from tests.studies import Server, require

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # An ending redirects by itself, and must never reach a real recruiter.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LAPTOP = {"width": 1280, "height": 680}


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive the tests that use it
def chromium():
    """A Chromium on PATH, or else the one that `playwright install chromium` fetched."""
    with sync_playwright() as playwright:
        installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        path = installed or playwright.chromium.executable_path
        require(Path(path).exists(), "needs Chromium: run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def browser_context(chromium):
    """Opens browsers that share nothing. The test fails if a page in one throws an error, breaks
    the content security policy, or asks any other host for anything."""
    contexts, faults = [], []

    def note_request(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            faults.append(f"outside request to {request.url}")

    def note_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_context(expect_errors=False, **options):
        context = chromium.new_context(**{"viewport": LAPTOP, "reduced_motion": "reduce"} | options)
        context.on("request", note_request)
        context.on("console", note_message)
        if not expect_errors:
            context.on("weberror", lambda error: faults.append(str(error.error)))
        contexts.append(context)
        return context

    yield open_context
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A running Prolific study, shared by the tests that look only at their own participant."""
    codes = {"completed": "DONE1234", "failed_check": "CHECK567", "unsuitable_device": "SMALL890"}
    folder = tmp_path_factory.mktemp("live")
    with Server(quick_study(folder, recruitment={"prolific": codes})) as server:
        yield server


@pytest.fixture
def new_player(browser_context):
    def open_player(study, **options):
        page = browser_context(**options).new_page()
        return Player(page, study, touch=options.get("has_touch", False))

    return open_player
