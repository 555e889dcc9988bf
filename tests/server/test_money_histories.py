"""Nobody gets more than they were promised, and whoever gets less is named.

`MONEY_HISTORIES=500 pytest -s tests/server/test_money_histories.py` plays that many histories.
Every second one has two sessions.
"""

import os

import pytest

from server.payments import earnings, home, payer, review
from server.recruiters.prolific.api import ProlificApi
from study.settings.recruitment import LaterPayment
from tests.server.money_histories import Histories

COUNT = int(os.environ.get("MONEY_HISTORIES", "12"))


def test_whatever_happens_nobody_is_overpaid_or_silently_underpaid(tmp_path, monkeypatch):
    histories = Histories(tmp_path, monkeypatch)
    for seed in range(COUNT):
        histories.play(seed, sessions=1 + seed % 2)
    print(dict(histories.tally))
    met = "lists pasted", "commands killed", "takeovers", "short and named", "endings of session 2"
    assert all(histories.tally[each] for each in met)


def verdicts(histories, sessions):
    """The last line of each history that went wrong."""
    for seed in range(100):
        try:
            histories.play(seed, sessions)
        except AssertionError as error:
            yield str(error).splitlines()[-1]


def repeat_a_lost_request(monkeypatch):
    def pay_bonuses(self, bulk):
        self._request("POST", f"bulk-bonus-payments/{bulk.id}/pay/")

    monkeypatch.setattr(ProlificApi, "pay_bonuses", pay_bonuses)


def trust_every_copy(monkeypatch):
    monkeypatch.setattr(payer, "_knows_mark", lambda *_: True)


def take_over_without_waiting(monkeypatch):
    monkeypatch.setattr(home.Takeover, "minutes_to_wait", 0)


def pay_by_todays_file(monkeypatch):
    monkeypatch.setattr("server.payments.earnings.stored_promise", lambda payment, _: payment)


@pytest.mark.parametrize(
    "plant",
    [repeat_a_lost_request, trust_every_copy, take_over_without_waiting, pay_by_todays_file],
)
def test_a_planted_overpayment_is_found(tmp_path, monkeypatch, plant):
    histories = Histories(tmp_path, monkeypatch)
    plant(monkeypatch)
    assert any("got more" in verdict for verdict in verdicts(histories, sessions=1))


def pay_by_the_first_sessions_terms(monkeypatch):
    real = earnings.stored_promise

    def promise(payment, stored):
        first = real(payment, stored)
        later = LaterPayment(base=first.base, max_bonus=first.max_bonus)
        return first.model_copy(update={"sessions": {2: later}})

    monkeypatch.setattr(earnings, "stored_promise", promise)


def ask_about_the_first_session_only(monkeypatch):
    monkeypatch.setattr(review, "listing_ids", lambda _: {1: "main"})


@pytest.mark.parametrize(
    ("plant", "verdict"),
    [(pay_by_the_first_sessions_terms, "more"), (ask_about_the_first_session_only, "less")],
)
def test_a_fault_that_only_a_second_session_meets_is_found(tmp_path, monkeypatch, plant, verdict):
    histories = Histories(tmp_path, monkeypatch)
    plant(monkeypatch)
    first = next(verdicts(histories, sessions=2))
    assert "session=2" in first and f"got {verdict}" in first
