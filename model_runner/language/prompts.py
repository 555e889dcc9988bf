"""From a script to what a language model reads, and from its reply to two numbers."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from model_runner.learner import Answer, Options, Script
from study.errors import UserError
from study.settings.language import ANSWER_LAYOUT, Format, find_format
from study.task.grid import Numbers

ChatTurn = dict[str, str]

THINKING_OPENS, THINKING_CLOSES = "<think>", "</think>"
_THINKING_TAG = "(?:think|thinking|thought)"
_SPACE = r"[ \t\u00a0\u2000-\u200b\u202f\u205f\u3000]"
"""A space of any width. Some models put a narrow one between two numbers."""


def split_thinking(reply: str) -> tuple[str, str]:
    """A reply's thinking, if it has finished any, and what follows."""
    end = max((tag.end() for tag in re.finditer(f"</{_THINKING_TAG}>", reply)), default=0)
    return reply[:end], reply[end:]


def has_thinking(reply: str) -> bool:
    return re.search(f"</?{_THINKING_TAG}>", reply) is not None


def _plain_spaces(text: str) -> str:
    return re.sub(_SPACE, " ", text)


@dataclass(frozen=True)
class Prompt:
    examples: tuple[tuple[str, str], ...]
    """Earlier questions, each with its true answer."""
    question: str


@dataclass(frozen=True)
class Prompting:
    """All that decides the text of a run's prompts, and how its replies are read."""

    format: Format
    distinct: bool = False
    """Whether each study cue is given once, rather than every time that it got feedback."""
    overrides: dict[str, str] = field(default_factory=dict, compare=False)
    """The format's name, if the command chose another than the study file does."""

    @classmethod
    def chosen_in(cls, options: Options, default: str = "paper") -> Self:
        settings = options.settings.language
        usual = find_format(settings.format or default, settings.formats)
        try:
            name = find_format(options.prompt_format or usual, settings.formats)
        except ValueError as allowed:
            raise UserError(
                f"--format {options.prompt_format}: {allowed}. Add your own to study.toml as a"
                " table such as [language.formats.mine]."
            ) from None
        overrides = {} if name == usual else {"language.format": name}
        return cls(settings.formats[name], settings.context == "distinct", overrides)

    @property
    def description(self) -> str:
        shown = "each study cue met" if self.distinct else "every feedback trial"
        layout = "as turns of a chat" if self.format.chat else f"with {self.format.separator!r}"
        return (
            f"Its prompt held {shown} so far, each written as"
            f" '{self.format.question} {self.format.answer}' and joined {layout}"
            + (f", after the instruction '{self.format.instruction}'." if self._opening else ".")
        )

    def identity(self) -> dict[str, Any]:
        context = "distinct" if self.distinct else "history"
        return {"format": self.format.hashable(), "context": context}

    def prompts(self, script: Script) -> list[Prompt]:
        """A prompt for each asked step. A step's feedback reaches only the prompts after it."""
        examples: tuple[tuple[str, str], ...] = ()
        prompts = []
        for step in script.steps:
            colour, animal = script.stimuli.words(step.cue)
            question = self.format.question.format(colour=colour, animal=animal)
            if step.asked:
                prompts.append(Prompt(examples, question))
            if step.feedback is not None:
                example = question, self.location(step.feedback) + self._layout[2]
                if not (self.distinct and example in examples):
                    examples += (example,)
        return prompts

    def text(self, prompt: Prompt) -> str:
        """The prompt as running text. The space that follows it belongs to the answer."""
        examples = [f"{question} {answer}" for question, answer in prompt.examples]
        return self._opening + self.format.separator.join([*examples, prompt.question])

    def messages(self, prompt: Prompt) -> list[ChatTurn]:
        """The prompt as a chat. It has no system turn, which some models refuse."""
        if not self.format.chat:
            return [{"role": "user", "content": self.text(prompt)}]
        turns = [*(text for example in prompt.examples for text in example), prompt.question]
        turns[0] = self._opening + turns[0]
        roles = "user", "assistant"
        return [{"role": roles[i % 2], "content": text} for i, text in enumerate(turns)]

    def location(self, numbers: Numbers) -> str:
        """An answer as the examples spell it, as far as its last digit."""
        before, between, _ = self._layout
        return f"{before}{numbers[0]}{between}{numbers[1]}"

    @property
    def ending(self) -> str:
        """What follows an example's last digit in running text."""
        return (self._layout[2] + self.format.separator).rstrip(" ")

    def read(self, reply: str, *, cut_off: bool) -> Answer:
        """The two numbers that a reply opens with, after any thinking. A reply that was cut off at
        its last digit is invalid, because the number may have gone on."""
        found = self._match(reply)
        whole = found and not (cut_off and found.end() == len(reply))
        numbers = (int(found[1]), int(found[2])) if found and whole else None
        # Databases refuse a NUL, or half of a surrogate pair.
        return Answer(numbers, text=re.sub("[\0\ud800-\udfff]", "\ufffd", reply))

    def is_settled(self, reply: str) -> bool:
        """Whether a reply holds two numbers that no further text could change."""
        found = self._match(reply)
        return found is not None and reply[found.end() :] not in ("", ".")

    def _match(self, reply: str) -> re.Match[str] | None:
        return self._pattern.match(_plain_spaces(reply), len(split_thinking(reply)[0]))

    @property
    def _opening(self) -> str:
        return f"{self.format.instruction}\n\n" if self.format.instruction else ""

    @cached_property
    def _layout(self) -> tuple[str, ...]:
        found = ANSWER_LAYOUT.fullmatch(self.format.answer)
        assert found, "the settings have checked it"
        return found.groups()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """The format's own spelling, or `3 4` or `3, 4`, perhaps in brackets, quotes or bold."""
        before, between = (re.escape(_plain_spaces(text).strip(" ")) for text in self._layout[:2])
        number = "([0-9]{1,2})(?![0-9])"
        return re.compile(
            rf"""[\s(\[*`"']*(?:{before} *)?{number}(?:[ ,]+| *{between} *){number}(?!\w|\.\d)"""
        )
