"""Tells those who wait for a call that it has changed, whichever process changed it."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial

from sqlalchemy import ClauseElement, select

from agent_reach.core.action import Action
from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.journal import Journal
from agent_reach.store.tables import actions

#: The time between two queries, for each `IDS_AT_ONCE` calls that are watched.
POLL_S = 0.25
IDS_AT_ONCE = 4096
#: A call's status and `updated_at`.
Version = tuple[str, float]


@dataclass(eq=False, slots=True)
class CallWatch:
    """One wait for one call."""

    #: The call as its waiter last read it.
    seen: Action
    #: Set when the stored call may differ from that.
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class CallWatcher:
    """The watches of one process.

    A change in this process wakes them at once. One query for all of them finds the changes of other processes, since
    LISTEN does not work behind PgBouncer. It runs only while somebody waits.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._watches: set[CallWatch] = set()
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, action: Action) -> Iterator[CallWatch]:
        watch = CallWatch(action)
        unwatch = self._journal.watch(action.action_id, watch.changed)
        self._watches.add(watch)
        self._polling = self._polling or asyncio.create_task(self._poll())
        try:
            yield watch
        finally:
            unwatch()
            self._watches.remove(watch)
            if self._polling and not self._watches:
                self._polling.cancel()
                self._polling = None

    async def _poll(self) -> None:
        ids: list[str] = []
        while True:
            await asyncio.sleep(POLL_S * max(math.ceil(len(ids) / IDS_AT_ONCE), 1))
            asked = {watch: watch.seen for watch in self._watches}
            ids = list({seen.action_id for seen in asked.values()})
            try:
                stored = await self._journal.database.read(partial(_versions, ids))
            except StoreUnavailable:
                stored = {}  # each waiter then meets the outage itself
            for watch, seen in asked.items():
                if watch.seen is seen and stored.get(seen.action_id) != (seen.status, seen.updated_at):
                    watch.changed.set()


def _versions(ids: list[str], cursor: Cursor) -> dict[str, Version]:
    found: dict[str, Version] = {}
    for start in range(0, len(ids), IDS_AT_ONCE):
        some = {f"call{place}": each for place, each in enumerate(ids[start : start + IDS_AT_ONCE])}
        query = _query_with_slots(1 << (len(some) - 1).bit_length())
        found |= {action_id: (status, updated_at) for action_id, status, updated_at in cursor.all(query, **some)}
    return found


@cache
def _query_with_slots(count: int) -> ClauseElement:
    """`count` is a power of two, so that few statements are ever compiled."""
    slots = [param(f"call{place}") for place in range(count)]
    return select(actions.c.id, actions.c.status, actions.c.updated_at).where(actions.c.id.in_(slots))
