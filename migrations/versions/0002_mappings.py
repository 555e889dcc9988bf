"""Store each participant's mapping and each trial's cell."""

import math

import sqlalchemy as sa
from alembic import op

from study.errors import UserError

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("participants", sa.Column("mapping", sa.JSON()))
    op.add_column("participants", sa.Column("colour_sets_x", sa.Boolean()))
    op.add_column("trials", sa.Column("cell_x", sa.Integer()))
    op.add_column("trials", sa.Column("cell_y", sa.Integer()))
    db, stored = op.get_bind(), sa.MetaData()
    stored.reflect(db)
    _fill_in_cells(db, stored.tables["participants"], stored.tables["trials"])
    _fill_in_mappings(db, stored.tables["participants"], stored.tables["trials"])
    with op.batch_alter_table("trials") as trials:
        trials.alter_column("cell_x", nullable=False)
        trials.alter_column("cell_y", nullable=False)


def _fill_in_cells(db: sa.Connection, people: sa.Table, trials: sa.Table) -> None:
    """Undo each rotation. A target that is off the grid stops the upgrade, and is not moved."""
    x, y, root = trials.c.target_x, trials.c.target_y, math.sqrt(2)
    for rotation, along in {
        "unrotated": (x + 2, y + 2),
        "rotated": ((x - y) / root + 2, (x + y) / root + 2),
    }.items():
        theirs = trials.c.participant.in_(sa.select(people.c.id).filter_by(rotation=rotation))
        nearest = [sa.func.round(value) for value in along]
        off = (sa.func.abs(value - sa.func.round(value)) > 1e-6 for value in along)
        outside = (~value.between(0, 4) for value in nearest)
        if bad := db.execute(sa.select(trials).where(theirs, sa.or_(*off, *outside))).first():
            raise UserError(
                f"The database cannot be upgraded: trial {bad.trial} of {bad.participant} has its"
                f" target at ({bad.target_x:g}, {bad.target_y:g}), which is none of the 25"
                f" {rotation} locations. Nothing was changed. Correct that row, or use a backup."
            )
        db.execute(sa.update(trials).where(theirs).values(cell_x=nearest[0], cell_y=nearest[1]))


def _fill_in_mappings(db: sa.Connection, people: sa.Table, trials: sa.Table) -> None:
    cues = sa.select(*trials.c["colour", "animal", "cell_x", "cell_y"]).distinct()
    for person in db.execute(sa.select(*people.c["id", "colours", "animals"])).all():
        mapping = sorted(
            [person.colours.index(colour), person.animals.index(animal), x, y]
            for colour, animal, x, y in db.execute(cues.where(trials.c.participant == person.id))
        )
        colour_sets_x = all(
            (one[0] == other[0], one[1] == other[1]) == (one[2] == other[2], one[3] == other[3])
            for one in mapping
            for other in mapping
        )
        if mapping:
            own = sa.update(people).filter_by(id=person.id)
            db.execute(own.values(mapping=mapping, colour_sets_x=colour_sets_x))
