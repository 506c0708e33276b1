"""One holder of a key, across all tools and processes, while a call is being sent."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.reply import BadArgument, NotSent, Reply
from agent_reach.core.text import cut, inline
from agent_reach.pipeline.context import CallContext, Send
from agent_reach.store.outages import until_store_is_back

POLL_S = 0.05


def guard(compiled: CompiledTool, proceed: Send) -> Send:
    lock = compiled.tool.lock
    if lock is None:
        return proceed

    async def send(context: CallContext) -> Reply:
        say = context.snapshot.say
        try:
            key = lock.key.text(context.scope())
        except ExpressionError as error:
            raise BadArgument(say("template_failed", why=error)) from None
        name = fingerprint(key)
        holder = context.action.action_id
        approved = context.stored == "pending"  # it is tried again, for as long as an approved call waits
        deadline = time.monotonic() + (0 if approved else lock.wait_s)
        held = False
        try:
            held = await _acquire(context, name, deadline)
            if not held:
                why = say("locked", key=cut(inline(context.secrets.text(key)), 80))
                raise NotSent("locked", why, busy=True, retry_after=1)
            return await proceed(context)
        except (asyncio.CancelledError, StoreUnavailable):
            held = True  # the taking may have gone through
            raise
        finally:
            if held:
                await asyncio.wait([context.runtime.background.spawn(_release(context, name, holder))], timeout=1)

    return send


async def _acquire(context: CallContext, name: str, deadline: float) -> bool:
    """Of a process's calls that wait for one lock, only the first asks the store again. The rest queue behind it."""
    runtime = context.runtime
    # A reference may go in under the lock of the call that made it, as a snapshot does.
    try_once = partial(runtime.locks.acquire, name, context.action.action_id, parent=context.call.origin)
    if await try_once():
        return True
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            leave_queue = await runtime.keyed_lock.acquire(f"lock {name}")
    except TimeoutError:
        return False
    try:
        while time.monotonic() < deadline and not runtime.background.stopping.is_set():
            await asyncio.sleep(POLL_S)
            if await try_once():
                return True
        return False
    finally:
        leave_queue()


async def _release(context: CallContext, name: str, holder: str) -> None:
    """A lock outlives its call only while the store is down, and never outlives its process."""
    runtime = context.runtime
    with suppress(StoreUnavailable):
        await until_store_is_back(lambda: runtime.locks.release(name, holder), runtime.background)
