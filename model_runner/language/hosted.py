"""`openai:NAME`: a language model behind an OpenAI-compatible endpoint."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from model_runner.language.endpoint import Endpoint
from model_runner.language.prompts import Prompt, Wording
from model_runner.language.requests import Request
from model_runner.learner import Answer, Learner, Options, Script
from study.errors import UserError


class HostedModel(Learner):
    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        language = options.settings.language
        self.settings, self.reply_tokens = language.hosted, language.reply_tokens
        self.wording = Wording.chosen_in(options)
        self.endpoint = Endpoint(self.settings, options.folder)
        chat_only = self.settings.always_chat or bool(self.settings.reasoning_effort)
        self.chat = self.wording.format.chat or chat_only
        if self.chat and self.settings.probabilities:
            raise UserError(
                "A chat endpoint cannot give the locations' probabilities. Set probabilities ="
                " false under [language.hosted] in study.toml, or use a completions endpoint."
            )

    @property
    def description(self) -> str:
        sent = ", ".join(f"{key} = {value}" for key, value in self._parameters.items())
        return (
            f"The language model {self.name.partition(':')[2]}, asked through the"
            f" {'chat' if self.chat else 'completions'} route of {self.endpoint.address} with"
            f" {sent}. {self.wording.description}"
        )

    def identity(self) -> dict[str, Any]:
        return self.wording.identity() | {
            "address": self.endpoint.address,
            "chat": self.chat,
            "parameters": self._parameters,
            "probabilities": self.settings.probabilities,
        }

    def check(self, scripts: Iterable[Script]) -> None:
        """Send the longest prompt first. Its reply is needed anyway, so this costs nothing."""
        lasts = ((p, script) for script in scripts for p in self.wording.prompts(script)[-1:])
        longest = max(lasts, key=lambda pair: len(self.wording.text(pair[0])), default=None)
        if longest is None:
            return
        prompt, script = longest
        self.endpoint.ask(self._requests(prompt, script)[:2])

        # A server that cuts prompts to its window counts no more tokens for one more example.
        shorter = [p for p in self.wording.prompts(script) if p.examples != prompt.examples]
        if shorter and self.settings.detect_truncation:
            short, long = requests = [self._reply_request(p) for p in (shorter[-1], prompt)]
            fewer, more = (reply.prompt_tokens for reply in self.endpoint.ask(requests))
            if fewer and more and more - fewer < long.fewest_tokens - short.fewest_tokens:
                self.endpoint.cache.forget([self.endpoint.key(each) for each in requests])
                raise self.endpoint.truncation_error()

    def dry_run(self, scripts: Iterable[Script]) -> str:
        seen: set[str] = set()
        shown: list[Prompt] = []
        answers = cached = tokens_in = tokens_out = 0
        for script in scripts:
            prompts = self.wording.prompts(script)
            shown, answers = shown or prompts, answers + len(prompts)
            needed = {self.endpoint.key(r): r for p in prompts for r in self._requests(p, script)}
            new = needed.keys() - seen
            unpaid = [needed[key] for key in new - self.endpoint.cache.find(list(new)).keys()]
            seen |= new
            cached += len(new) - len(unpaid)
            tokens_in += sum(request.likely_tokens for request in unpaid)
            tokens_out += sum(1 if request.scored else self.reply_tokens for request in unpaid)
        return (
            f"The first prompt:\n{self._shown(shown[0])}\n\n"
            f"That schedule's last prompt:\n{self._shown(shown[-1])}\n\n"
            f"{self.name} would send {len(seen) - cached:,} requests to {self.endpoint.address}"
            f"{self._reply_request(shown[0]).path} for {answers:,} answers ({cached:,} more are"
            f" cached), with about {tokens_in:,} tokens in and at most {tokens_out:,} out."
            " Nothing has been sent."
        )

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        return [self._answer_script(script) for script in scripts]

    def _answer_script(self, script: Script) -> list[Answer]:
        groups = [self._requests(prompt, script) for prompt in self.wording.prompts(script)]
        replies = iter(self.endpoint.ask([request for group in groups for request in group]))
        answers = []
        for group in groups:
            said, *scores = (next(replies) for _ in group)
            logs = [score.log_probability for score in scores]
            chances = tuple(math.exp(log) for log in logs if log is not None)
            answer = self.wording.read(said.text, cut_off=said.cut_off)
            answers.append(replace(answer, probabilities=chances or None))
        return answers

    def _requests(self, prompt: Prompt, script: Script) -> list[Request]:
        """A request for the model's reply, then one for each location's probability if wanted."""
        reply = self._reply_request(prompt)
        requests = [reply]
        for numbers in script.locations if self.settings.probabilities else ():
            scored = f" {self.wording.location(numbers)}{self.wording.ending}"
            echo = {"prompt": reply.text + scored, "echo": True, "logprobs": 1, "max_tokens": 1}
            requests.append(Request(reply.body | echo, scored))
        return requests

    def _reply_request(self, prompt: Prompt) -> Request:
        body = {"model": self.name.partition(":")[2], **self._parameters}
        if self.chat:
            return Request(body | {"messages": self.wording.messages(prompt)})
        return Request(body | {"prompt": self.wording.text(prompt)})

    @property
    def _parameters(self) -> dict[str, Any]:
        if effort := self.settings.reasoning_effort:
            return {"reasoning_effort": effort, "max_completion_tokens": self.reply_tokens}
        return {"temperature": 0, "max_tokens": self.reply_tokens}

    def _shown(self, prompt: Prompt) -> str:
        if not self.chat:
            return self.wording.text(prompt)
        return "\n".join(f"[{m['role']}] {m['content']}" for m in self.wording.messages(prompt))
