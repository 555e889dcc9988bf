"""Learners by name: the built-in ones, the study file's, and users' own classes."""

import inspect
import re
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter, ValidationError

from model_runner.learner import Learner, OnlineLearner, Options
from model_runner.user_code import load_class, place_of, reporting_errors
from study.errors import UserError
from study.settings import Settings
from study.settings.reading import checked_settings
from study.storage.tables import Source
from study.storage.tables.runs import is_fit

Model = str | type[Learner]
"""A name, or a class."""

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
_RESERVED = {
    *dir(OnlineLearner),
    "name",
    "options",
    "locations",
    "rng",
    "kind",
    "fixed",
    "lapse",
    "scatter",
}
_NOT_SETTINGS = {"section", "first_draw", "__doc__", "__module__"}
_PLAIN = (bool, int, float, str, tuple, list, dict)
_INNER_TABLES = {"network": "yoked", "language": "hosted"}
"""A learner's own table can set the keys of these directly, as in `steps = 1`."""


def load_learner(model: Model, options: Options) -> Learner:
    """Any learner: built in, named under `[learners]`, given as FILE.py:Class, or a class."""
    kind, name, options = resolve(model, options)
    with reporting_errors(kind):
        learner = kind(name, options)
    if not hasattr(learner, "options"):
        raise UserError(f"{place_of(kind)}: __init__ must call super().__init__(name, options).")
    if learner.label.lower() in set(Source) or is_fit(learner.label):
        raise UserError(
            f"{place_of(kind)}: {learner.label} is how tables name participants or a fitted model."
            " Choose another name."
        )
    return learner


def resolve(model: Model, options: Options) -> tuple[type[Learner], str, Options]:
    """A learner's class and arguments, checked as far as they can be without building it."""
    label = model if isinstance(model, str) else getattr(model, "__name__", repr(model))
    tables, name = options.settings.lineage(label) if isinstance(model, str) else ({}, label)
    if not isinstance(model, str):
        kind = _checked_class(name, model)
    elif key := _key(name):
        kind = resolve_name(LEARNERS[key])
    elif _USERS_CLASS.fullmatch(name):
        kind = _checked_class(name, load_class(name, options.folder))
    else:
        known = [f"{key}NAME" if key.endswith(":") else key for key in LEARNERS]
        known += ["FILE.py:Class", *(n for n in options.settings.learners if n not in tables)]
        raise UserError(
            ("" if label == name else f"learners.{label}.kind: ")
            + f"{name!r} is not a model that curriculab knows. Choose from: {', '.join(known)}."
        )
    given: dict[str, Any] = {}
    for table in reversed(tables.values()):
        given = _merged(given, table.values)
    fixed = (*options.fixed, *(name for table in tables.values() for name in table.fixed))
    given |= options.parameters
    options = replace(options, parameters={}, fixed=fixed, label=label)
    return kind, name, _with_keys(kind, given, options)


def _key(name: str) -> str | None:
    kind, colon, model = name.partition(":")
    return kind + colon if kind + colon in LEARNERS and bool(colon) == bool(model) else None


def _checked_class(name: str, found: object) -> type[Learner]:
    if not (inspect.isclass(found) and issubclass(found, Learner)):
        raise UserError(f"{name} should be a subclass of model_runner.learner.OnlineLearner.")
    if missing := sorted(found.__abstractmethods__):
        raise UserError(f"{place_of(found)}: it needs to define {' and '.join(missing)}.")
    if taken := sorted(_RESERVED.intersection(found.parameters())):
        raise UserError(f"{place_of(found)}: {taken[0]} is reserved. Rename that parameter.")
    return found


def _with_keys(kind: type[Learner], given: dict[str, Any], options: Options) -> Options:
    """A table's key is a parameter, a setting of the learner's section, or a class attribute."""
    where, declared = f"learners.{options.label}", kind.parameters()
    known = f"Its parameters are: {', '.join(declared)}." if declared else "It has none."
    if unknown := [name for name in options.fixed if name not in declared]:
        raise UserError(f"{where}: {unknown[0]} is not a parameter of this model. {known}")
    parameters: dict[str, float] = {}
    attributes, settings = {}, options.settings
    for key, value in given.items():
        if key in declared:
            low, high = declared[key].low, declared[key].high
            if isinstance(value, bool) or not (
                isinstance(value, int | float) and low <= value <= high
            ):
                shown = f"{value:g}" if isinstance(value, float) else repr(value)
                raise UserError(f"{where}.{key} = {shown} should be from {low:g} to {high:g}.")
            parameters[key] = value
        elif change := _in_section(kind.section, key, value):
            values = _merged(settings.model_dump(exclude_unset=True), change)
            settings = checked_settings(values, Settings, f"{where}.{key}")
        elif isinstance(usual := getattr(kind, key, None), _PLAIN) and key not in _NOT_SETTINGS:
            try:
                attributes[key] = TypeAdapter(type(usual)).validate_python(value)
            except ValidationError:
                raise UserError(f"{where}.{key} should be a value like {usual!r}.") from None
        else:
            raise UserError(f"{where}: {key} is not a parameter or setting of this model. {known}")
    options = replace(options, study_settings=options.settings)
    return replace(options, parameters=parameters, attributes=attributes, settings=settings)


def _in_section(section: str | None, key: str, value: Any) -> dict[str, Any] | None:
    """The change to the study file that a key stands for, if its learner's section has the key."""
    if section is not None:
        usual, inner = getattr(Settings(), section), _INNER_TABLES[section]
        if key in type(usual).model_fields:
            return {section: {key: value}}
        if key in type(getattr(usual, inner)).model_fields:
            return {section: {inner: {key: value}}}
    return None


def _merged(base: Any, change: Any) -> Any:
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: _merged(base.get(key), value) for key, value in change.items()}
    return change
