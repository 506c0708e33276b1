"""Counts a column's values exactly, in little memory however many of them differ."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from typing import Any

#: Past this many different values, the counts are put away as bytes.
_MAX_HELD = 20_000
_GROUPS = 128
#: A value's count, the order in which it was first seen, and the value.
_Entry = tuple[int, int, Any]


class Tally:
    """How often each value occurs. Equal values are put away in the same group, so a group can be added up alone."""

    def __init__(self) -> None:
        self._held: Counter[Any] = Counter()
        self._groups: list[list[bytes]] = []
        self._put_away = 0

    def add(self, values: Iterable[Any]) -> None:
        self._held.update(values)
        del self._held[None], self._held[""]
        if len(self._held) > _MAX_HELD:
            self._put_held_away()

    def __iter__(self) -> Iterator[Any]:
        """Each value at least once."""
        yield from self._held
        for group in self._groups:
            for stored in group:
                yield from (value for _, _, value in pickle.loads(stored))

    def totals(self, commonest: int) -> tuple[int, int, list[tuple[Any, int]]]:
        """How many values there are, how many differ, and the commonest with their counts, the earliest first."""
        if not self._groups:
            return self._held.total(), len(self._held), self._held.most_common(commonest)
        self._put_held_away()
        total = 0
        distinct = 0
        best: list[_Entry] = []
        for group in self._groups:
            merged: dict[Any, _Entry] = {}
            for stored in group:
                for entry in pickle.loads(stored):
                    total += entry[0]
                    first = merged.get(entry[2])
                    merged[entry[2]] = (first[0] + entry[0], first[1], first[2]) if first else entry
            distinct += len(merged)
            best = nsmallest(commonest, [*best, *merged.values()], key=lambda entry: (-entry[0], entry[1]))
        return total, distinct, [(value, count) for count, _, value in best]

    def _put_held_away(self) -> None:
        entries: list[list[_Entry]] = [[] for _ in range(_GROUPS)]
        for order, (value, count) in enumerate(self._held.items(), self._put_away):
            entries[hash((value,)) % _GROUPS].append((count, order, value))  # an integer alone is its own hash
        self._groups = self._groups or [[] for _ in range(_GROUPS)]
        for group, its_entries in zip(self._groups, entries, strict=True):
            group.append(pickle.dumps(its_entries))
        self._put_away += len(self._held)
        self._held.clear()
