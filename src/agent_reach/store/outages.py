"""Waits out an outage of the store."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agent_reach.core.background import BackgroundTasks
from agent_reach.core.errors import StoreUnavailable

T = TypeVar("T")
RETRY_S = 0.5


async def until_store_is_back(
    attempt: Callable[[], Awaitable[T]], background: BackgroundTasks | None, deadline: float = math.inf
) -> T:
    """Repeats `attempt` for as long as it raises StoreUnavailable.

    It gives up, with that error, at `deadline` (a reading of `time.time`), or after one last attempt once
    `background` is stopping. With neither, only cancelling it ends it.
    """
    while True:
        is_last = background is not None and background.stopping.is_set()
        try:
            return await attempt()
        except StoreUnavailable:
            if is_last or time.time() > deadline:
                raise
        if background is None:
            await asyncio.sleep(RETRY_S)
        else:
            await background.pause(RETRY_S)
