"""`${NAME}`, `${NAME:-default}` and `${secret:NAME}` in the configuration's text. `$${` stands for a plain `${`."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from agent_reach.core.errors import ConfigError
from agent_reach.core.files import environment_of
from agent_reach.core.secret_names import is_secret_setting

#: Of a stored secret.
NAME = r"\w[\w.-]{0,99}"
_VARIABLE = re.compile(rf"\$(\$?)\{{(?:([A-Za-z_][A-Za-z0-9_]*)(?::-([^}}]*))?|secret:({NAME}))\}}")
_LOOKS_LIKE_ONE = re.compile(r"\$\{[^{}]*\}")
_NOT_TEXT = re.compile("[\ud800-\udfff]")


class Variables:
    """Expands the environment variables and stored secrets in one configuration and its tool files."""

    def __init__(self, folder: Path, stored_secret: Callable[[str], str]) -> None:
        self._folder = folder
        self._stored_secret = stored_secret
        #: What was filled in and must be masked: stored secrets, and variables that are named like secrets.
        self.secrets: set[str] = set()

    def expand(self, value: Any, place: str = "") -> Any:
        """A copy with the environment's and the secrets' values in place. They are not expanded again."""
        if isinstance(value, str):
            return self._expand_text(value, place)
        if isinstance(value, dict):
            return {key: self.expand(item, f"{place}.{key}" if place else key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, place + label(f"[{index}]", item)) for index, item in enumerate(value)]
        return value

    @cached_property
    def _environment(self) -> Mapping[str, str]:
        return environment_of(self._folder)

    def _expand_text(self, text: str, place: str) -> str:
        if _NOT_TEXT.search(text):
            raise _mistake(place, "holds half of a character, such as \\ud83d alone; remove it")
        if "${" not in text:
            return text
        if "${secret:" in _VARIABLE.sub("", text).replace("$${", ""):
            raise _mistake(place, "write a secret as ${secret:NAME}, with letters, digits, _, . or - in its name")
        if _LOOKS_LIKE_ONE.fullmatch(text) and not _VARIABLE.fullmatch(text):  # or the typo would become a token
            raise _mistake(place, "write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${")
        return _VARIABLE.sub(lambda found: self._read(found, place), text)

    def _read(self, found: re.Match[str], place: str) -> str:
        escaped, name, default, secret_name = found.groups()
        if escaped:
            return found[0][1:]
        value = self._stored(secret_name, place) if secret_name else self._variable(name, default, place)
        if secret_name or is_secret_setting(name, value):
            self.secrets.add(value)
        return value

    def _stored(self, name: str, place: str) -> str:
        try:
            return self._stored_secret(name)
        except ConfigError as error:
            raise _mistake(place, str(error)) from None

    def _variable(self, name: str, default: str | None, place: str) -> str:
        if default and "${" in default:
            raise _mistake(place, f"the default of {name} cannot be another variable")
        value = self._environment.get(name)
        if value and _NOT_TEXT.search(value):
            raise _mistake(place, f"the environment variable {name} is not UTF-8 text")
        if default is not None:
            return value or default
        if value is None:
            raise _mistake(place, f"the environment variable {name} is not set")
        return value


def label(place: str, entry: Any) -> str:
    """A place in a list, with the entry's name if it has one: `[2] (query_stock)`."""
    name = entry.get("name") if isinstance(entry, dict) else None
    return f"{place} ({name})" if isinstance(name, str) else place


def _mistake(place: str, message: str) -> ConfigError:
    return ConfigError(f"{place}: {message}" if place else message)
