"""Who came back for a later session, how long after, and whether they differ from the rest."""

import math

import pandas as pd
from sqlalchemy import Connection, select

from analysis.accuracy import is_own
from analysis.flow import equal_shares_p
from analysis.inference import DIFFERENCE, welch
from analysis.trials import read_frame
from study.storage.tables import later_sessions

_CONDITION = ["source", "session", "rotation", "curriculum"]
_COUNTS = ["returned", "missed", "waiting"]
_HOURS = ["hours_least", "hours_median", "hours_most"]
_TESTS = ["p_condition", "accuracy_gap", "p_accuracy"]


def read_returns(db: Connection, sample: pd.DataFrame, now: float) -> pd.DataFrame:
    """A row for each later session and each of `sample`, which holds rows of `read_participants`.

    Somebody has `returned` if they finished it, is `waiting` while they still can begin it, and has
    otherwise `missed` it. `hours` runs from the end of their last session to the start of this one.
    """
    stored = read_frame(db, select(later_sessions))
    stored = stored[stored["participant"].isin(sample["participant"])].set_index("participant")
    people, rows = sample.set_index("participant"), []
    ended, waiting = people["finished_at"].astype(float), pd.Series(False, people.index)
    for session, own in stored.groupby("session"):
        times = own[["closes_at", "started_at", "finished_at"]].astype(float).reindex(people.index)
        returned = times["finished_at"].notna()
        waiting = ~returned & (waiting | (times["closes_at"] > now))
        facts = {"session": session, "returned": returned, "waiting": waiting}
        facts["missed"] = ~returned & ~waiting
        facts["hours"] = ((times["started_at"] - ended) / 3600).where(returned)
        rows.append(people[["source", "rotation", "curriculum"]].assign(**facts).reset_index())
        ended = times["finished_at"]
    columns = ["participant", *_CONDITION, *_COUNTS, "hours"]
    return pd.concat(rows, ignore_index=True)[columns] if rows else pd.DataFrame(columns=columns)


def returns_by_condition(returns: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Count `read_returns` by session and condition, with the real delays.

    The last columns are the same in all of a session's rows, and leave out whoever is waiting.
    `p_condition` tests that every condition got the same share back. `accuracy_gap` is how much
    more accurate than their condition those who returned were in the first session, less the same
    for those who did not, and `p_accuracy` is Welch's test of that.
    """
    if returns.empty:
        return pd.DataFrame(columns=[*_CONDITION, *_COUNTS, *_HOURS, *_TESTS])
    first = trials[is_own(trials) & (trials["session"] == 1)]
    accuracy = returns["participant"].map(first.groupby("participant")["correct"].mean())
    usual = accuracy.groupby([returns[key] for key in _CONDITION]).transform("mean")
    tables = []
    for _, rows in returns.assign(lead=accuracy - usual).groupby("session"):
        conditions = rows.groupby(_CONDITION)
        table = conditions[_COUNTS].sum().astype(int)
        table[_HOURS] = conditions["hours"].agg(["min", "median", "max"])
        table["p_condition"] = equal_shares_p(table[["missed", "returned"]].to_numpy())
        groups = [rows["lead"][rows[side]].to_numpy(dtype=float) for side in ("returned", "missed")]
        gap, _, _, p = welch(groups, DIFFERENCE) if min(map(len, groups)) > 1 else [math.nan] * 4
        tables.append(table.assign(accuracy_gap=float(gap), p_accuracy=float(p)).reset_index())
    return pd.concat(tables, ignore_index=True)
