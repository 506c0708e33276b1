"""`${NAME}`, `${NAME:-default}` and `${secret:NAME}` in the configuration's text. `$${` stands for a plain `${`."""

import os
import re
from collections.abc import Callable
from typing import Any

from agent_reach.config.stored import NAME, of_tool_files
from agent_reach.core.errors import ConfigError

_VARIABLE = re.compile(rf"\$(\$?)\{{(?:([A-Za-z_][A-Za-z0-9_]*)(?::-([^}}]*))?|secret:({NAME}))\}}")
_LOOKS_LIKE_ONE = re.compile(r"\$\{[^{}]*\}")
_NOT_TEXT = re.compile("[\ud800-\udfff]")


def expand(value: Any, place: str = "", secret: Callable[[str], str] = of_tool_files) -> Any:
    """A copy with the environment's and the secrets' values in place. They are not expanded again."""
    if isinstance(value, str):
        if _NOT_TEXT.search(value):
            raise _mistake(place, "holds half of a character, such as \\ud83d alone; remove it")
        if "${" not in value:
            return value
        if "${secret:" in _VARIABLE.sub("", value).replace("$${", ""):
            raise _mistake(place, "write a secret as ${secret:NAME}, with letters, digits, _, . or - in its name")
        if _LOOKS_LIKE_ONE.fullmatch(value) and not _VARIABLE.fullmatch(value):  # or the typo would become a token
            raise _mistake(place, "write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${")
        return _VARIABLE.sub(lambda found: _read(found, place, secret), value)
    if isinstance(value, dict):
        return {key: expand(item, f"{place}.{key}" if place else key, secret) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, place + label(f"[{index}]", item), secret) for index, item in enumerate(value)]
    return value


def label(place: str, entry: Any) -> str:
    """A place in a list, with the entry's name if it has one: `[2] (query_stock)`."""
    name = entry.get("name") if isinstance(entry, dict) else None
    return f"{place} ({name})" if isinstance(name, str) else place


def _read(found: re.Match[str], place: str, secret: Callable[[str], str]) -> str:
    escaped, name, default, secret_name = found.groups()
    if escaped:
        return found[0][1:]
    if secret_name:
        try:
            return secret(secret_name)
        except ConfigError as error:
            raise _mistake(place, str(error)) from None
    if default and "${" in default:
        raise _mistake(place, f"the default of {name} cannot be another variable")
    value = os.environ.get(name)
    if value and _NOT_TEXT.search(value):
        raise _mistake(place, f"the environment variable {name} is not UTF-8 text")
    if default is not None:
        return value or default
    if value is None:
        raise _mistake(place, f"the environment variable {name} is not set")
    return value


def _mistake(place: str, message: str) -> ConfigError:
    return ConfigError(f"{place}: {message}" if place else message)
