"""What would go wrong at launch. Each check yields a sentence for each problem that it finds."""

import os
import shutil
import tempfile
from collections.abc import Iterator

from sqlalchemy.exc import DatabaseError

from server.admin.freezing import claim_database, require_frozen_design
from server.site import TASK_PAGES, load_site
from server.state import PAUSED, get_state
from study.errors import UserError
from study.folder import DATABASE_FILE, SECRETS_FILE, SETTINGS_FILE, Study
from study.settings.recruitment import PLACEHOLDER, Connect, Sona
from study.storage.database import connect, pending_migrations, transaction

FREE_BYTES_NEEDED = 500_000_000


def problems(study: Study) -> dict[str, list[str]]:
    """The problems under each heading. Checking changes nothing."""
    found = {}
    for heading, check in CHECKS.items():
        try:
            found[heading] = list(check(study))
        except UserError as error:
            found[heading] = [str(error)]
    return found


def weak_secrets(study: Study) -> Iterator[str]:
    for name, shortest in ("secret_key", 32), ("dashboard_password", 12):
        value = getattr(study.secrets, name)
        if len(value) < shortest or len(set(value.lower())) < 8:
            yield (
                f"{name} in {SECRETS_FILE} is easy to guess. Use {shortest} or more random"
                " characters."
            )


def _secrets(study: Study) -> Iterator[str]:
    yield from weak_secrets(study)
    path = study.folder / SECRETS_FILE
    if os.name == "posix" and path.stat().st_mode & 0o007:
        yield f"Anybody on this machine can read {path}. Run `chmod 600` on it."


def _texts(study: Study) -> Iterator[str]:
    for name in "consent", "debrief":
        text = study.text(name)
        if PLACEHOLDER in text or not text.strip():
            yield f"{name}.md is empty or still holds {PLACEHOLDER}. Put your approved text there."
    if not study.settings.contact:
        yield f"contact in {SETTINGS_FILE} is empty, so participants cannot reach you."


def _recruiters(study: Study) -> Iterator[str]:
    recruitment = study.settings.recruitment
    if not recruitment.recruiters:
        yield (
            "No recruiter is set up, so nobody gets a completion code. Fill in a table such as"
            " [recruitment.prolific], or add [recruitment.plain] if you need none."
        )
    for name, table in recruitment.recruiters.items():
        values = table.model_dump(exclude_none=True)
        if isinstance(table, Connect) and table.redirect and table.completed == PLACEHOLDER:
            del values["completed"]  # the redirect takes its place
        for key, value in values.items():
            if PLACEHOLDER in value.upper():
                yield f"recruitment.{name}.{key} still holds {PLACEHOLDER}."
            elif not isinstance(table, Sona) and key != "completed" and value == table.completed:
                yield f"recruitment.{name}.{key} is the same as completed, so it would pay."


def _task(study: Study) -> Iterator[str]:
    load_site(study)
    if not (TASK_PAGES / "index.html").exists():
        yield "The task's page has not been built. In curriculab's own folder, run `make install`."


def _disk(study: Study) -> Iterator[str]:
    try:
        with tempfile.TemporaryFile(dir=study.folder, buffering=0) as probe:
            probe.write(bytes(4096))
            os.fsync(probe.fileno())
    except OSError as error:
        yield f"Cannot write in {study.folder}: {error.strerror}."
    if (free := shutil.disk_usage(study.folder).free) < FREE_BYTES_NEEDED:
        yield f"Only {free / 1e6:.0f} MB is free on the study's disk. Make room for 500 MB."


def _database(study: Study) -> Iterator[str]:
    engine = connect(study.database_url)  # unlike `study.engine`, this does not migrate
    if engine.name == "sqlite" and not (study.folder / DATABASE_FILE).exists():
        return  # it is made on first use
    try:
        if pending := pending_migrations(engine):
            yield (
                f"Migrations are pending ({', '.join(pending)}), so this version has never run on"
                " this database. `curriculab rehearse` applies them, and tries it out."
            )
            return
        with transaction(engine, exclusive=True) as db:
            paused, site = get_state(db, PAUSED), load_site(study)
            claim_database(db, site)  # which also shows that it can be written
            require_frozen_design(db, site)
            db.rollback()
        if paused:
            yield "Enrolment is paused. Resume it on the dashboard."
    except DatabaseError as error:
        yield f"Cannot write to the database: {error.orig}"
    finally:
        engine.dispose()


CHECKS = {
    "Consent and contact": _texts,
    "Completion codes": _recruiters,
    "Secrets": _secrets,
    "Task and pictures": _task,
    "Disk": _disk,
    "Database and design": _database,
}
