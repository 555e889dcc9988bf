"""What the dashboard's pages cost with 4,000 participants, beside 400.

The argument is a preset, by default `standard`.
Set DATABASE_URL to an empty database to use PostgreSQL.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from sqlalchemy import Table, insert, literal, select

from server.api.messages import MAX_BATCH
from study.folder import Study
from study.storage import tables
from study.storage.database import transaction
from tests.server.actors import Lab, prolific_link
from tests.server.researcher import Researcher
from tests.studies import new_study

SIZES, ORIGINALS, REPEATS = (400, 4000), 40, 9
PAGES = ("", "participants", "participants?trouble=browser+error", "comments")
COPIED = (tables.participants, tables.identities, tables.trials, tables.responses, tables.events)


def enrol_originals(lab: Lab) -> list[str]:
    """One in ten meets an error and leaves half-way. The others finish, and write a comment."""
    people = [lab.visitor(**prolific_link(number)).start() for number in range(ORIGINALS)]
    for number, person in enumerate(people):
        last = person.row.trial_count // (1 if number % 10 else 2)
        for first in range(1, last + 1, MAX_BATCH):
            person.play(first, min(first + MAX_BATCH - 1, last))
        if number % 10:
            person.finish(["Colour was one way, animal the other.", ""])
        else:
            person.post("errors", {"message": f"Error {number}"})
            person.post("leave")
    return [person.id for person in people]


def copy_people(
    study: Study, originals: list[str], copy: int, copied: Sequence[Table] = COPIED
) -> None:
    """Store their rows again under new ids, which is far quicker than playing again."""
    with transaction(study.engine) as db:
        for table in copied:
            owner = table.c.id if table is tables.participants else table.c.participant
            renamed = {owner.name, "recruiter_id", "browser_hash"}
            columns = [column for column in table.c if column is not tables.events.c.id]
            values = [c + literal(f"-{copy}") if c.name in renamed else c for c in columns]
            db.execute(
                insert(table).from_select(columns, select(*values).where(owner.in_(originals)))
            )


def milliseconds(researcher: Researcher, page: str) -> float:
    times = []
    for _ in range(REPEATS):
        start = perf_counter()
        assert researcher.get(page).status_code == 200
        times.append(perf_counter() - start)
    return 1000 * median(times)


def main(preset: str = "standard") -> None:
    with TemporaryDirectory() as folder:
        sections = {"recruitment": {"per_condition": 1000}, "payment": {"base": 4, "max_bonus": 1}}
        url = os.environ.pop("DATABASE_URL", None)
        lab = Lab(new_study(Path(folder), preset, database_url=url, **sections))
        researcher, originals = Researcher(lab), enrol_originals(lab)
        researcher.sign_in()
        costs, stored = [], 1
        for size in SIZES:
            for copy in range(stored, size // ORIGINALS):
                copy_people(lab.study, originals, copy)
            stored = size // ORIGINALS
            if url:
                with transaction(lab.study.engine) as db:
                    db.exec_driver_sql("ANALYZE")  # as PostgreSQL soon does by itself
            assert researcher.figures()["consented"] == size
            costs.append({page: milliseconds(researcher, page) for page in PAGES})
    few, many = costs
    for page in PAGES:
        ratio = many[page] / few[page]
        print(f"{page or 'overview'}: {few[page]:.0f} ms, then {many[page]:.0f} ms, {ratio:.1f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
