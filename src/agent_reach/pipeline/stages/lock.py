"""One holder of a key, across all tools and processes, while a call is being sent."""

import asyncio
import time
from contextlib import suppress

from agent_reach.catalog.entry import Entry
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.reply import BadArgument, NotSent, Reply
from agent_reach.core.text import cut, inline
from agent_reach.pipeline.flight import Flight, Send

POLL_S = 0.05


def guard(entry: Entry, proceed: Send) -> Send:
    lock = entry.tool.lock
    if lock is None:
        return proceed

    async def send(flight: Flight) -> Reply:
        say = flight.setup.say
        locks = flight.pipeline.locks
        try:
            key = lock.key.text(flight.scope())
        except ExpressionError as error:
            raise BadArgument(say("template_failed", why=error)) from None
        name = fingerprint(key)
        holder = flight.action.action_id
        approved = flight.stored == "pending"  # it is tried again, for as long as an approved call waits
        deadline = time.monotonic() + (0 if approved else lock.wait_s)
        held = False
        try:
            # A reference may go in under the lock of the call that made it, as a snapshot does.
            while not (held := await locks.acquire(name, holder, parent=flight.call.origin)):
                if time.monotonic() >= deadline or flight.pipeline.background.stopping.is_set():
                    raise NotSent(
                        "locked", say("locked", key=cut(inline(flight.secrets.text(key)), 80)), busy=True, retry_after=1
                    )
                await asyncio.sleep(POLL_S)
            return await proceed(flight)
        except (asyncio.CancelledError, StoreUnavailable):
            held = True  # the taking may have gone through
            raise
        finally:
            if held:
                await asyncio.wait([flight.pipeline.background.spawn(_release(flight, name, holder))], timeout=1)

    return send


async def _release(flight: Flight, name: str, holder: str) -> None:
    """A lock outlives its call only while the store is away, and never outlives its process."""
    going_on = True
    while going_on:
        with suppress(StoreUnavailable):
            await flight.pipeline.locks.release(name, holder)
            return
        going_on = await flight.pipeline.background.pause(0.5)
