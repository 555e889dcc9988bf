"""Store each run's description, and write those of earlier runs from their identities."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("description", sa.String(), nullable=False, server_default=""))
    db = op.get_bind()
    runs = sa.Table("runs", sa.MetaData(), autoload_with=db)
    for run in db.execute(sa.select(runs)).all():
        with suppress(KeyError, TypeError):  # a user's subclass may have had another identity
            description = _describe(run.learner, run.identity)
            db.execute(sa.update(runs).filter_by(id=run.id).values(description=description))


def _describe(label: str, identity: dict[str, Any]) -> str:
    """The label tells a built-in learner's kind. Of a user's own learner nothing is known."""
    if label.partition("#")[0] in ("network", "network-frozen", "network-scratch"):
        return _network(identity)
    return _language_model(identity) if label.startswith(("hf:", "openai:")) else ""


def _network(identity: dict[str, Any]) -> str:
    start, weights = "with random weights and no metalearning", "Its weights were frozen."
    if training := identity["metalearning"]:
        start = (
            f"metalearned for at most {training['max_steps']:,} steps on {training['rotation']},"
            f" {training['curriculum']} episodes"
        )
    if rule := identity["rule"]:
        weights = (
            f"After each feedback trial it took {rule['steps']} Adam"
            f" {'step' if rule['steps'] == 1 else 'steps'} on that cue, at a learning rate of"
            f" {rule['rate']:g}."
        )
    return (
        f"A {identity['architecture']['layers']}-layer transformer (seed {identity['seed']}),"
        f" {start}. Its context held the study cues met so far, once each, in the order first met."
        f" {weights}"
    )


def _language_model(identity: dict[str, Any]) -> str:
    shown = "every feedback trial" if identity["context"] == "history" else "each study cue met"
    wording = identity["format"]
    return (
        f"A language model, whose weights were never updated. Its prompt held {shown} so far, as"
        f" {'turns of a chat' if wording['chat'] else 'running text'} in the form"
        f" “{wording['question']} {wording['answer']}”,"
        f" {'after an instruction' if wording['instruction'] else 'with no instruction'}."
    )
