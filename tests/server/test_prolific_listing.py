"""`prolific draft`, `publish`, `status` and `top-up`, against a stand-in."""

import tomllib
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import pytest
from werkzeug.serving import make_server

from server.admin.backup import back_up
from server.app import create_app
from study.folder import open_study
from tests.server.actors import Lab
from tests.server.payees import add_finishers, command, session_of
from tests.server.prolific_stand_in import TOKEN
from tests.studies import free_port, new_study

ONE_CONDITION = {"curricula": ["blocked"], "rotations": ["unrotated"]}


def edit(study, old, new):
    path = study.folder / "study.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return open_study(study.folder)


@pytest.fixture
def ready(tmp_path):
    """A study file as a researcher edits it, with everything but its codes."""
    payment = {"base": 2.5, "max_bonus": 1, "minutes": 20}
    design = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated"]}
    study = new_study(tmp_path / "s", design=design, contact="lab@example.org", payment=payment)
    (study.folder / "consent.md").write_text("Approved text.")
    address = f'address = "http://127.0.0.1:{free_port()}"  # ours'
    return edit(study, "# [recruitment.prolific]", f"[recruitment.prolific]\n{address}")


@pytest.fixture
def drafted(ready, prolific):
    command(ready, "prolific", "draft")
    return open_study(ready.folder)


@pytest.fixture
def serve():
    servers = []

    def start(study):
        port = int(study.settings.recruitment.prolific.address.rpartition(":")[2])
        servers.append(make_server("127.0.0.1", port, create_app(study)))
        Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def only(prolific):
    (study,) = prolific.studies.values()
    return study


def test_what_prolific_shows_to_participants_follows_the_words_file(ready, prolific):
    words = '[prolific]\nadvert = "{minutes} Minuten"\nfull = "Voll"\n'
    (ready.folder / "words.toml").write_text(f'{words}[study]\n"Treasure hunt" = "Jagd"')
    command(ready, "prolific", "draft")
    made = only(prolific)
    assert made["name"] == "Jagd" and made["description"].startswith("<p>20 Minuten</p>")
    assert "Voll" in [code["actions"][0].get("return_reason") for code in made["completion_codes"]]


def test_a_draft_has_the_study_files_terms_and_a_code_with_the_right_action_for_each_outcome(
    drafted, prolific
):
    made, table = only(prolific), drafted.settings.recruitment.prolific
    ids = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    assert (table.study_id, made["external_study_url"]) == (made["id"], f"{table.address}/?{ids}")
    assert (made["reward"], made["estimated_completion_time"]) == (250, 20)
    assert made["total_available_places"] == 50 * len(drafted.settings.design.conditions)
    assert (made["status"], made["device_compatibility"]) == ("UNPUBLISHED", ["desktop", "tablet"])
    actions = {c["code"]: [a["action"] for a in c["actions"]] for c in made["completion_codes"]}
    unpaid = ["declined", "unsuitable_device", "failed_check", "withdrawn", "full", "paused"]
    assert actions == {table.completed: ["MANUALLY_REVIEW"]} | {
        getattr(table, outcome): ["REQUEST_RETURN"] for outcome in unpaid
    }
    assert len(actions) == 7 and "up to £1.00" in made["description"]


def test_drafting_keeps_the_files_comments_and_leaves_unused_tables_usable(ready, prolific):
    path = ready.folder / "study.toml"
    before = path.read_text().splitlines()
    command(ready, "prolific", "draft")
    after = iter(path.read_text().splitlines())
    assert all(line in after for line in before)  # each is there, in order
    study = edit(ready, "# [recruitment.plain]", "[recruitment.plain]")
    assert study.settings.recruitment.plain.completed is None
    assert study.settings.recruitment.prolific.study_id == only(prolific)["id"]


def test_drafting_again_updates_the_draft_even_after_a_lost_reply(ready, prolific):
    prolific.fail("create", ("after", "drop"))
    assert "Run this again" in command(ready, "prolific", "draft", ok=False)
    command(ready, "prolific", "draft")
    codes = only(prolific)["completion_codes"]
    edit(ready, "# ours", '\ndescription = "1 < 2 <b>\\n\\nSo."')
    command(ready, "prolific", "draft", "--places", 5)
    made = only(prolific)
    assert (made["total_available_places"], made["completion_codes"]) == (5, codes)
    assert made["description"] == "<p>1 &lt; 2 &lt;b&gt;</p><p>So.</p>"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("base = 2.5", "base = 1.99", "Pay 2.00 or more"),
        ("base = 2.5", "base = 0", "Set payment.base"),
        ("\naddress = ", "\n# address = ", "Set recruitment.prolific.address"),
    ],
)
def test_a_study_that_cannot_be_advertised_is_not_drafted(ready, prolific, old, new, complaint):
    assert complaint in command(edit(ready, old, new), "prolific", "draft", ok=False)
    assert not prolific.studies


def test_publishing_shows_the_cost_asks_and_survives_a_lost_reply(drafted, prolific, serve):
    serve(drafted)
    only(prolific)["total_available_places"] = 100
    said = command(drafted, "prolific", "publish", typed="n\n", ok=False)
    assert "350.00 GBP with fees and tax, and at most 490.00 GBP" in said
    assert only(prolific)["status"] == "UNPUBLISHED"
    prolific.fail("transition", ("after", "drop"))
    assert "Published" in command(drafted, "prolific", "publish", typed="y\n")
    assert only(prolific)["status"] == "ACTIVE"
    assert "already published" in command(drafted, "prolific", "publish", "--yes")
    assert "already published" in command(drafted, "prolific", "draft", ok=False)


def test_publishing_needs_a_server_that_gives_out_the_new_codes(ready, drafted, prolific, serve):
    assert "Nothing answers at" in command(drafted, "prolific", "publish", "--yes", ok=False)
    serve(ready)  # as it was before the draft
    assert "restart it" in command(drafted, "prolific", "publish", "--yes", ok=False)
    assert only(prolific)["status"] == "UNPUBLISHED"
    command(drafted, "prolific", "publish", "--yes", "--unreachable")


def test_a_lost_reply_makes_no_second_draft_however_many_others_there_are(ready, prolific):
    for number in range(130):
        prolific.add_study(f"other{number}", 1, 100, status="UNPUBLISHED")
    prolific.fail("create", ("after", "drop"))
    command(ready, "prolific", "draft", ok=False)
    command(edit(ready, "Treasure hunt", "Another title"), "prolific", "draft")
    assert len(prolific.studies) == 131


def test_a_draft_goes_to_the_project_that_is_named_and_keeps_its_screeners(ready, prolific):
    prolific.funded = {"grant"}
    command(edit(ready, "# ours", '\nproject = "grant"'), "prolific", "draft")
    assert only(prolific)["filters"] == []
    only(prolific)["filters"] = screeners = [{"filter_id": "age"}]
    command(ready, "prolific", "draft")
    command(ready, "prolific", "publish", "--yes", "--unreachable")
    assert (only(prolific)["status"], only(prolific)["filters"]) == ("ACTIVE", screeners)


def test_a_study_that_is_still_publishing_is_not_called_published(drafted, prolific):
    prolific.moment = 600
    said = command(drafted, "prolific", "publish", "--yes", "--unreachable", ok=False)
    assert "not yet open" in said and "Published" not in said


def test_a_pilot_needs_a_budget_for_its_own_places_only(ready, prolific):
    command(edit(ready, "# ours", "\nbudget = 49"), "prolific", "draft", "--places", 10)
    assert "Published" in command(ready, "prolific", "publish", "--yes", "--unreachable")


def review_every_code(study, prolific):
    for code in only(prolific)["completion_codes"]:
        code["actions"] = [{"action": "MANUALLY_REVIEW"}]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda study, _: (study.folder / "consent.md").write_text("REPLACE_ME"), "consent.md"),
        (review_every_code, "failed_check can end in full pay"),
        (lambda _, prolific: only(prolific)["completion_codes"].pop(0), "given out for completed"),
        (lambda _, prolific: only(prolific).update(reward=300), "reward is 3.00"),
        (lambda study, _: edit(study, "max_bonus = 1", "max_bonus = 0"), "offers a bonus of 1.00"),
        (lambda _, prolific: setattr(prolific, "currency", "USD"), "in USD"),
        (lambda study, _: edit(study, "# ours", "\nbudget = 100"), "over recruitment.prolific"),
        (lambda study, _: edit(study, "# ours", "\nsigned_links = true"), "nobody could enter"),
    ],
)
def test_publishing_stops_at_what_would_go_wrong(drafted, prolific, spoil, complaint):
    spoil(drafted, prolific)
    assert complaint in command(drafted, "prolific", "publish", "--yes", "--unreachable", ok=False)
    assert not prolific.calls["transition"]


def running(tmp_path, prolific, budget):
    """Ten places for ten people: 4 usable, 3 excluded, 1 under way, and 2 open again."""
    table = {"completed": "DONE", "study_id": "main", "budget": budget}
    recruitment, payment = {"per_condition": 10, "prolific": table}, {"base": 4, "max_bonus": 1}
    study = new_study(tmp_path, design=ONE_CONDITION, recruitment=recruitment, payment=payment)
    prolific.add_study("main", places=10, reward=400)
    add_finishers(study, ["u1", "u2", "u3", "u4"], "main", hit_rate=lambda _: 0.5)
    add_finishers(study, ["x1", "x2", "x3"], "main", hit_rate=lambda _: 0, automated=True)
    statuses = dict.fromkeys(["u1", "u2", "u3", "x1", "x2"], "AWAITING REVIEW")
    statuses |= {"u4": "APPROVED", "x3": "ACTIVE", "busy": "ACTIVE"}  # x3 has yet to hand it in
    for person, status in (statuses | {"gone": "RETURNED", "slow": "TIMED-OUT"}).items():
        prolific.add_submission("main", person, status, session_of(person))
    return study


@pytest.mark.parametrize(
    "table",
    [
        'prolific.address = "http://127.0.0.1"\nprolific.budget = 10',
        'prolific = { address = "http://127.0.0.1", budget = 10 }',
    ],
)
def test_a_draft_is_written_into_a_table_however_it_was_typed(ready, prolific, table):
    typed = f"[recruitment]\n{table}\n\n[payment]\nbase = 2.5\n"
    (ready.folder / "study.toml").write_text(typed)
    command(ready, "prolific", "draft")
    written = open_study(ready.folder).settings.recruitment.prolific
    assert (written.study_id, written.budget) == (only(prolific)["id"], 10)


def test_a_top_up_replaces_the_excluded_and_not_those_whom_prolific_replaces(tmp_path, prolific):
    study = running(tmp_path, prolific, budget=1000)
    assert "3 of its 10 places open or under way. Still wanted: 6." in command(
        study, "prolific", "status"
    )
    assert "at most 21.00 GBP more" in command(
        study, "prolific", "top-up", "--unreachable", typed="n\n", ok=False
    )
    assert "REPLACE_ME" in command(study, "prolific", "top-up", "--unreachable", "--yes", ok=False)
    assert not prolific.calls["change"]
    prolific.fail("change", ("after", "drop"))
    assert "PROBLEM: consent.md" in command(
        study, "prolific", "top-up", "--unreachable", typed="y\n"
    )
    assert "none was added" in command(study, "prolific", "top-up", "--yes")
    assert only(prolific)["total_available_places"] == 13


def test_a_top_up_stays_within_the_budget(tmp_path, prolific):
    # With 12 places: 1.4 x (12 rewards of 4, bonuses of 2 so far, and 5 more of 1 at most) = 77.
    study = running(tmp_path, prolific, budget=77)
    assert "budget of 84.00 GBP" in command(
        study, "prolific", "top-up", "--unreachable", typed="y\n"
    )
    assert "allows 0 of them" in command(study, "prolific", "top-up", "--yes", ok=False)
    study = edit(study, "budget = 77.0", "")
    assert "Set recruitment.prolific.budget" in command(study, "prolific", "top-up", ok=False)
    assert only(prolific)["total_available_places"] == 12


def filled_with_four_asked_to_return(ready, prolific):
    """Six places are wanted and taken, by two finishers and by four who failed the check."""
    study = edit(edit(ready, "# ours", "\nbudget = 100"), "per_condition = 50", "per_condition = 3")
    command(study, "prolific", "draft")
    command(study, "prolific", "publish", "--yes", "--unreachable")
    study = open_study(study.folder)
    table, lab, asked = study.settings.recruitment.prolific, Lab(study), []
    for finishes in True, True, False, False, False, False:
        _, submission, link = prolific.take_place(table.study_id)
        visitor = lab.visitor(**dict(parse_qsl(urlsplit(link).query)))
        visitor.complete() if finishes else visitor.arrive().consent().check(False).check(False)
        prolific.hand_in(submission, visitor.run["ending"]["code"])
        asked += [] if finishes else [submission]
    return study, asked


def test_pending_returns_buy_no_places_and_a_filled_study_is_started_again(ready, prolific):
    study, asked = filled_with_four_asked_to_return(ready, prolific)
    said = command(study, "prolific", "top-up", "--yes", "--unreachable")
    assert "asked to return them do: 4" in said and "none was added" in said

    for submission in asked:
        prolific.give_back(submission)
    assert only(prolific)["status"] == "AWAITING REVIEW"
    assert "prolific top-up" in command(study, "prolific", "status")
    assert "Reopened 4." in command(study, "prolific", "top-up", "--yes", "--unreachable")
    assert (only(prolific)["status"], only(prolific)["total_available_places"]) == ("ACTIVE", 6)


def test_no_places_are_added_that_the_running_server_would_refuse(drafted, prolific, serve):
    serve(drafted)
    only(prolific)["status"] = "ACTIVE"
    larger = edit(drafted, "# ours", "\nbudget = 9000")
    larger = edit(larger, "per_condition = 50", "\nper_condition = 51")
    assert "restart it" in command(larger, "prolific", "top-up", "--yes", ok=False)
    assert not prolific.calls["change"]


def test_no_places_are_added_from_a_backup_or_a_folder_without_the_data(tmp_path, prolific):
    study = running(tmp_path / "live", prolific, budget=1000)
    back_up(study, tmp_path / "copy")
    said = command(open_study(tmp_path / "copy"), "prolific", "top-up", "--yes", ok=False)
    assert "This is a backup" in said
    settings = tomllib.loads((study.folder / "study.toml").read_text())
    empty = new_study(tmp_path / "laptop", recruitment=settings["recruitment"])
    assert "holds nobody" in command(empty, "prolific", "top-up", "--yes", ok=False)
    assert not prolific.calls["change"]


def test_the_token_is_never_stored_shown_or_sent_in_the_clear(drafted, prolific, monkeypatch):
    visitor = Lab(drafted).visitor(PROLIFIC_PID="a").complete()
    said = command(drafted, "prolific", "status") + str(visitor.welcome) + str(visitor.run)
    back_up(drafted, drafted.folder / "backups" / "one")
    stored = [path.read_bytes() for path in drafted.folder.rglob("*") if path.is_file()]
    assert TOKEN not in said and not any(TOKEN.encode() in content for content in stored)
    for wrong in "a-wrong-token", "a-wrong-token\nand more":  # the stand-in repeats it
        monkeypatch.setenv("PROLIFIC_TOKEN", wrong)
        said = command(drafted, "prolific", "status", ok=False)
        assert "PROLIFIC_TOKEN" in said and "a-wrong-token" not in said
    monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
    monkeypatch.setenv("PROLIFIC_API_URL", "no-scheme")
    assert "https://" in command(drafted, "prolific", "status", ok=False)
