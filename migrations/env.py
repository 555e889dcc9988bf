"""Alembic's entry point. The caller supplies an open connection, inside its own transaction."""

from alembic import context

from study.storage.tables import Record

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Record.metadata,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
