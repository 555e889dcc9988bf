"""The study file, `study.toml`, as validated values. Each module here holds related sections."""

from itertools import permutations
from typing import Literal, Self

from pydantic import Field, model_validator

from study.settings.analysis import Analysis, Hypothesis
from study.settings.design import Design
from study.settings.language import Language
from study.settings.learners import LearnerName, LearnerSettings
from study.settings.network import Network
from study.settings.questionnaire import Questionnaire
from study.settings.recruitment import Payment, Recruitment
from study.settings.screening import Comprehension, Device, Exclusions
from study.settings.section import Section
from study.task.curricula import contrast_name


class Settings(Section):
    """A curriculab study. A line that starts with one # shows a default: remove the # to change it.
    The manual's docs/settings.md lists every setting, with those for networks and language models.
    """

    format: Literal[1] = 1
    """The version of this file's layout."""

    title: str = Field(default="Treasure hunt", min_length=1, max_length=200)
    """The name that participants see."""

    contact: str = Field(default="", max_length=200)
    """An email address where participants can reach you."""

    design: Design = Design()
    analysis: Analysis = Analysis()
    recruitment: Recruitment = Recruitment()
    payment: Payment = Payment()
    exclusions: Exclusions = Exclusions()
    device: Device = Device()
    comprehension: Comprehension = Comprehension()
    questionnaire: Questionnaire = Questionnaire()
    network: Network = Network()
    language: Language = Language()

    learners: dict[LearnerName, LearnerSettings] = Field(default={}, max_length=100)
    """To name a model and set its parameters, add a table [learners.NAME] at the end of the file,
    with kind = "network", say, and storing = 0.3."""

    @model_validator(mode="after")
    def _hypotheses_name_curricula(self) -> Self:
        pairs = permutations(self.design.definitions, 2)
        possible = set(map(contrast_name, pairs))
        for number, hypothesis in enumerate(self.analysis.hypotheses, 1):
            if hypothesis.contrast not in possible:
                known = ", ".join(map(contrast_name, self.design.compared)) or "none"
                raise ValueError(
                    f"analysis.hypotheses[{number}].contrast = {hypothesis.contrast!r} should be"
                    f" two curricula joined by a hyphen. The design's contrasts are: {known}"
                )
        return self

    def lineage(self, name: str) -> tuple[dict[str, LearnerSettings], str]:
        """The `[learners]` tables behind a name, nearest first, and the kind that they end in.

        One table's `kind` may be another's name, whose values it then inherits.
        """
        tables: dict[str, LearnerSettings] = {}
        while name in self.learners and name not in tables:
            tables[name] = self.learners[name]
            name = tables[name].kind
        return tables, name

    def advertised_minutes(self, session: int = 1) -> int:
        return self.payment.of_session(session).minutes or self.design.minutes_in(session)

    def share_expected_at(self, session: int) -> float:
        """Of those who finish the first session, the share who should also finish this one."""
        return self.payment.return_rate ** (session - 1)

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """Those about accuracy that the design can test."""
        return [h for h in self._testable if not h.parameter]

    @property
    def parameter_hypotheses(self) -> list[Hypothesis]:
        """Those about a fitted parameter that the design can test."""
        return [h for h in self._testable if h.parameter]

    @property
    def _testable(self) -> list[Hypothesis]:
        return [h for h in self.analysis.hypotheses if not h.why_untestable(self.design)]

    @property
    def untestable(self) -> list[str]:
        """A sentence for each other hypothesis. An edit to a preset's design can leave some."""
        return [
            f"This design cannot test analysis.hypotheses[{number}]: {reason}."
            for number, hypothesis in enumerate(self.analysis.hypotheses, 1)
            if (reason := hypothesis.why_untestable(self.design))
        ]
