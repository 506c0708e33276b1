"""Shares a fixed number of slots among callers."""

import asyncio
from collections import Counter, deque


class Slots:
    """A semaphore that is fair to callers.

    A caller gets more only while it holds fewer than are free, so one caller fills half at most. One that holds none
    never waits. Of those that wait, whoever holds fewest goes first.
    """

    def __init__(self, count: int) -> None:
        self._free = count
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[tuple[asyncio.Future[None], int]]] = {}

    async def acquire(self, owner: str, count: int) -> None:
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append((granted, count))
        self._hand_out()
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release(owner, count)
            raise

    def release(self, owner: str, count: int) -> None:
        self._free += count
        self._held[owner] -= count
        if not self._held[owner]:
            del self._held[owner]
        self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting:
            owner = min(self._waiting, key=self._held.__getitem__)
            if self._held[owner] >= max(self._free, 1):
                return
            queue = self._waiting.pop(owner)
            granted, count = queue.popleft()
            if queue:
                self._waiting[owner] = queue
            if not granted.cancelled():
                self._free -= count
                self._held[owner] += count
                granted.set_result(None)


class Share:
    """The slots that one operation holds while it works, and gives up while it only waits."""

    def __init__(self, slots: Slots, owner: str, count: int) -> None:
        self._slots = slots
        self._owner = owner
        self._count = count
        self._is_held = False

    async def take(self) -> None:
        await self._slots.acquire(self._owner, self._count)
        self._is_held = True

    def give_up(self) -> None:
        if self._is_held:
            self._is_held = False
            self._slots.release(self._owner, self._count)
