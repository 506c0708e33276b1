"""Keeps one caller's calls to a slow system from taking all the connections to it."""

import asyncio
from weakref import WeakValueDictionary

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.reply import NotSent, Reply
from agent_reach.pipeline.context import CallContext, Send
from agent_reach.pipeline.stages import duplicates

#: A tool's places that go to whoever comes first, and those that each caller has besides. Together they are fewer
#: than the HTTP client's connections to one host.
COMMON_PLACES = 128
OWN_PLACES = 256


def guard(compiled: CompiledTool, proceed: Send) -> Send:
    if compiled.tool.max_concurrency is not None:
        return proceed
    common = COMMON_PLACES
    own: WeakValueDictionary[tuple[str | None, str | None], asyncio.Semaphore] = WeakValueDictionary()

    async def send(context: CallContext) -> Reply:
        nonlocal common
        if not common:
            return await send_in_turn(context)
        common -= 1
        try:
            return await proceed(context)
        finally:
            common += 1

    async def send_in_turn(context: CallContext) -> Reply:
        places = own.setdefault((context.action.user, context.action.agent), asyncio.Semaphore(OWN_PLACES))
        if places.locked() and context.phase == "first":
            await duplicates.raise_if_duplicate(context)
        try:
            async with asyncio.timeout(compiled.tool.timeout):
                await places.acquire()
        except TimeoutError:
            why = context.snapshot.say("caller_at_capacity", limit=OWN_PLACES)
            raise NotSent("at_capacity", why, busy=True, retry_after=1) from None
        try:
            return await proceed(context)
        finally:
            places.release()

    return send
