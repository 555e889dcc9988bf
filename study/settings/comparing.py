"""Settings as flat keys and values: the one form in which they are recorded and compared."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class Change(NamedTuple):
    """A value or an item, then and now. One that is absent is None."""

    key: str
    before: Any
    now: Any


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Each of a dumped section's values, under a key such as `analysis.hypotheses[2].expect`."""
    return dict(pair for key, value in values.items() for pair in _pairs(key, value))


def _pairs(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _pairs(f"{key}.{name}", item)
    elif _is_list_of_tables(key, value):
        for number, item in enumerate(value, 1):
            yield from _pairs(f"{key}[{number}]", item)
    else:
        yield key, value


def _is_list_of_tables(key: str, value: Any) -> bool:
    """An empty list counts as one, and so leaves no key. A stage's empty `test` must leave one."""
    is_test = key.endswith("].test")
    return isinstance(value, list) and not is_test and all(isinstance(v, dict) for v in value)


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[Change]:
    pairs = (Change(key, before.get(key), now.get(key)) for key in {**now, **before})
    return [change for change in pairs if change.before != change.now]


def shown(value: Any) -> str:
    """A value as the study file writes it."""
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
