"""`[learners.NAME]`: a model with its parameters and settings, under a name of the study's own."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, StrictFloat

from study.settings.section import Section

Value = Annotated[StrictFloat | JsonValue, Field(union_mode="left_to_right")]
"""Every number is held as a float, so that 1 and 1.0 make the same plan."""


class LearnerSettings(Section):
    """A model that commands can take by this name. Every other key sets a parameter or setting."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Value]

    kind: str = Field(min_length=1, max_length=1000)
    """Anything that `curriculab run` takes, such as network or models.py:Lookup."""

    fixed: tuple[str, ...] = Field(default=(), max_length=100)
    """The parameters that `fit` and `recover` leave at their values. They estimate all others."""

    @property
    def values(self) -> dict[str, Any]:
        return dict(self.__pydantic_extra__)


def _names_a_learner(name: str) -> str:
    if not re.fullmatch(r"\w[\w. -]{0,79}", name):
        raise ValueError("should be up to 80 letters, digits, hyphens, points and spaces")
    if name.lower() in ("human", "simulated", "preview") or name.endswith("-fitted"):
        raise ValueError("is how tables name participants or a fitted model. Choose another name")
    return name


LearnerName = Annotated[str, AfterValidator(_names_a_learner)]
