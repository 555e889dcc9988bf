"""Sending requests: a few at once, each tried a bounded number of times, none paid for twice."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from hashlib import sha256
from itertools import count
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import openai

from model_runner.language.replies import Reply, ReplyCache
from model_runner.language.requests import Request, RetryableError
from study.errors import UserError
from study.settings.language import Hosted

OPENAI = "https://api.openai.com/v1"
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 60.0
RESUME = "Replies so far are kept: run the same command again to go on from there."

ADVICE = {
    400: 'If the prompt is too long, set context = "distinct" under [language] in study.toml. If'
    " a parameter is refused, see reasoning_effort under [language.hosted].",
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1. For a chat-only"
    " model, use --format chat, or set always_chat = true under [language.hosted] in study.toml.",
}


class Endpoint:
    def __init__(self, settings: Hosted, folder: Path) -> None:
        self.settings, self.cache = settings, ReplyCache(folder)
        self._url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._reached = False
        self.address = _without_secrets(self._url)

    def key(self, request: Request) -> str:
        return sha256(json.dumps([self.address, request.body], sort_keys=True).encode()).hexdigest()

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        """A reply to each request, or a `UserError`. Each reply is cached as it arrives."""
        keys = [self.key(request) for request in requests]
        replies = self.cache.find(keys)
        new = {key: each for key, each in zip(keys, requests, strict=True) if key not in replies}
        stop = Event()
        # Leaving the pool waits for the requests under way, which are being paid for.
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            try:
                tasks = [pool.submit(self._fetch, each, stop) for each in new.values()]
                for task in as_completed(tasks):
                    task.result()
            finally:
                stop.set()
        replies |= self.cache.find(list(new))
        return [replies[key] for key in keys]

    def truncation_error(self) -> UserError:
        return UserError(
            f"{self.address} counts fewer tokens than a prompt has, so it seems to cut prompts"
            ' short. Give the server a longer context, or set context = "distinct" under [language]'
            " in study.toml. If its counts are merely wrong, set detect_truncation = false under"
            " [language.hosted]."
        )

    def _fetch(self, request: Request, stop: Event) -> None:
        try:
            if reply := self._retry(request, stop):
                self._check_reply(request, reply)
                self.cache.add(self.key(request), reply)
        except BaseException:
            stop.set()
            raise

    def _retry(self, request: Request, stop: Event) -> Reply | None:
        """The client's own retries would miss empty replies, and would wait on an empty quota."""
        for tries in count(1):
            if stop.is_set():
                break
            try:
                return request.read(self._post(request), accept_empty=self.settings.accept_empty)
            except RetryableError as failure:
                # An address that has never answered is more likely mistyped than busy.
                if tries > min(self.settings.retries, tries if self._reached else 2):
                    raise UserError(
                        f"A request to {self.address} failed {tries} times, last because {failure}."
                        f" {RESUME}"
                    ) from None
                stop.wait(min(failure.wait_s or FIRST_PAUSE_S * 2 ** (tries - 1), LONGEST_PAUSE_S))
        return None

    def _post(self, request: Request) -> object:
        try:
            data = self._client.post(request.path, body=request.body, cast_to=object)
        except openai.APITimeoutError:
            raise RetryableError(f"no reply came within {self.settings.timeout_s:g} s") from None
        except openai.APIConnectionError:
            raise RetryableError("the connection failed (check OPENAI_BASE_URL)") from None
        except openai.APIStatusError as error:
            self._reached = True
            raise self._explain(error) from None
        except json.JSONDecodeError:
            data = None
        self._reached = True
        return data

    def _explain(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        said = str(
            error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        )
        said = " ".join((said.replace(self._key, "[key]") if self._key else said).split())[:300]
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            return UserError(f"Your account at {self.address} has run out of credit. {RESUME}")
        if status in (408, 409, 429) or status >= 500:
            wait = error.response.headers.get("retry-after", "")
            wait_s = float(wait) if wait.replace(".", "", 1).isdecimal() else None
            return RetryableError(f"the server answered {status}: {said}", wait_s)
        # A refused key is often quoted in part.
        said = "the key was refused" if status == 401 else said.rstrip(".")
        return UserError(f"{self.address} answered {status}: {said}. {ADVICE.get(status, RESUME)}")

    def _check_reply(self, request: Request, reply: Reply) -> None:
        """Refuse a reply to only part of the prompt, or from another model than earlier ones."""
        counted = reply.prompt_tokens if self.settings.detect_truncation else None
        if counted and counted < request.fewest_tokens:
            raise self.truncation_error()
        key = self.key(Request({"model": request.body["model"]}))
        if reply.model:
            self.cache.add(key, Reply(model=reply.model))
            if (first := self.cache.find([key])[key].model) != reply.model:
                raise UserError(
                    f"{self.address} now runs {reply.model} for this name, but earlier replies came"
                    f" from {first}. One run cannot mix them: name the version that you want."
                )

    @cached_property
    def _client(self) -> openai.OpenAI:
        if self._url == OPENAI and not self._key:
            raise UserError(
                "Set OPENAI_API_KEY to use OpenAI's models, or OPENAI_BASE_URL to use another"
                " server, such as http://127.0.0.1:8080/v1."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
        return openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=self.settings.timeout_s,
            max_retries=0,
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
