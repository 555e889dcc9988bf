"""Alembic migrations. `study.storage.database.migrate` runs them whenever a study is opened."""
