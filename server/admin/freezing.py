"""Refuse to serve another study's database, or another design than participants took."""

from sqlalchemy import Connection, func, insert, select

from server.site import Site
from server.state import STUDY_ID, get_state, set_state
from study.errors import UserError
from study.settings.design import Design
from study.storage.tables import Source, Status, consents, designs, participants


def store_design_and_consent(db: Connection, site: Site) -> None:
    """Store the design and the consent text that participants' rows will point to."""
    if not db.scalar(select(designs.c.id).where(designs.c.id == site.design_id)):
        settings = site.study.settings.design.model_dump(mode="json")
        db.execute(insert(designs).values(id=site.design_id, settings=settings))
    if not db.scalar(select(consents.c.version).where(consents.c.version == site.consent_version)):
        db.execute(insert(consents).values(version=site.consent_version, text=site.consent))


def claim_database(db: Connection, site: Site) -> None:
    """The first study to be served from a database keeps it. Needs an exclusive transaction."""
    ours = site.study.secrets.study_id
    if get_state(db, STUDY_ID) not in (None, ours):
        raise UserError(
            "This database belongs to another study: study_id in secrets.toml differs. Give this"
            " study a database of its own, or copy that study's secrets.toml here."
        )
    set_state(db, STUDY_ID, ours)


def require_frozen_design(db: Connection, site: Site) -> None:
    """Raise if real participants enrolled under any other design than the site's."""
    person = participants.c
    other_designs = (
        select(designs, func.count().label("enrolled"))
        .join(participants)
        .where(person.source == Source.HUMAN, person.status != Status.WITHDRAWN)
        .where(designs.c.id != site.design_id)
    )
    now = site.study.settings.design.model_dump(mode="json")
    for frozen in db.execute(other_designs.group_by(designs.c.id)).all():
        # Validating fills in any setting that a later release has added.
        was = Design.model_validate(frozen.settings).model_dump(mode="json")
        changes = [f"{key} was {was[key]}, now {now[key]}" for key in now if now[key] != was[key]]
        if frozen.id.partition("-")[2] != site.design_id.partition("-")[2]:
            changes.append("a picture in animals/ differs")
        if changes:
            raise UserError(
                f"[design] is frozen, as it has real participants ({frozen.enrolled}):"
                f" {'; '.join(changes)}. Change it back, or start a new study with `curriculab"
                " init`. If they are all your own tries, find their ids in the dashboard's"
                " Participants download, and `curriculab withdraw` each."
            )
