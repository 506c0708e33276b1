"""A lock for each key, within one process."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary


class KeyedLock:
    """An in-process lock for each key.

    It keeps duplicate calls from each spending a rate-limit token. What prevents a second write is the store.
    """

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def acquire(self, key: str) -> Callable[[], None]:
        """Gives the function that releases the lock. Calling that a second time does nothing."""
        lock = self._locks.setdefault(key, asyncio.Lock())
        await lock.acquire()
        held = [lock]

        def release() -> None:
            if held:
                held.pop().release()

        return release
