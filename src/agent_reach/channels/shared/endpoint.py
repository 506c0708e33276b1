"""An endpoint with `{arg}` in it. An argument cannot change the host or leave its path segment.

`{arg+}` or `{+arg}` may fill several segments, but cannot climb out of its place either.
"""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from yarl import URL

from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator
from agent_reach.core.mistakes import Mistake
from agent_reach.core.reply import BadArgument
from agent_reach.web.encoding import escape

_PARTS = re.compile(r"([A-Za-z]+://[^/?#]+)([^?#]*)(?:\?([^#]*))?(?:#.*)?", re.S)
_SLOT = re.compile(r"\{([^{}]+)\}")
#: In a query, braces around any of these are the other system's own syntax, such as JSON.
_SYNTAX = re.compile(r"""["':,=(]|%22""")
#: A slash that follows a segment. Any other stays encoded, since servers merge empty segments.
_SEPARATOR = re.compile(r"(?<=.)(?<!%2F)%2F")
_LITERAL = "/:@!$&'()*+,;=%~?[]{}"
_NO_SEGMENT: tuple[Any, ...] = (None, "", ".", "..", [], [""], ["."], [".."])


class Endpoint:
    """A URL template whose `{name}` slots a call's arguments fill."""

    def __init__(
        self, text: str, names: Collection[str], say: Translator, schemes: tuple[str, str] = ("http", "https")
    ) -> None:
        """`names` are the arguments that the tool declares."""
        self._names = names
        self._say = say
        parts = _PARTS.fullmatch(text.strip())
        if parts and "{" in parts[1]:
            raise ConfigError.of(Mistake(("endpoint",), "key_slot_in_host"))
        try:
            url = URL(parts[1] if parts else "")
        except ValueError:
            url = URL()
        if not parts or url.scheme not in schemes or not url.host:
            raise ConfigError.of(Mistake(("endpoint",), "key_not_url", {"plain": schemes[0], "secure": schemes[1]}))
        self.origin = url.origin()
        #: The user name and password that the URL holds, if any.
        self.login = None if url.user is None and url.password is None else (url.user or "", url.password or "")
        self._prefix = str(self.origin)
        self._path = _compile(parts[2] or "/")
        marked = {slot for slot in self._path[1::2] if slot != slot.strip("+") and slot not in names}
        #: The indexes, in the path's pieces, of the slots that keep their slashes.
        self._greedy = {index for index in range(1, len(self._path), 2) if self._path[index] in marked}
        for index in self._greedy:
            self._path[index] = self._path[index].strip("+")
        self._query = [_compile(pair) for pair in (parts[3] or "").split("&") if pair]
        self.slots = {name for pieces in [self._path, *self._query] for name in pieces[1::2]}
        #: The slots that only a schema which takes any name can fill. Nothing says that they may be left out.
        self._undeclared = [name for name in slots_in(text, names) if name not in names]
        #: The query parameters that the endpoint itself sets.
        self.fixed = {unquote_plus(pieces[0].partition("=")[0]) for pieces in self._query}

    def check(self, args: dict[str, Any]) -> None:
        for name in self._undeclared:
            if name not in args:
                raise BadArgument(self._say("required", path=name))
        for name in self._path[1::2]:
            if args.get(name) in _NO_SEGMENT:
                raise BadArgument(self._say("path_segment", path=name))
        for name in (self._path[index] for index in self._greedy):
            if _climbs(unquote(_escaped(args[name], "%2F"))):
                raise BadArgument(self._say("dot_segment", path=name))

    def url(self, args: dict[str, Any], *more_query: str) -> URL:
        """A query parameter whose argument is absent is left out."""
        self.check(args)
        present = (
            p for p in self._query if all(args.get(name) is not None or name not in self._names for name in p[1::2])
        )
        query = "&".join([*(_fill(pieces, args) for pieces in present), *filter(None, more_query)])
        return URL(f"{self._prefix}{_fill(self._path, args, self._greedy)}{'?' if query else ''}{query}", encoded=True)


def slots_in(endpoint: str, names: Collection[str]) -> list[str]:
    """The names of the arguments that an endpoint asks for. `names` are those that the tool declares."""
    path, _, query = endpoint.partition("#")[0].partition("?")
    in_path = [slot if slot in names else slot.strip("+") for slot in _SLOT.findall(path)]
    in_query = [slot for pair in query.split("&") for slot in _SLOT.findall(pair)]
    return list(dict.fromkeys([*in_path, *(slot for slot in in_query if slot in names or not _SYNTAX.search(slot))]))


def _compile(text: str) -> list[str]:
    """Splits a template into encoded text, at the even indexes, and argument names, at the odd ones."""
    return [piece if index % 2 else quote(piece, safe=_LITERAL) for index, piece in enumerate(_SLOT.split(text))]


def _fill(pieces: list[str], args: dict[str, Any], greedy: Collection[int] = ()) -> str:
    text = pieces[0]
    for index in range(1, len(pieces), 2):
        name = pieces[index]
        if name not in args:
            text += quote(f"{{{name}}}", safe=_LITERAL)
        elif index in greedy:
            text += _SEPARATOR.sub("/", _escaped(args[name], "%2F"))
        else:
            text += _escaped(args[name], ",")
        text += pieces[index + 1]
    return text


def _escaped(value: Any, separator: str) -> str:
    return separator.join(map(escape, value)) if isinstance(value, list) else escape(value)


def _climbs(path: str) -> bool:
    """Whether it has a dot segment. Some servers end a segment at a backslash too."""
    return not {".", ".."}.isdisjoint(re.split(r"[/\\]", path))
