"""The checks before the task, and the rules that exclude data."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from study.settings.section import Distinct, Section

Text = Annotated[str, Field(min_length=1, max_length=500)]


class Device(Section):
    """The smallest browser window that may take part, in CSS pixels."""

    min_width: int = Field(default=600, ge=0, le=10_000)
    """Width. The default lets in tablets and keeps out phones."""

    min_height: int = Field(default=450, ge=0, le=10_000)
    """Height."""


class Question(Section):
    prompt: Text
    """The question."""

    options: Annotated[tuple[Text, ...], Field(min_length=2, max_length=10), Distinct]
    """Its possible answers."""

    answer: Text
    """The right one, spelled as in options."""

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        if self.answer not in self.options:
            raise ValueError("answer should be one of the options, spelled the same way")
        return self


class Comprehension(Section):
    """Questions on the instructions, asked before a condition is assigned."""

    attempts: int = Field(default=2, ge=2, le=20)
    """Tries that a participant gets."""

    questions: tuple[Question, ...] = Field(
        default=(
            Question(
                prompt="What do you do when an animal appears?",
                options=(
                    "Type its name",
                    "Click where I think its treasure is",
                    "Wait for it to move",
                ),
                answer="Click where I think its treasure is",
            ),
            Question(
                prompt="When the same animal comes back in the same colour, where is its treasure?",
                options=("In the same place", "In a new place", "There is none"),
                answer="In the same place",
            ),
            Question(
                prompt="Sometimes you are not shown where the treasure was. What then?",
                options=(
                    "Those turns do not count",
                    "The game is broken",
                    "My best guess still counts",
                ),
                answer="My best guess still counts",
            ),
        ),
        max_length=20,
    )
    """Every question must be answered correctly in one try. Write questions = [] for no check."""


class Exclusions(Section):
    """Rules that flag a finisher as unusable and reopen their place. They never delete data or
    change pay."""

    min_median_rt_ms: float = Field(default=300, ge=0, le=60_000)
    """Too fast: a median reaction time below this. 0 turns the rule off."""

    max_same_spot: float = Field(default=0.9, ge=0, le=1)
    """Same spot: more than this share of clicks near one point, on study trials whose cue has been
    shown before. 1 turns the rule off."""

    max_first_sight: float = Field(default=1, ge=0, le=1)
    """Knew the locations: found more than this share of the first nine cues before their first
    feedback, as one can by reading the page's traffic. 0.9 means all nine. 1, or leaving this out,
    turns the rule off."""

    max_focus_lost: float = Field(default=0.2, ge=0, le=1)
    """Lost focus: left the page during more than this share of trials. 1 turns the rule off."""

    min_filler_accuracy: float = Field(default=0.5, ge=0, le=1)
    """Ignored filler: less than this share of the filler task's sums right, where one is due every
    6 seconds and guessing gets a third. 0 turns the rule off."""

    automated_browser: bool = True
    """Automated browser: the browser said that software was driving it."""
