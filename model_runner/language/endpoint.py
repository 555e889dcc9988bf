"""One run's requests: a few at once, none paid for twice, and all answered by the same model."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import replace
from hashlib import sha256
from typing import Any

from model_runner.language.client import Client
from model_runner.language.replies import Reply, ReplyCache
from model_runner.language.requests import Request
from study.errors import UserError


class Endpoint:
    def __init__(
        self,
        client: Client,
        cache: ReplyCache,
        model: str,
        identity: dict[str, Any],
        is_settled: Callable[[str], bool],
    ) -> None:
        """`is_settled` says whether a reply that was cut off already holds its answer."""
        self.client, self.cache, self.settings = client, cache, client.settings
        self._is_settled = is_settled
        self._served: str | None = None
        self._run_key = self._hash({"model": model, "run": identity})
        self._name_key = self._hash({"model": model})

    def key(self, request: Request) -> str:
        return self._hash(request.body, request.sample)

    def served_model(self) -> str | None:
        """The model that gave this run's first reply. Caches from 0.1.0 record one for a name."""
        if not self._served:
            found = self.cache.find([self._run_key, self._name_key])
            self._served = (found.get(self._run_key) or found.get(self._name_key) or Reply()).model
        return self._served

    def cached(self, requests: Sequence[Request]) -> dict[str, Reply]:
        """Replies at hand, by key. One that a lower limit on its tokens did not hinder will do."""
        keys = [[*self._unowned_keys(each), *self._keys(each)] for each in requests]
        found = self.cache.find([key for own in keys for key in own])
        served, replies = self.served_model(), {}
        for request, own in zip(requests, keys, strict=True):
            for reply in filter(None, map(found.get, own)):
                if reply.limit <= request.limit and (not served or reply.model in (served, None)):
                    replies[self.key(request)] = reply
        return replies

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        """A reply to each request, or a `UserError`. Each reply is cached as it arrives."""
        keys = [self.key(request) for request in requests]
        self._take_unowned(requests)
        replies = self.cached(requests)
        if not self.served_model() and (named := [r for r in replies.values() if r.model]):
            self._check_model(named[0])
            replies = self.cached(requests)
        new = {key: each for key, each in zip(keys, requests, strict=True) if key not in replies}
        self.client.stopping.clear()
        # Leaving the pool waits for the requests under way, which are being paid for.
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            try:
                tasks = {pool.submit(self._fetch, each): key for key, each in new.items()}
                for task in as_completed(tasks):
                    if reply := task.result():
                        replies[tasks[task]] = reply
            finally:
                self.client.stopping.set()
        return [replies[key] for key in keys]

    def forget(self, requests: Sequence[Request]) -> None:
        self.cache.forget([key for request in requests for key in self._keys(request)])

    def truncation_error(self) -> UserError:
        return UserError(
            f"{self.client.address} counts fewer tokens than a prompt has, so it seems to cut"
            ' prompts short. Give the server a longer context, or set context = "distinct" under'
            " [language] in study.toml. If its counts are merely wrong, set detect_truncation ="
            " false under [language.hosted]."
        )

    def _keys(self, request: Request) -> list[str]:
        """Where its reply is cached: if the limit on tokens did not hinder it, and if it did."""
        return [self._hash(request.body_without_limit, request.sample), self.key(request)]

    def _unowned_keys(self, request: Request) -> list[str]:
        """Caches up to 0.2.0 hold one sampled reply for each prompt, whoever it was for."""
        return self._keys(replace(request, sample="")) if request.sample else []

    def _take_unowned(self, requests: Sequence[Request]) -> None:
        """Give each such reply to the first trial that needs it, and to no other."""
        pairs = (zip(self._unowned_keys(each), self._keys(each), strict=False) for each in requests)
        self.cache.rename([pair for own in pairs for pair in own])

    def _fetch(self, request: Request) -> Reply | None:
        """None if another request's failure, or Ctrl-C, has stopped this one."""
        try:
            reply = self.client.send(request)
            counted = reply.prompt_tokens if self.settings.detect_truncation else None
            if counted and counted < request.fewest_tokens:
                raise self.truncation_error()
            self._check_model(reply)
            finished = not reply.cut_off or self._is_settled(reply.text)
            body = request.body_without_limit if finished else request.body
            self.cache.add(self._hash(body, request.sample), reply)
        except CancelledError:
            return None
        except BaseException:
            self.client.stopping.set()
            raise
        return reply

    def _check_model(self, reply: Reply) -> None:
        if reply.model and not self.served_model():
            self.cache.add(self._run_key, Reply(model=reply.model), overwrite=False)
        if reply.model and (first := self.served_model()) != reply.model:
            raise UserError(
                f"{self.client.address} now runs {reply.model} for this name, but this run would"
                f" go on from replies that came from {first}, and cannot mix them. For a new run,"
                f' set model_version = "{reply.model}" under [language.hosted] in study.toml.'
            )

    def _hash(self, body: dict[str, Any], sample: str = "") -> str:
        body = body | {"sample": sample} if sample else body
        version = [self.settings.model_version] if self.settings.model_version else []
        hashed = json.dumps([self.client.address, body, *version], sort_keys=True)
        return sha256(hashed.encode()).hexdigest()
