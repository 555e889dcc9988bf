from random import Random

import pytest

from study.storage.records import load_schedule
from tests.studies import add_participant


@pytest.mark.parametrize("rotation", ["unrotated", "rotated", "scrambled"])
def test_a_stored_schedule_reads_back_as_it_was_drawn(study, rotation):
    participant = add_participant(study, "misaligned", rotation, seed=4)
    with study.engine.connect() as db:
        stored = load_schedule(db, participant)
    assert list(stored.trials) == study.settings.design.schedule(
        "misaligned", Random(4), stored.rotation
    )
    assert stored.rotation == rotation
