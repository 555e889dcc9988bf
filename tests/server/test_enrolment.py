from server.keys import Purpose
from server.rehearsal.bot import DEVICE
from study.storage import tables
from tests.server.actors import PROLIFIC_ID, prolific_link

SONA = {"survey_code": "4711"}
RECRUITERS = {
    "prolific": {"completed": "DONE", "failed_check": "SORRY"},
    "connect": {"completed": "C-DONE", "redirect": "https://connect.example/done"},
    "sona": {
        "site": "https://school.example/default.aspx?logout=Y",
        "experiment_id": 12,
        "credit_token": "t0k",
    },
}


def test_nothing_is_stored_before_consent_and_no_condition_before_the_check(lab):
    before = lab.everything()
    person = lab.visitor(**prolific_link()).arrive()
    assert lab.everything() == before
    assert person.consent().condition == (None, None)
    assert lab.rows(tables.trials) == []
    assert person.check().run["stage"] == "task"
    assert len(lab.rows(tables.trials)) == 50


def test_the_consent_text_that_was_shown_is_recorded(lab):
    early = lab.visitor().arrive()
    (lab.study.folder / "consent.md").write_text("New <script>x</script> **terms**")
    edited = lab.restarted()
    late = edited.visitor().start()
    early.follow(edited).consent()
    texts = {row.version: row.text for row in lab.rows(tables.consents)}
    assert texts[early.row.consent].startswith("# Taking part")
    assert texts[late.row.consent].startswith("New")
    assert late.welcome["study"]["consent_html"] == (
        "<p>New &lt;script&gt;x&lt;/script&gt; <strong>terms</strong></p>\n"
    )


def test_every_click_on_a_link_is_the_same_participant(lab):
    person = lab.visitor(**prolific_link()).start()
    first = person.id
    assert person.arrive().consent().check().id == first
    assert len(lab.rows(tables.participants)) == 1


def test_a_recruiters_id_alone_opens_nobodys_run(lab):
    for link in prolific_link(), {"survey_code": "123456"}, {"participant": "lab-7"}:
        lab.visitor(**link).start()
        guess = {name: "9" * 24 if name == "SESSION_ID" else value for name, value in link.items()}
        for attempt in guess, dict([next(iter(link.items()))]):
            stranger = lab.visitor().arrive()
            stranger.link = attempt
            assert "another browser" in stranger.post("arrive", {"link": attempt}, 403)["error"]
            stranger.consent(status=403)


def test_a_short_session_id_is_no_key(lab):
    link = {"PROLIFIC_PID": PROLIFIC_ID, "SESSION_ID": "1"}
    lab.visitor(**link).start()
    lab.visitor().post("arrive", {"link": link}, 403)


def test_another_browser_resumes_with_the_whole_link_or_one_from_the_researcher(lab):
    person = lab.visitor(**prolific_link()).start().play(1, 7)
    key = lab.app.config["SITE"].keys.make(Purpose.RESUMING, person.id)
    for link in prolific_link(), {"resume": key}:
        run = lab.visitor(**link).arrive().run
        assert (run["participant"], run["next_trial"]) == (person.id, 8)
    lab.visitor().post("arrive", {"link": {"resume": person.run["token"]}}, 403)


def test_a_bad_id_gets_a_page_that_says_what_to_do(lab):
    for value, cause in [
        ("{{%PROLIFIC_PID%}}", "not filled in"),
        ("", "not filled in"),
        ("a" * 5000, "up to 64"),
        ("=cmd()", "up to 64"),
    ]:
        error = lab.visitor().post("arrive", {"link": {"PROLIFIC_PID": value}}, 400)["error"]
        assert cause in error and "Go back" in error


def test_setting_up_a_recruiter_closes_every_other_way_in(open_lab):
    lab = open_lab(recruitment={"prolific": RECRUITERS["prolific"]})
    for link in {}, {"participant": "x"}:
        assert "lacks the id" in lab.visitor().post("arrive", {"link": link}, 403)["error"]
    lab = lab.restarted(recruitment={"plain": {}})
    assert lab.visitor().start().run["stage"] == "task"
    assert "no completion code" in lab.visitor().post("arrive", {"link": SONA}, 403)["error"]


def test_a_plain_link_can_end_with_a_code_or_an_address_and_shows_the_participant_id(open_lab):
    lab = open_lab(recruitment={"plain": {"completed": "THANKS"}})
    person = lab.visitor().complete()
    told = person.run["ending"]
    assert (told["code"], told["redirect"], person.id in told["message"]) == ("THANKS", None, True)
    lab = lab.restarted(recruitment={"plain": {"redirect": "https://survey.example/next"}})
    told = lab.visitor(participant="seat-2").complete().run["ending"]
    assert told["redirect"] == "https://survey.example/next"


def test_an_id_in_another_letter_case_is_the_same_person(lab):
    person = lab.visitor(PROLIFIC_PID="abc", SESSION_ID="s" * 24).start()
    assert lab.visitor(PROLIFIC_PID="ABC", SESSION_ID="s" * 24).arrive().id == person.id


def test_without_its_cookie_a_browser_is_told_why_it_cannot_start(lab):
    form = {"link": {}, "consent_version": "x", "device": DEVICE.model_dump()}
    assert "Allow cookies" in lab.visitor().post("enrol", form, 400)["error"]


def test_each_recruiter_gets_its_own_completion(open_lab):
    lab = open_lab(recruitment=RECRUITERS)
    for link, code, redirect in [
        (prolific_link(), "DONE", "https://app.prolific.com/submissions/complete?cc=DONE"),
        ({"participantId": "AB12", "assignmentId": "x"}, None, "https://connect.example/done"),
        (
            SONA,
            None,
            "https://school.example/webstudy_credit.aspx"
            "?experiment_id=12&credit_token=t0k&survey_code=4711",
        ),
    ]:
        ending = lab.visitor(**link).complete().run["ending"]
        assert (ending["outcome"], ending["code"], ending["redirect"]) == (
            "completed",
            code,
            redirect,
        )


def test_failing_the_check_twice_ends_the_study_without_a_condition(open_lab):
    lab = open_lab(recruitment=RECRUITERS)
    person = lab.visitor(**prolific_link()).arrive().consent()
    assert "return your submission" in person.welcome["study"]["declined"]["message"]
    assert person.check(right=False).check(right=False, attempt=1).run["stage"] == "check"
    assert person.check(right=False).run["ending"]["code"] == "SORRY"
    assert person.arrive().check().run["ending"]["outcome"] == "failed_check"
    assert (person.condition, person.run["debrief_html"]) == ((None, None), None)
