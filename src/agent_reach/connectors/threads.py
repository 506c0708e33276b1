"""Runs a tool's blocking code in threads of its own. The loop's pool is small, and the gateway needs it."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from agent_reach.core.reply import NotSent

if TYPE_CHECKING:
    from agent_reach.core.messages import Translator

#: For each blocking tool. A call that has timed out keeps its thread until it returns.
MAX_THREADS = 64


class Threads:
    """The threads that one blocking tool may use. Each `run` must follow one `reserve`."""

    def __init__(self, say: "Translator") -> None:
        self._say = say
        self._free = asyncio.Semaphore(MAX_THREADS)

    async def reserve(self, start_within: float) -> None:
        try:
            async with asyncio.timeout(start_within / 2):  # so that one which starts has time to finish
                await self._free.acquire()
        except TimeoutError:
            raise NotSent("at_capacity", self._say("at_capacity", limit=MAX_THREADS), busy=True) from None

    async def run(self, work: Callable[[], Any]) -> Any:
        return await in_a_thread(work, self._free.release)


async def in_a_thread(work: Callable[[], Any], afterwards: Callable[[], None] = lambda: None) -> Any:
    """Runs `work` in a new thread. It is a daemon, so that one that hangs does not stop Python from exiting."""
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def tell(value: Any, error: BaseException | None) -> None:
        afterwards()
        if not ended.done():
            ended.set_result((value, error))

    def main() -> None:
        value = None
        failure = None
        try:
            value = work()
            value = list(value) if inspect.isgenerator(value) else value
        except BaseException as error:
            failure = error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(tell, value, failure)

    try:
        threading.Thread(target=copy_context().run, args=(main,), daemon=True).start()
    except RuntimeError as refusal:
        tell(None, refusal)
    value, error = await ended
    if error:
        raise error
    return value
