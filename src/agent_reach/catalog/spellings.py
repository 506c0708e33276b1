"""Alternative spellings of a tool's keys, such as `parameters`. No other module sees them."""

from typing import Any

from agent_reach.core.errors import ConfigError

_DANGER = {"0": "read", "1": "read", "2": "write", "3": "write", "4": "forbidden"}


def respell(declaration: dict[str, Any]) -> dict[str, Any]:
    """A copy with only the keys that `Tool` has."""
    keys = dict(declaration)
    for other in ("parameters", "args_schema"):
        if other in keys:
            _move(keys, other, "input_schema", keys.pop(other))
    if (level := keys.pop("danger_level", None)) is not None:
        if str(level) not in _DANGER:
            raise ConfigError("danger_level: must be 0, 1, 2, 3 or 4")
        _move(keys, "danger_level", "risk", _DANGER[str(level)])
        if str(level) == "3" and keys.get("gate") is None:
            keys["gate"] = "approve"
    execution = keys.get("execution")
    if isinstance(execution, dict) and "timeout_ms" in execution:
        execution = dict(execution)
        keys["execution"] = execution
        try:
            _move(keys, "execution.timeout_ms", "timeout", float(execution.pop("timeout_ms")) / 1000)
        except (TypeError, ValueError):
            raise ConfigError("execution.timeout_ms: must be a number") from None
    return keys


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """One declaration over another. `execution`, `permission` and `result` are merged key by key."""
    base = respell(base)
    changes = respell(changes)
    merged = {**base, **changes}
    for key in ("execution", "permission", "result"):
        if isinstance(base.get(key), dict) and isinstance(changes.get(key), dict):
            merged[key] = {**base[key], **changes[key]}
    return merged


def _move(keys: dict[str, Any], spelled: str, proper: str, value: Any) -> None:
    if keys.get(proper) not in (None, value):
        raise ConfigError(f'"{spelled}" and "{proper}" disagree; keep one')
    keys[proper] = value
