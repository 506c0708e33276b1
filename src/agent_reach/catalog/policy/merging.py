"""Puts one layer of a tool's keys over another."""

from typing import Any

from agent_reach.core.expressions import value_at_path

_Path = tuple[str, ...]
_HEADERS = ("execution", "headers")
_REDACT = ("result", "redact")
#: The mappings whose keys stand alone. Any other, such as a schema, a reference or `success`, is replaced whole.
_MERGED = {
    *((key,) for key in ("bind", "duplicate", "execution", "lock", "permission", "rate", "result")),
    *(("execution", key) for key in ("errors", "headers", "parameters", "query", "retry_policy", "soap_headers")),
}


def merge(lower: dict[str, Any], upper: dict[str, Any], path: _Path = ()) -> dict[str, Any]:
    """Nested keys merge, and a null removes the key below it. A list replaces, but `result.redact` adds up."""
    merged = dict(lower)
    for key, value in upper.items():
        inner = (*path, key)
        spelt = _spelling_in(merged, key) if path == _HEADERS else key
        below = merged.get(spelt)
        if below is None:
            merged[spelt] = value
        elif value is None and (path == ("bind",) or len(path) > 1):  # elsewhere, an empty key has its default
            del merged[spelt]
        elif inner in _MERGED and isinstance(below, dict) and isinstance(value, dict):
            merged[spelt] = merge(below, value, inner)
        elif inner == _REDACT and value:
            merged[spelt] = [*_as_list(below), *_as_list(value)]
        else:
            merged[spelt] = value
    return merged


def value_at(keys: dict[str, Any], dotted: str) -> Any:
    """The value of a key such as `permission.scope_arg`, or None, whatever shape the keys are in."""
    return value_at_path(keys, tuple(dotted.split(".", 1)))


def _spelling_in(headers: dict[str, Any], name: str) -> str:
    return next((each for each in headers if str(each).lower() == str(name).lower()), name)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
