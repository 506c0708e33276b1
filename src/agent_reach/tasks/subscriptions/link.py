"""One connection to a source, with a time limit on all that is asked of it and one kind of failure."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any

from agent_reach.channels.shared.message_pool import CLOSE_S, is_about_tls
from agent_reach.channels.shared.subscribing import Delivery, SourceDown, Subscriber
from agent_reach.core.errors import Forbidden
from agent_reach.core.reply import Failure

PING_EVERY_S = 5.0
#: A source that takes longer to answer has gone, though its connection may look open.
ANSWER_S = 15.0


class Stopped(Exception):
    """The subscription was told to stop while it waited for its source."""


class SourceLink:
    """Wraps a subscriber. Each method raises SourceDown, and those that only wait raise Stopped once `stop` is set."""

    def __init__(self, subscriber: Subscriber, stop: asyncio.Event) -> None:
        self.subscriber = subscriber
        self._stop = stop
        self._ping_at = time.monotonic() + PING_EVERY_S

    async def open(self) -> None:
        try:
            await self._ask(self.subscriber.open(ANSWER_S), ANSWER_S, self._stop)
        except SourceDown as down:
            raise SourceDown("unreachable") if down.reason == "lost" else down from None

    async def receive(self, limit: int) -> list[Delivery]:
        """Up to `limit` messages, or none after a few quiet seconds."""
        await self._keep_alive()
        if not self.subscriber.buffer:
            await self._ask(self.subscriber.fetch(limit, PING_EVERY_S), PING_EVERY_S + ANSWER_S, self._stop)
        return self.subscriber.buffer.take(limit)

    async def idle(self, seconds: float) -> None:
        """Waits without taking a message."""
        await self._keep_alive()
        await self._ask(asyncio.sleep(seconds), None, self._stop)

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        if unacknowledged := [each for each in deliveries if each.handle is not None]:
            await self._ask(self.subscriber.acknowledge(unacknowledged), ANSWER_S)

    async def close(self) -> None:
        with suppress(Exception):
            async with asyncio.timeout(CLOSE_S):
                await self.subscriber.close()

    async def _keep_alive(self) -> None:
        if self._stop.is_set():
            raise Stopped
        if self.subscriber.lost.is_set():
            raise _as_source_down(self.subscriber.why_lost)
        if time.monotonic() >= self._ping_at:
            await self._ask(self.subscriber.ping(), ANSWER_S, self._stop)
            self._ping_at = time.monotonic() + PING_EVERY_S

    async def _ask(self, work: Coroutine[Any, Any, None], seconds: float | None, *also: asyncio.Event) -> None:
        """Runs `work` as a task of its own, since a library whose connection dies might hang, or cancel its caller."""
        subscriber = self.subscriber
        task = asyncio.create_task(work)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        waits = [task, *(asyncio.create_task(event.wait()) for event in (subscriber.lost, *also))]
        try:
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if subscriber.lost.is_set():  # the reason may still be on its way up
                await asyncio.wait([task], timeout=0.05)
            if task.done() and not task.cancelled():
                if error := task.exception():
                    raise _as_source_down(error)
                return
            if any(event.is_set() for event in also):
                raise Stopped
            if subscriber.lost.is_set() or task.cancelled():
                raise _as_source_down(subscriber.why_lost)
            raise SourceDown("silent")
        finally:
            for wait in waits:
                wait.cancel()


def _as_source_down(error: BaseException) -> SourceDown:
    """A library's own message is left out, since it may quote the address with its login."""
    if isinstance(error, SourceDown):
        return error
    if isinstance(error, Failure) and error.code in ("login", "vhost", "tls", "unreachable", "refused"):
        return SourceDown(error.code, error.data or "")
    if isinstance(error, Failure | Forbidden):
        return SourceDown("credential", error)
    if isinstance(error, TimeoutError):
        return SourceDown("silent")
    return SourceDown("tls" if is_about_tls(error) else "lost")
