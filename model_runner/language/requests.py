"""One request to an OpenAI-compatible endpoint, and what counts as a reply to it."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from model_runner.language.prompts import THINKING_CLOSES, THINKING_OPENS
from model_runner.language.replies import Reply
from study.errors import UserError

LIMIT_NAMES = "max_tokens", "max_completion_tokens"
SERVICES_MINIMUM = 16
"""Some services refuse a limit of fewer tokens than this."""

WHOLE = {"", "stop", "stop_sequence", "stop_token", "eos", "eos_token", "end_turn", "complete"}
CUT_OFF = {"length", "model_length", "max_tokens"}
FILTERED = {"content_filter", "refusal", "safety", "sensitive"}
"""Values of `finish_reason`. With any other, the service broke the reply off."""


class BrokenResponse(Exception):
    """The server said that all was well, but sent no reply. Another try may succeed."""


class _Part(BaseModel):
    """A piece of a message's content, as Mistral sends it."""

    text: str = ""
    thinking: "str | list[_Part]" = ""


def _text(content: str | list[_Part] | None) -> str:
    return "".join(part.text for part in content) if isinstance(content, list) else content or ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None

    @property
    def text(self) -> str:
        """Any thinking, between the usual tags, and then the answer."""
        parts = self.content if isinstance(self.content, list) else []
        thinking = "".join(_text(part.thinking) for part in parts)
        thinking = thinking or self.reasoning_content or self.reasoning or ""
        answer = _text(self.content) or self.refusal or ""
        return f"{THINKING_OPENS}{thinking}{THINKING_CLOSES}{answer}" if thinking else answer


class _LogProbabilities(BaseModel):
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None


class _Choice(BaseModel):
    text: str | None = None
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _LogProbabilities | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None
    system_fingerprint: str | None = None


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    scored: str = ""
    """The end of the prompt, if its probability is wanted rather than a reply."""
    sample: str = ""
    """Names the trial that a sampled reply is for, so that no other shares it. It is never sent."""

    @property
    def path(self) -> str:
        return "/chat/completions" if "messages" in self.body else "/completions"

    @property
    def limit(self) -> int:
        """The most tokens that the reply may have."""
        return next(int(self.body[name]) for name in LIMIT_NAMES if name in self.body)

    @property
    def raised_limit(self) -> int:
        """The limit for a service that has a minimum."""
        return self.limit if self.scored else max(self.limit, SERVICES_MINIMUM)

    @property
    def body_without_limit(self) -> dict[str, Any]:
        return {key: value for key, value in self.body.items() if key not in LIMIT_NAMES}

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
            raise BrokenResponse("the response held no completion") from None
        if "prompt" in self.body and response.system_fingerprint == "fp_ollama":
            raise UserError(
                "Ollama wraps a completions prompt in the model's chat template, so the model would"
                " not read the prompt that the run records. Remove always_chat = false from"
                " [language.hosted] in study.toml, or serve a base model with llama.cpp or vLLM."
            )
        choice = response.choices[0]
        tokens = response.usage.prompt_tokens if response.usage else None
        reply = Reply(prompt_tokens=tokens, model=response.model, limit=self.limit)
        if self.scored:
            found = self._log_probability(choice.logprobs or _LogProbabilities())
            return replace(reply, log_probability=found)

        ending = (choice.finish_reason or "").lower()
        if ending not in WHOLE | CUT_OFF | FILTERED:
            raise BrokenResponse(f"the server ended the reply with {ending!r}")
        text = choice.text or (choice.message.text if choice.message else "")
        cut_off, filtered = ending in CUT_OFF, ending in FILTERED
        if not (text or cut_off or filtered or accept_empty):
            raise BrokenResponse(
                "the reply was empty (if this model really says nothing at times, set"
                " accept_empty = true under [language.hosted] to store that as invalid)"
            )
        return replace(reply, text=text, cut_off=cut_off, filtered=filtered)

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
