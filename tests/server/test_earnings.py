"""Codes, part payments, hourly pay and the checks on them."""

import pytest

from server.admin.launch_check import problems
from server.payments.checks import advice
from server.payments.costs import describe_pay, money_figures
from server.recruiters import hand_in
from study.errors import UserError
from study.folder import open_study
from study.settings.recruitment import Outcome, Recruitment
from study.storage.database import snapshot
from tests.server.actors import MISS, Lab
from tests.server.payees import add_finishers, command
from tests.server.test_payments import export, listed, owed
from tests.studies import new_study

CODES = {"completed": "DONE", "failed_check": "CHECK", "withdrawn": "GONE"}
PROLIFIC = {"prolific": CODES}


def checked(study):
    return "\n".join(line for lines in problems(study).values() for line in lines)


def with_code(tmp_path, typed):
    new_study(tmp_path, recruitment=PROLIFIC)
    path = tmp_path / "study.toml"
    path.write_text(path.read_text().replace('"DONE"', typed))
    return open_study(tmp_path)


@pytest.mark.parametrize("typed", ["1234E567", "1234E5", "12.50", "inf"])
def test_a_code_that_toml_reads_as_a_float_is_refused(tmp_path, typed):
    with pytest.raises(UserError, match=r'completed = .*Put the code in "quotes"'):
        with_code(tmp_path, typed)


@pytest.mark.parametrize(("typed", "spoiled"), [("0xAB12", True), ("1_234", True), ("1234", False)])
def test_check_finds_a_code_that_toml_reads_as_other_digits(tmp_path, typed, spoiled):
    assert ("Put the code in" in checked(with_code(tmp_path, typed))) == spoiled


def test_every_unpaid_prolific_ending_asks_for_a_return_and_check_names_the_action(tmp_path):
    recruitment = Recruitment(prolific=CODES)
    asked = {
        outcome for outcome in Outcome if hand_in(outcome, recruitment, "prolific").must_return
    }
    assert asked == set(Outcome) - {Outcome.COMPLETED}
    said = " ".join(advice(new_study(tmp_path, recruitment=PROLIFIC)))
    assert '"Request a return" to the code for failed_check, withdrawn' in said


def test_withdrawing_after_a_failed_check_keeps_that_code(open_lab):
    lab = open_lab(recruitment=PROLIFIC, payment={"base": 5})
    visitor = lab.visitor(PROLIFIC_PID="a").arrive().consent().check(False).check(False)
    assert visitor.post("withdraw")["ending"]["code"] == "CHECK"
    assert visitor.post("withdraw")["ending"]["code"] == "CHECK"
    assert listed(lab.study) == {}


def test_withdrawing_at_trial_49_of_50_is_paid_for_49_trials(open_lab):
    lab = open_lab(recruitment=PROLIFIC, payment={"base": 5, "max_bonus": 1})
    visitor = lab.visitor(PROLIFIC_PID="a").start().play(1, 40).play(41, 49, **MISS)
    ending = visitor.post("withdraw")["ending"]
    assert (ending["code"], ending["bonus_cents"]) == ("GONE", 490 + 80)
    command(lab.study, "payments", "--prolific-export", export(lab.study, "a,RETURNED"))
    assert listed(lab.study) == {"prolific": "a,5.70\n"}
    with snapshot(lab.study.engine) as db:
        assert "part payment of £5.70, listed" in describe_pay(db, lab.study.settings, visitor.id)


def test_a_part_payment_never_comes_on_top_of_the_full_reward(tmp_path):
    lab = Lab(new_study(tmp_path, recruitment=PROLIFIC, payment={"base": 5, "max_bonus": 1}))
    for person in "approved", "waiting", "returned":
        lab.visitor(PROLIFIC_PID=person).start().play(1, 25).post("withdraw")
    path = export(lab.study, "approved,APPROVED\nwaiting,AWAITING REVIEW\nreturned,RETURNED")
    command(lab.study, "payments", "--prolific-export", path)
    assert listed(lab.study) == {"prolific": "approved,0.50\nreturned,3.00\n"}
    command(lab.study, "payments", "--prolific-export", export(lab.study, "returned,APPROVED"))
    assert "returned  it is 2.50 GBP too much" in command(lab.study, "payments")
    command(lab.study, "payments", "--not-paid", "returned")
    assert listed(lab.study) == {"prolific": "returned,0.50\n"}


@pytest.mark.parametrize(
    "edited", [{"base": 1, "max_bonus": 0, "pay_withdrawn": False}, {"base": 9, "max_bonus": 20}]
)
def test_an_edit_changes_nothing_for_those_who_have_enrolled(tmp_path, edited):
    lab = Lab(new_study(tmp_path, recruitment=PROLIFIC, payment={"base": 5, "max_bonus": 1}))
    lab.visitor(PROLIFIC_PID="finisher").complete()
    halfway = lab.visitor(PROLIFIC_PID="halfway").start().play(1, 25)
    lab = lab.restarted(payment=edited)
    assert halfway.follow(lab).arrive().welcome["study"]["max_bonus_cents"] == 100
    assert halfway.run["pays_part"] and halfway.withdraw().run["ending"]["bonus_cents"] == 300
    assert owed(lab.study) == (500, 100 + 300)


def test_somebody_on_the_consent_page_is_paid_what_that_page_was_given(tmp_path):
    lab = Lab(new_study(tmp_path, recruitment=PROLIFIC, payment={"base": 5, "max_bonus": 1.5}))
    early, greedy = (lab.visitor(PROLIFIC_PID=name).arrive() for name in ("early", "greedy"))
    lab = lab.restarted(payment={"max_bonus": 0.5})
    assert early.follow(lab).consent().check().play().finish().run["ending"]["bonus_cents"] == 150
    lab.visitor(PROLIFIC_PID="late").complete()
    assert listed(lab.study) == {"prolific": "early,1.50\nlate,0.50\n"}
    told = greedy.welcome["study"]
    told["consent_version"] = told["consent_version"].replace(".150.", ".950.")
    greedy.consent(status=409)


@pytest.mark.parametrize(("budget", "passes"), [(2500, False), (10_000, True)])
def test_check_holds_the_whole_design_to_the_budget(tmp_path, budget, passes):
    recruitment = {"per_condition": 400, "prolific": CODES | {"budget": budget}}
    design = {"curricula": ["blocked"], "rotations": ["unrotated"]}
    payment = {"base": 5, "max_bonus": 20}
    study = new_study(tmp_path, design=design, recruitment=recruitment, payment=payment)
    assert ("400 people can earn £10000.00" not in checked(study)) == passes


def test_part_payments_can_be_turned_off(tmp_path):
    lab = Lab(new_study(tmp_path, payment={"base": 5, "pay_withdrawn": False}))
    assert (
        not lab.visitor(PROLIFIC_PID="a")
        .start()
        .play(1, 49)
        .post("withdraw")["ending"]["bonus_cents"]
    )
    assert listed(lab.study) == {}


def test_hourly_pay_counts_neither_the_bonus_nor_those_who_rushed(tmp_path):
    study = new_study(tmp_path, recruitment=PROLIFIC, payment={"base": 2.75, "max_bonus": 2})
    add_finishers(study, ["a", "b"], hit_rate=lambda _: 0.5, minutes=30)
    add_finishers(study, ["x", "y", "z"], hit_rate=lambda _: 0, minutes=3, median_rt_ms=50)
    command(
        study,
        "payments",
        "--prolific-export",
        export(study, "a,APPROVED\nb,RETURNED\nx,ACTIVE\ny,APPROVED"),
    )
    with snapshot(study.engine) as db:
        figures = money_figures(db, study.settings, wanted=10)
    assert (round(figures.hourly_base_cents), figures.below_minimum) == (550, True)
    # a is owed a bonus, b both, x base pay, y nothing, and Prolific has never heard of z.
    assert (figures.people_to_pay, figures.base_owed_cents) == (3, 550)
    assert (figures.bonuses_owed_cents, figures.returned_with_data) == (200, 1)
    assert figures.projected_total_cents == 4 * 275 + 200 + 10 * (275 + 50)


@pytest.mark.parametrize(
    ("currency", "base", "complaint"),
    [("GBP", 2, None), ("GBP", 1.99, "Pay 2.00"), ("usd", 2.5, "Pay 2.67"), ("EUR", 9, '"GBP" or')],
)
def test_check_holds_base_pay_to_prolifics_minimum(tmp_path, currency, base, complaint):
    payment = {"currency": currency, "base": base, "max_bonus": 5, "minutes": 20}
    found = problems(new_study(tmp_path, recruitment=PROLIFIC, payment=payment))["Pay"]
    assert [complaint in line for line in found] == ([True] if complaint else [])


def test_after_a_pilot_check_uses_the_time_that_people_took(tmp_path):
    study = new_study(tmp_path, recruitment=PROLIFIC, payment={"base": 2.5, "minutes": 20})
    add_finishers(study, "abcde", minutes=29.99)
    assert "£5.00 an hour at the usable finishers' median 30 minutes" in checked(study)
