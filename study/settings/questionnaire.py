"""`[questionnaire]`: the closing questions, and reading the replies to them."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from study.fingerprint import fingerprint
from study.settings.screening import Text
from study.settings.section import AnyCase, Distinct, Section

Reply = str | int | float | None
"""Text, a choice's option, a point of a scale, or a number. Skipped, it is "" for text and
otherwise None."""

MAX_ITEMS = 50
MAX_POINTS = 11
ITEM_SETTINGS = {
    "text": set[str](),
    "choice": {"options"},
    "scale": {"min", "max", "labels"},
    "number": {"min", "max"},
}


class Item(Section):
    """A closing question. A bare string stands for an optional one with a free-text reply."""

    prompt: Text
    """The question."""

    type: Annotated[Literal["text", "choice", "scale", "number"], AnyCase] = "text"
    """How it is answered."""

    required: bool = False
    """Whether it must be answered in order to finish."""

    options: Annotated[tuple[Text, ...], Field(max_length=30), Distinct] = ()
    """A choice's possible answers."""

    min: int | float | None = None
    """The lowest point of a scale, or the smallest number."""

    max: int | float | None = None
    """The highest point of a scale, or the largest number."""

    labels: tuple[Text, ...] = ()
    """What a scale's two ends mean, or what each of its points does."""

    @model_validator(mode="before")
    @classmethod
    def _from_prompt(cls, given: Any) -> Any:
        return {"prompt": given} if isinstance(given, str) else given

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: SerializerFunctionWrapHandler) -> Any:
        fields = type(self).model_fields
        own = {key: v for key, v in dump(self).items() if getattr(self, key) != fields[key].default}
        return own if len(own) > 1 else self.prompt

    @model_validator(mode="after")
    def _suits_its_type(self) -> Self:
        for name in "options", "min", "max", "labels":
            if getattr(self, name) not in (None, ()) and name not in ITEM_SETTINGS[self.type]:
                users = [f'"{kind}"' for kind, names in ITEM_SETTINGS.items() if name in names]
                raise ValueError(f"{name} goes only with type = {' or '.join(users)}")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min should be below max")
        if self.type == "choice" and len(self.options) < 2:
            raise ValueError("a choice needs at least two options")
        if self.type == "scale":
            if not (isinstance(self.min, int) and isinstance(self.max, int)):
                raise ValueError("a scale needs whole numbers for min and max")
            if (points := self.max - self.min + 1) > MAX_POINTS:
                raise ValueError(f'a scale has at most {MAX_POINTS} points; use type = "number"')
            if len(self.labels) not in (0, 2, points):
                raise ValueError(f"labels should name the two ends, or all {points} points")
        return self

    def read(self, field: str) -> Reply:
        """The reply in a form's field, which holds a choice's index. ValueError if none fits."""
        if not field.strip():
            if self.required:
                raise ValueError("a reply is required")
            return "" if self.type == "text" else None
        if self.type == "text":
            return field
        if self.type == "choice":
            return self.options[range(len(self.options)).index(int(field))]
        number = int(field) if self.type == "scale" else float(field)
        low = -math.inf if self.min is None else self.min
        high = math.inf if self.max is None else self.max
        if not (low <= number <= high and math.isfinite(number)):
            raise ValueError("the number is out of range")
        return int(number) if number % 1 == 0 else number


class Questionnaire(Section):
    """Questions after the last trial."""

    questions: tuple[Item, ...] = Field(
        default=(
            Item(prompt="How did you decide where to click? Describe any strategy that you used."),
            Item(
                prompt="Did you take notes, get help, or have technical trouble? This does not"
                " affect your pay."
            ),
        ),
        max_length=MAX_ITEMS,
    )
    """A string asks for optional free text. For more, write {prompt = "Age?", type = "number",
    min = 18, required = true}, type = "choice" with options, or type = "scale" with min, max and
    labels. Write questions = [] for no questionnaire."""

    @model_validator(mode="after")
    def _prompts_differ(self) -> Self:
        if len({item.prompt for item in self.questions}) < len(self.questions):
            raise ValueError("questions should not ask anything twice")
        return self

    @property
    def version(self) -> str:
        return fingerprint(self.model_dump(mode="json"))

    def comments(self, replies: dict[str, Reply]) -> dict[str, str]:
        """The free text among a participant's stored replies, where they wrote any."""
        choices = {item.prompt for item in self.questions if item.type == "choice"}
        return {
            prompt: reply
            for prompt, reply in replies.items()
            if isinstance(reply, str) and reply.strip() and prompt not in choices
        }
