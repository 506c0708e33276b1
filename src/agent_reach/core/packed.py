"""Long lists and objects that stay JSON text, and are parsed a piece at a time whenever they are read.

Parsed whole, a reply of small records takes 5 to 25 times its size. These stand in for a list or a dict that is only
read: `isinstance` takes them for one, and `encode` writes them. Other native code refuses them, and needs `unpacked`.
"""

import weakref
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from itertools import chain
from typing import Any, Self

import msgspec

from agent_reach.core.jsontext import decode, encode

_NO_PART = (-1, ())
#: Those that keep a part parsed. They are few, since each row of a reply may be packed itself.
_KEEPERS: deque[weakref.ref["Packed"]] = deque()
_MAX_KEEPERS = 16


class Packed:
    """The members of a list or an object, in pieces."""

    def __init__(self) -> None:
        #: Each is JSON text, or is kept parsed because it holds something long itself.
        self._pieces: list[Any] = []
        #: How many members come before each piece, and then how many there are.
        self._starts = [0]
        #: The place and the part that was last looked into, since members are mostly asked for in order.
        self._latest: tuple[int, Any] = _NO_PART

    def add(self, part: Any, *, is_long: bool = False) -> None:
        """Appends the members of a list or a dict."""
        if part:
            self._pieces.append(part if is_long else _exactly(encode(part)))
            self._starts.append(self._starts[-1] + len(part))

    def parts(self) -> Iterator[Any]:
        """Each piece as a list or a dict."""
        return map(_parsed, self._pieces)

    def changed(self, change: Callable[[Any, int], Any]) -> Self:
        """With each part replaced, given the part and its place. The same object if `change` gives back every one."""
        result = type(self)()
        is_changed = False
        for piece, start in zip(self._pieces, self._starts, strict=False):
            part = _parsed(piece)
            new = change(part, start)
            if new is part or (isinstance(piece, bytes) and encode(new) == piece):
                result._pieces.append(piece)
                result._starts.append(result._starts[-1] + len(part))
            else:
                result.add(new, is_long=piece is part)
                is_changed = True
        return result if is_changed else self

    def __len__(self) -> int:
        return self._starts[-1]

    def _part_at(self, place: int) -> Any:
        latest = self._latest
        if latest is _NO_PART:
            _KEEPERS.append(weakref.ref(self))
            if len(_KEEPERS) > _MAX_KEEPERS and (oldest := _KEEPERS.popleft()()) is not None:
                oldest._latest = _NO_PART
        if latest[0] != place:
            latest = (place, _parsed(self._pieces[place]))
            self._latest = latest
        return latest[1]

    def _texts(self) -> Iterator[memoryview]:
        """The JSON of each piece, without its brackets."""
        return (memoryview(each if isinstance(each, bytes) else encode(each))[1:-1] for each in self._pieces)


class PackedList(Packed, Sequence[Any]):
    """A long list."""

    __class__ = list  # type: ignore[assignment]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.parts())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        place = bisect_right(self._starts, index) - 1
        return self._part_at(place)[index - self._starts[place]]

    def first(self, count: int) -> "PackedList":
        """As `[:count]`, but packed."""
        head = PackedList()
        for part in self.parts():
            if len(head) >= count:
                break
            head.add(part[: count - len(head)])
        return head

    def __eq__(self, other: object) -> bool:
        if other is self:
            return True
        if not isinstance(other, list) or len(other) != len(self):
            return False
        return all(mine == theirs for mine, theirs in zip(self, other, strict=True))

    def as_json(self) -> list[msgspec.Raw]:
        return [msgspec.Raw(text) for text in self._texts()]


class PackedObject(Packed, Mapping[str, Any]):
    """An object with very many keys."""

    __class__ = dict  # type: ignore[assignment]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.parts())

    def __getitem__(self, key: str) -> Any:
        latest, part = self._latest
        if key in part:
            return part[key]
        written = encode(key) + b":"
        for place in chain(range(latest + 1, len(self._pieces)), range(latest)):
            piece = self._pieces[place]
            if (not isinstance(piece, bytes) or written in piece) and key in (part := self._part_at(place)):
                return part[key]
        raise KeyError(key)

    def __or__(self, other: dict[str, Any]) -> Self:
        """With other values for some of its keys."""
        return self.changed(lambda part, _: {key: other.get(key, item) for key, item in part.items()})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, dict) or len(other) != len(self):
            return False
        return other is self or dict(self.items()) == dict(other.items())

    def items(self) -> ItemsView[str, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def as_json(self) -> msgspec.Raw:
        pieces = [each for text in self._texts() for each in (b",", text)]
        return msgspec.Raw(b"".join([b"{", *pieces[1:], b"}"]))


class _Items(ItemsView[str, Any]):
    """A packed object's items, read in one pass."""

    _mapping: PackedObject

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return chain.from_iterable(part.items() for part in self._mapping.parts())


class _Values(ValuesView[Any]):
    """A packed object's values, read in one pass."""

    _mapping: PackedObject

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(part.values() for part in self._mapping.parts())


def unpacked(value: Any) -> Any:
    """A copy made of real lists and dicts."""
    if isinstance(value, dict):
        return {key: unpacked(item) for key, item in value.items()}
    return [unpacked(item) for item in value] if isinstance(value, list) else value


def _parsed(piece: Any) -> Any:
    return decode(piece) if isinstance(piece, bytes) else piece


def _exactly(encoded: bytes) -> bytes:
    """A copy in a block of its own size. The encoder's shrunk blocks leave gaps that nothing fills."""
    return bytes(memoryview(encoded))
