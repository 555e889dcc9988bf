"""`[design.curriculum.NAME]`: a curriculum of the study's own."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from study.settings.section import AnyCase, Section
from study.task.curricula import Curriculum, Layout, Orders

MAX_ORDERS = 200


def _well_formed(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise ValueError("should be a name of up to 40 letters, digits, hyphens and underscores")
    return name


Name = Annotated[str, AnyCase, AfterValidator(_well_formed)]


def _read_order(given: Any) -> str | int:
    text = str(given).strip().lower()
    if text in ("blocked", "interleaved"):
        return text
    if re.fullmatch(r"[1-9]\d{0,3}(\.0)?", text):
        return int(float(text))
    raise ValueError(
        'should be "blocked", "interleaved", a whole number from 1, or a list of those'
    )


def _read_orders(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return _read_order(given)
    if not 0 < len(given) <= MAX_ORDERS:
        raise ValueError(f"should list from 1 to {MAX_ORDERS} orders")
    return tuple(map(_read_order, given))


OrderSetting = Annotated[Orders, BeforeValidator(_read_orders)]


class OwnCurriculum(Section):
    """A curriculum of your own, which design.curricula can then name."""

    cells: Annotated[Layout, AnyCase]
    """Where the nine study cues lie: cross (any row and any column), middle (the middle row and
    column) or diagonals."""

    order: OrderSetting
    """blocked, interleaved, or a number of trials after which a study phase changes between its two
    groups. A list of these shares the rounds out evenly."""

    distract_s: int = Field(default=0, ge=0, le=120)
    """Seconds of the filler task after each feedback, as a load on memory."""

    @property
    def definition(self) -> Curriculum:
        return Curriculum(self.cells, self.order, self.distract_s)
