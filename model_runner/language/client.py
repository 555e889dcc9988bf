"""Sending one request. The openai client waits and tries again, and this explains what fails."""

import os
import re
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from itertools import count
from threading import Event
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from model_runner.language.replies import Reply
from model_runner.language.requests import SERVICES_MINIMUM, BrokenResponse, Request
from study.errors import UserError
from study.settings.language import Hosted

OPENAI = "https://api.openai.com/v1"
RESUME = "Replies so far are kept: run the same command again to go on from there."
PAUSE_S = 1.0
FEW_TRIES = 3
"""For failures that are not a busy server's: they are unlikely to pass, or may each be billed."""

OVERRAN = "max_tokens or model output limit"
"""OpenAI can answer 400, in these words, when reasoning uses up the reply's tokens."""

ADVICE = {
    400: 'If the prompt is too long, set context = "distinct" under [language] in study.toml.',
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1.",
}
ADVICE_ON_TOPIC = {
    "temperature": 'Under [language.hosted] in study.toml, set temperature = "default". The model'
    " then samples its replies, and the run records that.",
    "reasoning_effort": "Change or remove reasoning_effort under [language.hosted] in study.toml.",
    "minimum": "If that is about the reply's length, raise reply_tokens under [language].",
}
OTHER_ROUTE = {
    "/chat/completions": "For a base model, set always_chat = false under [language.hosted].",
    "/completions": "For a chat-only model, remove always_chat = false from [language.hosted].",
}


class Client:
    def __init__(self, settings: Hosted) -> None:
        self.settings = settings
        self.stopping = Event()
        """Once set, no request is tried again."""
        self._url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self.address = _without_secrets(self._url)
        self._reached = self._answered = False
        self._limit_name, self._has_minimum = "max_tokens", False
        # vLLM applies the model's own penalty unless it is told otherwise, even at temperature 0.
        self._no_penalty = {"repetition_penalty": 1.0}

    def send(self, request: Request) -> Reply:
        """Raises `UserError` with the cause, or `CancelledError` once `stopping` is set."""
        for tries in count(1):
            if self.stopping.is_set():
                break
            try:
                return self._post(request)
            except BrokenResponse as error:
                if tries >= min(FEW_TRIES, self.settings.retries + 1):
                    raise self._gave_up(str(error)) from None
                self.stopping.wait(PAUSE_S * tries)
        raise CancelledError

    def _post(self, request: Request) -> Reply:
        limit = request.raised_limit if self._has_minimum else request.limit
        # Some gateways stream unless they are told not to.
        options = {self._limit_name: limit, "stream": False, **self._no_penalty}
        body = request.body_without_limit | options
        try:
            data = self._openai.post(request.path, body=body, cast_to=object)
        except openai.APIStatusError as error:
            if error.code == "content_filter":
                return Reply(filtered=True, limit=request.limit)
            if error.status_code == 400 and OVERRAN in str(error.body):
                return Reply(cut_off=True, limit=request.limit)
            if error.status_code in (400, 422):
                said = str(error.body)
                if limit < request.raised_limit and _names_the_minimum(said):
                    self._has_minimum = True
                    return self._post(request)
                if self._adapt(body, said):
                    return self._post(request)
            raise self._explain(error, request) from None
        except openai.APITimeoutError:
            raise self._no_response("timeout") from None
        except openai.APIConnectionError:
            raise self._no_response("connection") from None
        except _NoResponse as error:
            raise self._no_response(error.args[0]) from None
        except ValueError:
            raise BrokenResponse("the response was not JSON") from None
        if error_body := _error_in(data):
            raise BrokenResponse(f"the server said: {self._quote(error_body)}")
        self._answered = True
        return request.read(data, accept_empty=self.settings.accept_empty)

    def _adapt(self, refused: dict[str, Any], said: str) -> bool:
        """Reword later requests, if that may help and asks for the same reply. Refusals are free.

        A server that does not know the repetition penalty does not apply one either.
        """
        if "messages" in refused and "max_tokens" in refused and "max_completion_tokens" in said:
            self._limit_name = "max_completion_tokens"
            return True
        if "repetition_penalty" in refused and (not self._answered or "repetition_penalty" in said):
            self._no_penalty = {}
            return True
        return False

    def _explain(self, error: openai.APIStatusError, request: Request) -> UserError:
        status, details = error.status_code, _error_in(error.body) or error.body
        if status == 402 or _is_out_of_credit(details):
            return UserError(f"Your account at {self.address} has run out of credit. {RESUME}")
        # A refused key is often quoted in part.
        said = "the key was refused" if status == 401 else self._quote(details)
        if status in (408, 409, 429) or status >= 500:
            return self._gave_up(f"the server answered {status}: {said}")
        advice = ADVICE.get(status, RESUME)
        if status in (404, 405) or (status == 400 and "chat" in said):
            advice += f" {OTHER_ROUTE[request.path]}"
        advice = next((own for topic, own in ADVICE_ON_TOPIC.items() if topic in said), advice)
        return UserError(f"{self.address}{request.path} answered {status}: {said}. {advice}")

    def _no_response(self, reason: str) -> UserError:
        if reason == "timeout":
            return self._gave_up(f"no reply came within timeout_s, {self.settings.timeout_s:g} s")
        return self._gave_up("the connection failed (check OPENAI_BASE_URL)")

    def _gave_up(self, cause: str) -> UserError:
        return UserError(f"A request to {self.address} failed because {cause}. {RESUME}")

    def _quote(self, error: object) -> str:
        match error:
            case {"message": message, "metadata": {"raw": reason}}:  # as a gateway passes it on
                said = f"{message}: {reason}"
            case {"message": message}:
                said = str(message)
            case _:
                said = str(error)
        said = said.replace(self._key, "[key]") if self._key else said
        return " ".join(said.split())[:300].rstrip(".")

    def _on_response(self, response: Any) -> None:
        """Help the client to tell which failures are worth waiting for."""
        self._reached = True
        response.read()
        with suppress(ValueError):
            error = _error_in(response.json())
            code = error.get("code") if isinstance(error, dict) else None
            if response.is_success and isinstance(code, int) and 400 <= code < 600:
                response.status_code = code  # a gateway passes on another's failure inside a 200
            if _is_out_of_credit(error):
                response.headers["x-should-retry"] = "false"

    def _on_retry(self, retry: openai.RetryEvent) -> None:
        """The client abandons a request when this raises `CancelledError`."""
        if self.stopping.is_set():
            raise CancelledError
        # An address that has never answered is more likely mistyped than busy.
        if retry.attempt >= FEW_TRIES and (retry.reason == "timeout" or not self._reached):
            raise _NoResponse(retry.reason)

    @cached_property
    def _openai(self) -> openai.OpenAI:
        if self._url == OPENAI and not self._key:
            raise UserError(
                "Set OPENAI_API_KEY to use OpenAI's models, or OPENAI_BASE_URL to use another"
                " server, such as http://127.0.0.1:8080/v1."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
        url = urlsplit(self._url)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        options: dict[str, Any] = {
            "base_url": url._replace(query="", fragment="").geturl(),
            "default_query": query,
            "api_key": self._key or "none",
            "timeout": self.settings.timeout_s,
            "max_retries": self.settings.retries,
            "on_retry": self._on_retry,
            "http_client": openai.DefaultHttpxClient(event_hooks={"response": [self._on_response]}),
        }
        if "api-version" in query:
            return openai.AzureOpenAI(api_version=query["api-version"], **options)
        return openai.OpenAI(**options)


class _NoResponse(CancelledError):
    """Holds the client's word for why: timeout or connection."""


def _error_in(body: object) -> object:
    """The error that a response holds, if any. Gemini puts it in a list."""
    body = body[0] if isinstance(body, list) and body else body
    return body.get("error") if isinstance(body, dict) else None


def _names_the_minimum(said: str) -> bool:
    return "token" in said.lower() and re.search(rf"\b{SERVICES_MINIMUM}\b", said) is not None


def _is_out_of_credit(error: object) -> bool:
    return isinstance(error, dict) and "insufficient_quota" in (
        error.get("code"),
        error.get("type"),
    )


def _without_secrets(url: str) -> str:
    """The address as it is stored and shown: without any password or query."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise UserError("OPENAI_BASE_URL should be an address such as http://127.0.0.1:8080/v1.")
