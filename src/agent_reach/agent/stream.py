"""A message's progress as a stream of events."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from agent_reach.agent.listener import ChatListener
from agent_reach.agent.outcome import Chat, ChatEvent
from agent_reach.core.action import Action

T = TypeVar("T")


async def relay(work: Callable[[Callable[[T], None]], Awaitable[Any]]) -> AsyncGenerator[T]:
    """Yields what the work hands to the function that it is given. Closing this cancels the work."""
    queue: asyncio.Queue[T | None] = asyncio.Queue()
    working = asyncio.ensure_future(work(queue.put_nowait))
    working.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while (item := await queue.get()) is not None:
            yield item
        working.result()
    finally:
        working.cancel()
        with suppress(asyncio.CancelledError, asyncio.InvalidStateError):
            working.exception()  # so that a failure which nobody waits for is not logged as forgotten


def events_of(answer: Callable[[ChatListener], Awaitable[Chat]]) -> AsyncGenerator[ChatEvent]:
    """The events of one message, the last being `end`."""

    async def work(emit: Callable[[ChatEvent], None]) -> None:
        emit(ChatEvent("end", await answer(_EventListener(emit))))

    return relay(work)


class _EventListener(ChatListener):
    """Turns what it hears into events."""

    streams = True

    def __init__(self, emit: Callable[[ChatEvent], None]) -> None:
        self._emit = emit

    def on_text(self, delta: str) -> None:
        self._emit(ChatEvent("text", delta))

    def on_call(self, action: Action) -> None:
        self._emit(ChatEvent("call", action))
