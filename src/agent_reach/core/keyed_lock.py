"""Lets one task at a time through for each name, within one process."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary


class KeyedLock:
    """Saves twins from racing through the guards. The store's compare-and-set is what keeps them apart."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def enter(self, name: str) -> Callable[[], None]:
        """Gives the function that leaves. Calling that again does nothing."""
        held = [self._locks.setdefault(name, asyncio.Lock())]
        await held[0].acquire()
        return lambda: held.pop().release() if held else None
