"""Balance under a rush, and loss under faults and SIGKILL, checked against the bots' own logs.

Uses DATABASE_URL if it is set, which must then name an empty database. With `--sessions`, the
study has two sessions, which 30% do not return for, and only the faults are tried.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from server.rehearsal.crowd import Crowd, discrepancies, rehearse
from tests.server.storms import rehearse_through_kills, usable_by_condition
from tests.studies import Server, new_study

KILLS = 8
TWO_SESSIONS = {"stages": [{"name": "today"}, {"name": "tomorrow", "after_hours": [20, 48]}]}


def main() -> None:
    with TemporaryDirectory() as folder:
        design = TWO_SESSIONS if "--sessions" in sys.argv else None
        study = new_study(Path(folder), design=design, database_url=os.environ.get("DATABASE_URL"))
        print(f"On {study.engine.name}:")

        crowd = Crowd(200, at_once=20, faults=0.3, no_return=0.3)
        visits = rehearse_through_kills(study, crowd, KILLS)
        lost, extra = discrepancies(study, visits)
        answers = sum(len(visit.acknowledged) for visit in visits)
        print(
            f"{crowd.faults:.0%} of requests faulty and {KILLS} kills: {answers} answers", end=" "
        )
        print(f"acknowledged, {lost} lost, {extra} doubled or changed.", flush=True)
        if design:
            return

        before = usable_by_condition(study)
        with Server(study, "--workers", "4") as server:
            visits = rehearse(study, server.url, Crowd(400, at_once=400, dropout=0.2))
        added = sorted((usable_by_condition(study) - before).values())
        print(f"400 at once on 4 workers, {len(visits) - 400} drop-outs replaced: {added}")


if __name__ == "__main__":
    main()
