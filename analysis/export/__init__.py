"""The trial table as files for other programs. No recruiter's id is ever read for them."""

from pathlib import Path

from sqlalchemy import select

from analysis.export.psych101 import write_transcripts
from analysis.export.psychds import write_dataset
from analysis.export.questionnaire import read_replies
from analysis.export.tables import write_csv, write_parquet
from analysis.trials import pick_source, read_participants, read_trials
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import snapshot
from study.storage.tables import Source, Status, participants

SUFFIXES = {"csv": ".csv", "parquet": ".parquet", "psych-ds": "", "psych-101": ".jsonl"}


def export_trials(
    study: Study,
    out: Path,
    format_: str | None = None,
    *,
    simulated: bool = False,
    probabilities: bool = False,
    free_text: bool = False,
    progress: Progress = silent,
) -> str:
    """Write the answers of everyone who gave any, and return a sentence on what was written.

    Without a format, `out`'s ending decides.
    """
    format_ = _checked_format(out, format_)
    if format_ == "psych-101" and (probabilities or free_text):
        raise UserError("Transcripts hold only participants' clicks. Choose another --format.")
    # A withdrawal's search cannot see a file that is still being written, so check afterwards.
    withdrawn = select(participants.c.id).filter_by(status=Status.WITHDRAWN)
    while True:
        summary, exported = _write(
            study, out, format_, simulated, probabilities, free_text, progress
        )
        with snapshot(study.engine) as db:
            gone = exported.intersection(db.scalars(withdrawn))
        if not gone:
            return summary
        if gone == exported:
            raise UserError(f"Everybody in {out} withdrew while it was being written. Delete it.")


def _write(
    study: Study,
    out: Path,
    format_: str,
    simulated: bool,
    probabilities: bool,
    free_text: bool,
    progress: Progress,
) -> tuple[str, set[str]]:
    """What to tell the researcher, and who is in the files."""
    with snapshot(study.engine) as db:
        source = pick_source(db, simulated)
        people = read_participants(db, study.settings.exclusions, source)
        trials = read_trials(
            db, people, probabilities=probabilities, replies=free_text, progress=progress
        )
        replies = read_replies(db, people) if free_text else None
    who = "people" if source is Source.HUMAN else "simulated participants"
    if trials.empty:
        nobody = "No simulated participant" if simulated else "Nobody"
        raise UserError(f"{nobody} has answered a trial yet, so there is nothing to export.")

    count = trials["participant"].nunique()
    written = f"{len(trials):,} rows from {count:,} {who} and any yoked models to {out}"
    if format_ == "psych-101":
        write_transcripts(trials, out)
        written = f"the transcripts of {count:,} {who} to {out}"
    elif format_ == "psych-ds":
        write_dataset(study.settings.title, trials, replies, out)
    else:
        write = write_csv if format_ == "csv" else write_parquet
        write(trials, out)
        if replies is not None:
            beside = out.with_stem(f"{out.stem}-questionnaire")
            write(replies.table, beside)
            written += f", and their questionnaires to {beside}"
    unusable = count - people["usable"].sum()
    caution = f" The report omits {unusable:,} of the {count:,}: see `finished` and `excluded`."
    privacy = " Free text can identify somebody: read it before you share it."
    summary = f"Wrote {written}." + (caution if unusable else "") + (privacy if free_text else "")
    return summary, set(trials["participant"])


def _checked_format(out: Path, asked: str | None) -> str:
    implied = [name for name, suffix in SUFFIXES.items() if suffix and suffix == out.suffix.lower()]
    format_ = asked.lower() if asked else implied[0] if implied else "csv"
    if format_ not in SUFFIXES:
        raise UserError(f"There is no format {asked!r}. Choose from: {', '.join(SUFFIXES)}.")
    if format_ == "psych-ds":
        return format_
    example = f"Name a file such as trials{SUFFIXES[format_]}."
    if out.is_dir():
        raise UserError(f"{out} is a folder. {example}")
    if format_ not in implied:  # a workbook, say, or the study's own database
        raise UserError(f"{out} is not named like a {format_} export. {example}")
    return format_
