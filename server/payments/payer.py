"""The right to pay, which only one copy of a study holds.

`home` stops a copy until the researcher says that it has taken over. Where the study has a
`study_id`, Prolific then stops the original, on whatever machine. Before each payment or list, the
ledger draws a random mark and writes it into the Prolific study's internal name. A copy that finds
a mark there that it does not know has missed something.
"""

import re
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from time import time

from sqlalchemy import Connection

from server.payments import home
from server.payments.home import Takeover
from server.payments.ledger import SETTLING_SECONDS, advance, by_batch, entries
from server.recruiters.prolific.api import ProlificApi
from server.recruiters.prolific.study_file import listing_id
from server.state import get_state, set_state
from study.folder import Study
from study.storage.database import snapshot, transaction
from study.storage.tables.money import PayStage

MARKS = "payments_marks"
_MARK = re.compile(r"\s*\[ledger ([0-9a-f]{10})\]")


@dataclass(frozen=True)
class Payer:
    study: Study
    api: ProlificApi | None = None
    """None for a study that has no `study_id`."""

    def require_right(self) -> None:
        with snapshot(self.study.engine) as db:
            home.require_home(db)
        name = self._internal_name()
        with snapshot(self.study.engine) as db:
            _require_known_mark(db, name)

    @contextmanager
    def recording(self) -> Iterator[Connection]:
        """An exclusive transaction for the ledger, after which every copy is out of date."""
        name = self._internal_name()
        with self._leaving_a_mark(name) as db:
            home.require_home(db)
            _require_known_mark(db, name)
            yield db

    def plan_takeover(self) -> Takeover | None:
        """What this copy would have to allow for, or None if it has the right to pay already."""
        name = self._internal_name()
        with snapshot(self.study.engine) as db:
            return self._plan_takeover(db, name)

    def take_over(self) -> list[Path]:
        """Make this the copy that pays. Returns the original's folder, if it was stopped there."""
        name = self._internal_name()
        with self._leaving_a_mark(name) as db:
            if (takeover := self._plan_takeover(db, name)) is None:
                return []
            home.store_takeover(db, takeover)
            found = entries(db, self.study.settings.payment)
            unwritten = (entry for entry in found if entry.stage is PayStage.RECORDED)
            for batch, listed in by_batch(unwritten).items():  # the original may have written it
                advance(db, listed, batch, PayStage.LISTED)
            notes = home.original_notes(db)
            for note in notes:
                note.unlink()
        return sorted({note.parent for note in notes})

    def declare_checked(self) -> None:
        """The researcher has recorded whoever the original paid by hand."""
        with self.recording() as db:
            if (takeover := home.stored_takeover(db)).unchecked:
                home.store_takeover(db, replace(takeover, unchecked=False))

    def _plan_takeover(self, db: Connection, name: str) -> Takeover | None:
        if not home.why_not_home(db) and _knows_mark(db, name):
            return None
        earlier = home.stored_takeover(db)
        # A mark speaks for one listing, so it clears nobody whom that listing does not hold.
        unchecked = earlier.unchecked or not home.original_has_paid_nothing_since(db)
        is_behind = not _knows_mark(db, name) if self.api else unchecked
        return Takeover(time() + SETTLING_SECONDS if is_behind else earlier.wait_until, unchecked)

    @contextmanager
    def _leaving_a_mark(self, name: str) -> Iterator[Connection]:
        """The mark commits with what it stands for, so no copy can hold one without the other."""
        mark = secrets.token_hex(5)
        with transaction(self.study.engine, exclusive=True) as db:
            yield db
            set_state(db, MARKS, [*(get_state(db, MARKS) or []), mark])
            earlier_notes = home.settle(db)
        for note in earlier_notes:
            note.unlink(missing_ok=True)
        if self.api:
            marked = f"{_MARK.sub('', name)} [ledger {mark}]".strip()
            self.api.change(listing_id(self.study), {"internal_name": marked})

    def _internal_name(self) -> str:
        return (self.api.listing(listing_id(self.study)).internal_name or "") if self.api else ""


@contextmanager
def open_payer(study: Study) -> Iterator[Payer]:
    """With Prolific's API if the study has a `study_id`."""
    table = study.settings.recruitment.prolific
    if table and table.study_id:
        with closing(ProlificApi()) as api:
            yield Payer(study, api)
    else:
        yield Payer(study)


def _knows_mark(db: Connection, name: str) -> bool:
    return set(_MARK.findall(name)) <= set(get_state(db, MARKS) or [])


def _require_known_mark(db: Connection, name: str) -> None:
    if not _knows_mark(db, name):
        raise home.not_the_payer("Prolific shows that another copy of this study has been paying")
