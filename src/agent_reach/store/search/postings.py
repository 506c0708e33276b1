"""A segment's postings, as bytes: for each gram, the places of the calls that have it.

They are sorted by gram and cut into parts, so that a look-up reads one small part of each segment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agent_reach.store.search.grams import Ranges

PART_BYTES = 8 << 10
#: An entry is a gram and, in its lowest bits, where in its part the gram's places begin.
_ENTRY = np.dtype("<u8")
_PLACE = np.dtype("<u2")
_BITS = np.uint64(16)
_LOW = np.uint64(0xFFFF)


@dataclass(frozen=True, slots=True)
class Postings:
    """The postings of one segment."""

    #: The last entry of each part.
    fences: bytes
    #: The entries and the places of each part.
    parts: list[tuple[bytes, bytes]]


def build_postings(calls: Sequence[tuple[bytes, list[int]]]) -> Postings:
    """From what `indexed_by` gave for each call."""
    keys = _keys(calls)
    keys.sort()
    keys = keys[_starts_a_run(keys)]
    places = keys.astype(_PLACE)
    keys &= ~_LOW
    starts = np.flatnonzero(_starts_a_run(keys))
    part_of = (np.arange(len(starts)) * _ENTRY.itemsize + starts * _PLACE.itemsize) // PART_BYTES
    cuts = np.flatnonzero(_starts_a_run(part_of))
    offsets = starts - np.repeat(starts[cuts], np.diff(cuts, append=len(starts)))
    entries = (keys[starts] | offsets.astype(np.uint64)).astype(_ENTRY, copy=False)
    entry_bounds = [*cuts.tolist(), len(entries)]
    place_bounds = [*starts[cuts].tolist(), len(places)]
    parts = zip(_cut(entries, entry_bounds), _cut(places, place_bounds), strict=True)
    return Postings(entries[np.array(entry_bounds[1:]) - 1].tobytes(), list(parts))


class Lookup:
    """Looks for some ranges of grams in any segment."""

    def __init__(self, ranges: Ranges) -> None:
        self._lows = np.array(ranges.lows, np.uint64) << _BITS
        self._highs = np.array(ranges.highs, np.uint64) << _BITS | _LOW
        self._ends = np.array([self._lows.min(), self._highs.max()])

    def parts(self, fences: bytes) -> range:
        """The numbers of the segment's parts that may have any."""
        last_entries = np.frombuffer(fences, _ENTRY)
        first, last = last_entries.searchsorted(self._ends).tolist()
        return range(first, min(last + 1, len(last_entries)))

    def mark(self, entries: bytes, places: bytes, found: NDArray[np.bool_]) -> None:
        """Sets, in `found`, the place of each call that has one in this part."""
        grams = np.frombuffer(entries, _ENTRY)
        firsts = grams.searchsorted(self._lows)
        stops = grams.searchsorted(self._highs, "right")
        for hit in (firsts < stops).nonzero()[0]:
            start = grams[firsts[hit]] & _LOW
            stop = grams[stops[hit]] & _LOW if stops[hit] < len(grams) else None
            found[np.frombuffer(places, _PLACE)[start:stop]] = True


def _keys(calls: Sequence[tuple[bytes, list[int]]]) -> NDArray[np.uint64]:
    """Each gram of each call, with the call's place in its lowest bits."""
    text = b"".join([*(passages for passages, _ in calls), bytes(_ENTRY.itemsize)])
    size = len(text) - _ENTRY.itemsize
    windows = np.ndarray(size, ">u8", text, strides=(1,))  # the eight bytes from each byte on
    in_a_passage = np.frombuffer(text, np.uint8, size) != 0
    places = np.arange(len(calls), dtype=np.uint16)
    grams = windows[in_a_passage].astype(np.uint64)
    grams &= ~_LOW
    grams |= np.repeat(places, [len(passages) for passages, _ in calls])[in_a_passage]
    tags = np.array([tag for _, tags in calls for tag in tags], np.uint64) << _BITS
    tags |= np.repeat(places, [len(tags) for _, tags in calls])
    return np.concatenate([grams, tags])


def _starts_a_run(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _cut(values: NDArray[np.integer], bounds: list[int]) -> list[bytes]:
    return [values[start:stop].tobytes() for start, stop in pairwise(bounds)]
