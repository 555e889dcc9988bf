"""`[language]`: how language models are prompted and loaded."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from study.settings.section import AnyCase, Section

ANSWER_LAYOUT = re.compile(r"([^{}\d]*)\{x\}([^{}\w][^{}\d]*)\{y\}((?:[^{}\w][^{}]*)?)")
"""The text before, between and after an answer's two numbers."""


class Format(Section):
    """A prompt format. A table adds one, or changes the keys that it sets in a built-in one."""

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

    always_chat: bool = True
    """Whether every request goes to the chat route. Set it to false for a base model: the default
    format is then paper, and every format but a chat goes to the completions route."""

    temperature: float | Literal["default"] = 0.0
    """0 gives the likeliest reply. "default" sends none, for a model that refuses it. The server
    then samples, usually at 1. Every trial of every participant gets a sample of its own."""

    reasoning_effort: str = Field(default="", max_length=20)
    """For a model that thinks before it answers: "none" to turn that off, or a level such as
    "low", with far more reply_tokens."""

    probabilities: bool = False
    """Whether to ask for the 25 locations' probabilities, at 26 times the tokens. It takes a
    completions route that echoes the prompt's log-probabilities."""

    model_version: str = Field(default="", max_length=200)
    """Any text, which is never sent. Change it to start a new run, with no cached replies, when
    the model behind a name has changed."""

    concurrency: int = Field(default=4, ge=1, le=64)
    """Requests under way at once."""

    retries: int = Field(default=20, ge=0, le=100)
    """Further tries of a request to a busy server. The default lasts about two minutes."""

    timeout_s: float = Field(default=120, gt=0, le=3600)
    """Seconds to wait for one reply."""

    accept_empty: bool = False
    """Whether an empty reply is stored as an invalid answer, instead of being a failed request."""

    detect_truncation: bool = True
    """Whether to stop when the server's token counts show that it cut a prompt short."""

    stop_if_unreadable: bool = True
    """Whether to try a few prompts first, and stop if nearly all the replies are unreadable."""

    @field_validator("temperature", mode="before")
    @classmethod
    def _is_a_temperature(cls, given: Any) -> Any:
        if str(given).strip().lower() == "default":
            return "default"
        if type(given) not in (int, float) or not 0 <= given <= 2:
            raise ValueError('should be a number from 0 to 2, or "default"')
        return given


class Adapters(Section):
    """LoRA adapters, for `replicate --model hf:NAME --finetune`. One rule serves all conditions."""

    layers: int | None = Field(default=None, ge=1, le=1000)
    """How many of the model's last layers get adapters, if not all. Fewer make a step quicker."""

    rank: int = Field(default=8, ge=1, le=256)
    """The rank of each adapter."""

    rate: float = Field(default=3e-3, gt=0, le=1)
    """Adam's learning rate."""

    blocks: int = Field(default=4, ge=1, le=100)
    """Blocks of steps. Blocked fine-tuning alternates between groups A and B."""

    steps_per_block: int = Field(default=5, ge=1, le=100_000)
    """Gradient steps in each block."""


class Language(Section):
    """Language models."""

    formats: dict[str, Format] = BUILT_IN_FORMATS
    """Prompt formats by name, each a table such as [language.formats.mine]."""

    format: str | None = None
    """The prompt format: paper, instructed, chat or one of your own. --format overrides it. Left
    out, it is paper for hf: models and chat for openai: ones."""

    context: Annotated[Literal["history", "distinct"], AnyCase] = "history"
    """history gives every feedback trial so far. distinct gives each cue once, in the order
    first met."""

    reply_tokens: int = Field(default=12, ge=4, le=100_000)
    """The longest reply, in tokens, with any thinking that comes before the answer."""

    dtype: Annotated[Literal["float32", "bfloat16", "float16"], AnyCase] = "float32"
    """For hf: models: float32, bfloat16 or float16. The last two halve the memory and are much
    quicker on a GPU, but their rounding changes answers that were close."""

    trust_remote_code: bool = False
    """Whether an hf: model may run Python code of its own on this machine."""

    hosted: Hosted = Hosted()
    finetuning: Adapters = Adapters()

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
    def _is_defined(cls, name: str | None, info: ValidationInfo) -> str | None:
        formats = info.data.get("formats")
        return name if formats is None or name is None else find_format(name, formats)


def find_format(name: str, formats: dict[str, Format]) -> str:
    """The format's name as it was defined, given in any case."""
    for known in sorted(formats, key=lambda known: known != name):
        if known.lower() == name.strip().lower():
            return known
    raise ValueError(f"should be one of {', '.join(formats)}")
