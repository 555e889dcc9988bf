"""Checks on a learner that is not built in: what it returns, and whether it peeks."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from model_runner.learner import Answer, Learner, Script, Step, Values, require_identity
from model_runner.probabilities import Array, as_probabilities, check_range, seeded
from model_runner.user_code import ModelError, is_built_in, place_of, reporting_errors
from study.progress import Progress, silent
from study.task.grid import CELLS, SIZE, Cue

CHECKED_STEPS = 80
"""The leak check edits this many of a script's first steps."""

CHANCE_MAPPINGS = 4
BEYOND_CHANCE = 1e6
"""A likelihood ratio against guessing. An honest learner reaches it once in a million checks."""

_PARTS: tuple[Callable[[Answer], Any], ...] = (
    lambda answer: answer.probabilities or math.nan,
    lambda answer: answer.numbers or math.nan,
)
"""They are compared apart, as a learner may repeat its probabilities and sample its numbers."""


def prepare(learner: Learner, progress: Progress) -> None:
    with reporting_errors(type(learner)):
        learner.prepare(progress)
    learner.is_prepared = True


def check_identity(learner: Learner, identity: dict[str, Any]) -> None:
    """Begin a job. Another process has a learner of its own, which is not yet prepared."""
    if not is_built_in(type(learner)) and not learner.is_prepared:
        prepare(learner, silent)
    with reporting_errors(type(learner)):
        require_identity(learner, identity)


def checked_answers(learner: Learner, scripts: Sequence[Script]) -> list[list[Answer]]:
    """Answer any number of scripts, with a user's mistakes turned into messages."""
    size = learner.batch_size
    batches = (scripts[at : at + size] for at in range(0, len(scripts), size))
    return [answers for batch in batches for answers in _answers(learner, batch)]


def checked_sweep(learner: Learner, script: Script, candidates: Sequence[Values]) -> Array:
    with reporting_errors(type(learner)):
        given = learner.sweep(script, candidates)
    shape = len(candidates), len(_asked(script)), len(CELLS)
    method = learner.answer if type(learner).sweep is Learner.sweep else learner.sweep
    probabilities = np.broadcast_to(as_probabilities(given, shape, method), shape)
    check_range(probabilities, method, may_sum_below_1=True)
    return probabilities


def checked_details(learner: Learner, script: Script) -> dict[str, Any]:
    with reporting_errors(type(learner)):
        return dict(json.loads(json.dumps(learner.details(script), allow_nan=False)))


def _answers(learner: Learner, scripts: Sequence[Script]) -> list[list[Answer]]:
    with reporting_errors(type(learner)):
        if is_built_in(type(learner)):
            return learner.answer(scripts)
        given = learner.answer(scripts)
        nested = isinstance(given, Sequence) and all(isinstance(own, Sequence) for own in given)
        if not nested or len(given) != len(scripts):
            raise _fault(learner, "should return a list of answers for each script")
        return [_valid(learner, *pair) for pair in zip(scripts, given, strict=True)]


def _valid(learner: Learner, script: Script, answers: Sequence[Any]) -> list[Answer]:
    """One script's answers in plain Python types, whatever arrays they came in."""
    if len(answers) != (asked := len(_asked(script))):
        raise _fault(learner, f"gave {len(answers)} answers to {asked} asked steps")
    valid = []
    for answer in answers:
        if not isinstance(answer, Answer):
            raise _fault(learner, f"gave {answer!r:.60} in place of an Answer")
        if not (answer.numbers is None or _is_two_numbers(answer.numbers)):
            raise _fault(learner, f"gave {answer.numbers!r:.60} in place of two numbers or None")
        if not isinstance(answer.text, str | None):
            raise _fault(learner, f"gave {answer.text!r:.60} in place of text or None")
        chances: Any = answer.probabilities
        if chances is not None:
            chances = tuple(as_probabilities(chances, (len(CELLS),), learner.answer).tolist())
        numbers: Any = answer.numbers
        numbers = None if numbers is None else tuple(np.asarray(numbers).tolist())
        valid.append(Answer(numbers, chances, answer.text))
    rows = np.array([answer.probabilities for answer in valid if answer.probabilities], ndmin=2)
    check_range(rows, learner.answer, may_sum_below_1=True)
    return valid


def _is_two_numbers(given: Any) -> bool:
    pair = isinstance(given, tuple | list | np.ndarray) and len(given) == 2
    return pair and all(isinstance(n, Real) and math.isfinite(n) for n in given)


def _fault(learner: Learner, what: str) -> ModelError:
    return ModelError(f"{place_of(learner.answer)}: `answer` {what}.")


def check_before_running(
    learner: Learner, scripts: Iterable[Script], fitting: bool = False
) -> None:
    """Everything that can be refused before the first answer is kept."""
    scripts = iter(scripts)
    if (first := next(scripts, None)) is None:
        return
    with reporting_errors(type(learner)):
        learner.check(chain([first], scripts))
    if not is_built_in(type(learner)):
        start = replace(first, steps=first.steps[:CHECKED_STEPS])
        _check_for_leaks(learner, start)
        if fitting:
            _check_can_be_fitted(learner, start)


def _check_for_leaks(learner: Learner, script: Script) -> None:
    """Refuse a learner whose answer depends on its step's own feedback, or on any later step."""
    [usual], repeatable = _answers(learner, [script]), list(_PARTS)
    for cut, edited in _edited_from_a_step_on(script):
        [given] = _answers(learner, [edited])
        for part in tuple(repeatable):
            if (step := _first_difference(part, usual[: cut + 1], given[: cut + 1])) is None:
                continue
            again = (_answers(learner, [script])[0] for _ in range(8))  # it may seldom use chance
            if all(_first_difference(part, usual, other) is None for other in again):
                raise _peeks(
                    learner,
                    f"its answer to trial {step + 1} changed when only the feedback from trial"
                    f" {cut + 1} on, and later cues, were changed",
                )
            repeatable.remove(part)
    if len(repeatable) < len(_PARTS):
        _check_against_chance(learner, script)


def _edited_from_a_step_on(script: Script) -> Iterator[tuple[int, Script]]:
    """Edit at the start, at the end, and either side of each change between study and test."""
    tests = [step.feedback is None for step in script.steps]
    changes = [at for at in range(1, len(tests)) if tests[at] != tests[at - 1]][:2]
    last_lesson = max((at for at, test in enumerate(tests) if not test), default=0)
    for cut in sorted({0, 1, last_lesson, *changes, *(at - 1 for at in changes)}):
        steps = list(script.steps)
        for at, step in enumerate(steps[cut:], cut):
            cue = step.cue if at == cut else Cue(*((n + 1) % SIZE for n in step.cue))
            moved = step.feedback and script.locations[script.locations.index(step.feedback) - 7]
            steps[at] = replace(step, cue=cue, feedback=moved)
        yield cut, replace(script, steps=tuple(steps))


def _check_against_chance(learner: Learner, script: Script) -> None:
    """For a learner that does not repeat itself: ask about cues that nothing earlier could place.

    Each script is given twice, to catch one that remembers earlier participants. Its hits and its
    probabilities are each set against a uniform guess, after mixing them half and half with it.
    """
    rng, ratios = seeded("leak check"), np.ones(2)
    for _ in range(CHANCE_MAPPINGS):
        places = {Cue(*cell): script.locations[rng.integers(len(CELLS))] for cell in CELLS}
        steps = (*(Step(cue, None) for cue in places), *(Step(*pair) for pair in places.items()))
        given = [*chain(*checked_answers(learner, [replace(script, steps=steps)] * 2))]
        for at, place in enumerate(places.values()):
            true = script.locations.index(place)
            on_target = [
                (answer.numbers == place, answer.probabilities[true] if answer.probabilities else 0)
                for answer in given[at :: len(places)]
            ]
            ratios *= (1 + len(CELLS) * np.mean(on_target, axis=0)) / 2
    if ratios.max() > BEYOND_CHANCE:
        raise _peeks(learner, "it knew random locations before they were shown")


def _peeks(learner: Learner, evidence: str) -> ModelError:
    return ModelError(
        f"{place_of(type(learner))}: {learner.label} fails the leak check, because {evidence}."
        " Answer each step before reading its feedback, and start afresh for each participant."
    )


def _check_can_be_fitted(learner: Learner, script: Script) -> None:
    """A likelihood needs probabilities that are the same however and whenever they are asked."""
    place = place_of(type(learner))
    if any(answer.probabilities is None for answer in _answers(learner, [script])[0]):
        raise ModelError(f"{place}: a model can be fitted only if every answer has probabilities.")
    declared = learner.parameters().items()
    candidates = [{name: p.at(share) for name, p in declared} for share in (0.3, 0.7)]
    together, again = (checked_sweep(learner, script, candidates) for _ in range(2))
    if not _close(together, again):
        raise ModelError(
            f"{place}: two passes through the same trials gave different probabilities. Take"
            " random numbers from self.rng or self.generators, and forget each participant."
        )
    for values, shared in zip(candidates, together, strict=True):
        [alone] = _answers(learner.with_values(**values), [script])
        if not _close(shared, [answer.probabilities for answer in alone]):
            raise ModelError(
                f"{place}: trying several parameter values in one pass changed its probabilities."
                " Correct its `sweep`, or set broadcasts = False."
            )


def _first_difference(
    part: Callable[[Answer], Any], first: Sequence[Answer], second: Sequence[Answer]
) -> int | None:
    pairs = enumerate(zip(first, second, strict=True))
    return next((at for at, (a, b) in pairs if not _close(part(a), part(b))), None)


def _close(first: Any, second: Any) -> bool:
    return bool(np.allclose(first, second, rtol=1e-3, atol=1e-6, equal_nan=True))


def _asked(script: Script) -> list[Step]:
    return [step for step in script.steps if step.asked]
