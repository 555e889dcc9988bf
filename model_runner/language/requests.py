"""One request to an OpenAI-compatible endpoint, and what counts as a reply to it."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from model_runner.language.replies import Reply
from study.errors import UserError


class RetryableError(Exception):
    """A request came to nothing, but another try may succeed."""

    def __init__(self, cause: str, wait_s: float | None = None) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _LogProbabilities(BaseModel):
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None


class _Choice(BaseModel):
    text: str | None = None
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _LogProbabilities | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    scored: str = ""
    """The end of the prompt, if its probability is wanted rather than a reply."""

    @property
    def path(self) -> str:
        return "/chat/completions" if "messages" in self.body else "/completions"

    @property
    def text(self) -> str:
        turns = (turn["content"] for turn in self.body.get("messages", []))
        return self.body.get("prompt") or "\n".join(turns)

    @property
    def fewest_tokens(self) -> int:
        return len(self.text.split())

    @property
    def likely_tokens(self) -> int:
        """Most tokenisers spend a token on the space before a digit, and a few on each turn."""
        text = self.text
        extra = sum(map(text.count, "\n0123456789")) + 4 * len(self.body.get("messages", []))
        return self.fewest_tokens + extra

    def read(self, data: object, *, accept_empty: bool) -> Reply:
        try:
            response = _Response.model_validate(data)
        except ValidationError:
            raise RetryableError("the response held no completion") from None
        choice = response.choices[0]
        tokens = response.usage.prompt_tokens if response.usage else None
        if self.scored:
            found = self._log_probability(choice.logprobs or _LogProbabilities())
            return Reply(log_probability=found, prompt_tokens=tokens, model=response.model)

        if choice.finish_reason in ("abort", "content_filter", "error"):
            raise RetryableError(f"the server ended the reply with {choice.finish_reason!r}")
        text = choice.text or choice.message.content or choice.message.refusal or ""
        cut_off = choice.finish_reason == "length"
        if not text and cut_off:
            raise UserError(
                "The model used up its tokens before it wrote a word, as reasoning models do."
                " Raise reply_tokens under [language] in study.toml."
            )
        if not text and not accept_empty:
            raise RetryableError(
                "the reply was empty (if this model really says nothing at times, set"
                " accept_empty = true under [language.hosted] to store that as invalid)"
            )
        return Reply(text, cut_off, prompt_tokens=tokens, model=response.model)

    def _log_probability(self, given: _LogProbabilities) -> float:
        """Sum over the echoed tokens that spell `scored` exactly. What is missing is not zero."""
        tokens, values = given.tokens or [], given.token_logprobs or []
        offsets = [0, *accumulate(map(len, tokens))]
        start = "".join(tokens).rfind(self.scored)
        end = start + len(self.scored)
        if start > 0 and start in offsets and end in offsets and len(values) == len(tokens):
            wanted = values[offsets.index(start) : offsets.index(end)]
            known = [value for value in wanted if value is not None and value <= 0]
            if known == wanted:
                return sum(known)
        raise UserError(
            "This endpoint does not echo the log-probabilities of an answer's tokens, so it cannot"
            " give the locations' probabilities. Set probabilities = false under [language.hosted]"
            " in study.toml, or run the model as hf:NAME."
        )
