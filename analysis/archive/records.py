"""An archive's two JSON files. A field's docstring is its entry in the codebook."""

from datetime import UTC, date, datetime, time
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from study.errors import UserError
from study.files import read_text

RECORD_FILE = "data/record.json"
MATERIALS, REPORT = "materials", "report"
MAX_JSON_BYTES = 100_000_000

Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f-\x9f]*$", max_length=1000)]
FileName = Annotated[Line, Field(pattern=r"^[^./\\:\x00-\x1f][^\\:\x00-\x1f]*$")]
Count = Annotated[int, Field(ge=0, le=10**7)]


class Entry(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Run(Entry):
    learner: Line
    """The model's name in every table."""
    renamed: bool
    """Whether the archive has taken a path out of that name."""
    fitted: bool
    """Whether its answers are a fit's predictions of held-out clicks."""
    description: str
    """The model, in sentences for a methods section."""
    identity: dict[str, Any]
    """All that decided its answers: settings, seed, and hashes of weights and code."""
    fingerprint: Line
    """A hash of its name and identity, as they were in the study."""
    settings: dict[str, Any] | None
    """The values of the study file and of the command's options that it was run with."""
    days: tuple[date, date]
    """The first and last day on which it was run, in UTC."""


class DeletedRun(Entry):
    learner: Line
    fingerprint: Line
    people: Count
    simulated: Count
    day: date


class Plan(Entry):
    version: Count
    """The plan's number, from 1."""
    hash: Line
    """The SHA-256 of the original document, without its last line."""
    day: date
    """When it was recorded, in UTC."""
    people: Count
    """How many real participants had begun the task by then."""
    settings: dict[str, Any]
    """Each setting that it fixed, under its key in the study file."""
    predictions: list[dict[str, Any]]
    """What each model predicted."""


class Record(Entry):
    days: tuple[date, date] | None
    """The first and last day on which anybody consented, in UTC. Null if all were imported."""
    designs: dict[Line, dict[str, Any]]
    """Each design that somebody took, by its id."""
    consents: dict[Line, str]
    """Each consent text that somebody agreed to, by its version."""
    wordings: dict[Line, dict[str, Any]]
    """Each set of words, closing questions and debrief that somebody was shown, by its version."""
    runs: list[Run] = Field(max_length=1000)
    """Each model that was run or fitted, oldest first."""
    deleted_runs: list[DeletedRun]
    """Each run that was erased, with how many real and simulated participants it had covered."""
    plans: list[Plan] = Field(max_length=1000)
    """Every version of the preregistration, oldest first."""
    predictions: list[dict[str, Any]] = Field(max_length=1000)
    """What each model predicts under the study file, with any sweep of its parameters."""


class Manifest(Entry):
    format: Literal[1]
    """The version of the archive's layout."""
    curriculab: Line
    """The version that wrote it."""
    source: Literal["human", "simulated"]
    """Whether its participants are people or were simulated."""
    checksums: dict[FileName, Line] = Field(max_length=10_000)
    """Each file's SHA-256, with Unix line endings. The README and the report's tables have none."""


E = TypeVar("E", bound=Entry)


def read_entry(path: Path, kind: type[E]) -> E:
    try:
        return kind.model_validate_json(read_text(path, max_bytes=MAX_JSON_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and first["type"] == "literal_error":
            raise UserError(f"{path} is from a newer curriculab. Upgrade to read it.") from None
        place = ".".join(map(str, first["loc"]))
        raise damaged(path, f"{place!r:.100}: " * bool(place) + first["msg"]) from None


def write_entry(entry: Entry, path: Path) -> None:
    write_text(entry.model_dump_json(indent=1) + "\n", path)


def write_text(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def damaged(path: Path, cause: str) -> UserError:
    return UserError(
        f"{path} is not as `curriculab archive` writes it ({cause}). Get a fresh copy of the"
        " archive."
    )


def checksum(path: Path) -> str:
    """Git and some editors change line endings, which changes no content."""
    digest, held_back = sha256(), b""
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            if path.suffix not in (".png", ".pdf"):
                block = (held_back + block).replace(b"\r\n", b"\n")
                block, held_back = (block[:-1], b"\r") if block.endswith(b"\r") else (block, b"")
            digest.update(block)
    digest.update(held_back)
    return digest.hexdigest()


def day_of(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()


def midnight(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()
