"""Answers that arrive together share one commit, because waiting for the disk is most of a save."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock

from sqlalchemy import Engine

from server.api.messages import Answer
from server.keys import Ticket
from server.participants.answers import save_answers
from server.refusal import Refusal
from study.storage.database import transaction


@dataclass(frozen=True)
class _Save:
    ticket: Ticket
    answers: Sequence[Answer]
    outcome: Future[None] = field(default_factory=Future)


class GroupCommit:
    """Shared by a worker's threads. Whichever has the turn saves for all that are waiting."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: SimpleQueue[_Save] = SimpleQueue()
        self._turn = Lock()

    def save(self, ticket: Ticket, answers: Sequence[Answer]) -> None:
        """Return once the answers are on disk, or raise why they are not."""
        mine = _Save(ticket, answers)
        self._waiting.put(mine)
        with self._turn:
            if not mine.outcome.done():
                self._commit([self._waiting.get() for _ in range(self._waiting.qsize())])
        mine.outcome.result()

    def _commit(self, group: list[_Save]) -> None:
        try:
            with transaction(self._engine) as db:
                # Locking rows in one order keeps two workers from waiting on each other.
                for save in sorted(group, key=lambda save: save.ticket):
                    try:
                        save_answers(db, save.ticket, save.answers)
                    except Refusal as refusal:  # raised before anything is written
                        save.outcome.set_exception(refusal)
        except Exception as error:
            for save in group:
                if not save.outcome.done():
                    save.outcome.set_exception(error)
        for save in group:
            if not save.outcome.done():
                save.outcome.set_result(None)
