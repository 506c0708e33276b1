"""Finds the open writes that were stored under another `duplicate.key`, so that they still hold back their repeats."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.jsontext import encode
from agent_reach.pipeline import sameness
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.resume import resume

if TYPE_CHECKING:
    from agent_reach.pipeline.driver import Pipeline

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
        self._found: WeakKeyDictionary[CompiledTool, _Found] = WeakKeyDictionary()

    async def writes_like(self, context: CallContext, *hashes: str) -> tuple[str, ...]:
        compiled = context.compiled
        found = self._found.get(compiled) or self._found.setdefault(compiled, _Found())
        if time.monotonic() > found.at + FRESH_S:
            async with found.reading:
                if (now := time.monotonic()) > found.at + FRESH_S:
                    found.by_hash = await self._read(compiled)
                    found.at = now
        if not found.by_hash:
            return ()
        return tuple(action_id for each in (*hashes, *_rounded(context)) for action_id in found.by_hash.get(each, ()))

    async def _read(self, compiled: CompiledTool) -> dict[str, list[str]]:
        by_hash: dict[str, list[str]] = {}
        for action in await self._pipeline.views.records.open_under_other_rule(
            compiled.tool.name, compiled.duplicate_rule
        ):
            context = resume(self._pipeline, action)
            key = sameness.key_of(compiled.tool, context.scope())
            marks = "" if action.duplicate_rule else _ROUNDED
            for each in set(sameness.hashes(compiled.tool, action, context.args, key)):
                by_hash.setdefault(marks + each, []).append(action.action_id)
        return by_hash


def _rounded(context: CallContext) -> list[str]:
    tool = context.compiled.tool
    args = json.loads(encode(context.args))
    key = sameness.key_of(tool, {**context.scope(), "args": args})
    return [_ROUNDED + each for each in sameness.hashes(tool, context.action, args, key)]
