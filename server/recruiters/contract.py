"""What each recruiter's module supplies: its link's `PARAMETERS`, and a `hand_in` function."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LinkParameters:
    """The names of the query parameters that hold a recruiter's ids."""

    person: str
    session: str = ""
    """One person's one try at the study."""
    listing: str = ""
    """The study, as the recruiter knows it."""


@dataclass(frozen=True)
class HandIn:
    """What a visitor takes back to their recruiter when their visit ends."""

    code: str | None = None
    redirect: str | None = None
    must_return: bool = False
    """They hold a place at the recruiter that will not be paid, and should give it back."""
    grants_credit: bool = False
    """They are credited only if their browser follows `redirect`."""
    credit_by_hand: bool = False
    """The researcher must credit them."""
