"""Limits the calls that a caller has waiting for a person, so that nobody floods an inbox or the store."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from sqlalchemy import case, func, select

from agent_reach.core.action import Action
from agent_reach.core.jsontext import fingerprint
from agent_reach.store.cursor import Cursor, Work, param
from agent_reach.store.database import Database
from agent_reach.store.tables import actions

#: Of one user through one agent, or of either alone.
MAX_PENDING = 2000
#: Of one agent for all its users, since it may name any number of them.
MAX_PENDING_OF_AGENT = 20_000
#: How many of a caller's calls a process stores side by side on one count.
BATCH = 32
#: These are taken one at a time, under a lock in the store. They cover the batches of other processes.
LAST_PLACES = 4 * BATCH

_c = actions.c
_IS_OF_USER = func.coalesce(_c.user_name, "") == param("user")
_COUNTS = select(func.count(case((_IS_OF_USER, 1))), func.count()).where(
    _c.status == "pending",
    func.coalesce(_c.agent_name, "") == param("agent"),
    func.coalesce(_c.approvers, "") != "",  # a workflow's call only shows that its step waits
)


class TooManyPending(Exception):
    """Raised when a caller may have no more calls waiting."""


@dataclass
class _Arrivals:
    """One caller's calls that this process is about to store."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    #: How many more may be stored before the next count.
    allowed: int = 0
    storing: set[asyncio.Future[None]] = field(default_factory=set)


class PendingLimit:
    """Stores each caller's pending calls while they fit. A count reads all that wait, so a burst shares its counts."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._arrivals: WeakValueDictionary[tuple[str | None, str | None], _Arrivals] = WeakValueDictionary()

    async def admit(self, action: Action, store: Callable[[Work | None], Awaitable[None]]) -> None:
        """`store` inserts the call, and runs its argument in that transaction. Raises TooManyPending."""
        arrivals = self._arrivals.setdefault((action.user, action.agent), _Arrivals())
        async with arrivals.turn:
            if not arrivals.allowed:
                if arrivals.storing:
                    await asyncio.wait(arrivals.storing)
                room = await self._database.read(partial(_room, action))
                if room <= 0:
                    raise TooManyPending
                if room <= LAST_PLACES:
                    await store(partial(_check_room, action))
                    return
                arrivals.allowed = BATCH
            arrivals.allowed -= 1
        stored = asyncio.get_running_loop().create_future()
        arrivals.storing.add(stored)
        try:
            await store(None)
        finally:
            arrivals.storing.remove(stored)
            stored.set_result(None)


def _room(action: Action, cursor: Cursor) -> int:
    of_caller, of_agent = cursor.first(_COUNTS, user=action.user or "", agent=action.agent or "")
    room: int = MAX_PENDING - of_caller
    return min(room, MAX_PENDING_OF_AGENT - of_agent) if action.agent else room


def _check_room(action: Action, cursor: Cursor) -> None:
    """The call has been inserted, and so counts."""
    cursor.lock("pending", fingerprint(action.user, action.agent))
    if _room(action, cursor) < 0:
        raise TooManyPending
