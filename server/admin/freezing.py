"""What a database holds a server to: one study, one design once people enrol, and its texts."""

from sqlalchemy import Connection, func, insert, select

from server.site import Site
from server.state import STUDY_ID, get_state, set_state
from study.errors import UserError
from study.settings.design import Design
from study.storage.tables import Source, Status, consents, designs, participants


def record_texts(db: Connection, site: Site) -> None:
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
    in_use = select(participants.c.design).where(
        participants.c.source == Source.HUMAN, participants.c.status != Status.WITHDRAWN
    )
    now = site.study.settings.design.model_dump(mode="json")
    others = select(designs).where(designs.c.id != site.design_id, designs.c.id.in_(in_use))
    for frozen in db.execute(others).all():
        # Validating fills in any setting that a later release has added.
        was = Design.model_validate(frozen.settings).model_dump(mode="json")
        changes = [f"{key} was {was[key]}, now {now[key]}" for key in now if now[key] != was[key]]
        if frozen.id.partition("-")[2] != site.design_id.partition("-")[2]:
            changes.append("a picture in animals/ differs")
        if changes:
            enrolled = in_use.with_only_columns(func.count()).where(
                participants.c.design == frozen.id
            )
            raise UserError(
                f"[design] is frozen, as it has real participants ({db.scalar(enrolled)}):"
                f" {'; '.join(changes)}. Change it back, or start a new study with `curriculab"
                " init`. If they are all your own tries, find their ids in the dashboard's"
                " Participants download, and `curriculab withdraw` each."
            )
