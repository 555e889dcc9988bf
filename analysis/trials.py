"""The tidy trial table, read from a study's database: one row for each learner's answer."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from analysis.accuracy import NETWORK
from analysis.geometry import nearest_location, target_index
from study.folder import Study, open_study
from study.progress import Progress, silent
from study.settings.screening import Exclusions
from study.sheets import column_key
from study.storage import tables
from study.storage.database import snapshot
from study.storage.sample import (
    default_source,
    exclusion,
    later_exclusion,
    sessions_finished,
    usable,
)
from study.storage.tables import Source, Status
from study.storage.trial_query import Query, trial_query
from study.task.curricula import CURRICULA
from study.task.grid import CELLS, Rotation
from study.task.likelihood import NEAR_COLUMNS, near_clicks
from study.task.schedule import Group, Phase

COLUMNS = {
    "learner": "Who answered: human, simulated, or a model's name.",
    "participant": "An anonymous id, shared by the models yoked to that participant.",
    "source": "Whether that participant is human or simulated.",
    "curriculum": "Which nine cues got feedback, and in what order.",
    "rotation": "unrotated, rotated (the grid is turned by 45 degrees) or scrambled (no rule).",
    "trial": "The trial's number, from 1.",
    "round": "The round's number, from 1.",
    "phase": "study (with feedback) or test (without).",
    "group": "A or B for the two lines of study cues, C or D for the extra cues, or novel.",
    "colour": "The cue's colour.",
    "animal": "The cue's animal.",
    "target_x": "The cue's location, in arena units right of the centre. Neighbours lie 1 apart.",
    "target_y": "The cue's location, in arena units above the centre.",
    "response_x": "The answer, in arena units. Empty if it was missed or could not be parsed.",
    "response_y": "The answer, in arena units. Empty if it was missed or could not be parsed.",
    "correct": "Whether the answer lay within the hit radius of the location.",
    "rt_ms": "The participant's reaction time in milliseconds. Empty for models.",
    "finished": "Whether the participant finished the task, or this session of it.",
    "excluded": "The exclusion rule that the participant broke. Empty if none.",
    "hit_radius": "How near the location an answer had to be, in arena units.",
    "arena_radius": "The arena's radius, in arena units.",
    "pointer": "What the participant answered with, such as a mouse. Empty for models.",
    "focus_lost": "Whether the page lost the participant's focus in the trial. Empty for models.",
    "viewport_width": "The width of the participant's window, in CSS pixels. Empty for models.",
    "viewport_height": "The height of the participant's window, in CSS pixels. Empty for models.",
    "pixel_ratio": "The screen's pixels for each CSS pixel. Empty for models.",
    "cell_x": "The column of the cue's cell in the grid, from 0 to 4, before any rotation.",
    "cell_y": "The row of the cue's cell in the grid, from 0 to 4, before any rotation.",
    "colour_sets_x": "Whether colour sets the column and animal the row. Empty if scrambled.",
    "stage": "The name of the trial's stage, which is main in a design that lists no stages.",
    "session": "The number of the sitting that the trial belongs to, from 1.",
    "pause_s": "The designed seconds before the trial: of the filler task, or between sessions.",
    "filler_ms": "How long that filler task really lasted, in milliseconds. Empty for models.",
    "filler_answered": "How many of its sums the participant answered. Empty for models.",
    "filler_correct": "How many of its sums the participant got right. Empty for models.",
    "interrupted": "Whether a reload, a dialog or leaving the page may have spoiled rt_ms.",
    "p_target": "The model's probability for the cue's location.",
    "p_click": "The model's probability for the location nearest the participant's click.",
    "p_beside": "The model's mean probability for the four locations beside that one.",
    "p_diagonal": "The model's mean probability for the four locations diagonal to that one.",
    "p_invalid": "The model's probability for answers that are none of the 25 locations.",
    NETWORK: "Which of a population's networks answered. Empty for every other learner.",
}
PROBABILITY_COLUMNS = {
    f"p_cell_{x}{y}": f"The model's probability for the location of cell ({x}, {y})."
    for x, y in CELLS
}
REPLY_COLUMN = {"reply": "What a model wrote, or a participant's reply to a question."}
_PEOPLE_ONLY = [c for c in COLUMNS if c in tables.responses.c and c not in tables.model_answers.c]
_BATCH = 100
"""Participants read at a time, so that only the compact table stays in memory."""


def load_trials(
    study: Study | Path | str = ".",
    *,
    simulated: bool = False,
    everyone: bool = False,
    probabilities: bool = False,
    replies: bool = False,
) -> pd.DataFrame:
    """The trial table of the report's sample, with the answers of every model yoked to it.

    That sample is the people who finished and broke no exclusion rule. Simulated participants take
    their place if `simulated` is set, or if no person has answered yet. `everyone` adds those who
    are unfinished or excluded. `probabilities` adds the models' 25 probabilities, and `replies`
    the text that language models wrote.
    """
    study = study if isinstance(study, Study) else open_study(study)
    with snapshot(study.engine) as db:
        people = read_participants(db, study.settings.exclusions, pick_source(db, simulated))
        sample = people if everyone else people[people["usable"]]
        trials = read_trials(db, sample, probabilities=probabilities, replies=replies)
    return trials if everyone else usable_sessions(trials)


def usable_sessions(trials: pd.DataFrame) -> pd.DataFrame:
    """Without the rows of any session that was left unfinished, or in which a rule was broken."""
    usable = trials["finished"] & trials["excluded"].isna()
    return trials if usable.all() else trials[usable].reset_index(drop=True)


def load_participants(study: Study | Path | str = ".", *, simulated: bool = False) -> pd.DataFrame:
    """Everyone who consented or was imported, one row each. `usable` marks the report's sample."""
    study = study if isinstance(study, Study) else open_study(study)
    with snapshot(study.engine) as db:
        return read_participants(db, study.settings.exclusions, pick_source(db, simulated))


def pick_source(db: Connection, simulated: bool) -> Source:
    return Source.SIMULATED if simulated else default_source(db)


def read_participants(db: Connection, rules: Exclusions, source: Source) -> pd.DataFrame:
    """One source's rows of the `participants` table, with `finished`, `excluded` and `usable`.

    Those three are about the first session. `later_excluded` is a rule that was broken in a later
    one, and `excluded_from` is that session.
    """
    person, (from_session, reason) = tables.participants.c, later_exclusion(rules)
    query = select(
        tables.participants,
        (person.status == Status.FINISHED).label("finished"),
        exclusion(rules).label("excluded"),
        usable(rules).label("usable"),
        sessions_finished().label("sessions_finished"),
        from_session.label("excluded_from"),
        reason.label("later_excluded"),
    )
    people = read_frame(db, query.where(person.source == source).order_by(person.id))
    people = people.astype({"finished": bool, "usable": bool, "excluded": "str"})
    people = people.astype({"excluded_from": float, "later_excluded": "str"})
    return people.rename(columns={"id": "participant"})


def read_trials(
    db: Connection,
    people: pd.DataFrame,
    *,
    probabilities: bool = False,
    replies: bool = False,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The trial table for some rows of `read_participants`."""
    people = people[people["answered"] > 0]
    runs = select(tables.runs.c.id, tables.runs.c.learner).order_by(tables.runs.c.id)
    models = {run.id: run.learner for run in db.execute(runs)}
    types = _types(people, list(models.values()))
    columns = [*COLUMNS, *(PROBABILITY_COLUMNS if probabilities else ())]
    if replies:
        columns, types = [*columns, *REPLY_COLUMN], types | dict.fromkeys(REPLY_COLUMN, "str")

    def compact(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.reindex(columns=columns).astype(types)

    parts = defaultdict(list)
    for start in range(0, len(people), _BATCH):
        batch = people.iloc[start : start + _BATCH]
        parts[-1].append(own := compact(_participants_answers(db, batch)))
        for run, learner in models.items():
            if len(answers := _models_answers(db, run, own)):
                parts[run].append(compact(answers.assign(learner=learner)))
        progress("Reading trials", start + len(batch), len(people))
    ordered = [part for run in sorted(parts) for part in parts[run]]
    trials = pd.concat(ordered or [compact(pd.DataFrame())], ignore_index=True)
    for column in trials.select_dtypes("category"):
        trials[column] = trials[column].cat.remove_unused_categories()
    return _with_kept_columns(db, trials)


def _with_kept_columns(db: Connection, trials: pd.DataFrame) -> pd.DataFrame:
    """Add what `import --keep` stored, to participants' rows and their models' alike."""
    kept = read_frame(db, select(tables.kept_columns).order_by(tables.kept_columns.c.name))
    kept = kept[kept["participant"].isin(trials["participant"].cat.categories)]
    for _, rows in kept.groupby(kept["name"].map(column_key)):
        pairs = zip(rows["participant"], rows["cells"], strict=True)
        values = pd.Series({(who, trial): value for who, own in pairs for trial, value in own})
        values = values.astype("str" if values.dtype == object else values.dtype)
        places = pd.MultiIndex.from_frame(trials[["participant", "trial"]])
        trials[rows["name"].iloc[0]] = values.reindex(places).array
    return trials


def read_frame(db: Connection, query: Query) -> pd.DataFrame:
    result = db.execute(query)
    return pd.DataFrame.from_records(list(map(tuple, result.all())), columns=list(result.keys()))


def _types(people: pd.DataFrame, models: list[str]) -> dict[str, Any]:
    categories: dict[str, Iterable[str]] = {
        "learner": [*people["source"], *models],
        "participant": people["participant"],
        "source": people["source"],
        "curriculum": [*CURRICULA, *sorted(people["curriculum"])],
        "rotation": Rotation,
        "phase": Phase,
        "group": Group,
        "colour": people["colours"].explode(),
        "animal": people["animals"].explode(),
        "excluded": pd.concat([people["excluded"], people["later_excluded"]]).dropna(),
    }
    return (
        dict.fromkeys(COLUMNS, float)
        | {"trial": "int32", "round": "int32", "correct": bool, "finished": bool}
        | {"cell_x": "int8", "cell_y": "int8", "colour_sets_x": "boolean", "focus_lost": "boolean"}
        | {NETWORK: "Int64", "stage": "str", "session": "int8", "pause_s": "int32"}
        | {"filler_answered": "Int32", "filler_correct": "Int32", "interrupted": "boolean"}
        | {"pointer": "str", "viewport_width": "Int32", "viewport_height": "Int32"}
        | {
            column: pd.CategoricalDtype(pd.Index([str(v) for v in values], dtype="str").unique())
            for column, values in categories.items()
        }
    )


def _participants_answers(db: Connection, people: pd.DataFrame) -> pd.DataFrame:
    """The trial query's rows. What is constant for a person comes from `people`: it is quicker."""
    query = trial_query(Exclusions())
    shared = people[people.columns.intersection(list(COLUMNS)).difference(_PEOPLE_ONLY)]
    varying = [c for c in query.selected_columns if c.name not in shared or c.name == "participant"]
    ours = tables.trials.c.participant.in_(people["participant"].tolist())
    rows = read_frame(db, query.with_only_columns(*varying).where(ours)).merge(shared)
    if (later := rows["session"] > 1).any():
        own = people.set_index("participant").loc[rows["participant"]].reset_index()
        rows["finished"] = rows["session"] <= own["sessions_finished"]
        flagged = later & rows["excluded"].isna() & (rows["session"] >= own["excluded_from"])
        rows["excluded"] = rows["excluded"].mask(flagged, own["later_excluded"])
    return rows


def _models_answers(db: Connection, run: int, own: pd.DataFrame) -> pd.DataFrame:
    """A run's answers, beside the trials in `own` that they were given to."""
    answer = tables.model_answers.c
    wanted = answer["participant", "trial", "probabilities", "response_x", "response_y", "correct"]
    ids = own["participant"].unique().tolist()
    query = select(*wanted, answer.text.label("reply")).where(
        answer.run == run, answer.participant.in_(ids)
    )
    if (answers := read_frame(db, query)).empty:
        return answers
    answers[NETWORK] = answers["participant"].map(_networks(db, run, ids))
    keys = own.dtypes[["participant", "trial"]].to_dict()
    replaced = [*answers.columns.difference(list(keys)), *_PEOPLE_ONLY, *PROBABILITY_COLUMNS]
    asked = own.assign(click=nearest_location(own)).drop(columns=replaced, errors="ignore")
    rows = asked.merge(answers.astype(keys), on=list(keys))

    known = rows["probabilities"].notna().to_numpy()
    p = np.full((len(rows), len(CELLS)), np.nan)
    p[known] = np.frombuffer(b"".join(rows["probabilities"][known]), "<f4").reshape(-1, len(CELLS))
    near = near_clicks(p, rows["click"].to_numpy())
    return rows.join(pd.DataFrame(p, columns=list(PROBABILITY_COLUMNS))).assign(
        p_target=p[np.arange(len(rows)), target_index(rows)],
        **dict(zip(NEAR_COLUMNS, near.T, strict=True)),
        p_invalid=np.clip(1 - p.sum(axis=1), 0, 1),
    )


def _networks(db: Connection, run: int, ids: list[str]) -> dict[str, int]:
    """Which network answered for each participant, in a run of a population."""
    yoking = tables.yokings.c
    query = select(yoking.participant, yoking.details).where(yoking.participant.in_(ids))
    details = {who: own or {} for who, own in db.execute(query.where(yoking.run == run))}
    return {who: own[NETWORK] for who, own in details.items() if type(own.get(NETWORK)) is int}
