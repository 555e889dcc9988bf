"""What would go wrong at launch. Each check yields a sentence for each problem that it finds."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Engine
from sqlalchemy.exc import DatabaseError

from server.admin.freezing import claim_database, require_frozen_design
from server.documents import load_document
from server.language_check import language_cautions, language_problems
from server.payments.budget import budget_problems
from server.payments.checks import advice, code_problems, pay_problems
from server.site import TASK_PAGES, Site, load_site
from server.state import PAUSED, get_state
from server.stimuli.inks import ink_cautions, ink_problems
from server.stimuli.shapes import picture_problems
from study.errors import UserError
from study.folder import SECRETS_FILE, SETTINGS_FILE, Study
from study.settings.design import REPLACED_BY_STAGES
from study.settings.recruitment import PLACEHOLDER
from study.storage.database import connect, pending_migrations, snapshot, transaction
from study.storage.maintenance import participants_with_lost_rows, require_undamaged
from study.storage.sqlite_file import RESTORE_ADVICE, sqlite_file

FREE_BYTES_NEEDED = 500_000_000


def problems(study: Study, *, quick: bool = False) -> dict[str, list[str]]:
    """The problems under each heading. Checking changes nothing.

    `quick` leaves out the database, which a running server has checked already.
    """
    found: dict[str, list[str]] = {}
    for heading, check in CHECKS.items():
        if quick and check is _database:
            continue
        found[heading] = []
        try:
            for sentence in check(study):
                found[heading].append(sentence)
        except UserError as error:
            found[heading].append(str(error))
    return found


def cautions(study: Study) -> list[str]:
    """What is worth knowing, but need not stop a launch."""
    found = [*ink_cautions(study.settings.design), *advice(study), *study.settings.untestable]
    design = study.settings.design
    if design.stages and (
        unused := [k for k in REPLACED_BY_STAGES if k in design.model_fields_set]
    ):
        found.append(
            f"design.stages take the place of design.{', design.'.join(unused)}. You can delete"
            " those lines, which now do nothing."
        )
    with suppress(UserError):  # an unreadable file is among the problems
        found += language_cautions(study)
    return found


def stimulus_problems(site: Site) -> Iterator[str]:
    yield from picture_problems(list(site.pictures.values()))
    yield from ink_problems(site.study.settings.design)


def weak_secrets(study: Study) -> Iterator[str]:
    for name, shortest in ("secret_key", 32), ("dashboard_password", 12):
        value = getattr(study.secrets, name)
        if len(value) < shortest or len(set(value.lower())) < 8:
            yield (
                f"{name} in {SECRETS_FILE} is easy to guess. Use {shortest} or more random"
                " characters."
            )


def require_safe_disk(study: Study) -> None:
    """For serving people. A rehearsal or an analysis may run from a network drive."""
    if file := sqlite_file(connect(study.database_url)):
        file.require_local_disk()


def _secrets(study: Study) -> Iterator[str]:
    yield from weak_secrets(study)
    path = study.folder / SECRETS_FILE
    if os.name == "posix" and path.stat().st_mode & 0o007:
        yield f"Anybody on this machine can read {path}. Run `chmod 600` on it."


def _texts(study: Study) -> Iterator[str]:
    for name in "consent", "debrief":
        document = load_document(study, name)
        yield from document.problems()
        if PLACEHOLDER in document.markdown or not document.markdown.strip():
            yield f"{name}.md is empty or still holds {PLACEHOLDER}. Put your approved text there."
    if not study.settings.contact:
        yield f"contact in {SETTINGS_FILE} is empty, so participants cannot reach you."


def _pay(study: Study) -> list[str]:
    """By the times that participants took or, if the database cannot say, by the guess."""
    with suppress(UserError), _existing_database(study) as engine:
        if engine and not pending_migrations(engine):
            with snapshot(engine) as db:
                return list(pay_problems(study, db))
    return list(pay_problems(study))


def _task(study: Study) -> Iterator[str]:
    yield from stimulus_problems(load_site(study))
    if not (TASK_PAGES / "index.html").exists():
        yield "The task's page has not been built. In curriculab's own folder, run `make install`."


def _disk(study: Study) -> Iterator[str]:
    require_safe_disk(study)
    try:
        with tempfile.TemporaryFile(dir=study.folder, buffering=0) as probe:
            probe.write(bytes(4096))
            os.fsync(probe.fileno())
    except OSError as error:
        yield f"Cannot write in {study.folder}: {error.strerror}."
    if (free := shutil.disk_usage(study.folder).free) < FREE_BYTES_NEEDED:
        yield f"Only {free / 1e6:.0f} MB is free on the study's disk. Make room for 500 MB."


def _database(study: Study) -> Iterator[str]:
    with _existing_database(study) as engine:
        if engine is None:
            return
        pending = pending_migrations(engine)
        require_undamaged(engine)
        if pending:
            yield (
                f"Migrations are pending ({', '.join(pending)}), so this version has never run on"
                " this database. `curriculab rehearse` applies them, and tries it out."
            )
            return
        with snapshot(engine) as db:
            if lost := participants_with_lost_rows(db):
                yield (
                    f"The database is damaged: it lacks trials or answers of {len(lost)} of its"
                    f" participants, such as {lost[0]}. {RESTORE_ADVICE}"
                )
            if get_state(db, PAUSED):
                yield "Enrolment is paused. Run `curriculab resume`, or resume it on the dashboard."
        site = load_site(study)
        with transaction(engine, exclusive=True) as db:
            claim_database(db, site)  # which also shows that it can be written
            require_frozen_design(db, site)
            db.rollback()


@contextmanager
def _existing_database(study: Study) -> Iterator[Engine | None]:
    """Unlike `study.engine`, this neither creates nor migrates. None before its first use."""
    engine = connect(study.database_url)
    try:
        if file := sqlite_file(engine):
            file.require_no_rescued_copy()
        if exists := not file or file.path.exists():
            study.require_own_database(engine)
        yield engine if exists else None
    except DatabaseError as error:
        raise UserError(f"Cannot use the database: {error.orig}") from None
    finally:
        engine.dispose()


CHECKS: dict[str, Callable[[Study], Iterable[str]]] = {
    "Consent and contact": _texts,
    "Language": language_problems,
    "Completion codes": code_problems,
    "Pay": _pay,
    "Budget": budget_problems,
    "Secrets": _secrets,
    "Task and pictures": _task,
    "Disk": _disk,
    "Database and design": _database,
}
