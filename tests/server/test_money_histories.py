"""Nobody gets more than they were promised, and whoever gets less is named.

`MONEY_HISTORIES=500 pytest -s tests/server/test_money_histories.py` plays that many histories.
"""

import os

import pytest

from server.payments import home, payer
from server.recruiters.prolific.api import ProlificApi
from tests.server.money_histories import Histories

COUNT = int(os.environ.get("MONEY_HISTORIES", "12"))


def test_whatever_happens_nobody_is_overpaid_or_silently_underpaid(tmp_path, monkeypatch):
    histories = Histories(tmp_path, monkeypatch)
    for seed in range(COUNT):
        histories.play(seed)
    print(dict(histories.tally))
    met = "lists pasted", "commands killed", "takeovers", "short and named"
    assert all(histories.tally[each] for each in met)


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
    with pytest.raises(AssertionError, match="got more"):
        for seed in range(100):
            print(plant.__name__, seed)
            histories.play(seed)
