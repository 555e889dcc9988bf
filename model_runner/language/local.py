"""`hf:NAME_OR_FOLDER`: a causal language model that runs here, through transformers."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Any

import torch

from model_runner.devices import pick_device
from model_runner.language.architectures import context_window, supports_tree
from model_runner.language.loading import ModelLoader
from model_runner.language.prefix_tree import (
    BRANCH_TOKENS,
    answer_together,
    tree_matches_plain_pass,
)
from model_runner.language.prompts import Prompt, Wording
from model_runner.language.scoring import Query, Reader, answer_separately
from model_runner.language.tokens import Spelling
from model_runner.learner import Answer, Learner, Options, Script
from study.errors import UserError
from study.task.grid import Numbers


class LocalModel(Learner):
    batch_size = 4  # one script's last few tokens then share a pass with the next script

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        self.settings = options.settings.language
        self.wording = Wording.chosen_in(options)
        device = pick_device(options.device)
        self.loader = ModelLoader(name.partition(":")[2], self.settings, device, options.folder)

    @property
    def description(self) -> str:
        return (
            f"The language model {self.loader.source} (revision {self.loader.revision[:12]}), run"
            f" through transformers in {self.settings.dtype} with frozen weights and greedy"
            f" decoding. {self.wording.description}"
        )

    def identity(self) -> dict[str, Any]:
        return self.wording.identity() | {
            "revision": self.loader.revision,
            "dtype": self.settings.dtype,
            "reply_tokens": self.settings.reply_tokens,
        }

    def check(self, scripts: Iterable[Script]) -> None:
        """Memory is checked where the model is loaded, which may be on another machine."""
        self._longest(scripts)

    def dry_run(self, scripts: Iterable[Script]) -> str:
        scripts = list(scripts)
        self.loader.check_memory(self._longest(scripts) + BRANCH_TOKENS)
        prompts = self.wording.prompts(scripts[0])
        answers = sum(step.asked for script in scripts for step in script.steps)
        return (
            f"The first prompt:\n{self.spelling.text(prompts[0])}\n\n"
            f"That schedule's last prompt, of {len(self.spelling.prompt(prompts[-1])):,} tokens:\n"
            f"{self.spelling.text(prompts[-1])}\n\n"
            f"{self.name} would give {answers:,} answers on {self.loader.device}. The prompts"
            " fit its window, and it fits in memory."
        )

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        asked = [[(prompt, s.locations) for prompt in self.wording.prompts(s)] for s in scripts]
        distinct = list(dict.fromkeys(chain(*asked)))
        try:
            found = self._answer([self.query(*question) for question in distinct])
        except torch.OutOfMemoryError:
            raise self.loader.memory_error("ran out of memory") from None
        answers = dict(zip(distinct, found, strict=True))
        return [[answers[question] for question in questions] for questions in asked]

    def query(self, prompt: Prompt, locations: tuple[Numbers, ...]) -> Query:
        return Query(self.spelling.prompt(prompt), self.spelling.answers(prompt, locations))

    def shares_context(self, length: int) -> bool:
        """Whether prompts of up to `length` tokens take the quick path."""
        return supports_tree(self.loader.model, length) and self._tree_matches

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.loader.tokeniser, self.wording)

    @cached_property
    def reader(self) -> Reader:
        model = self.loader.model
        stated = model.generation_config.eos_token_id if model.generation_config else None
        stops = [*(stated if isinstance(stated, list) else [stated])]
        stops.append(self.loader.tokeniser.eos_token_id)
        return Reader(
            self.spelling,
            frozenset(token for token in stops if token is not None),
            self.settings.reply_tokens,
            torch.tensor(self.spelling.run_on, device=model.device),
        )

    @cached_property
    def _tree_matches(self) -> bool:
        return tree_matches_plain_pass(self.loader.model)

    def _answer(self, queries: list[Query]) -> list[Answer]:
        length = self._length(queries)
        self.loader.check_memory(length + BRANCH_TOKENS)
        if self.shares_context(length):
            return answer_together(self.loader.model, self.reader, queries)
        _warn_once_of_slow_path(self.name)
        return [answer_separately(self.loader.model, self.reader, query) for query in queries]

    def _longest(self, scripts: Iterable[Script]) -> int:
        longest = 0
        for script in scripts:
            prompts = self.wording.prompts(script)
            last = [p for p in prompts if len(p.examples) == len(prompts[-1].examples)]
            longest = max(longest, self._length([self.query(p, script.locations) for p in last]))
        return longest

    def _length(self, queries: Sequence[Query]) -> int:
        """The most tokens that any of these prompts and its reply take, if the window allows it."""
        reply = self.settings.reply_tokens
        lengths = (len(q.prompt) + max([reply, *map(len, q.locations)]) for q in queries)
        length, limit = max(lengths, default=0), context_window(self.loader.config)
        if limit and length > limit:
            raise UserError(
                f"The longest prompt and its reply take {length:,} tokens, but {self.name} reads"
                f" at most {limit:,}. Nothing is cut to fit. Under [language] in study.toml, set"
                ' context = "distinct" or choose a shorter format, or use another model.'
            )
        return length


@cache
def _warn_once_of_slow_path(name: str) -> None:
    logging.getLogger(__name__).warning(
        f"{name} cannot share a context between prompts, so it reads each prompt again for every"
        " location. The results are the same, but take far longer."
    )
