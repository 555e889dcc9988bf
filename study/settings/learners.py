"""`[learners.NAME]`: a model with its parameters set, under a name of the study's own."""

from pydantic import ConfigDict, Field

from study.settings.section import Section


class LearnerSettings(Section):
    """A model that commands can take by this name. Every other key sets one of its parameters."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    kind: str = Field(min_length=1, max_length=1000)
    """Anything that `curriculab run` takes, such as network or models.py:Lookup."""
