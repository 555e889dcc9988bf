"""Signed keys. Each is made from the study's secret, and is good for one purpose only."""

import hmac
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from itsdangerous import BadSignature, TimestampSigner

HOUR = 3600


class Purpose(StrEnum):
    ANSWERING = "answering"
    RESUMING = "resuming"
    RETURNING = "returning"
    """A participant's personal link, to come back by."""
    PREVIEW = "preview"
    REHEARSAL = "rehearsal"
    DASHBOARD = "dashboard"
    KNOWN_BROWSER = "known browser"


LIFETIMES = {Purpose.RESUMING: 7 * 24 * HOUR, Purpose.DASHBOARD: 12 * HOUR}
"""In seconds. The other keys never expire, so that a late answer is still accepted."""


class Ticket(NamedTuple):
    """Whose answers a browser sends, and to which schedule. That is empty until one is assigned."""

    participant: str
    schedule: str


@dataclass(frozen=True)
class Keys:
    secret: str = field(repr=False)

    def make(self, purpose: Purpose, value: str) -> str:
        return self._signer(purpose).sign(value).decode()

    def read(self, purpose: Purpose, key: str) -> str | None:
        """The value that was signed, or None for a key that is forged or expired."""
        try:
            return self._signer(purpose).unsign(key, LIFETIMES.get(purpose)).decode()
        except BadSignature:
            return None

    def make_ticket(self, ticket: Ticket) -> str:
        return self.make(Purpose.ANSWERING, "~".join(ticket))

    def read_ticket(self, key: str) -> Ticket | None:
        value = self.read(Purpose.ANSWERING, key)
        return Ticket(*value.split("~")) if value else None

    def seal(self, text: str) -> str:
        """A digest of `text` that only a holder of the secret can make or test."""
        return hmac.new(self.secret.encode(), f"seal:{text}".encode(), sha256).hexdigest()

    def _signer(self, purpose: Purpose) -> TimestampSigner:
        return TimestampSigner(self.secret, salt=purpose, digest_method=sha256)


def digest(secret: str) -> str:
    """What is stored in place of a secret, so that a copy of the database opens nobody's run."""
    return sha256(secret.encode()).hexdigest()
