"""One holder of a key, across all tools and processes, while a call is being sent."""

import asyncio
import time
from contextlib import suppress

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
        locks = context.runtime.locks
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
            # A reference may go in under the lock of the call that made it, as a snapshot does.
            while not (held := await locks.acquire(name, holder, parent=context.call.origin)):
                if time.monotonic() >= deadline or context.runtime.background.stopping.is_set():
                    raise NotSent(
                        "locked",
                        say("locked", key=cut(inline(context.secrets.text(key)), 80)),
                        busy=True,
                        retry_after=1,
                    )
                await asyncio.sleep(POLL_S)
            return await proceed(context)
        except (asyncio.CancelledError, StoreUnavailable):
            held = True  # the taking may have gone through
            raise
        finally:
            if held:
                await asyncio.wait([context.runtime.background.spawn(_release(context, name, holder))], timeout=1)

    return send


async def _release(context: CallContext, name: str, holder: str) -> None:
    """A lock outlives its call only while the store is down, and never outlives its process."""
    runtime = context.runtime
    with suppress(StoreUnavailable):
        await until_store_is_back(lambda: runtime.locks.release(name, holder), runtime.background)
