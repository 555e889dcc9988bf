"""Learners by name: the built-in ones, the study file's, and users' own classes."""

import inspect
import re
from dataclasses import replace
from pkgutil import resolve_name

from model_runner.learner import Learner, OnlineLearner, Options
from model_runner.user_code import ModelError, load_class, place_of, reporting_errors
from study.errors import UserError

# A name that ends in a colon is followed by a model's name. Classes are imported only when used.
LEARNERS = {
    "network": "model_runner.network.learners:FineTuned",
    "network-frozen": "model_runner.network.learners:Frozen",
    "network-scratch": "model_runner.network.learners:Scratch",
    "exemplar": "model_runner.cognitive.exemplar:Exemplar",
    "additive": "model_runner.cognitive.additive:Additive",
    "rule": "model_runner.cognitive.rule:Rule",
    "decay": "model_runner.cognitive.decay:Decay",
    "hf:": "model_runner.language.local:LocalModel",
    "openai:": "model_runner.language.hosted:HostedModel",
}

_USERS_CLASS = re.compile(r"(.+\.py|[^\W\d]\w*(\.\w+)*):\w+")
_RESERVED = {*dir(OnlineLearner), "name", "options", "locations", "rng", "kind", "fixed", "lapse"}


def learner_class(name: str) -> type[Learner]:
    """A built-in learner's class. This never imports a user's code."""
    if (key := _key(name)) is None:
        raise _unknown(name, [])
    found: type[Learner] = resolve_name(LEARNERS[key])
    return found


def make_learner(name: str, options: Options) -> Learner:
    """A built-in learner."""
    return learner_class(name)(name, options)


def load_learner(name: str, options: Options) -> Learner:
    """Any learner: built in, named under `[learners]`, or given as FILE.py:Class."""
    kind, name, options = resolve(name, options)
    with reporting_errors(kind):
        return kind(name, options)


def resolve(name: str, options: Options) -> tuple[type[Learner], str, Options]:
    """A learner's class and arguments, checked as far as they can be without building it."""
    label, fixed = name, options.fixed
    tables, name = options.settings.lineage(label)
    given: dict[str, float] = {}
    for table in tables.values():
        given, fixed = table.values | given, (*fixed, *table.fixed)
    if _key(name):
        kind = learner_class(name)
    elif _USERS_CLASS.fullmatch(name):
        kind = _checked_class(name, load_class(name, options.folder))
    else:
        others = [other for other in options.settings.learners if other not in tables]
        error = _unknown(name, ["FILE.py:Class", *others])
        raise error if label == name else UserError(f"learners.{label}.kind: {error}")
    given |= options.parameters
    _check_values(label, kind, given, fixed)
    return kind, name, replace(options, parameters=given, fixed=fixed, label=label)


def _key(name: str) -> str | None:
    kind, colon, model = name.partition(":")
    return kind + colon if kind + colon in LEARNERS and bool(colon) == bool(model) else None


def _unknown(name: str, others: list[str]) -> UserError:
    known = ", ".join([*(f"{key}NAME" if key.endswith(":") else key for key in LEARNERS), *others])
    return UserError(f"{name!r} is not a model that curriculab knows. Choose from: {known}.")


def _checked_class(name: str, found: object) -> type[Learner]:
    if not (inspect.isclass(found) and issubclass(found, Learner)):
        raise ModelError(f"{name} should be a subclass of model_runner.learner.OnlineLearner.")
    if missing := sorted(found.__abstractmethods__):
        raise ModelError(f"{place_of(found)}: it needs to define {' and '.join(missing)}.")
    if taken := sorted(_RESERVED.intersection(found.parameters())):
        raise ModelError(f"{place_of(found)}: {taken[0]} is reserved. Rename that parameter.")
    return found


def _check_values(
    label: str, kind: type[Learner], given: dict[str, float], fixed: tuple[str, ...]
) -> None:
    declared = kind.parameters()
    for key in [*given, *fixed]:
        if key not in declared:
            known = f"Its parameters are: {', '.join(declared)}." if declared else "It has none."
            raise UserError(f"learners.{label}: {key} is not a parameter of this model. {known}")
    for key, value in given.items():
        low, high = declared[key].low, declared[key].high
        if not low <= value <= high:
            raise UserError(
                f"learners.{label}.{key} = {value:g} should be from {low:g} to {high:g}."
            )
