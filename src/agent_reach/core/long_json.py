"""Parses a long JSON text into packed lists and objects, in steps short enough for other threads to run between."""

import gc
import re
from array import array
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec

from agent_reach.core.jsontext import decode, decode_in_pieces
from agent_reach.core.packed import PackedList, PackedObject

#: A longer text is packed.
LONG_JSON = 4 << 20
_PIECE = 64 << 10
#: An object with no more keys is a record, whose fields are read by name.
_RECORD_KEYS = 400
#: A member that is nested more deeply is taken apart as a long one is.
_MATCHED_DEPTH = 24
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_IN_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+')
_KEY = re.compile(rb"[ \t\r\n]*+(%b)[ \t\r\n]*+:" % _STRING)
_SPACE = re.compile(rb"[ \t\r\n]*+")
_WORD = re.compile(rb"[-+.\w]*+")
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


class TooDeep(ValueError):
    """JSON is nested more deeply than is allowed."""

    def __init__(self) -> None:
        super().__init__("it is nested too deeply")


def check_depth(data: Any, levels: int) -> None:
    """Raises TooDeep. `gc.get_referents` lists the members of lists and dicts in C, far faster than a walk would."""
    level = [data]
    for _ in range(levels):
        level = gc.get_referents(*level)
        if not level:
            return
    if any(type(member) in (dict, list) for member in level):
        raise TooDeep


def decode_packed(text: bytes, levels: int) -> Any:
    """As `decode`, but for a text longer than LONG_JSON its long lists and objects are packed."""
    if len(text) > LONG_JSON:
        try:
            return _Parser(text).whole(levels)
        except TooDeep:
            raise
        except ValueError:
            decode(text, _check_syntax)  # which says where the fault is, without building anything
    data = decode_in_pieces(text)
    check_depth(data, levels)
    return data


@cache
def _members() -> re.Pattern[bytes]:
    """Matches whole members, each with its comma, and then perhaps the last with its closing bracket."""
    inner = rb'(?:[^"\[\]{}]++|%b)*+' % _STRING
    for _ in range(_MATCHED_DEPTH):
        inner = rb'(?:[^"\[\]{}]++|%b|[\[{]%b[\]}])*+' % (_STRING, inner)
    member = rb'(?:[^"\[\]{},]++|%b|[\[{]%b[\]}])*+' % (_STRING, inner)
    return re.compile(rb"(?:%b,)*+(?:%b[\]}])?" % (member, member))


class _Parser:
    """One pass over a text. It only finds where to cut: the strict decoder reads every piece."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._at = 0

    def whole(self, levels: int) -> Any:
        value = self._value(levels)
        self._skip(_SPACE)
        if self._at < len(self._text):
            raise ValueError("something follows the value")
        return value

    def _value(self, levels: int) -> Any:
        self._skip(_SPACE)
        start = self._at
        first = self._text[start : start + 1]
        if first in (b"[", b"{"):
            return self._container(first, levels)
        if first == b'"':
            self._at += 1
            while self._skip(_IN_STRING, _PIECE):
                pass
            self._at += 1
        else:
            self._skip(_WORD)
        return decode(memoryview(self._text)[start : self._at])

    def _container(self, opening: bytes, levels: int) -> Any:
        if not levels:
            raise TooDeep
        start = self._at
        self._at += 1
        is_list = opening == b"["
        closing = b"]" if is_list else b"}"
        packed = PackedList() if is_list else PackedObject()
        keys = _KeyHashes()
        while True:
            part = self._short_members(opening, closing, is_first=not packed)
            if part is None:
                part = self._long_member(is_list, levels)
                packed.add(part, is_long=True)
            else:
                check_depth(part, levels)
                packed.add(part)
            if not is_list:
                keys.add(part)
            last = self._text[self._at - 1 : self._at]
            if last == closing:
                break
            if last != b",":
                raise ValueError("a comma is missing")
        if isinstance(packed, PackedObject):
            return packed if len(packed) > _RECORD_KEYS and keys.are_distinct() else dict(packed.items())
        return packed if self._at - start > _PIECE else list(packed)

    def _short_members(self, opening: bytes, closing: bytes, *, is_first: bool) -> Any:
        """The members that fit in a piece, or None if the next does not. It passes the mark that ends them."""
        text = self._text
        start = self._at
        # Rows mostly join alike, and a cut is right if what comes before it can be parsed.
        cut = -1 if is_first else text.rfind(text[start - 2 : start + 4], start, start + _PIECE) + 1
        if cut > start and text[cut : cut + 1] == b",":
            with suppress(ValueError):
                if part := decode(opening + text[start:cut] + closing):
                    self._at = cut + 1
                    return part
        if not self._skip(_members(), _PIECE):
            return None
        part = decode(opening + text[start : self._at - 1] + closing)
        if not part and not (is_first and text[self._at - 1 : self._at] == closing):
            raise ValueError("a member is missing")
        return part

    def _long_member(self, is_list: bool, levels: int) -> Any:
        if is_list:
            part: Any = [self._value(levels - 1)]
        elif found := _KEY.match(self._text, self._at):
            self._at = found.end()
            part = {decode(found[1]): self._value(levels - 1)}
        else:
            raise ValueError("a key is missing")
        self._skip(_SPACE)
        self._at += 1
        return part

    def _skip(self, pattern: re.Pattern[bytes], at_most: int | None = None) -> bool:
        """Passes what the pattern matches here, and tells whether that was anything."""
        start = self._at
        found = pattern.match(self._text, start, start + at_most if at_most else len(self._text))
        self._at = max(found.end(), start) if found else start
        return self._at > start


class _KeyHashes:
    """Tells whether an object repeats a key, in eight bytes a key."""

    def __init__(self) -> None:
        self._groups: dict[int, array[int]] = {}

    def add(self, part: dict[str, Any]) -> None:
        for number in map(hash, part):
            if number & 63 not in self._groups:
                self._groups[number & 63] = array("q")
            self._groups[number & 63].append(number)

    def are_distinct(self) -> bool:
        return all(len(set(group)) == len(group) for group in self._groups.values())
