"""Finds the open writes that were stored under another `duplicate.key`, so that they still hold back their repeats."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from agent_reach.catalog.entry import Entry
from agent_reach.core.jsontext import encode
from agent_reach.pipeline import sameness
from agent_reach.pipeline.flight import Flight
from agent_reach.pipeline.resume import resume

if TYPE_CHECKING:
    from agent_reach.pipeline.pipeline import Pipeline

#: Another node may still follow the earlier rule, so the store is asked again after this long.
FRESH_S = 1.0
#: A write that was stored with no rule had its decimals rounded to floats, so it is compared in that form.
_ROUNDED = "~"


@dataclass(slots=True)
class _Found:
    at: float = -FRESH_S
    #: The ids of such writes, by the hashes that they would have today.
    by_hash: dict[str, list[str]] = field(default_factory=dict)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


class EarlierRules:
    """There are usually none, so a tool asks the store once a second at most, and not with each write."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline
        self._found: WeakKeyDictionary[Entry, _Found] = WeakKeyDictionary()

    async def writes_like(self, flight: Flight, *hashes: str) -> tuple[str, ...]:
        entry = flight.entry
        found = self._found.get(entry) or self._found.setdefault(entry, _Found())
        if time.monotonic() > found.at + FRESH_S:
            async with found.reading:
                if (now := time.monotonic()) > found.at + FRESH_S:
                    found.by_hash = await self._read(entry)
                    found.at = now
        if not found.by_hash:
            return ()
        return tuple(action_id for each in (*hashes, *_rounded(flight)) for action_id in found.by_hash.get(each, ()))

    async def _read(self, entry: Entry) -> dict[str, list[str]]:
        by_hash: dict[str, list[str]] = {}
        for action in await self._pipeline.views.records.open_under_other_rule(entry.tool.name, entry.duplicate_rule):
            flight = resume(self._pipeline, action)
            key = sameness.key_of(entry.tool, flight.scope())
            marks = "" if action.duplicate_rule else _ROUNDED
            for each in set(sameness.hashes(entry.tool, action, flight.args, key)):
                by_hash.setdefault(marks + each, []).append(action.action_id)
        return by_hash


def _rounded(flight: Flight) -> list[str]:
    tool = flight.entry.tool
    args = json.loads(encode(flight.args))
    key = sameness.key_of(tool, {**flight.scope(), "args": args})
    return [_ROUNDED + each for each in sameness.hashes(tool, flight.action, args, key)]
