"""An endpoint with `{arg}` in it. An argument cannot change the host or leave its path segment.

`{arg+}` or `{+arg}` may fill several segments, but cannot climb out of its place either.
"""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from yarl import URL

from agent_reach.arguments.names import misspelt
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator
from agent_reach.core.mistakes import Mistake
from agent_reach.core.reply import BadArgument
from agent_reach.web.encoding import escape

_PARTS = re.compile(r"([A-Za-z]+://[^/?#]+)([^?#]*)(?:\?([^#]*))?(?:#.*)?", re.S)
_SLOT = re.compile(r"\{([^{}]+)\}")
#: Between braces that are the other system's own: JSON, a list or a GUID.
_LITERAL_CONTENT = re.compile(r"""["',]|%22|^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$""", re.I)
#: And in a query: a filter, a count, or GraphQL's own field.
_QUERY_CONTENT = re.compile(r"[:=(!]|^[\s0-9]+$|__typename")
_SPACE = r"(?:\s|\+|%20)*"
#: Before such braces in a query: a field whose own fields they select, as in GraphQL, or PostgREST's array operators.
_QUERY_OPENING = re.compile(rf"(?:^fields=|=(?:query)?{_SPACE}\{{).*[\w)]{_SPACE}$|\b(?:cs|cd|ov)\.$")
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
        self._scheme, _, self._authority = str(self.origin).partition("://")
        self._path = _compile(parts[2] or "/", names, in_query=False)
        marked = {slot for slot in self._path[1::2] if slot != slot.strip("+") and slot not in names}
        #: The indexes, in the path's pieces, of the slots that keep their slashes.
        self._greedy = {index for index in range(1, len(self._path), 2) if self._path[index] in marked}
        for index in self._greedy:
            self._path[index] = self._path[index].strip("+")
        self._path_slots = self._path[1::2]
        self._query = [_compile(pair, names, in_query=True) for pair in (parts[3] or "").split("&") if pair]
        self.slots = {name for pieces in [self._path, *self._query] for name in pieces[1::2]}
        #: The slots that only a schema which takes any name can fill. Nothing says that they may be left out.
        self._undeclared = sorted(self.slots.difference(names))
        #: The query parameters that the endpoint itself sets.
        self.fixed = {unquote_plus(pieces[0].partition("=")[0]) for pieces in self._query}

    def check(self, args: dict[str, Any]) -> None:
        for name in self._undeclared:
            if name not in args:
                raise BadArgument(self._say("required", path=name))
        for name in self._path_slots:
            if args.get(name) in _NO_SEGMENT:
                raise BadArgument(self._say("path_segment", path=name))
        for index in self._greedy:
            name = self._path[index]
            if _climbs(unquote(_escaped(args[name], "%2F"))):
                raise BadArgument(self._say("dot_segment", path=name))

    def url(self, args: dict[str, Any], *more_query: str) -> URL:
        """A query parameter whose argument is absent is left out."""
        self.check(args)
        pairs = []
        for pieces in self._query:
            if all(args.get(name) is not None for name in pieces[1::2]):
                pairs.append(_fill(pieces, args))
        pairs += filter(None, more_query)
        path = _fill(self._path, args, self._greedy)
        query = "&".join(pairs)
        return URL.build(scheme=self._scheme, authority=self._authority, path=path, query_string=query, encoded=True)


def slots_in(endpoint: str, names: Collection[str]) -> list[str]:
    """The names of the arguments that an endpoint asks for. `names` are those that the tool declares."""
    path, _, query = endpoint.partition("#")[0].partition("?")
    in_path = [slot if slot in names else slot.strip("+") for slot in _compile(path, names, in_query=False)[1::2]]
    in_query = [slot for pair in query.split("&") for slot in _compile(pair, names, in_query=True)[1::2]]
    return list(dict.fromkeys([*in_path, *in_query]))


def _compile(text: str, names: Collection[str], *, in_query: bool) -> list[str]:
    """Splits a template into encoded text, at the even indexes, and argument names, at the odd ones."""
    pieces = []
    done = 0
    for braces in _SLOT.finditer(text):
        if braces[1] in names or not _is_literal(braces, names, in_query):
            pieces += [quote(text[done : braces.start()], safe=_LITERAL), braces[1]]
            done = braces.end()
    return [*pieces, quote(text[done:], safe=_LITERAL)]


def _is_literal(braces: re.Match[str], names: Collection[str], in_query: bool) -> bool:
    """Whether a pair of braces looks like the other system's syntax, and not like a slot."""
    content = braces[1]
    if _LITERAL_CONTENT.search(content) or (in_query and _QUERY_CONTENT.search(content)):
        return True
    before = braces.string[: braces.start()]
    return in_query and bool(_QUERY_OPENING.search(before)) and not misspelt(content, names)


def _fill(pieces: list[str], args: dict[str, Any], greedy: Collection[int] = ()) -> str:
    text = pieces[0]
    for index in range(1, len(pieces), 2):
        name = pieces[index]
        if index in greedy:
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
