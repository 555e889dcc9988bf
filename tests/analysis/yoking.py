"""Stand-in models, stored as `curriculab run` stores real ones."""

import numpy as np
from sqlalchemy import insert

from study.storage import tables
from study.storage.database import transaction
from study.storage.records import load_schedule
from study.task.grid import CELLS


def add_model(
    study,
    learner,
    participants,
    cell=lambda trial: trial.cell,
    sure=0.8,
    parameters=None,
    details=lambda participant: None,
    **columns,
):
    """`cell(trial)` answers (None is unparsable), with probability `sure` (None gives none).

    With `parameters`, which draws a participant's values, the run is a fit.
    """
    with transaction(study.engine) as db:
        run = {"learner": learner, "fingerprint": learner, "created_at": 0}
        run |= {"identity": {"seed": 7}, "fitted": bool(parameters)} | columns
        run_id = db.execute(insert(tables.runs), run).inserted_primary_key[0]
        for participant in participants:
            schedule, rows = load_schedule(db, participant), []
            key = {"run": run_id, "participant": participant}
            for trial in schedule.trials:
                answer = cell(trial)
                x, y = schedule.rotation.location(answer) if answer else (None, None)
                p = sure and np.array([sure * (c == answer) for c in CELLS], "<f4").tobytes()
                rows.append(
                    key
                    | {"trial": trial.trial, "response_x": x, "response_y": y, "probabilities": p}
                    | {"correct": answer == trial.cell, "text": None if answer else "=no idea"}
                )
            db.execute(insert(tables.model_answers), rows)
            done = {"trials_hash": "abc", "versions": {"torch": "2.13"}, "finished_at": 0}
            db.execute(
                insert(tables.yokings),
                key
                | done
                | {"parameters": parameters and parameters(), "details": details(participant)},
            )
