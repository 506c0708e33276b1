"""`${NAME}` and `${NAME:-default}` in the configuration's text. `$${` stands for a plain `${`."""

import os
import re
from typing import Any

from agent_reach.core.errors import ConfigError

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def expand(value: Any, place: str = "") -> Any:
    """A copy with the environment's values in place. They are not expanded again."""
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: _read(found, place), value) if "${" in value else value
    if isinstance(value, dict):
        return {key: expand(item, f"{place}.{key}" if place else key) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, place + label(f"[{index}]", item)) for index, item in enumerate(value)]
    return value


def label(place: str, entry: Any) -> str:
    """A place in a list, with the entry's name if it has one: `[2] (query_stock)`."""
    name = entry.get("name") if isinstance(entry, dict) else None
    return f"{place} ({name})" if isinstance(name, str) else place


def _read(found: re.Match[str], place: str) -> str:
    escaped, name, default = found.groups()
    if escaped:
        return found[0][1:]
    value = os.environ.get(name)
    if default is not None:
        return value or default
    if value is None:
        raise ConfigError(f"{place}: the environment variable {name} is not set".removeprefix(": "))
    return value
