"""People to pay, stored directly, and the command line run in this process."""

from time import time

from sqlalchemy import insert
from typer import Typer
from typer.testing import CliRunner

from curriculab.commands import payments, prolific
from server.keys import digest
from server.payments.home import settle_if_new
from server.site import load_site
from study.errors import UserError
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import new_participant_id

# Typer builds every command of an app on each call, so this one has only those under test.
app = Typer()
app.command()(payments.payments)
app.add_typer(prolific.app)


def session_of(prolific_id):
    return digest(f"session of {prolific_id}")[:24]


def add_finishers(study, prolific_ids, listing="", hit_rate=lambda _: 1.0, minutes=20, **row):
    """Finishers with no trials, spread over the conditions. `hit_rate` takes a Prolific id."""
    conditions, people, known = study.settings.design.conditions, [], []
    design = load_site(study).design_id
    with transaction(study.engine) as db:
        if not db.execute(tables.designs.select().filter_by(id=design)).first():
            stored = study.settings.design.hashable()
            db.execute(insert(tables.designs).values(id=design, settings=stored))
        for number, prolific_id in enumerate(prolific_ids):
            curriculum, rotation = conditions[number % len(conditions)]
            person = tables.ParticipantRecord(
                id=new_participant_id(),
                source="human",
                status="finished",
                design=design,
                curriculum=curriculum,
                rotation=rotation,
                trial_count=50,
                answered=50,
                enrolled_at=(began := time()),
                last_seen_at=began,
                finished_at=began + 60 * minutes,
            )
            people.append(person.model_dump() | row)
            identity = tables.IdentityRecord(
                participant=person.id,
                recruiter="prolific",
                recruiter_id=prolific_id,
                listing=listing,
                session_hash=digest(session_of(prolific_id)),
                promised=study.settings.payment.model_dump(),
                hit_rate=hit_rate(prolific_id),
            )
            known.append(identity.model_dump())
        db.execute(insert(tables.participants), people)
        db.execute(insert(tables.identities), known)
        settle_if_new(db)


def command(study, *args, ok=True, typed=None):
    """Run a command on `study`, and return all that a user would read. `ok` may be None."""
    url = study.database_url
    result = CliRunner().invoke(
        app,
        [*map(str, args), "--study", str(study.folder)],
        input=typed,
        env={"DATABASE_URL": url if isinstance(url, str) else None},
    )
    if not isinstance(result.exception, UserError | SystemExit | None):
        raise result.exception
    said = result.output + (
        str(result.exception) if isinstance(result.exception, UserError) else ""
    )
    assert ok in (None, result.exit_code == 0), said
    return said
