"""A study from `prolific draft` to `prolific pay`, behind nginx and under a sub-path.

The test keeps its own tally of what each browser did. The dashboard's figures, and the stand-in's
account of what was paid, must equal it.
"""

import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import httpx

from study.settings import Settings
from study.settings.reading import read_settings
from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.test_devices import NGINX
from tests.server.payees import command
from tests.server.researcher import figures
from tests.studies import Server, free_port, new_study, require

BASE, MAX_BONUS, TRIALS = 3, 2, 25
MISSES = Point(3.2, 1.3), Point(-3.2, -1.3)


@contextmanager
def nginx_before(server, port, folder):
    nginx = require(shutil.which("nginx"), "needs nginx")
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=server.url))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=6)) as client:
                client.get(f"http://127.0.0.1:{port}/psych/hunt/health").raise_for_status()
            yield
        finally:
            process.terminate()


def test_from_draft_to_pay(tmp_path, database_url, prolific, new_player, browser_context):
    port = free_port()
    address = f"http://127.0.0.1:{port}/psych/hunt/"
    table = {"address": address, "budget": 25, "signed_links": True}
    study = new_study(
        tmp_path / "study",
        database_url=database_url,
        design={"rounds": 1, "feedback_ms": 0, "gap_ms": 0}
        | {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]},
        contact="lab@example.org",
        recruitment={"per_condition": 1, "prolific": table},
        payment={"base": BASE, "max_bonus": MAX_BONUS},
        exclusions={"automated_browser": False, "min_median_rt_ms": 0, "max_first_sight": 0.9},
    )
    (study.folder / "consent.md").write_text("Approved text.")
    command(study, "prolific", "draft")
    study = replace(study, settings=read_settings(study.folder / "study.toml", Settings))
    listing = prolific.studies[study.settings.recruitment.prolific.study_id]
    bonuses, standings = {}, Counter()

    def begin():
        person, submission, link = prolific.take_place(listing["id"])
        player = new_player(study)
        player.start(link)
        return person, submission, player

    def take_part(hits, standing):
        person, submission, player = begin()
        for trial in player.stored(tables.trials):
            target = Point(trial.target_x, trial.target_y)
            player.dig(target if trial.trial > TRIALS - hits else MISSES[trial.trial % 2])
        player.finish()
        bonuses[person] = 100 * MAX_BONUS * hits // TRIALS
        standings[standing] += 1
        player.sees(f"a bonus of £{bonuses[person] / 100:.2f}")
        link = player.page.get_by_role("link", name="Hand in and finish").get_attribute("href")
        player.page.close()  # before it follows that link by itself
        prolific.hand_in(submission, parse_qs(urlsplit(link).query)["cc"][0])

    def assert_dashboard(*, paid):
        dashboard.goto(f"{address}dashboard/")
        shown, earned = figures(dashboard.content()), sum(bonuses.values()) / 100
        wanted, to_pay = 2 - standings["usable"], 0 if paid else len(bonuses)
        tally = {name: standings[name] for name in ("usable", "excluded", "left", "taking part")}
        tally |= {"wanted": wanted, "consented": standings.total(), "to pay": to_pay}
        tally |= {"base owed": BASE * to_pay, "bonuses owed": 0 if paid else earned}
        each = BASE + earned / len(bonuses)
        tally |= {"projected total": round((len(bonuses) + wanted) * each, 2)}
        assert {name: shown[name] for name in tally} == tally

    with Server(study, "--workers", "1") as server, nginx_before(server, port, tmp_path):
        command(study, "prolific", "publish", "--yes")
        dashboard = browser_context().new_page()
        dashboard.goto(f"{address}dashboard/")
        dashboard.get_by_label("Password").fill(study.secrets.dashboard_password)
        dashboard.get_by_role("button", name="Sign in").click()

        _, submission, leaver = begin()
        leaver.dig_until(3)
        leaver.assert_saved()
        leaver.page.goto("about:blank")
        leaver.wait_until(lambda: leaver.record().page_closed)
        prolific.give_back(submission)
        standings["left"] += 1
        assert "none was added" in command(study, "prolific", "top-up", "--yes")

        take_part(hits=20, standing="usable")
        take_part(hits=TRIALS, standing="excluded")  # who knows each location before its feedback
        assert_dashboard(paid=False)

        assert "Added 1." in command(study, "prolific", "top-up", "--yes")
        take_part(hits=17, standing="usable")
        assert_dashboard(paid=False)

        command(study, "prolific", "pay", "--yes")
        assert "Complete data, and paid: 3" in command(study, "prolific", "status")
        assert "Nobody is waiting" in command(study, "prolific", "pay", "--yes")
        assert_dashboard(paid=True)

    assert listing["total_available_places"] == 3
    assert prolific.approved == Counter(list(bonuses))
    assert prolific.bonuses == {person: [cents] for person, cents in bonuses.items()}
