"""Reads the text files that people write, and a folder's `.env`."""

import os
from collections.abc import Mapping
from io import StringIO
from pathlib import Path

from agent_reach.core.decoding import NotText, decode_text
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import within


def read_text(path: Path) -> str:
    """A file's text, with plain line ends. Raises ConfigError."""
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}") from None
    except NotText as error:
        raise ConfigError(f"{error}; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def environment_of(folder: Path) -> Mapping[str, str]:
    """The process's environment, over the folder's `.env`. The process's own is never changed."""
    values = dot_env_of(folder)
    return {**values, **os.environ} if values else os.environ


def dot_env_of(folder: Path) -> dict[str, str]:
    """What the folder's `.env` sets. Raises ConfigError."""
    path = folder / ".env"
    if not path.is_file():  # some projects give that name to a virtual environment
        return {}
    from dotenv.parser import parse_stream

    values = {}
    with within(".env"):
        # `dotenv_values` would skip a line that it cannot read, and replace a `${…}` inside a password.
        for line in parse_stream(StringIO(read_text(path))):
            if line.error:
                text = line.original.string
                number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
                raise ConfigError(f"line {number}: write NAME=value, and close any quote")
            if line.key and line.value is not None:
                values[line.key] = line.value
    return values
