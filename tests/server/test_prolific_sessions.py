"""Inviting and paying people for a later session, against a stand-in for Prolific."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from server.payments.budget import budget_problems
from server.payments.checks import code_problems, pay_problems
from server.payments.costs import money_figures
from server.state import PAUSED, set_state
from study.folder import open_study
from study.storage.database import snapshot, transaction
from tests.server.actors import Lab, prolific_link
from tests.server.payees import command
from tests.server.researcher import Researcher
from tests.server.test_prolific_listing import ONE_CONDITION, edit
from tests.server.test_sessions import SECOND, SECTIONS, TWO_SESSIONS, first_session, invited
from tests.studies import new_study

SPEND = "--yes", "--unreachable"


@pytest.fixture
def ready(tmp_path):
    """Four people can cost 4 x (3 + 1 + 2 + 0.80), which is 38.08 with fees."""
    sections = {"payment": SECTIONS["payment"], "recruitment": {"per_condition": 4}}
    study = new_study(tmp_path, design=ONE_CONDITION | TWO_SESSIONS, contact="a@b.org", **sections)
    (study.folder / "consent.md").write_text("Approved text.")
    table = '[recruitment.prolific]\naddress = "http://127.0.0.1"\nbudget = 38.08'
    return edit(study, "# [recruitment.prolific]", table)


class Launched:
    """Both studies are drafted, and the first is published."""

    def __init__(self, study, prolific):
        for step in ["draft"], ["draft", "--session", 2], ["publish", *SPEND]:
            command(study, "prolific", *step)
        self.study, self.prolific = open_study(study.folder), prolific
        self.lab, table = Lab(self.study), self.study.settings.recruitment.prolific
        self.ids = {1: table.study_id, 2: table.sessions[2].study_id}
        self.second = prolific.studies[self.ids[2]]
        self.group = prolific.groups[table.sessions[2].group_id]

    def take_part(self, person=None):
        """A newcomer takes the first session, and anybody else the second."""
        session = 2 if person else 1
        person, submission, link = self.prolific.take_place(self.ids[session], person)
        visitor = self.lab.visitor(**dict(parse_qsl(urlsplit(link).query)))
        visitor.complete() if session == 1 else visitor.arrive().begin().play().finish()
        self.prolific.hand_in(submission, visitor.see_ending().run["ending"]["code"])
        return person

    def run(self, name, *options, **more):
        return command(self.study, "prolific", name, "--session", 2, *options, **more)


@pytest.fixture
def launched(ready, prolific):
    return Launched(ready, prolific)


def test_the_first_draft_makes_all_codes_and_the_second_a_study_for_a_group(ready, prolific):
    assert "draft`" in command(ready, "prolific", "draft", "--session", 2, ok=False)
    before = (ready.folder / "study.toml").read_text().splitlines()
    command(ready, "prolific", "draft")
    codes = open_study(ready.folder).settings.recruitment.prolific.sessions[2]
    prolific.fail("create", ("after", "drop"))
    command(ready, "prolific", "draft", "--session", 2, ok=False)
    command(ready, "prolific", "draft", "--session", 2)
    after = iter((ready.folder / "study.toml").read_text().splitlines())
    assert all(line in after for line in before)
    study = edit(ready, "# [recruitment.plain]", "[recruitment.plain]")
    table, (first, second) = study.settings.recruitment.prolific, prolific.studies.values()
    assert (table.study_id, table.sessions[2].study_id) == (first["id"], second["id"])
    assert "Part 2 is 20 to 48 hours" in first["description"] and second["reward"] == 200
    assert [code["code"] for code in second["completion_codes"]] == [
        *map(codes.code, codes.outcomes)
    ]
    assert [each["selected_values"] for each in second["filters"]] == [[*prolific.groups]]
    assert "no session 3" in command(study, "prolific", "status", "--session", 3, ok=False)


def test_the_group_and_the_places_follow_who_is_due(launched, prolific):
    prompt, late = launched.take_part(), launched.take_part()
    made_up = first_session(launched.lab, **prolific_link()).link["PROLIFIC_PID"]
    assert "Not due yet: 2 people, the first of them in 20.0" in launched.run("publish", *SPEND)
    assert launched.second["status"] == "UNPUBLISHED"
    launched.lab.pass_hours(30)
    newer = launched.take_part()
    launched.run("publish", "--unreachable", typed="n\n", ok=False)
    assert not launched.group and "Due, and not yet invited: 2" in launched.run("status")
    with transaction(launched.study.engine) as db:
        set_state(db, PAUSED, True)
    launched.study = edit(launched.study, "budget = 38.08", "budget = 99")
    assert "Invited 2 people" in launched.run("publish", *SPEND)
    assert launched.group == {prompt, late} and launched.second["total_available_places"] == 2
    assert made_up not in launched.group

    launched.take_part(prompt)
    launched.lab.pass_hours(21)
    launched.run("top-up", *SPEND)
    assert launched.group == {newer} and launched.second["total_available_places"] == 2
    launched.take_part(newer)
    assert "Nobody new is due" in launched.run("publish", *SPEND) and not launched.group


def test_a_study_that_filled_is_opened_again_and_one_bad_id_keeps_nobody_out(launched, prolific):
    first = launched.take_part()
    launched.lab.pass_hours(21)
    gone, *others = (launched.take_part() for _ in range(3))
    launched.run("publish", *SPEND)
    launched.take_part(first)
    assert launched.second["status"] == "AWAITING REVIEW"
    launched.lab.pass_hours(21)
    prolific.unknown_people = {gone}
    assert f"{gone} could not be invited" in launched.run("publish", *SPEND, ok=False)
    assert all(prolific.is_offered(launched.ids[2], person) for person in others)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda it: it.second.update(filters=[]), "not limited to the participant group"),
        (lambda it: it.second.update(external_study_url="?PROLIFIC_PID="), "not lead to session 2"),
        (lambda it: edit(it.study, "base = 2.0", "base = 1.9"), "were promised £2.00"),
        (lambda it: edit(it.study, "budget = 38.08", "budget = 38"), "over recruitment.prolific"),
    ],
)
def test_nobody_is_invited_to_a_study_that_would_go_wrong(launched, spoil, complaint):
    launched.take_part()
    launched.lab.pass_hours(21)
    spoil(launched)
    assert complaint in launched.run("publish", *SPEND, ok=False)
    assert launched.second["status"] == "UNPUBLISHED" and not launched.group


def test_the_first_session_is_published_only_if_the_later_ones_can_be_paid(ready, prolific):
    command(ready, "prolific", "draft")
    edit(ready, "budget = 38.08", "budget = 38")
    said = command(ready, "prolific", "publish", *SPEND, ok=False)
    assert "at most 38.08 GBP with later sessions" in said and "over recruitment" in said
    edit(ready, "base = 2.0", "base = 1.5")
    assert "offers 2.00 for part 2" in command(ready, "prolific", "publish", *SPEND, ok=False)


def test_one_budget_holds_what_both_sessions_pay(launched, prolific):
    person = launched.take_part()
    launched.lab.pass_hours(21)
    launched.run("publish", *SPEND)
    launched.take_part(person)
    assert "Session 2 may still owe 1 person" in command(launched.study, "prolific", "pay", "--yes")
    assert prolific.bonuses == {person: [100]}
    edit(launched.study, "budget = 38.08", "budget = 9.51")
    assert "9.52" in launched.run("pay", "--yes", ok=False)
    edit(launched.study, "budget = 9.51", "budget = 9.52")
    launched.run("pay", "--yes")
    assert prolific.bonuses == {person: [100, 80]} and prolific.approved == {person: 2}


def test_a_bonus_is_not_called_missing_by_a_command_that_did_not_look(launched, prolific):
    launched.take_part()
    command(launched.study, "prolific", "pay", "--yes")
    launched.lab.pass_hours(2)
    prolific.settle()
    said = launched.run("pay", "--yes")
    assert "Session 1 has bonuses that were sent" in said and "--not-paid" not in said


def test_check_asks_for_each_sessions_own_pay_and_codes(tmp_path):
    table = {"completed": "ONE", "budget": 100}
    design, recruitment = ONE_CONDITION | TWO_SESSIONS, {"per_condition": 20, "prolific": table}
    study = new_study(tmp_path, design=design, recruitment=recruitment, payment={"base": 4})
    assert "sessions.2.completed is not set" in next(code_problems(study))
    assert "Session 2 has no pay" in next(pay_problems(study))
    assert not [*budget_problems(study)]
    with (tmp_path / "study.toml").open("a") as file:
        file.write(
            '[payment.sessions.2]\nbase = 2\n[recruitment.prolific.sessions.2]\ncompleted = "one"'
        )
    study = open_study(tmp_path)
    assert "is the same as recruitment.prolific.completed" in next(code_problems(study))
    assert "£120.00 if all come to every session" in next(budget_problems(study))


def test_by_hand_each_session_has_its_own_export_and_list(open_lab, tmp_path):
    lab, names = open_lab(**SECTIONS), [prolific_link(n)["PROLIFIC_PID"] for n in range(4)]
    for number in range(4):
        first_session(lab, **prolific_link(number))

    def compare(rows, *options, **more):
        lines = ["Participant id,Status,Completion code", *map(",".join, rows)]
        (tmp_path / "export.csv").write_text("\n".join(lines))
        export = "--prolific-export", tmp_path / "export.csv"
        return command(lab.study, "payments", *export, *options, **more)

    compare([(name, "AWAITING REVIEW", "ONE") for name in names[:3]])  # the last was made up
    lab.pass_hours(24)
    researcher = Researcher(lab)
    researcher.sign_in()
    assert f">{','.join(names[:3])}<" in researcher.get("sessions").text
    invited(lab, 0).arrive().begin().play().finish()
    invited(lab, 1).arrive().begin().play(1, SECOND // 4).withdraw()
    with snapshot(lab.study.engine) as db:
        projected = money_figures(db, lab.study.settings, wanted=10).projected_total_cents
    assert projected == round(3 * 400 + 280 + 70 + 0.8 * 280 + 10 * (400 + 0.8 * 280))

    second = [(names[0], "AWAITING REVIEW", "TWO"), (names[1], "RETURNED", "GONE")]
    assert "--session 2" in compare(second, ok=False)
    assert f"bulk approval: {names[0]}\n" in compare(second, "--session", 2)
    command(lab.study, "payments", "--session", 2)
    command(lab.study, "payments")
    later, first = (path.read_text() for path in sorted(lab.study.folder.glob("payments/*")))
    assert later == f"{names[0]},0.80\n{names[1]},0.70\n"
    assert first == "".join(f"{name},1.00\n" for name in names[:3])
    assert "--session" in command(lab.study, "payments", "--paid", names[0], ok=False)
    assert "0.80 GBP" in command(lab.study, "payments", "--paid", names[0], "--session", 2)
    assert "Nobody new is listed" in command(lab.study, "payments")
