"""Refuse to serve another study's database, or another design or key than participants have."""

from typing import Any

from sqlalchemy import Connection, exists, func, insert, select

from server.site import Site
from server.state import PICTURES, SECRET_KEY_DIGEST, get_state, set_state
from study.errors import UserError
from study.fingerprint import fingerprint
from study.folder import SECRETS_FILE
from study.settings.comparing import differences, flattened, shown
from study.settings.design import Design
from study.storage import ownership
from study.storage.tables import Source, Status, consents, designs, participants

_ENROLLED = (
    (participants.c.source == Source.HUMAN)
    & (participants.c.status != Status.WITHDRAWN)
    & participants.c.design.is_not(None)
)
"""Real participants whose data came through a server of this study, and is still here."""


def store_design_and_consent(db: Connection, site: Site) -> None:
    """Store the design and the consent text that participants' rows will point to."""
    if not db.scalar(select(designs.c.id).where(designs.c.id == site.design_id)):
        settings = site.study.settings.design.model_dump(mode="json")
        db.execute(insert(designs).values(id=site.design_id, settings=settings))
    set_state(db, f"{PICTURES}:{site.design_id}", _picture_hashes(site))
    if not db.scalar(select(consents.c.version).where(consents.c.version == site.consent_version)):
        db.execute(insert(consents).values(version=site.consent_version, text=site.consent))


def claim_database(db: Connection, site: Site) -> None:
    """Tie the database to this study and its key. Needs an exclusive transaction."""
    secrets = site.study.secrets
    ownership.claim(db, secrets.study_id)
    digest, was = site.keys.seal("secret_key")[:12], get_state(db, SECRET_KEY_DIGEST)
    if was not in (None, digest, secrets.replaces_key) and is_frozen(db):
        raise UserError(
            f"secret_key in {SECRETS_FILE} has changed since participants enrolled, so the answers"
            " of everybody under way would be refused. Put the old key back; backups hold it. If"
            f' it is lost or has leaked, add the line replaces_key = "{was}". People under way must'
            " then reload, and earlier answer files and resume links stop working."
        )
    set_state(db, SECRET_KEY_DIGEST, digest)


def is_frozen(db: Connection) -> bool:
    """Whether real participants have enrolled."""
    return bool(db.scalar(select(exists().where(_ENROLLED))))


def require_frozen_design(db: Connection, site: Site) -> None:
    """Raise if real participants enrolled under any other design than the site's."""
    other_designs = (
        select(designs, func.count().label("enrolled"))
        .join(participants)
        .where(_ENROLLED, designs.c.id != site.design_id)
        .group_by(designs.c.id)
    )
    for frozen in db.execute(other_designs).all():
        # Validating fills in any setting that a later release has added.
        was = _frozen_values(Design.model_validate(frozen.settings))
        now = _frozen_values(site.study.settings.design)
        changes = [f"{key} was {shown(a)}, now {shown(b)}" for key, a, b in differences(was, now)]
        if frozen.id.partition("-")[2] != site.design_id.partition("-")[2]:
            changes.append(_changed_pictures(db, site, frozen.id))
        if changes:
            raise UserError(
                f"[design] is frozen, as it has real participants ({frozen.enrolled}):"
                f" {'; '.join(changes)}. Change it back, or start a new study with `curriculab"
                " init`. If they are all your own tries, find their ids in the dashboard's"
                " Participants download, and `curriculab withdraw` each."
            )


def _frozen_values(design: Design) -> dict[str, Any]:
    """What participants meet, by key: not the contrasts, nor a curriculum that is never run."""
    unused = design.curriculum.keys() - design.curricula
    return flattened(
        design.model_dump(mode="json", exclude={"contrasts": True, "curriculum": unused})
    )


def _picture_hashes(site: Site) -> dict[str, str]:
    return {name: fingerprint(p.hashable) for name, p in site.pictures.items() if not p.built_in}


def _changed_pictures(db: Connection, site: Site, design_id: str) -> str:
    now = _picture_hashes(site)
    was = get_state(db, f"{PICTURES}:{design_id}")  # which the first release did not store
    names = [] if was is None else [name for name in was | now if was.get(name) != now.get(name)]
    return "a picture in animals/ differs" + (f" ({', '.join(names)})" if names else "")
