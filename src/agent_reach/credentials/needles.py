"""Finds which of many fixed byte strings occur in some data, in a time that does not grow with their number."""

from collections.abc import Iterable
from typing import Generic, Literal, TypeVar

T = TypeVar("T")
#: The sizes of block, largest first, each with the format that reads one as a number.
_FORMATS: dict[int, Literal["Q", "I"]] = {8: "Q", 4: "I"}
#: Up to this many needles, searching for each in turn is the faster way.
_FEW = 64
#: How many blocks are looked up in one step, during which no other thread runs.
_AT_ONCE = 1 << 16


class Needles(Generic[T]):
    """Byte strings, each with the values that it stands for. It never changes, so any thread may read it."""

    def __init__(self) -> None:
        self._values: dict[bytes, tuple[T, ...]] = {}
        #: Those that are searched for one by one: the first few, and the very short ones.
        self._plain: list[bytes] = []
        #: The rest, by the size of block, and by each block that their last bytes hold.
        self._by_block: dict[int, dict[int, tuple[bytes, ...]]] = {}

    def __bool__(self) -> bool:
        return bool(self._values)

    def plus(self, pairs: Iterable[tuple[bytes, T]]) -> "Needles[T]":
        grown: Needles[T] = Needles()
        grown._values = dict(self._values)
        grown._plain = list(self._plain)
        grown._by_block = {size: dict(index) for size, index in self._by_block.items()}
        for needle, value in pairs:
            if needle not in grown._values:
                grown._index(needle)
            grown._values[needle] = (*grown._values.get(needle, ()), value)
        return grown

    def found_in(self, data: bytes) -> set[T]:
        candidates: Iterable[bytes] = self._plain
        for size, index in self._by_block.items():
            numbers = memoryview(data)[: len(data) // size * size].cast(_FORMATS[size])
            for start in range(0, len(numbers), _AT_ONCE):
                if blocks := index.keys() & numbers[start : start + _AT_ONCE]:
                    candidates = {*candidates, *(needle for block in blocks for needle in index[block])}
        # `in` on bytes first tries the needle as a number, which costs more than the search of a short text.
        return {value for needle in candidates if data.find(needle) >= 0 for value in self._values[needle]}

    def _index(self, needle: bytes) -> None:
        """Wherever `2 * size - 1` bytes lie in the data, one aligned block of that size lies wholly within them."""
        size = next((size for size in _FORMATS if len(needle) >= 2 * size - 1), None)
        if size is None or len(self._plain) < _FEW:
            self._plain.append(needle)
            return
        index = self._by_block.setdefault(size, {})
        ending = memoryview(needle)[1 - 2 * size :]  # tokens often begin alike
        for offset in range(size):
            [block] = ending[offset : offset + size].cast(_FORMATS[size])
            index[block] = (*index.get(block, ()), needle)
