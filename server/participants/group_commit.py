"""Answers that arrive together share one commit, because waiting for the disk is most of a save."""

from collections.abc import Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Lock

from sqlalchemy import Engine

from server.api.messages import TrialAnswer
from server.keys import Ticket
from server.participants.answers import save_answers
from server.refusal import Refusal
from study.storage.database import transaction

_Save = tuple[Ticket, Sequence[TrialAnswer], Future[None]]


class GroupCommit:
    """Shared by a worker's threads. The one that holds the lock saves for all that are waiting."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: SimpleQueue[_Save] = SimpleQueue()
        self._lock = Lock()

    def save(self, ticket: Ticket, answers: Sequence[TrialAnswer]) -> None:
        """Return once the answers are on disk, or raise why they are not."""
        saved: Future[None] = Future()
        self._waiting.put((ticket, answers, saved))
        with self._lock:
            if not saved.done():
                self._commit([self._waiting.get() for _ in range(self._waiting.qsize())])
        saved.result()

    def _commit(self, group: list[_Save]) -> None:
        failure = None
        try:
            with transaction(self._engine) as db:
                # Locking rows in one order keeps two workers from waiting on each other.
                for ticket, answers, saved in sorted(group, key=lambda save: save[0]):
                    try:
                        save_answers(db, ticket, answers)
                    except Refusal as refusal:  # raised before anything is written
                        saved.set_exception(refusal)
        except Exception as error:
            failure = error
        for saved in (saved for *_, saved in group if not saved.done()):
            if failure:
                saved.set_exception(failure)
            else:
                saved.set_result(None)
