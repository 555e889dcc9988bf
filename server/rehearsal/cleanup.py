"""Simulated participants from earlier rehearsals, which must not be pooled across designs."""

from sqlalchemy import delete, exists, select

from server.site import load_site
from study.errors import UserError
from study.folder import Study
from study.storage.database import snapshot, transaction
from study.storage.tables import Source, events, identities, participants, trials, yokings

_SIMULATED = participants.c.source == Source.SIMULATED


def require_same_design(study: Study) -> None:
    outdated = exists().where(_SIMULATED, participants.c.design != load_site(study).design_id)
    with snapshot(study.engine) as db:
        if db.scalar(select(outdated)):
            raise UserError(
                "[design] has changed since the last rehearsal, and a report would mix the two."
                " `curriculab rehearse --replace` erases the earlier simulated participants first."
            )


def erase_simulated(study: Study) -> int:
    """Erase them and the model runs yoked to them, and return their number."""
    bots = select(participants.c.id).where(_SIMULATED)
    with transaction(study.engine, exclusive=True) as db:
        for table in trials, yokings, events, identities:  # answers go with their trials
            db.execute(delete(table).where(table.c.participant.in_(bots)))
        return db.execute(delete(participants).where(_SIMULATED)).rowcount
