"""`openai:NAME`: a language model behind an OpenAI-compatible endpoint."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from model_runner.language.client import Client
from model_runner.language.endpoint import Endpoint
from model_runner.language.prompts import Prompt, Prompting, has_thinking
from model_runner.language.replies import Reply, ReplyCache
from model_runner.language.requests import SERVICES_MINIMUM, Request
from model_runner.learner import Answer, Learner, Options, Script
from study.errors import UserError

TRIAL_PROMPTS = 8
"""Sent before the rest. The run stops unless at least a quarter of their replies can be read."""


class HostedModel(Learner):
    section = "language"

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        language = options.settings.language
        self.settings, self.reply_tokens = language.hosted, language.reply_tokens
        self.model = name.partition(":")[2]
        always_chat = self.settings.always_chat
        self.prompting = Prompting.chosen_in(options, "chat" if always_chat else "paper")
        self.chat = self.prompting.format.chat or always_chat
        if self.chat and self.settings.probabilities:
            raise UserError(
                "The chat route cannot give the locations' probabilities. Under [language.hosted]"
                " in study.toml, set probabilities = false, or set always_chat = false and use a"
                " format other than chat."
            )
        if self.settings.reasoning_effort and not self.chat:
            raise UserError(
                "The completions route takes no reasoning_effort. Remove that, or always_chat ="
                " false, from [language.hosted] in study.toml."
            )
        self.client = Client(self.settings)
        cache = ReplyCache(options.folder)
        self.endpoint = Endpoint(
            self.client, cache, self.model, self.identity(), self.prompting.is_settled
        )

    @property
    def description(self) -> str:
        version, effort = self.settings.model_version, self.settings.reasoning_effort
        temperature = self.settings.temperature
        if temperature == "default":
            decoding = "sampling at the server's default temperature"
        else:
            decoding = (
                f"sampling at temperature {temperature:g}" if temperature else "temperature 0"
            )
        longest = f"{self.reply_tokens:,} tokens"
        if self.reply_tokens < SERVICES_MINIMUM:
            longest += f" ({SERVICES_MINIMUM} if the service refused a lower limit)"
        return (
            f"The language model {self.model}{f' ({version})' if version else ''}, asked through"
            f" the {'chat' if self.chat else 'completions'} route of {self.client.address}, with"
            f" {decoding}{f', reasoning effort {effort!r}' if effort else ''} and replies of at"
            f" most {longest}. {self.prompting.description}"
        )

    def identity(self) -> dict[str, Any]:
        version = self.settings.model_version
        return self.prompting.identity() | {
            "address": self.client.address,
            "chat": self.chat,
            "parameters": self._parameters,
            "probabilities": self.settings.probabilities,
            **({"model_version": version} if version else {}),
        }

    def overrides(self) -> dict[str, Any]:
        return self.prompting.overrides

    def check(self, scripts: Iterable[Script]) -> None:
        """Send a few prompts first. Their replies are needed anyway, so this costs nothing."""
        longest: Script | None = None
        uncached: list[Request] = []
        is_new = not self.endpoint.served_model()
        for script in scripts:
            longest = max(longest or script, script, key=self._longest_prompt)
            if is_new and not uncached:
                uncached = self._uncached(script)
        if not longest or not (prompts := self.prompting.prompts(longest)):
            return
        if is_new:
            # A fresh reply ties the run to the model that has the name now, not to a cached one.
            self.endpoint.ask((self._uncached(longest) or uncached)[-1:])
        requests = self._reply_requests(longest)
        self.endpoint.ask(self._with_scores(requests[-1], longest)[:2])
        if self.settings.detect_truncation:
            self._check_truncation(prompts, requests)
        if self.settings.stop_if_unreadable:
            self._check_readable(requests)

    def lost_replies(self, scripts: Iterable[Script]) -> int:
        """A lost cache takes the oldest replies. If a kept one has none, the prompts are new."""
        lost = 0
        for script in scripts:
            if not self._uncached(script):
                return lost
            lost += 1
        return 0 if self.endpoint.served_model() else lost

    def dry_run(self, scripts: Iterable[Script]) -> str:
        seen: set[str] = set()
        shown: list[Prompt] = []
        answers = cached = tokens_in = tokens_out = 0
        for script in scripts:
            prompts = self.prompting.prompts(script)
            shown, answers = shown or prompts, answers + len(prompts)
            needed = {self.endpoint.key(r): r for group in self._requests(script) for r in group}
            new = needed.keys() - seen
            at_hand = self.endpoint.cached([needed[key] for key in new])
            unpaid = [needed[key] for key in new - at_hand.keys()]
            seen |= new
            cached += len(new) - len(unpaid)
            tokens_in += sum(request.likely_tokens for request in unpaid)
            tokens_out += sum(request.raised_limit for request in unpaid)
        return (
            f"The first prompt:\n{self._shown(shown[0])}\n\n"
            f"That schedule's last prompt:\n{self._shown(shown[-1])}\n\n"
            f"{self.name} would send {len(seen) - cached:,} requests to {self.client.address}"
            f"{self._reply_request(shown[0]).path} for {answers:,} answers ({cached:,} more are"
            f" cached), with about {tokens_in:,} tokens in and at most {tokens_out:,} out."
            " Nothing has been sent."
        )

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        return [self._answer_script(script) for script in scripts]

    def _answer_script(self, script: Script) -> list[Answer]:
        groups = self._requests(script)
        replies = iter(self.endpoint.ask([request for group in groups for request in group]))
        answers = []
        for group in groups:
            said, *scores = (next(replies) for _ in group)
            logs = [score.log_probability for score in scores]
            chances = tuple(math.exp(log) for log in logs if log is not None)
            answers.append(replace(self._read(said), probabilities=chances or None))
        return answers

    def _read(self, reply: Reply) -> Answer:
        answer = self.prompting.read(reply.text, cut_off=reply.cut_off)
        return Answer(None, text=f"{answer.text}[filtered]") if reply.filtered else answer

    def _longest_prompt(self, script: Script) -> int:
        return sum(len(self.prompting.text(last)) for last in self.prompting.prompts(script)[-1:])

    def _uncached(self, script: Script) -> list[Request]:
        requests = self._reply_requests(script)
        at_hand = self.endpoint.cached(requests)
        return [request for request in requests if self.endpoint.key(request) not in at_hand]

    def _check_truncation(self, prompts: Sequence[Prompt], requests: Sequence[Request]) -> None:
        """A server that cuts prompts to its window counts no more tokens for one more example."""
        if shorter := [
            n for n, each in enumerate(prompts) if each.examples != prompts[-1].examples
        ]:
            short, long = requests = [requests[shorter[-1]], requests[-1]]
            fewer, more = (reply.prompt_tokens for reply in self.endpoint.ask(requests))
            if fewer and more and more - fewer < long.fewest_tokens - short.fewest_tokens:
                self.endpoint.forget(requests)
                raise self.endpoint.truncation_error()

    def _check_readable(self, requests: Sequence[Request]) -> None:
        """The last prompts have the most examples, so their replies are the fairest test."""
        replies = self.endpoint.ask(requests[-TRIAL_PROMPTS:])
        unreadable = [reply for reply in replies if self._read(reply).numbers is None]
        if len(unreadable) <= 0.75 * len(replies):
            return
        raise UserError(
            f"{len(unreadable)} of the first {len(replies)} replies of {self.name} held no answer,"
            f" so no more were asked for. One was {self._read(unreadable[-1]).text!r:.300}."
            f" {self._remedy(unreadable[-1])} To run it as it is, set stop_if_unreadable = false"
            " under [language.hosted] in study.toml."
        )

    def _remedy(self, reply: Reply) -> str:
        if reply.filtered:
            return "The service's content filter withheld it. Try another format or service."
        if reply.cut_off and (not reply.text.strip() or has_thinking(reply.text)):
            return (
                "The model used up its tokens on thinking. Raise reply_tokens under [language], to"
                ' 2000 or so, or set reasoning_effort = "none" under [language.hosted].'
            )
        if self.prompting.format.chat:
            return "Give the format an instruction that asks for the two numbers and nothing else."
        return "Try --format chat, which asks for the two numbers."

    def _requests(self, script: Script) -> list[list[Request]]:
        """The requests behind each of a script's answers."""
        return [self._with_scores(reply, script) for reply in self._reply_requests(script)]

    def _reply_requests(self, script: Script) -> list[Request]:
        """At temperature 0, equal prompts share a reply. Otherwise each trial draws its own."""
        requests = [self._reply_request(prompt) for prompt in self.prompting.prompts(script)]
        if self.settings.temperature == 0:
            return requests
        return [replace(each, sample=f"{script.key} {n}") for n, each in enumerate(requests)]

    def _with_scores(self, reply: Request, script: Script) -> list[Request]:
        """The request for a reply, then one for each location's probability if wanted."""
        requests = [reply]
        for numbers in script.locations if self.settings.probabilities else ():
            scored = f" {self.prompting.location(numbers)}{self.prompting.ending}"
            echo = {"prompt": reply.text + scored, "echo": True, "logprobs": 1, "max_tokens": 1}
            requests.append(Request(reply.body | echo, scored))
        return requests

    def _reply_request(self, prompt: Prompt) -> Request:
        body = {"model": self.model, **self._parameters}
        if self.chat:
            return Request(body | {"messages": self.prompting.messages(prompt)})
        return Request(body | {"prompt": self.prompting.text(prompt)})

    @property
    def _parameters(self) -> dict[str, Any]:
        """These name runs and cached replies, so 0 must never come to be written as 0.0."""
        parameters: dict[str, Any] = {"max_tokens": self.reply_tokens}
        if effort := self.settings.reasoning_effort:
            parameters = {"reasoning_effort": effort, "max_completion_tokens": self.reply_tokens}
        if self.settings.temperature != "default":
            parameters["temperature"] = self.settings.temperature or 0
        return parameters

    def _shown(self, prompt: Prompt) -> str:
        if not self.chat:
            return self.prompting.text(prompt)
        return "\n".join(f"[{m['role']}] {m['content']}" for m in self.prompting.messages(prompt))
