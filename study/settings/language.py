"""`[language]`: how language models are prompted and loaded."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from study.settings.section import AnyCase, Section

ANSWER_LAYOUT = re.compile(r"([^{}\d]*)\{x\}([^{}\w][^{}\d]*)\{y\}((?:[^{}\w][^{}]*)?)")
"""The text before, between and after an answer's two numbers."""


class Format(Section):
    """A prompt format. Copy this table under a new name to add your own."""

    FIRST_SETTINGS = "instruction question answer separator chat"

    instruction: str = Field(default="", max_length=20_000)
    """What the model reads before the examples."""

    question: str = Field(default="{colour} {animal} :", max_length=500)
    """How a cue is written, with {colour} and {animal} once each."""

    answer: str = Field(default="{x} {y}", max_length=100)
    """How a location is written, with {x} and then {y}. One space joins it to the question."""

    separator: Annotated[str, StringConstraints(strip_whitespace=False, max_length=100)] = " ; "
    """What stands between two examples. A chat has turns instead."""

    chat: bool = False
    """Whether each question is a user's turn, and each location the assistant's."""

    @field_validator("question")
    @classmethod
    def _names_the_cue(cls, question: str) -> str:
        if sorted(re.findall(r"\{[^{}]*\}|[{}]", question)) != ["{animal}", "{colour}"]:
            raise ValueError("should hold {colour} and {animal} once each, and no other braces")
        return question

    @field_validator("answer")
    @classmethod
    def _can_be_read_back(cls, answer: str) -> str:
        if not ANSWER_LAYOUT.fullmatch(answer):
            raise ValueError(
                "should hold {x} and then {y}, with a space or a mark between them, no letter"
                " straight after either, and no other digits or braces"
            )
        return answer

    @field_validator("separator")
    @classmethod
    def _ends_an_answer(cls, separator: str) -> str:
        if not re.match(r"\W", separator) or not separator.strip(" "):
            raise ValueError(r'should start with a mark or a new line, such as " ; " or "\n"')
        return separator


_INSTRUCTION = "Each coloured animal hides a treasure. Give its location as two numbers."

BUILT_IN_FORMATS = {
    "paper": Format(),
    "instructed": Format(instruction=_INSTRUCTION, separator="\n"),
    "chat": Format(
        instruction=f"{_INSTRUCTION} Reply like this: 0 0", question="{colour} {animal}", chat=True
    ),
}


class Hosted(Section):
    """Models named openai:NAME. Set OPENAI_BASE_URL and OPENAI_API_KEY in the environment."""

    always_chat: bool = False
    """Chat formats go to the chat endpoint, and others to completions. For a chat-only model, true
    sends those others as one user's turn."""

    probabilities: bool = False
    """Whether to ask for the 25 locations' probabilities, at 26 times the tokens. It takes a
    completions endpoint that echoes the prompt's log-probabilities."""

    reasoning_effort: str = Field(default="", max_length=20)
    """For a reasoning model, such as "low". Requests then go to the chat endpoint, with no
    temperature. Raise reply_tokens too."""

    concurrency: int = Field(default=4, ge=1, le=64)
    """Requests under way at once."""

    retries: int = Field(default=6, ge=0, le=20)
    """Further tries of a failed request, with growing pauses, before the run stops."""

    timeout_s: float = Field(default=120, gt=0, le=3600)
    """Seconds to wait for one reply."""

    accept_empty: bool = False
    """Whether an empty reply is stored as an invalid answer, instead of being a failed request."""

    detect_truncation: bool = True
    """Whether to stop when the server's token counts show that it cut a prompt short."""


class Language(Section):
    """Language models."""

    formats: dict[str, Format] = BUILT_IN_FORMATS
    """Prompt formats by name, each a table such as [language.formats.mine]."""

    format: str = "paper"
    """The prompt format: paper, instructed, chat or one of your own. --format overrides it."""

    context: Annotated[Literal["history", "distinct"], AnyCase] = "history"
    """history gives every feedback trial so far. distinct gives each study cue once, in the order
    first met."""

    reply_tokens: int = Field(default=12, ge=4, le=100_000)
    """The longest reply, in tokens."""

    dtype: Annotated[Literal["float32", "bfloat16", "float16"], AnyCase] = "float32"
    """For hf: models: float32, bfloat16 or float16. The last two halve the memory and are much
    quicker on a GPU, but their rounding changes answers that were close."""

    trust_remote_code: bool = False
    """Whether an hf: model may run Python code of its own on this machine."""

    hosted: Hosted = Hosted()

    @field_validator("formats", mode="before")
    @classmethod
    def _extends_the_built_in(cls, given: Any) -> Any:
        """A table changes the keys that it sets, and leaves the other formats in place."""
        if not isinstance(given, dict):
            return given
        known = {name: format_.model_dump() for name, format_ in BUILT_IN_FORMATS.items()}
        return known | {
            name: known.get(name, {}) | keys if isinstance(keys, dict) else keys
            for name, keys in given.items()
        }

    @field_validator("format")
    @classmethod
    def _is_defined(cls, name: str, info: ValidationInfo) -> str:
        formats = info.data.get("formats")
        return name if formats is None else find_format(name, formats)


def find_format(name: str, formats: dict[str, Format]) -> str:
    """The format's name as it was defined, given in any case."""
    for known in sorted(formats, key=lambda known: known != name):
        if known.lower() == name.strip().lower():
            return known
    raise ValueError(f"should be one of {', '.join(formats)}")
