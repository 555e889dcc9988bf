"""`hf:NAME_OR_FOLDER`: a causal language model that runs here, through transformers."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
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
from model_runner.language.prompts import Prompt, Prompting, split_thinking
from model_runner.language.scoring import Reader, TokenQuery, answer_separately
from model_runner.language.tokens import TEMPLATE_DATE, Spelling
from model_runner.learner import Answer, Learner, Options, Script, Step
from study.errors import UserError
from study.progress import Progress
from study.task.grid import Numbers


class LocalModel(Learner):
    section = "language"
    batch_size = 4  # one script's last few tokens then share a pass with the next script

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        self.settings = options.settings.language
        self.prompting = Prompting.chosen_in(options)
        device = pick_device(options.device)
        self.loader = ModelLoader(name.partition(":")[2], self.settings, device, options.folder)

    @property
    def description(self) -> str:
        return (
            f"The language model {self.loader.source} (revision {self.loader.revision[:12]}), run"
            f" through transformers in {self.settings.dtype} with frozen weights and greedy"
            f" decoding. {self.prompting.description}"
        )

    def prepare(self, progress: Progress) -> None:
        """The weights wait until they are needed, which may be in another process."""
        self.loader.progress = progress
        progress(f"Finding {self.loader.name}", 0, 1)
        self.identity()
        progress(f"Finding {self.loader.name}", 1, 1)

    def identity(self) -> dict[str, Any]:
        dated = self.prompting.format.chat and "strftime_now" in str(
            self.loader.tokeniser.chat_template
        )
        return self.prompting.identity() | {
            "revision": self.loader.revision,
            "dtype": self.settings.dtype,
            "reply_tokens": self.settings.reply_tokens,
            **({"date": f"{TEMPLATE_DATE:%Y-%m-%d}"} if dated else {}),
        }

    def overrides(self) -> dict[str, Any]:
        return self.prompting.overrides

    def check(self, scripts: Iterable[Script]) -> None:
        """Memory is checked where the model is loaded, which may be on another machine."""
        self._longest(scripts)

    def dry_run(self, scripts: Iterable[Script]) -> str:
        scripts = list(scripts)
        self.loader.check_memory(self._longest(scripts) + BRANCH_TOKENS)
        prompts = self.prompting.prompts(scripts[0])
        answers = sum(step.asked for script in scripts for step in script.steps)
        return (
            f"The first prompt:\n{self.spelling.text(prompts[0])}\n\n"
            f"That schedule's last prompt, of {len(self.spelling.prompt(prompts[-1])):,} tokens:\n"
            f"{self.spelling.text(prompts[-1])}\n\n"
            f"{self.name} would give {answers:,} answers on {self.loader.device}. The prompts"
            " fit its window, and it fits in memory."
        )

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        asked = [[(prompt, s.locations) for prompt in self.prompting.prompts(s)] for s in scripts]
        distinct = list(dict.fromkeys(chain(*asked)))
        found = self._answer([self.query(*question) for question in distinct])
        answers = {
            question: self._scored_after_thinking(*question, answer)
            for question, answer in zip(distinct, found, strict=True)
        }
        return [[answers[question] for question in questions] for questions in asked]

    def finetuning_rule(self) -> dict[str, Any]:
        """All that decides the results of `finetune`, beside the model's identity."""
        rule = self.settings.finetuning
        layers = f"the last {rule.layers} layers" if rule.layers else "every layer"
        return rule.hashable() | {
            "blocks": rule.blocks,
            "steps_per_block": rule.steps_per_block,
            "description": f"Each episode trained fresh LoRA adapters of rank {rule.rank} on the"
            f" linear maps of {layers}, with Adam at a rate of {rule.rate:g},"
            f" for {rule.blocks} blocks of {rule.steps_per_block} steps.",
        }

    def finetune(
        self, script: Script, plan: list[list[int]], watch: Sequence[int]
    ) -> tuple[list[Numbers | None], list[list[bool]]]:
        """Train on one episode, whose study examples come first, from the untouched model.

        `plan` lists the study examples of each gradient step. Returns the final answer to every
        cue, and which study cues were right after each number of steps in `watch`.
        """
        from model_runner.language.finetuning import fresh_adapters, train

        studied = tuple(replace(step, asked=False) for step in script.steps if step.feedback)
        tests = tuple(Step(step.cue, None) for step in script.steps)
        prompts = self.prompting.prompts(replace(script, steps=studied + tests))
        taught = [
            self.query(prompt, (step.feedback,))
            for prompt, step in zip(prompts, script.steps, strict=True)
            if step.feedback
        ]
        with self._memory_for(length := self._length(taught)):
            if not self.shares_context(length):
                raise UserError(
                    f"{self.name} cannot share a context between prompts, which fine-tuning needs."
                    " Choose a transformer such as hf:HuggingFaceTB/SmolLM2-135M."
                )
            with fresh_adapters(self.loader.model, self.settings.finetuning, script.key):
                right = train(self.loader.model, self.settings.finetuning, taught, plan)
                final = self._answer([self.query(prompt, ()) for prompt in prompts])
        return [answer.numbers for answer in final], [right[steps] for steps in watch]

    def query(self, prompt: Prompt, locations: tuple[Numbers, ...]) -> TokenQuery:
        return TokenQuery(self.spelling.prompt(prompt), self.spelling.answers(prompt, locations))

    def shares_context(self, length: int) -> bool:
        """Whether prompts of up to `length` tokens take the quick path."""
        return supports_tree(self.loader.model, length) and self._tree_matches

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.loader.tokeniser, self.prompting)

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

    def _answer(self, queries: list[TokenQuery]) -> list[Answer]:
        return self._read(queries, self._length(queries), self.settings.reply_tokens)

    def _read(self, queries: list[TokenQuery], length: int, reply_tokens: int) -> list[Answer]:
        with self._memory_for(length):
            reader = replace(self.reader, reply_tokens=reply_tokens)
            if self.shares_context(length):
                return answer_together(self.loader.model, reader, queries)
            _warn_once_of_slow_path(self.name)
            return [answer_separately(self.loader.model, reader, query) for query in queries]

    def _scored_after_thinking(
        self, prompt: Prompt, locations: tuple[Numbers, ...], answer: Answer
    ) -> Answer:
        """A model that thinks first gives the locations their probabilities only afterwards."""
        thinking, rest = split_thinking(answer.text or "")
        if not (thinking and locations):
            return answer
        thinking += rest.removesuffix(rest.lstrip())
        query = TokenQuery(*self.spelling.after_thinking(prompt, thinking, locations))
        [scored] = self._read([query], len(query.prompt), reply_tokens=0)
        return replace(answer, probabilities=scored.probabilities)

    @contextmanager
    def _memory_for(self, length: int) -> Iterator[None]:
        self.loader.check_memory(length + BRANCH_TOKENS)
        try:
            yield
        except torch.OutOfMemoryError:
            raise self.loader.memory_error(self.loader.device) from None

    def _longest(self, scripts: Iterable[Script]) -> int:
        longest = 0
        for script in scripts:
            prompts = self.prompting.prompts(script)
            last = [p for p in prompts if len(p.examples) == len(prompts[-1].examples)]
            longest = max(longest, self._length([self.query(p, script.locations) for p in last]))
        return longest

    def _length(self, queries: Sequence[TokenQuery]) -> int:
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
