"""Finds the open writes that were stored under another `duplicate.key`, so that their duplicates are still caught."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.jsontext import encode
from agent_reach.pipeline import sameness
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime

#: Another node may still follow the earlier rule, so the store is asked again after this long.
FRESH_S = 1.0
#: A write that was stored with no rule had its decimals rounded to floats, so it is compared in that form.
_ROUNDED = "~"


@dataclass(slots=True)
class _OpenWrites:
    """One tool's open writes under other rules, as last read from the store."""

    read_at: float = -FRESH_S
    #: Their ids, by the hashes that they would have today.
    by_hash: dict[str, list[str]] = field(default_factory=dict)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def is_stale(self) -> bool:
        return time.monotonic() > self.read_at + FRESH_S


_cached: WeakKeyDictionary[CompiledTool, _OpenWrites] = WeakKeyDictionary()


async def writes_like(context: CallContext, *hashes: str) -> tuple[str, ...]:
    """There are usually none, so a tool asks the store once a second at most, and not with each write."""
    compiled = context.compiled
    writes = _cached.get(compiled) or _cached.setdefault(compiled, _OpenWrites())
    if writes.is_stale:
        async with writes.reading:
            if writes.is_stale:
                began = time.monotonic()
                writes.by_hash = await _read(context.runtime, compiled)
                writes.read_at = began
    if not writes.by_hash:
        return ()
    return tuple(action_id for each in (*hashes, *_rounded(context)) for action_id in writes.by_hash.get(each, ()))


async def _read(runtime: Runtime, compiled: CompiledTool) -> dict[str, list[str]]:
    by_hash: dict[str, list[str]] = {}
    for action in await runtime.records.open_under_other_rule(compiled.tool.name, compiled.duplicate_rule):
        context = resume(runtime, action)
        key = sameness.key_of(compiled.tool, context.scope())
        prefix = "" if action.duplicate_rule else _ROUNDED
        for each in set(sameness.hashes(compiled.tool, action, context.distinct_args(), key)):
            by_hash.setdefault(prefix + each, []).append(action.action_id)
    return by_hash


def _rounded(context: CallContext) -> list[str]:
    tool = context.compiled.tool
    args = json.loads(encode(context.args))
    key = sameness.key_of(tool, {**context.scope(), "args": args})
    return [_ROUNDED + each for each in sameness.hashes(tool, context.action, args, key)]
