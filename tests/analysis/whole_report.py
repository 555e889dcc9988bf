"""One report with everything in it, made once by the real command for the tests that read it."""

from functools import cache
from random import Random

from sqlalchemy import insert

from study.settings.design import Design
from study.storage import tables
from study.storage.database import transaction
from study.storage.tables.money import submissions
from study.task.grid import CELLS
from tests.analysis.filling import fill
from tests.analysis.yoking import add_model
from tests.studies import add_participant, curriculab, new_study

NASTY = "hf:<script>$x^$"
RECRUITER_ID, REPLY = "5f3c9a1e8b7d6c5a4e3f2d1c", "I live in Ely"


def hypothesis(contrast, rotation, cues, expect):
    return {"contrast": contrast, "rotation": rotation, "cues": cues, "expect": expect}


@cache
def whole_report(base):
    hypotheses = [
        hypothesis("aligned-misaligned", "unrotated", "novel", "positive"),
        hypothesis("aligned-misaligned", "rotated", "novel", "negative"),
        hypothesis("blocked-interleaved", "scrambled", "novel", "none"),
    ]
    study = new_study(base / "whole", analysis={"hypotheses": hypotheses})
    with transaction(study.engine) as db:
        run = Design(rounds=2, feedback_ms=777).model_dump(mode="json")
        db.execute(insert(tables.designs), {"id": "run", "settings": run})
    people, rng = fill(study, 6, design="run", questionnaire={"How?": REPLY}), Random(1)
    add_participant(study, design="run", median_rt_ms=100)
    add_model(study, "network", people)
    with transaction(study.engine) as db:
        identity = {"participant": people[0], "recruiter": "prolific", "recruiter_id": RECRUITER_ID}
        db.execute(insert(tables.identities), identity)
        db.execute(insert(submissions), {"participant": people[0], "id": "", "status": "returned"})
    add_model(study, NASTY, people[6:], lambda _: rng.choice([*CELLS, *[None] * 25]), sure=None)
    add_model(
        study,
        "mine-fitted",
        people,
        sure=0.5,
        parameters=lambda: {"recall": rng.random(), "lapse": 0.5},
    )
    assert "index.html" in curriculab("report", "--study", study.folder)
    return study.folder / "report"
