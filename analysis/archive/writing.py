"""Writing a whole archive, which appears only once it is complete."""

import os
import re
from collections.abc import Mapping
from importlib.metadata import distributions, requires, version
from pathlib import Path
from platform import python_version
from tempfile import TemporaryDirectory
from time import time

from sqlalchemy import select

from analysis.archive import records
from analysis.archive.documents import README, notes, write_documents
from analysis.archive.loading import opened
from analysis.archive.publishing import Published, Publisher
from analysis.archive.records import REPORT, Manifest, checksum, write_text
from analysis.page import counted, listed
from analysis.report import write_report
from study.errors import UserError
from study.folder import ARCHIVE_FILE, Study
from study.progress import Progress, silent
from study.storage.database import snapshot
from study.storage.tables import Source, Status, participants


def write_archive(
    study: Study,
    out: Path,
    shown: Mapping[str, str | bytes],
    *,
    simulated: bool = False,
    free_text: bool = False,
    progress: Progress = silent,
) -> list[str]:
    """Return what to tell the researcher. `shown` holds participants' texts and pictures."""
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise UserError(
            f"{out} already exists, and an archive never overwrites. Delete it, or choose another"
            " --out."
        )
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    withdrawn = select(participants.c.id).filter_by(status=Status.WITHDRAWN)
    while True:
        with TemporaryDirectory(dir=out.parent, prefix="unfinished-archive-") as scratch:
            folder = Path(scratch, "archive")
            with snapshot(study.engine) as db:
                published = Publisher(study, db, simulated, folder).write(
                    shown, free_text, progress
                )
            _complete(folder, published, free_text, progress)
            with snapshot(study.engine) as db:  # if anybody has withdrawn meanwhile, start again
                if set(db.scalars(withdrawn)).isdisjoint(published.participants):
                    if out.exists():
                        out.rmdir()
                    folder.rename(out)
                    return _summary(out, published, free_text)


def _complete(folder: Path, published: Published, free_text: bool, progress: Progress) -> None:
    is_simulated = published.source is Source.SIMULATED
    with opened(folder, progress) as (copy, _):
        report = write_report(copy, folder / REPORT, simulated=is_simulated, progress=progress)
    write_documents(folder, copy.settings.title, published, report.tables, free_text)
    write_text(_packages(), folder / "packages.txt")
    names = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    manifest = Manifest(
        format=1,
        curriculab=version("curriculab"),
        source="simulated" if is_simulated else "human",
        checksums={
            name: checksum(folder / name)
            for name in names
            if name != README and not re.fullmatch(rf"{REPORT}/.*\.csv", name)
        },
    )
    records.write_entry(manifest, folder / ARCHIVE_FILE)
    today = records.midnight(records.day_of(time()))
    for path in folder, *folder.rglob("*"):
        os.utime(path, (today, today))


def _packages() -> str:
    """Only those that curriculab names. `pip freeze` would list paths, and private packages."""

    def key(name: str) -> str:
        return re.split(r"[^\w.-]", name)[0].lower().replace("_", "-")

    wanted = {key(line) for line in requires("curriculab") or () if "extra ==" not in line}
    installed = wanted.intersection(key(each.name or "") for each in distributions())
    pins = [f"{name}=={version(name)}\n" for name in ["curriculab", *sorted(installed)]]
    return f"# Python {python_version()}\n{''.join(pins)}"


def _summary(out: Path, published: Published, free_text: bool) -> list[str]:
    who = "simulated participant" if published.source is Source.SIMULATED else "participant"
    record = published.record
    said = [
        f"Wrote {out}, with {counted(len(published.participants), who)} ({published.analysed:,}"
        f" analysed), {counted(len(record.runs), 'model run')} and"
        f" {counted(len(record.plans), 'version')} of the plan.",
        *notes(published, out),
    ]
    if published.returned:
        said.append("`curriculab prolific status` says who returned it. Check before you publish.")
    if free_text:
        said.append("Free text can identify somebody: read it before you publish it.")
    own = listed(["consent text", "debrief", *["model files"] * bool(published.model_files)])
    return [*said, f"Read materials/ before you publish: any names in your {own} are still there."]
