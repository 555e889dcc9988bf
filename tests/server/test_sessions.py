"""Studies with a later session: when it opens, who may begin it, and what each visitor is told."""

import json
from collections import Counter

import pytest

from analysis.hypotheses import hypotheses
from analysis.trials import load_trials
from server.participants.answer_files import import_answers
from server.participants.links import session_query
from server.participants.sessions import due, undebriefed
from server.rehearsal.seeded import add_seeded_participants
from study.storage import tables
from study.storage.database import snapshot
from tests.server.actors import MISS, Lab, answer, prolific_link
from tests.server.researcher import Researcher
from tests.studies import new_study

LATER = {"teach": "none", "after_hours": [20, 48]}
TWO_SESSIONS = {"stages": [{"name": "today"}, {"name": "tomorrow"} | LATER]}
FIRST, SECOND = 25, 16
"""The trials in each session."""
CODES = {"completed": "TWO", "withdrawn": "GONE", "too_early": "EARLY", "too_late": "LATE"}
TABLE = {"completed": "ONE", "sessions": {2: CODES | {"never_began": "NEVER"}}}
SECTIONS = {
    "design": TWO_SESSIONS,
    "recruitment": {"prolific": TABLE, "plain": TABLE},
    "payment": {"base": 3, "max_bonus": 1, "sessions": {2: {"base": 2, "max_bonus": 0.8}}},
}


@pytest.fixture
def lab(tmp_path):
    return Lab(new_study(tmp_path, **SECTIONS))


def first_session(lab, **link):
    return lab.visitor(**link).complete().see_ending()


def invited(lab, number=0, submission="a" * 24, session=2):
    """A new browser, which follows the link of a later session's study on Prolific."""
    key = session_query(lab.app.config["SITE"], session).removeprefix("session=")
    ids = {"STUDY_ID": f"study-{session}", "SESSION_ID": submission}
    return lab.visitor(**prolific_link(number) | ids, session=key)


def refusal(visitor):
    return visitor.post("arrive", {"link": visitor.link}, 403)["error"]


def turned_away(visitor):
    closed = visitor.arrive().welcome["closed"]
    assert visitor.run is None
    return closed["outcome"], closed["code"]


def listed(lab, people, *session):
    with snapshot(lab.study.engine) as db:
        return [row.participant for row in people(db, *session)]


def test_a_session_is_held_back_until_it_is_begun_in_time(open_lab):
    lab = open_lab(**SECTIONS)
    person, late = lab.visitor().start(), first_session(lab)
    assert [trial["trial"] for trial in person.run["trials"]] == list(range(1, FIRST + 1))
    second = {"answers": [answer(FIRST + n, **MISS) for n in range(1, SECOND + 1)]}
    person.begin(status=409).post("answers", second, 400)
    person.play().finish().see_ending()

    lab.pass_hours(19.9)
    assert listed(lab, due, 2) == [] and person.arrive().run["stage"] == "ended"
    person.begin(status=409)
    lab.pass_hours(0.2)
    assert listed(lab, due, 2) == [late.id, person.id]
    assert (person.arrive().run["stage"], person.run["trials"]) == ("returning", [])
    person.post("answers", second, 400)
    trials = person.begin().begin().run["trials"]
    assert (len(trials), trials[0]["round"], trials[0]["pause_s"]) == (SECOND, 1, 0)

    lab.pass_hours(28)
    assert listed(lab, due, 2) == []
    late.begin(status=409)
    person.post("finish", {"replies": ["", ""]}, 409)
    person.arrive().post("answers", second)
    ending = person.finish().run["ending"]
    assert (ending["code"], ending["found"], ending["bonus_cents"]) == ("TWO", 0, 0)
    assert lab.rows(tables.identities, participant=person.id)[0].hit_rate == 1


def test_each_sessions_pay_is_told_first_and_the_questions_and_debrief_come_last(lab):
    person = lab.visitor().arrive()
    told = person.welcome["study"]["sessions"]
    terms = [(s["after_hours"], s["base_cents"], s["max_bonus_cents"]) for s in told]
    assert terms == [(None, 300, 100), ([20, 48], 200, 80)]
    run = person.complete().see_ending().run
    assert (run["ending"]["code"], run["ending"]["bonus_cents"]) == ("ONE", 100)
    assert run["debrief_html"] is None and person.row.questionnaire is None
    lab.pass_hours(24)
    assert person.arrive().welcome["study"]["max_bonus_cents"] == 80
    run = person.begin().play().finish(["by rows", ""]).run
    assert run["ending"]["bonus_cents"] == 80 and run["ending"]["next_session"] is None
    assert run["debrief_html"] and "by rows" in person.row.questionnaire.values()


def test_a_personal_link_works_in_any_browser_and_ends_with_the_debrief(lab):
    person = first_session(lab)
    link, ended = person.personal_link(), person.row.finished_at
    early = lab.visitor(**link).arrive().run
    assert (early["ending"]["code"], early["debrief_html"]) == ("EARLY", None)
    assert early["ending"]["next_session"]["opens_at"] == pytest.approx(ended + 20 * 3600, abs=1)
    lab.pass_hours(24)
    assert lab.visitor(**link).arrive().run["stage"] == "returning"
    lab.pass_hours(30 * 24)
    assert listed(lab, undebriefed) == [person.id]
    late = lab.visitor(**link).arrive().see_ending().run
    assert late["ending"]["code"] == "LATE" and late["debrief_html"]
    assert listed(lab, undebriefed) == []
    assert "incomplete" in refusal(lab.visitor(come_back=link["come_back"][:-4]))


def test_nobody_is_led_past_a_code_that_they_have_not_seen(lab):
    person = lab.visitor().start().play()
    lab.pass_hours(24)
    ending = person.arrive().run["ending"]
    assert (ending["code"], ending["next_session"]["state"]) == ("ONE", "due")
    assert person.see_ending().arrive().run["stage"] == "returning"


def test_a_prolific_id_opens_a_later_session_only_with_its_key_and_only_once(lab):
    person = first_session(lab, **prolific_link())
    lab.pass_hours(24)
    link = invited(lab).link
    for changed in {"session": "2"}, {"session": "2-" + "0" * 32}, {"SESSION_ID": "short"}:
        refusal(lab.visitor(**link | changed))
    refusal(lab.visitor(**{name: link[name] for name in link if name != "session"}))
    assert lab.rows(tables.later_identities) == []

    assert invited(lab).arrive().id == person.id
    assert "another browser" in refusal(invited(lab, submission="b" * 24))
    assert invited(lab).arrive().begin().play().finish().run["ending"]["code"] == "TWO"
    assert "another browser" in refusal(invited(lab, submission="b" * 24))
    person.link = link | {"STUDY_ID": "a-copy", "SESSION_ID": "c" * 24}
    assert "already completed" in refusal(person)
    assert lab.rows(tables.later_identities)[0].listing == "study-2"


def test_on_prolific_no_other_link_begins_a_session_or_gives_its_codes(lab):
    person = first_session(lab, **prolific_link())
    elsewhere = lab.visitor(**person.personal_link())
    ending = elsewhere.arrive().run["ending"]
    assert (ending["outcome"], ending["code"]) == ("too_early", None)
    assert "return your submission" not in ending["message"]
    lab.pass_hours(24)
    for visitor in person, elsewhere:
        ending = visitor.arrive().run["ending"]
        assert (ending["code"], ending["next_session"]["by_recruiter"]) == ("ONE", True)


def test_whoever_cannot_take_a_session_gets_its_code_and_nothing_that_opens_a_run(lab):
    first_session(lab, **prolific_link(0))
    lab.visitor(**prolific_link(1)).start().play(1, 3)
    first_session(lab, **prolific_link(2)).withdraw()
    early, stranger = invited(lab), invited(lab, 9)
    assert turned_away(early) == ("too_early", "EARLY")
    assert early.welcome["closed"]["next_session"]["link"] is None
    assert early.welcome["debrief_html"] is None
    assert turned_away(invited(lab, 1)) == turned_away(stranger) == ("never_began", "NEVER")
    assert turned_away(invited(lab, 2)) == ("withdrawn", "GONE")
    stranger.consent(status=403)
    lab.pass_hours(49)
    assert turned_away(early) == ("too_late", "LATE") and early.welcome["debrief_html"]
    assert len(lab.rows(tables.participants)) == 3 and lab.rows(tables.later_identities) == []


def test_with_signed_links_the_key_is_not_enough(tmp_path, prolific):
    address = "https://lab.invalid/"
    table = TABLE | {"address": address, "signed_links": True}
    lab = Lab(new_study(tmp_path, **SECTIONS | {"recruitment": {"prolific": table}}))
    ids = prolific_link() | {"STUDY_ID": "study-1"}
    person = first_session(lab, **ids, prolific_token=prolific.sign(address, ids))
    lab.pass_hours(24)
    visitor = invited(lab)
    assert "could not confirm" in refusal(visitor)
    visitor.link["prolific_token"] = prolific.sign(address, {n: visitor.link[n] for n in ids})
    assert visitor.arrive().id == person.id
    assert invited(lab).arrive().id == person.id  # after the signature has expired


def test_a_withdrawal_erases_every_session_and_keeps_the_pay(lab):
    people = [first_session(lab, **prolific_link(n)) for n in range(3)]
    overnight = people[0].withdraw().run
    assert (overnight["ending"]["code"], overnight["ending"]["bonus_cents"]) == ("ONE", 100)
    assert overnight["debrief_html"] and overnight["ending"]["next_session"] is None
    lab.pass_hours(24)
    assert invited(lab, 1).arrive().withdraw().run["ending"]["code"] == "GONE"
    halfway = invited(lab, 2).arrive().begin().play(1, SECOND // 2).withdraw().run["ending"]
    assert (halfway["code"], halfway["bonus_cents"]) == ("GONE", (200 + 80) // 2)
    assert people[0].begin().run["stage"] == "ended"
    assert not any(map(lab.rows, (tables.trials, tables.responses, tables.later_sessions)))
    assert [row.hit_rate for row in lab.rows(tables.identities)] == [1, 1, 1]


def test_a_third_session_counts_from_the_end_of_the_second(tmp_path):
    design = {"stages": [*TWO_SESSIONS["stages"], {"name": "after"} | LATER]}
    lab = Lab(new_study(tmp_path, design=design))
    for number in 0, 1:
        first_session(lab, **prolific_link(number))
    lab.pass_hours(40)
    assert turned_away(invited(lab, session=3))[0] == "never_began"
    second = invited(lab).arrive().begin().play().finish().begin(3, status=409)
    assert second.run["debrief_html"] is None
    lab.pass_hours(19)
    assert turned_away(invited(lab, session=3))[0] == "too_early"
    assert turned_away(invited(lab, 1, session=3))[0] == "too_late"
    lab.pass_hours(2)
    third = invited(lab, submission="b" * 24, session=3).arrive().begin(3).play().finish()
    assert third.run["debrief_html"] and third.row.answered == FIRST + 2 * SECOND


def test_an_answer_file_is_dated_from_the_start_of_its_session(lab):
    person = first_session(lab)
    lab.pass_hours(24)
    person.arrive().begin()
    lab.pass_hours(100)
    file = {"format": "curriculab-answers-1", "token": person.run["token"]}
    file["answers"] = [answer(FIRST + n) for n in range(1, SECOND + 1)]
    assert import_answers(lab.study, "file", json.dumps(file).encode()).added == SECOND
    [session] = lab.rows(tables.later_sessions)
    assert session.finished_at - session.started_at == pytest.approx(SECOND * (0.9 + 0.4))


def test_the_dashboard_counts_and_lists_who_is_where(open_lab):
    lab = open_lab(**SECTIONS)
    people = {"late": first_session(lab, **prolific_link(0))}
    lab.pass_hours(25)
    people |= {state: first_session(lab) for state in ("left", "taking part", "done")}
    people["due"] = first_session(lab, **prolific_link(1))
    lab.pass_hours(25)
    people["left"].arrive().begin().post("leave")
    people["taking part"].arrive().begin().play(1, 2)
    people["done"].arrive().begin().play()
    people["waiting"] = first_session(lab)
    lab.visitor().start()
    researcher = Researcher(lab)
    researcher.sign_in()
    shown = researcher.figures()
    assert (shown["taking part now"], shown["code not seen"], shown["usable"]) == (2, 1, 6)
    for state, person in people.items():
        assert shown[f"2: {state}"] == 1
        page = researcher.get(f"participants?session=2: {state}").text
        assert [other for other in people.values() if other.id in page] == [person]
        assert f">{state}</span>" in researcher.get(f"participant?id={person.id}").text
    is_due, _, missed = researcher.get("sessions").text.partition("missed a session")
    assert prolific_link(1)["PROLIFIC_PID"] in is_due and prolific_link(0)["PROLIFIC_PID"] in missed
    assert session_query(lab.app.config["SITE"], 2) in is_due
    finished = [line[-1] for line in researcher.get("participants.csv").text.splitlines()[1:]]
    assert Counter(finished) == {"0": 1, "1": 5, "2": 1}


def test_an_overnight_effect_is_found_with_30_percent_not_returning(tmp_path):
    """A rule outlasts the wait, and cues that were learned by heart do not."""
    stages = [
        {"name": "rule", "rounds": 4, "test": []},
        {"name": "drill", "repeats": 2, "order": "interleaved", "test": ["study"]},
        {"name": "later", "teach": "none", "test": ["study"], "after_hours": [96, 120]},
    ]
    design = {"curricula": ["aligned", "misaligned"], "rotations": ["unrotated"], "stages": stages}
    planned = {"contrast": "aligned-misaligned", "rotation": "unrotated", "cues": "study"}
    plan = [planned | {"expect": "positive", "stage": stage} for stage in ("drill", "later")]
    study = new_study(tmp_path, design=design, analysis={"hypotheses": plan})
    add_seeded_participants(study, 80, no_return=0.3)
    returned = sum(bool(row.finished_at) for row in Lab(study).rows(tables.later_sessions))
    same_day, later = hypotheses(load_trials(study), study.settings).itertuples()
    assert (same_day.n, later.n) == (80, returned) and 44 <= returned <= 68
    assert later.conclusion == "supported" and later.estimate > same_day.estimate
