"""What is checked of a user's learner before any of its answers is kept."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from model_runner.engine import Runner
from model_runner.learner import Answer, Case, Script, Values
from model_runner.user_code import fresh_class, is_built_in, place_of, reporting_errors
from study.errors import UserError
from study.task.grid import SIZE, Cue

CHECKED_STEPS = 80
"""The checks use this many of a script's first steps."""


def check(runner: Runner, scripts: Iterable[Script]) -> None:
    """Refuse a learner that peeks, or that would not give the same answers in another run."""
    learner, scripts = runner.learner, iter(scripts)
    if (first := next(scripts, None)) is None:
        return
    with reporting_errors(type(learner)):
        learner.check(chain([first], scripts))
    if is_built_in(type(learner)):
        return
    script = replace(first, steps=first.steps[:CHECKED_STEPS])
    usual, twice = runner.answers(runner.cases([script, script]))
    edits = dict(_edited_from_a_step_on(script))
    *edited, after_others = runner.answers(runner.cases([*edits.values(), script]))
    [built_again] = _built_again(runner, {}).answers(runner.cases([script]))
    if not all(all(map(_same, usual, other)) for other in (twice, after_others, built_again)):
        raise _refusal(
            runner,
            "fails the leak check, which needs the same answers whenever it is given the same"
            " trials. Start afresh for each participant, take random numbers from self.rng or"
            " self.generators, and seed any random weights, as with torch.manual_seed(1).",
        )
    for cut, given in zip(edits, edited, strict=True):
        asked = [at for at, step in enumerate(script.steps[: cut + 1]) if step.asked]
        for at, before, now in zip(asked, usual, given, strict=False):
            if not _same(before, now):
                raise _refusal(
                    runner,
                    f"fails the leak check, because its answer to trial {at + 1} changed when only"
                    f" the feedback from trial {cut + 1} on, and later cues, were changed. Answer"
                    " each step before reading its feedback.",
                )


def check_can_be_fitted(runner: Runner, scripts: Iterable[Script]) -> None:
    """A fit needs parameters that matter on some of `scripts`, and that it can set."""
    learner, scripts = runner.learner, list(islice(scripts, 24))
    if type(learner).__module__.startswith("model_runner."):
        return  # if a design gives one of our models' parameters no effect, the fit says so
    script = replace(scripts[0], steps=scripts[0].steps[:CHECKED_STEPS])
    if any(answer.probabilities is None for answer in runner.answers(runner.cases([script]))[0]):
        raise _refusal(runner, "can be fitted only if every answer has probabilities.")

    def at(share: float) -> dict[str, float]:
        free = {name: p.at(share) for name, p in learner.free_parameters().items()}
        return learner.parameter_values() | free

    for name, parameter in learner.free_parameters().items():
        if all(name in learner.idle_parameters(each) for each in scripts):
            continue
        tried = [at(0.5) | {name: value} for value in parameter.ends_and_middle()]
        swept = (runner.probabilities([Case(s, values) for values in tried]) for s in scripts)
        if len(parameter.searched()) > 1 and all(_close(rows, rows[0]) for rows in swept):
            raise _refusal(
                runner,
                f"cannot be fitted, because its parameter {name} changes nothing."
                f" Read self.{name} while answering, and not in __init__ or prepare. If it is this"
                " design that gives it no effect, list it under `fixed` in study.toml.",
            )
    cases = [Case(script, at(share)) for share in (0.3, 0.7)]
    [alone] = _built_again(runner, at(0.7)).answers(cases[1:])
    if not _close(runner.probabilities(cases)[1], [answer.probabilities for answer in alone]):
        raise _refusal(
            runner,
            "gives other probabilities when a fit sets its parameters than when it is built with"
            " them. Read no parameter in __init__ or prepare. If it tries several values in one"
            " pass, correct its `sweep`, or set broadcasts = False.",
        )


def _built_again(runner: Runner, values: Values) -> Runner:
    """The learner as another run would build it, with these values for some parameters."""
    name, options = runner.learner.name, runner.learner.options
    with reporting_errors(kind := fresh_class(type(runner.learner), name, options.folder)):
        return Runner(kind(name, replace(options, parameters={**options.parameters, **values})))


def _edited_from_a_step_on(script: Script) -> Iterator[tuple[int, Script]]:
    """Edit at the start, at the end, and either side of each change between study and test."""
    tests = [step.feedback is None for step in script.steps]
    changes = [at for at in range(1, len(tests)) if tests[at] != tests[at - 1]][:2]
    last_lesson = max((at for at, test in enumerate(tests) if not test), default=0)
    for cut in sorted({0, 1, last_lesson, *changes, *(at - 1 for at in changes)}):
        steps = list(script.steps)
        for at, step in enumerate(steps[cut:], cut):
            cue = step.cue if at == cut else Cue(*((n + 1) % SIZE for n in step.cue))
            # Seven places back in a list of five by five changes both coordinates.
            moved = step.feedback and script.locations[script.locations.index(step.feedback) - 7]
            steps[at] = replace(step, cue=cue, feedback=moved)
        if any(step.asked for step in steps[: cut + 1]):
            yield cut, replace(script, steps=tuple(steps))


def _same(first: Answer, second: Answer) -> bool:
    chances = (answer.probabilities or () for answer in (first, second))
    return first.numbers == second.numbers and _close(*chances)


def _close(first: Any, second: Any) -> bool:
    return bool(np.allclose(first, second, rtol=1e-3, atol=1e-6))


def _refusal(runner: Runner, why: str) -> UserError:
    return UserError(f"{place_of(type(runner.learner))}: {runner.learner.label} {why}")
