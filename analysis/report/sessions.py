"""What the report says of later sessions. A study with one session gets none of it."""

import pandas as pd

from analysis.inference import ALPHA
from analysis.page import counted, number, points
from analysis.report.phrases import p_equals
from analysis.report.results import StudyResults


def return_sentences(results: StudyResults) -> list[str]:
    """For the methods: how many came back, when, and who was left out of a later session."""
    said = []
    for session, rows in results.tables["participant_returns"].groupby("session"):
        came, hours = rows["returned"].sum(), rows["hours"].dropna()
        sentence = f"Of the {len(rows)}, {came} finished session {session}"
        if len(hours):
            least, middle, most = (number(hours.agg(each), 1) for each in ("min", "median", "max"))
            known = f", known for {len(hours)}" if len(hours) < came else ""
            sentence += f", which they began a median of {middle} hours after the one before"
            sentence += f" (range {least} to {most}{known})"
        said.append(f"{sentence}.")
    flagged = results.sample.groupby(["excluded_from", "later_excluded"]).size().reset_index()
    said += [
        f"From session {session:g} on, we left out {count} by rule ({rule})."
        for session, rule, count in flagged.to_numpy()
    ]
    return said


def return_cautions(results: StudyResults) -> list[str]:
    said = []
    for session, rows in results.tables["returns"].groupby("session"):
        if waiting := rows["waiting"].sum():
            said.append(f"{counted(waiting, 'participant')} can still do session {session}.")
        if reasons := _signs_of_selection(rows):
            said.append(
                f"Who came back for session {session} {', and '.join(reasons)}. Contrasts in that"
                " session may be biased."
            )
    return said + _models_behind(results.trials)


def _signs_of_selection(rows: pd.DataFrame) -> list[str]:
    """`rows` are one session's in `returns_by_condition`."""
    tests, reasons = rows.iloc[0], []
    if tests["p_condition"] < ALPHA:
        rows = rows.assign(due=rows["returned"] + rows["missed"]).query("due > 0")
        in_order = sorted(rows.to_dict("records"), key=lambda row: row["returned"] / row["due"])
        least, most = (
            f"{row['returned']} of {row['due']} in {row['rotation']} {row['curriculum']}"
            for row in (in_order[0], in_order[-1])
        )
        p = p_equals(tests["p_condition"])
        reasons.append(f"depended on condition (from {least} to {most}, {p})")
    if tests["p_accuracy"] < ALPHA:
        gap, p = tests["accuracy_gap"], p_equals(tests["p_accuracy"])
        side = "more" if gap > 0 else "less"
        reasons.append(
            "depended on accuracy in the first session (those who came were"
            f" {points(abs(gap), digits=0)} points {side} accurate, {p})"
        )
    return reasons


def _models_behind(trials: pd.DataFrame) -> list[str]:
    if (trials["session"] == 1).all():
        return []
    reached = trials.groupby(["participant", "learner"])["session"].max()
    behind = (reached < reached.groupby("participant").transform("max")).groupby("learner").sum()
    return [
        f"{learner} lacks a later session of {counted(count, 'participant')}: run it again."
        for learner, count in behind[behind > 0].items()
    ]
