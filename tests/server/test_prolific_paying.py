"""`prolific pay`, held to the stand-in's own account of who was paid what."""

import multiprocessing
import os
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest

from server.payments import home, ledger, payer, paying
from server.payments.payer import Payer
from server.payments.review import review
from server.recruiters.prolific import api
from server.recruiters.prolific.api import ProlificApi
from study.errors import UserError
from study.folder import open_study
from tests.server.actors import Lab
from tests.server.payees import add_finishers, command, session_of
from tests.server.test_payments import export, owed
from tests.studies import new_study


def bonus_of(person):
    """In cents, and different from one person to the next."""
    return 2 * (1 + int(person[2:]) % 100)


def paying_study(folder, prolific, count, database_url=None, **table):
    table |= {"completed": "DONE", "withdrawn": "GONE", "study_id": "main"}
    sections = {"recruitment": {"prolific": table}, "payment": {"base": 4, "max_bonus": 2}}
    study = new_study(folder, database_url=database_url, **sections)
    prolific.add_study("main", places=500, reward=400)
    people = [f"id{number}" for number in range(count)]
    add_finishers(study, people, "main", hit_rate=lambda person: bonus_of(person) / 200)
    for person in people:
        prolific.add_submission("main", person, "AWAITING REVIEW", session_of(person))
    return study, people


def pay(study, *options, ok=True):
    return command(study, "prolific", "pay", "--yes", *options, ok=ok)


def needing_a_look(said):
    return set(re.findall(r"^  (id\d+)  \d", said, re.MULTILINE))


def assert_each_paid_once(prolific, people):
    assert prolific.approved == Counter(people)
    assert prolific.bonuses == {person: [bonus_of(person)] for person in people}


def an_hour_passes(monkeypatch):
    later = ledger.time() + 3601
    for module in ledger, home, payer:
        monkeypatch.setattr(module, "time", lambda: later)


def pay_in_a_process(folder, environment):
    api.sleep = lambda _: None
    os.environ.update(environment)
    pay(open_study(folder))


def test_450_people_are_each_paid_once_though_the_command_is_killed_at_every_step(
    tmp_path, prolific, monkeypatch
):
    study, people = paying_study(tmp_path, prolific, 450)
    launcher = multiprocessing.get_context("forkserver")  # which imports everything only once
    launcher.set_forkserver_preload([__name__])

    def run_until(call, acted):
        """SIGKILL the real command while it waits for this call's reply."""

        def kill(name):
            if name == call:
                process.kill()
                return ("after", "drop") if acted else "drop"
            return None

        prolific.fault = kill
        process = launcher.Process(target=pay_in_a_process, args=[tmp_path, dict(os.environ)])
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        with prolific.lock:
            prolific.fault = lambda name: None

    run_until("list_submissions", acted=False)
    run_until("detail", acted=False)
    run_until("approve", acted=False)
    run_until("approve", acted=True)
    prolific.settle()
    run_until("set_up", acted=True)
    assert not prolific.calls["pay"]
    run_until("pay", acted=True)  # the first 200, whom Prolific will pay in a while
    run_until("pay", acted=False)  # the next 200, whom it will not

    prolific.fail("list_submissions", 429, None, 400, 503)
    prolific.fail("detail", "drop", 500, 429)
    prolific.fail("set_up", 502, ("after", "drop"))
    assert needing_a_look(pay(study, ok=False)) == set(people[:400])
    prolific.settle()
    said = pay(study, ok=False)
    assert needing_a_look(said) == set(people[200:400]) == set(people) - prolific.bonuses.keys()

    (batch,) = set(re.findall(r"--not-paid ([\d-]+)", said))
    assert "may yet be paid" in pay(study, "--not-paid", batch, ok=False)
    an_hour_passes(monkeypatch)
    pay(study, "--not-paid", batch)
    prolific.settle()
    assert "Nobody is waiting" in pay(study)
    assert_each_paid_once(prolific, people)


def test_under_random_faults_everybody_is_paid_once_or_named(
    tmp_path, prolific, monkeypatch, database_url
):
    monkeypatch.setattr(paying, "MAX_BONUSES", 2)
    study, people = paying_study(tmp_path, prolific, 16, database_url)
    rng = Random(1 if database_url else 2)
    faults = [400, 429, 500, 503, "drop", ("after", "drop"), ("after", 504)]
    rates = {"pay": 0.6, "approve": 0.6, "set_up": 0.2}
    prolific.fault = lambda call: (
        rng.choice(faults) if rng.random() < rates.get(call, 0.02) else None
    )
    for _ in range(8):
        pay(study, ok=None)
        if rng.random() < 0.5:
            prolific.settle()
    prolific.fault = lambda call: None
    prolific.settle()
    pay(study, ok=None)
    prolific.settle()
    named = needing_a_look(pay(study, ok=None))
    assert prolific.approved == Counter(people) and 0 < len(named) < len(people)
    assert prolific.bonuses == {p: [bonus_of(p)] for p in people if p not in named}


@pytest.mark.parametrize(("call", "tries"), [("pay", 1), ("change", 0)])
def test_a_refused_payment_is_not_retried_and_stays_owed(tmp_path, prolific, call, tries):
    study, people = paying_study(tmp_path, prolific, 3)
    prolific.fail(call, 400)
    assert "still owed" in pay(study, ok=False) and prolific.calls["pay"] == tries
    pay(study)
    assert_each_paid_once(prolific, people)


@pytest.mark.parametrize("fault", ["drop", 502])
def test_after_a_lost_reply_prolific_is_asked_what_was_paid(tmp_path, prolific, fault):
    study, people = paying_study(tmp_path, prolific, 3)
    prolific.moment = prolific.minutes = 0
    prolific.fail("pay", ("after", fault))
    prolific.fail("read", 429, 503)
    assert "has taken batch" in pay(study) and prolific.calls["pay"] == 1
    assert prolific.waits == [7, 2]  # as long as it asks, or else longer each time
    assert_each_paid_once(prolific, people)


def test_a_bonus_that_was_accepted_and_never_paid_is_named(tmp_path, prolific, monkeypatch):
    study, people = paying_study(tmp_path, prolific, 2)
    pay(study)
    assert "has yet to show: 2" in command(study, "prolific", "status")
    an_hour_passes(monkeypatch)
    assert needing_a_look(command(study, "prolific", "status")) == set(people)


def test_nothing_is_spent_without_a_yes(tmp_path, prolific):
    study, _ = paying_study(tmp_path, prolific, 2)
    said = command(study, "prolific", "pay", typed="n\n", ok=False)
    assert "2 people, for 8.00 GBP" in said and "0.06 GBP to 2" in said and "11.28 GBP" in said
    assert not prolific.calls.keys() & {"approve", "set_up", "pay"}
    assert "to 2 people" in command(study, "payments", "--dry-run")


def test_lists_and_the_api_never_pay_each_others_bonuses(tmp_path, prolific):
    study, _ = paying_study(tmp_path, prolific, 1)
    command(study, "payments")
    add_finishers(study, ["late"], "main")
    prolific.add_submission("main", "late", "AWAITING REVIEW")
    said = pay(study)
    assert needing_a_look(said) == {"id0"} and prolific.bonuses == {"late": [200]}
    assert prolific.approved == Counter(["id0", "late"])
    assert "Nobody new is listed" in command(study, "payments")
    batch = re.search(r"taken batch ([\d-]+)", said)[1]
    assert "no unpaid list for batch" in command(study, "payments", "--reprint", batch, ok=False)
    assert owed(study) == (0, 2)
    prolific.paste("main", next((tmp_path / "payments").iterdir()).read_text())
    prolific.settle()
    command(study, "prolific", "status")
    assert owed(study) == (0, 0)


def test_only_those_who_finished_this_listing_are_approved_and_nobody_is_rejected(
    tmp_path, prolific
):
    study, _ = paying_study(tmp_path, prolific, 1)
    lab = Lab(study)

    def visitor(person, status, listing="main"):
        prolific.add_submission("main", person, status, session_of(person + "main"))
        link = {"STUDY_ID": listing, "SESSION_ID": session_of(person + listing)}
        return lab.visitor(PROLIFIC_PID=person, **link)

    visitor("excluded", "AWAITING REVIEW").complete(rt_ms=1.0)
    visitor("erased", "AWAITING REVIEW").complete().post("withdraw")
    visitor("halfway", "RETURNED").start().play(1, 25).post("withdraw")
    visitor("undecided", "AWAITING REVIEW").start().play(1, 25).post("withdraw")
    visitor("partway", "AWAITING REVIEW").start().play(1, 10)
    visitor("pilot", "AWAITING REVIEW", listing="pilot").complete()
    visitor("slow", "TIMED-OUT").complete()
    visitor("odd", "UNKNOWN").complete()
    visitor("ghost", "AWAITING REVIEW")
    lab.visitor(PROLIFIC_PID="madeup", STUDY_ID="main").complete()

    said = pay(study)
    assert prolific.approved == Counter(["id0", "excluded", "erased"])
    assert prolific.bonuses == {"id0": [2], "excluded": [200], "erased": [200], "halfway": [300]}
    named = {"undecided", "partway", "pilot", "slow", "odd", "ghost", "madeup"}
    assert set(re.findall(r"^  (\w+)  ", said, re.MULTILINE)) == named
    assert "REJECTED" not in {each["status"] for each in prolific.submissions.values()}


def test_another_studys_export_with_one_of_our_people_changes_nothing(tmp_path, prolific):
    study, people = paying_study(tmp_path, prolific, 3)
    other = export(study, "abc,id1,APPROVED", header="Submission id,Participant id,Status")
    assert "Is it this study's export?" in command(study, "payments", "--prolific-export", other)
    pay(study)
    assert_each_paid_once(prolific, people)


def test_a_pilot_that_was_left_unpaid_is_named(tmp_path, prolific):
    study, people = paying_study(tmp_path, prolific, 1)
    add_finishers(study, ["early", "earlier"], "pilot")
    assert "Your study pilot may still owe 2 people" in pay(study)
    assert_each_paid_once(prolific, people)


def test_somebody_who_returns_the_study_meanwhile_holds_nobody_up(tmp_path, prolific):
    study, people = paying_study(tmp_path, prolific, 3)

    def return_it(call):
        if call == "approve":
            prolific.submissions[session_of("id2")]["status"] = "RETURNED"

    prolific.fault = return_it
    assert "id2  their status has just changed" in pay(study, ok=False)
    assert_each_paid_once(prolific, people[:2])


def test_a_bonus_that_was_paid_on_the_site_is_not_paid_again(tmp_path, prolific):
    study, _ = paying_study(tmp_path, prolific, 3)
    prolific.paste("main", "id1,0.04\nid2,0.50")
    prolific.settle()
    assert "id2  already has another bonus on Prolific: £0.50" in pay(study)
    assert prolific.bonuses == {"id0": [2], "id1": [4], "id2": [50]}
    assert "0.06 GBP to 1 person" in command(study, "payments")


def test_a_busy_wallet_is_asked_again(tmp_path, prolific):
    study, people = paying_study(tmp_path, prolific, 3)
    prolific.fail("pay", 429, 429)
    pay(study)
    assert_each_paid_once(prolific, people)


def test_bonuses_wait_for_a_status_that_is_changing_and_say_so_if_it_never_does(tmp_path, prolific):
    study, people = paying_study(tmp_path, prolific, 3)
    prolific.moment = 600
    assert "id2  their status has just changed" in pay(study, ok=False)
    assert "id2  processing" in pay(study, ok=False) and not prolific.bonuses
    prolific.settle()
    pay(study)
    assert_each_paid_once(prolific, people)


def test_an_approval_while_the_question_waits_stops_a_part_payment(tmp_path, prolific, monkeypatch):
    study, _ = paying_study(tmp_path, prolific, 1)
    link = {"PROLIFIC_PID": "left", "STUDY_ID": "main", "SESSION_ID": session_of("left")}
    Lab(study).visitor(**link).start().play(1, 40).withdraw()
    submission = prolific.add_submission("main", "left", "RETURNED", session_of("left"))
    monkeypatch.setattr("typer.confirm", lambda *_, **__: prolific.approve_on_the_site(submission))
    assert "left  their status has just changed" in command(study, "prolific", "pay", ok=False)
    pay(study)
    assert prolific.bonuses["left"] == [160]  # the bonus for 40 hits, and none of the reward


def test_nothing_is_paid_or_listed_beyond_the_budget(tmp_path, prolific):
    # 1.4 x (3 rewards of 4.00, and bonuses of 0.12) = 16.97
    study, people = paying_study(tmp_path, prolific, 3, budget=16.96)
    for action in ["prolific", "pay", "--yes"], ["payments"]:
        assert "cost to £16.97" in command(study, *action, ok=False)
    assert not prolific.approved and not (tmp_path / "payments").exists()
    path = tmp_path / "study.toml"
    path.write_text(path.read_text().replace("16.96", "16.97"))
    pay(study)
    assert_each_paid_once(prolific, people)
    add_finishers(study, ["late"], "main")
    prolific.add_submission("main", "late", "AWAITING REVIEW")
    assert "cost to £25.37" in pay(study, ok=False)


def test_a_database_that_holds_none_of_the_people_gives_no_advice(tmp_path, prolific):
    study, _ = paying_study(tmp_path / "live", prolific, 3)
    empty = new_study(tmp_path / "laptop", recruitment=study.settings.recruitment.model_dump())
    for action in ["status"], ["top-up", "--yes"], ["pay", "--yes"]:
        assert "where 3 handed it in" in command(empty, "prolific", *action, ok=False)


def test_two_researchers_at_once_pay_once(tmp_path, prolific, database_url):
    study, people = paying_study(tmp_path, prolific, 5, database_url)
    prolific.moment = 0
    with closing(ProlificApi()) as client:
        found = review(study, client)
        plan = paying.plan_payment(study, found, client.listing("main"), client.cost("main"))
        with ThreadPoolExecutor(4) as pool:
            tries = [
                pool.submit(paying.carry_out, Payer(study, client), client, plan, print)
                for _ in range(4)
            ]
    assert all(isinstance(each.exception(), UserError | None) for each in tries)
    assert_each_paid_once(prolific, people)


def test_bonuses_that_prolific_prices_a_hundredfold_are_not_paid(tmp_path, prolific, monkeypatch):
    study, _ = paying_study(tmp_path, prolific, 2)
    monkeypatch.setattr(prolific, "set_up", lambda *_: (201, {"id": "b", "total_amount": 840}))
    assert "would charge 8.40 for bonuses of 0.06" in pay(study, ok=False)
    assert not prolific.calls["pay"]
