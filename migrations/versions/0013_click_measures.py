"""Add the first-sight measure, and take the same-spot measure again from study trials only."""

import sqlalchemy as sa
from alembic import op

from study.storage.sample import click_measures

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("participants", sa.Column("first_sight", sa.Double()))
    db, stored = op.get_bind(), sa.MetaData()
    stored.reflect(db)
    people, trials, responses = (stored.tables[n] for n in ("participants", "trials", "responses"))
    clicks = sa.select(trials, *responses.c["response_x", "response_y"]).join(responses)
    # Imported people who came with their own exclusions were never measured, and still are not.
    for person in db.scalars(sa.select(people.c.id).where(people.c.same_spot.is_not(None))).all():
        rows = db.execute(clicks.where(trials.c.participant == person).order_by(trials.c.trial))
        measures = click_measures([row._asdict() for row in rows])
        values = {column: measures[column] for column in ("same_spot", "first_sight")}
        db.execute(sa.update(people).filter_by(id=person).values(values))
