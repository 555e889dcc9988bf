"""The CSV files under an archive's data/: each column's type, limits and meaning."""

from dataclasses import replace

import pyarrow as pa

from analysis.accuracy import NETWORK
from analysis.archive.data_files import Column, DataFile
from analysis.export import questionnaire
from analysis.trials import COLUMNS, PROBABILITY_COLUMNS
from study.settings.design import MAX_TRIALS
from study.storage.tables import Source, Status
from study.task.grid import Rotation
from study.task.schedule import Group, Phase

MAX_PARTICIPANTS = 1_000_000

_TEXT, _FLAG = Column(pa.string()), Column(pa.bool_())
_COUNT = Column(pa.int64(), limits=(0, 2**31 - 1))
_TRIAL = Column(pa.int64(), limits=(1, MAX_TRIALS))
_CELL = Column(pa.int64(), limits=(0, 4))
_NUMBER = Column(pa.float64(), limits=(-1e300, 1e300))
_SHARE = Column(pa.float64(), limits=(0, 1), optional=True)
_RADIUS = Column(pa.float64(), limits=(1e-9, 20), optional=True)
_PROBABILITY = Column(pa.float32(), limits=(0, 1.001), optional=True)
_SOURCE = Column(pa.string(), choices=(Source.HUMAN, Source.SIMULATED))
_ROTATION = Column(pa.string(), choices=tuple(Rotation), optional=True)
_STATUS = Column(pa.string(), choices=tuple(s for s in Status if s is not Status.WITHDRAWN))


def _maybe(column: Column) -> Column:
    return replace(column, optional=True)


def _file(name: str, about: str, megabytes: int, **columns: Column) -> DataFile:
    """A column that the trial table also has means the same here, unless it says otherwise."""
    known = COLUMNS | PROBABILITY_COLUMNS | questionnaire.COLUMNS
    explained = {key: c if c.meaning else c.means(known[key]) for key, c in columns.items()}
    return DataFile(f"data/{name}.csv", about, megabytes * 10**6, explained)


_MODEL = _TEXT.means("The model's name, under which record.json describes it.")
_DESIGN = _maybe(_TEXT).means("The design that they took, by its id. Empty if they were imported.")
_MEASURES = {
    "median_rt_ms": _maybe(_NUMBER).means("Their median reaction time in the session."),
    "focus_lost": _SHARE.means("The share of its trials in which they left the page."),
    "filler_accuracy": _SHARE.means("The share of its filler task's sums that they got right."),
    "excluded_elsewhere": _maybe(_TEXT).means("Why an imported file excluded them, if it did."),
}

PARTICIPANTS = _file(
    "participants",
    "Everybody who consented or was imported, and has not withdrawn. The status and the measures"
    " are those of their first session. The study file's `[exclusions]` judge those measures, and"
    " do not apply where one is empty.",
    500,
    participant=_TEXT,
    source=_SOURCE,
    status=_STATUS.means("consented, failed_check, active (began but did not finish) or finished."),
    design=_DESIGN,
    consent=_maybe(_TEXT).means("The version of the consent text that they agreed to."),
    wordings=_maybe(_TEXT).means("The versions of the words that they saw, as a JSON list."),
    check_attempts=_COUNT.means("How often they tried the comprehension check."),
    curriculum=_maybe(_TEXT),
    rotation=_ROTATION,
    colours=_maybe(_TEXT).means("Their five colours, as a JSON list."),
    animals=_maybe(_TEXT).means("Their five animals, as a JSON list."),
    colour_sets_x=_maybe(_FLAG),
    hit_radius=_RADIUS,
    arena_radius=_RADIUS,
    trial_count=_COUNT.means("How many trials they were given, in all sessions."),
    answered=_COUNT.means("How many of those they answered."),
    automated=_FLAG.means("Whether their browser said that software was driving it."),
    same_spot=_SHARE.means(
        "The share of their clicks on known study cues that lay near one point."
    ),
    first_sight=_SHARE.means("The share of the study cues that they found before any feedback."),
    **_MEASURES,
)
WITHDRAWN = _file(
    "withdrawn",
    "How many withdrew, for the flow of participants. Nothing else of theirs is in the archive.",
    10,
    source=_SOURCE,
    design=_DESIGN,
    curriculum=_maybe(_TEXT),
    rotation=_ROTATION,
    n=Column(pa.int64(), "How many.", limits=(1, MAX_PARTICIPANTS)),
)
SESSIONS = _file(
    "sessions",
    "Each participant's sessions after the first.",
    500,
    participant=_TEXT,
    session=_TRIAL,
    first_trial=_TRIAL.means("The number of the session's first trial."),
    last_trial=_TRIAL.means("The number of its last trial."),
    returned=_FLAG.means("Whether they finished it."),
    waiting=_FLAG.means("Whether they could still begin it when the archive was written."),
    hours=_maybe(_NUMBER).means("From the end of their last session to the start of this one."),
    **_MEASURES,
)
TRIALS = _file(
    "trials",
    "Each trial that a participant answered. Join it to participants.csv for their condition.",
    2000,
    participant=_TEXT,
    trial=_TRIAL,
    round=_TRIAL,
    stage=_TEXT,
    session=Column(pa.int64(), limits=(1, 127)),
    pause_s=_COUNT,
    phase=Column(pa.string(), choices=tuple(Phase)),
    group=Column(pa.string(), choices=tuple(Group)),
    colour=_TEXT,
    animal=_TEXT,
    cell_x=_CELL,
    cell_y=_CELL,
    target_x=_NUMBER,
    target_y=_NUMBER,
    response_x=_maybe(_NUMBER),
    response_y=_maybe(_NUMBER),
    correct=_FLAG,
    rt_ms=_maybe(_NUMBER),
    interrupted=_maybe(_FLAG),
    pointer=_maybe(_TEXT),
    focus_lost=_maybe(_FLAG),
    viewport_width=_maybe(_COUNT),
    viewport_height=_maybe(_COUNT),
    pixel_ratio=_maybe(_NUMBER),
    filler_ms=_maybe(_NUMBER),
    filler_answered=_maybe(_COUNT),
    filler_correct=_maybe(_COUNT),
)
YOKINGS = _file(
    "yokings",
    "Each model's pass through one participant's trials.",
    500,
    learner=_MODEL,
    participant=_TEXT,
    **{NETWORK: Column(pa.int64(), optional=True)},
    trials_hash=_TEXT.means("A hash of the cues and feedback that the model was given."),
    versions=_TEXT.means("The versions of the software that ran it, as JSON."),
)
MODEL_ANSWERS = _file(
    "model_answers",
    "Each model's answer to each trial. A fit's probabilities are for held-out clicks. All 25 are"
    " empty for a model that gives none.",
    10_000,
    learner=_MODEL,
    participant=_TEXT,
    trial=_TRIAL,
    response_x=_maybe(_NUMBER),
    response_y=_maybe(_NUMBER),
    correct=_FLAG,
    **dict.fromkeys(PROBABILITY_COLUMNS, _PROBABILITY),
)
FITS = _file(
    "fits",
    "Each parameter that was fitted to a participant.",
    500,
    learner=_MODEL,
    participant=_TEXT,
    parameter=_TEXT.means("The parameter's name."),
    value=_NUMBER.means("The value that best fits all of their clicks."),
    flat=_maybe(_FLAG).means("Whether every value fits about as well. Empty if not checked."),
    at_limit=_FLAG.means("Whether the value lies on an end of the range that was searched."),
    log=_FLAG.means("Whether that range was searched on a logarithmic scale."),
)
ANALYSED = PARTICIPANTS, WITHDRAWN, SESSIONS, TRIALS, YOKINGS, MODEL_ANSWERS, FITS
"""With record.json and the study file, these are all that the report is made from."""

QUESTIONNAIRE = _file(
    "questionnaire",
    "Each reply to a closing question.",
    2000,
    participant=_TEXT,
    source=_SOURCE,
    question=_TEXT,
    reply=_maybe(_TEXT).means("What they wrote, or the option that they chose."),
    type=_TEXT,
    number=_maybe(_NUMBER),
    wording=_maybe(_TEXT),
)
MODEL_REPLIES = _file(
    "model_replies",
    "What language models wrote.",
    10_000,
    learner=_MODEL,
    participant=_TEXT,
    trial=_TRIAL,
    reply=_TEXT.means("The model's own words."),
)
KEPT_COLUMNS = _file(
    "kept_columns",
    "The columns of imported files that `import --keep` kept.",
    10_000,
    participant=_TEXT,
    trial=_TRIAL,
    column=_TEXT.means("The column's name in the imported file."),
    value=_TEXT.means("What the file held there."),
)
FREE_TEXT = QUESTIONNAIRE, MODEL_REPLIES, KEPT_COLUMNS
