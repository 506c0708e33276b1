"""A command with `{arg}` in it. An argument is data: never an option, a program or a second command."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from agent_reach.arguments.names import misspelt
from agent_reach.channels.cli.scripts import ALLOWED_TEXT, SlotKind, script_of, slot_kinds
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.mistakes import Mistake
from agent_reach.core.reply import BadArgument

#: Within what Linux lets one word of a command hold.
MAX_WORD = 100_000
#: A name in braces that is not a shell's variable.
_BRACED_NAME = re.compile(r"(?<!\$)\{([\w-]+)\}")


class CommandTemplate:
    """A command's words, with slots that a call's arguments fill."""

    def __init__(self, words: Sequence[str], names: Collection[str], say: Translator) -> None:
        """Only `names` are filled in, or a model could make up an argument that matches a script's own braces."""
        self._say = say
        slot = re.compile(rf"\{{({'|'.join(map(re.escape, names)) or '(?!)'})\}}")
        #: Each word has text at its even places, and names at the odd ones.
        self._words = [slot.split(word) for word in words]
        if len(self._words[0]) > 1:
            raise ConfigError("command: an argument cannot stand in the program's name; declare a tool for each")
        #: The arguments that it has a place for.
        self.names = frozenset(name for pieces in self._words for name in pieces[1::2])
        # Other braces may be a script's own, unless they misspell an argument that has no place.
        for name in (name for pieces in self._words for text in pieces[::2] for name in _BRACED_NAME.findall(text)):
            if meant := misspelt(name, set(names) - self.names):
                raise ConfigError.of(Mistake(("command",), "key_no_argument", {"name": name}, meant))
        self._script, python = script_of(words)
        self._slot_kinds = {} if self._script is None else slot_kinds(self._words[self._script], python=python)

    def refuse_dropped(self, given: dict[str, Any], *, writes: bool) -> None:
        """Refuses an empty list or a null that would drop its word, turning `delete {ids}` into `delete`."""
        for index, pieces in enumerate(self._words):
            for name in pieces[1::2]:
                if given.get(name) == [] and self._spreads(index):
                    raise BadArgument(self._say("cli_empty_list", path=name))
                if writes and name in given and given[name] is None:
                    raise BadArgument(self._say("cli_null", path=name))

    def fill(self, args: dict[str, Any]) -> list[str]:
        """A word whose argument is absent is left out, and a list that is a whole word gives one word an item."""
        words = []
        for index, pieces in enumerate(self._words):
            values = {name: args.get(name) for name in pieces[1::2]}
            in_script = index == self._script
            absent = [name for name, value in values.items() if value is None]
            if in_script and absent:  # without its script, the interpreter would run the next word
                raise BadArgument(self._say("cli_empty", path=absent[0]))
            items = values[pieces[1]] if self._spreads(index) else None
            if isinstance(items, list):
                words += [self._word(pieces, {pieces[1]: item}, {}) for item in items]
            elif not absent:
                words.append(self._word(pieces, values, self._slot_kinds if in_script else {}))
        return words

    def _spreads(self, index: int) -> bool:
        """Whether a list in this word gives one word an item."""
        return index != self._script and self._words[index][::2] == ["", ""]

    def _word(self, pieces: list[str], values: dict[str, Any], kinds: dict[int, SlotKind]) -> str:
        word = "".join(
            self._checked(piece, as_text(values[piece]), kinds.get(index)) if index % 2 else piece
            for index, piece in enumerate(pieces)
        )
        if word.startswith("-") and not pieces[0]:  # as "{name}-old" would with an empty name
            raise BadArgument(self._say("cli_empty", path=pieces[1]))
        return word

    def _checked(self, name: str, text: str, slot_kind: SlotKind | None) -> str:
        if text.startswith("-"):
            raise BadArgument(self._say("cli_option", path=name))
        if "\0" in text:
            raise BadArgument(self._say("local_nul", path=name))
        if len(text.encode()) > MAX_WORD:
            raise BadArgument(self._say("local_too_long", path=name, limit=MAX_WORD))
        if slot_kind and not ALLOWED_TEXT[slot_kind].fullmatch(text):
            raise BadArgument(self._say(f"cli_{slot_kind}", path=name))
        return text
