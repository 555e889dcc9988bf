"""Prompts and answers as a model's tokens. Most ways to score a model wrongly start here."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from transformers import PreTrainedTokenizerBase

from model_runner.language.prompts import THINKING_OPENS, Prompt, Prompting
from study.errors import UserError
from study.task.grid import Numbers

Tokens = tuple[int, ...]

TEMPLATE_DATE = datetime(2025, 1, 1)
"""Given to chat templates that write today's date, so that prompts never change overnight."""


class Spelling:
    """How one tokeniser spells a run's prompts and answers."""

    def __init__(self, tokeniser: PreTrainedTokenizerBase, prompting: Prompting) -> None:
        self.tokeniser, self.prompting = tokeniser, prompting
        self._digit = self._encode("0")[-1]
        self._answers: dict[tuple[str, tuple[Numbers, ...]], tuple[Tokens, ...]] = {}
        if prompting.format.chat and not tokeniser.chat_template:
            raise UserError(
                f"{tokeniser.name_or_path} has no chat template, so it cannot take a chat format."
                " Use its instruction-tuned version, or --format paper."
            )

    def text(self, prompt: Prompt) -> str:
        if not self.prompting.format.chat:
            return self.prompting.text(prompt)
        return self._chat(self.prompting.messages(prompt))

    def prompt(self, prompt: Prompt) -> Tokens:
        return self._start + self._encode(self.text(prompt))

    def answers(self, prompt: Prompt, locations: tuple[Numbers, ...]) -> tuple[Tokens, ...]:
        """The tokens that each location adds when it is tokenised together with the prompt.

        A long history is not tokenised 25 more times: its last question stands in for it, and one
        location is checked against the whole.
        """
        text = self.text(prompt)
        tail = text[max(text.rfind(prompt.question), 0) :]
        if (tail, locations) not in self._answers:
            self._answers[tail, locations] = self._added(tail, locations, self._gap)
        answers = self._answers[tail, locations]
        if answers and self._added(text, locations[:1], self._gap) != answers[:1]:
            return self._added(text, locations, self._gap)
        return answers

    def after_thinking(
        self, prompt: Prompt, thinking: str, locations: Sequence[Numbers]
    ) -> tuple[Tokens, tuple[Tokens, ...]]:
        """The tokens of a prompt and the model's own thinking, and then those of each location."""
        whole = self.text(prompt) + thinking.removeprefix(self.reply_opening)
        text = whole.rstrip(" ")
        return self._start + self._encode(text), self._added(text, locations, whole[len(text) :])

    @cached_property
    def reply_opening(self) -> str:
        """The tag with which some chat templates begin the model's thinking on its behalf."""
        asked = self._chat([{"role": "user", "content": "?"}]) if self.prompting.format.chat else ""
        return THINKING_OPENS if asked.rstrip().endswith(THINKING_OPENS) else ""

    def decode(self, reply: Sequence[int]) -> str:
        """A reply's text. Some tokenisers drop a first space, so it is read after another token."""
        return self._decode([self._digit, *reply]).removeprefix(self._decode([self._digit]))

    @cached_property
    def run_on(self) -> list[int]:
        """The tokens that would lengthen a number, or join it to a word, rather than end it."""
        tokens = range(len(self.tokeniser))
        return [token for token in tokens if re.match(r"\w", self.decode([token]))]

    def _added(self, text: str, locations: Sequence[Numbers], gap: str) -> tuple[Tokens, ...]:
        if not locations:
            return ()
        alone = self._encode(text)
        joined = [self._encode(text + gap + self.prompting.location(n)) for n in locations]
        if any(tokens[: len(alone)] != alone for tokens in joined):
            raise UserError(
                f"{self.tokeniser.name_or_path} joins the end of the prompt, {text[-30:]!r}, and"
                " the start of its answer into one token, so answers cannot be scored. End the"
                ' format\'s question in another way, such as " :".'
            )
        return tuple(tokens[len(alone) :] for tokens in joined)

    @cached_property
    def _start(self) -> Tokens:
        """The tokeniser's own start token, if it has the habit. A chat template writes its own."""
        marked, bare = self.tokeniser.encode("0"), self._encode("0")
        return () if self.prompting.format.chat else tuple(marked[: marked.index(bare[0])])

    @cached_property
    def _gap(self) -> str:
        """The space before an answer. Chat templates differ on whether there is one."""
        if not self.prompting.format.chat:
            return " "
        asked = [{"role": "user", "content": "?"}]
        answered = self._chat([*asked, {"role": "assistant", "content": "0 0"}, *asked])
        return " " if answered.startswith(self._chat(asked) + " 0") else ""

    @cached_property
    def _template(self) -> str:
        """The model's chat template, with the fixed date wherever it asks for today's."""
        template = re.sub(
            r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""",
            lambda call: repr(TEMPLATE_DATE.strftime(call[2])),
            self.tokeniser.get_chat_template(),
        )
        if "strftime_now(" in template:
            raise UserError(
                f"The chat template of {self.tokeniser.name_or_path} writes the time in a way that"
                " cannot be fixed, so its prompts would change from day to day. Use --format paper."
            )
        return template

    def _chat(self, messages: list[dict[str, str]]) -> str:
        return str(
            self.tokeniser.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                chat_template=self._template,
            )
        )

    def _encode(self, text: str) -> Tokens:
        return tuple(self.tokeniser.encode(text, add_special_tokens=False, verbose=False))

    def _decode(self, tokens: list[int]) -> str:
        return str(self.tokeniser.decode(tokens, clean_up_tokenization_spaces=False))
