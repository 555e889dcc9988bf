import gc
import os
import secrets
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings

gc.set_threshold(10_000)  # collecting less often makes imports quicker

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")

# Tests never touch the developer's own database, or their cache of trained networks.
os.environ.pop("DATABASE_URL", None)
os.environ["CURRICULAB_CACHE"] = str(Path(__file__).parents[1] / ".test_cache")
# Nor do they reach Prolific: a test that calls its API must name a stand-in.
os.environ.pop("PROLIFIC_TOKEN", None)
os.environ["PROLIFIC_API_URL"] = "no-stand-in:"


@pytest.fixture
def study(tmp_path):
    """A new `short` study on SQLite."""
    from tests.studies import new_study

    return new_study(tmp_path / "study")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """None for a study's own SQLite file, and then a new database at TEST_DATABASE_URL."""
    from tests.studies import require

    if request.param == "sqlite":
        yield None
        return
    url = require(os.environ.get("TEST_DATABASE_URL"), "TEST_DATABASE_URL names no PostgreSQL")
    name = f"curriculab_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{url.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def prolific(monkeypatch):
    """A stand-in for Prolific's API."""
    from tests.server.prolific_stand_in import in_place_of_prolific

    with in_place_of_prolific(monkeypatch) as stand_in:
        yield stand_in
