"""A command with `{arg}` in it. An argument is data: never an option, a program or a second command."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Say
from agent_reach.core.reply import BadArgument

#: Within what Linux lets one word of a command hold.
MAX_WORD = 100_000
_SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh", "fish")
_INERT = re.compile(r"[\w.,:/@+\-]+")


class Command:
    def __init__(self, words: Sequence[str], names: Collection[str], say: Say) -> None:
        """Only `names` are filled in, or a model could make up an argument that matches a script's own braces."""
        self._say = say
        slot = re.compile(rf"\{{({'|'.join(map(re.escape, names)) or '(?!)'})\}}")
        #: Each word has text at its even places, and names at the odd ones.
        self._words = [slot.split(word) for word in words]
        self._script = _script_of(words)
        if len(self._words[0]) > 1:
            raise ConfigError("command: an argument cannot stand in the program's name; declare a tool for each")

    def fill(self, args: dict[str, Any]) -> list[str]:
        """A word whose argument is absent is left out, and a list that is a whole word gives one word an item."""
        words = []
        for index, pieces in enumerate(self._words):
            values, in_script = {name: args.get(name) for name in pieces[1::2]}, index == self._script
            if pieces[::2] == ["", ""] and isinstance(items := values[pieces[1]], list):
                words += [self._word(pieces, {pieces[1]: item}, in_script) for item in items]
            elif None not in values.values():
                words.append(self._word(pieces, values, in_script))
            elif in_script:  # without its script, the shell would run the next word
                raise BadArgument(self._say("cli_empty", path=next(n for n in values if values[n] is None)))
        return words

    def _word(self, pieces: list[str], values: dict[str, Any], in_script: bool) -> str:
        texts = {name: self._checked(name, as_text(value), in_script) for name, value in values.items()}
        word = "".join(texts[piece] if index % 2 else piece for index, piece in enumerate(pieces))
        if word.startswith("-") and not pieces[0]:  # as "{name}-old" would with an empty name
            raise BadArgument(self._say("cli_empty", path=pieces[1]))
        return word

    def _checked(self, name: str, text: str, in_script: bool) -> str:
        if text.startswith("-"):
            raise BadArgument(self._say("cli_option", path=name))
        if "\0" in text:
            raise BadArgument(self._say("local_nul", path=name))
        if len(text.encode()) > MAX_WORD:
            raise BadArgument(self._say("local_too_long", path=name, limit=MAX_WORD))
        if in_script and not _INERT.fullmatch(text):
            raise BadArgument(self._say("cli_script", path=name))
        return text


def _script_of(words: Sequence[str]) -> int | None:
    """The place of the script in `sh -c SCRIPT`, where the tool's author has called a shell of their own."""
    shell = next((index for index, word in enumerate(words) if PurePath(word).name in _SHELLS), len(words))
    option = next((index for index in range(shell, len(words)) if re.fullmatch(r"-[a-z]*c[a-z]*", words[index])), None)
    if option is None:
        return None
    return next((index for index in range(option, len(words)) if not words[index].startswith("-")), None)
