"""What subscriptions write to the store. Only the node that holds a subscription's lock may speak for it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from agent_reach.store import chain
from agent_reach.store.backlog import Backlog, ReadyTask, backlogs, count_open, is_taken, start_or_queue
from agent_reach.store.cursor import Cursor
from agent_reach.store.journal import Journal
from agent_reach.store.locks import Locks, holder_of
from agent_reach.store.starters import (
    ConnectionState,
    Firing,
    RefusedMessage,
    SubscriptionRecord,
    read_row,
    write_row,
)

T = TypeVar("T")
KEPT_REFUSALS = 10
#: Whose a subscription is: this node's, a living node's, that of a node whose lease has run out, or nobody's.
Holding = Literal["ours", "theirs", "lapsed", "free"]


class LockLost(Exception):
    """Another node has taken the subscription over."""


@dataclass(slots=True)
class Arrival:
    """What one message comes to: a task or a refusal for each trigger whose `when` holds."""

    key: str
    #: Set for a message with no id that its source may deliver again: a hash that the redelivery would share.
    likeness: str | None = None
    tasks: list[ReadyTask] = field(default_factory=list)
    refusals: list[RefusedMessage] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Standing:
    """All that the store knows of a subscription."""

    record: SubscriptionRecord
    #: A living node holds it.
    is_held: bool
    open: int
    waiting: int


class SubscriptionStore:
    """Subscriptions' locks, rows and tasks."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._database = journal.database
        self._lease = journal.lease
        self._locks = Locks(journal)

    async def holdings(self, subscriptions: Iterable[str]) -> dict[str, Holding]:
        def work(cursor: Cursor) -> dict[str, Holding]:
            by_lease: dict[str | None, Holding] = dict.fromkeys(self._lease.lapsed(cursor), "lapsed")
            by_lease.update(dict.fromkeys(self._lease.living(cursor), "theirs"))
            by_lease[self._lease.id] = "ours"
            return {each: by_lease.get(holder_of(cursor, each), "free") for each in subscriptions}

        return await self._database.read(work)

    async def renew_lease(self) -> None:
        await self._journal.hold_lease()

    async def acquire(self, subscription: str) -> bool:
        return await self._locks.acquire(subscription, self._lease.id, None)

    async def release(self, subscription: str) -> None:
        await self._locks.release(subscription, self._lease.id)

    async def report(self, subscription: str, connection: ConnectionState) -> SubscriptionRecord:
        """Raises LockLost."""

        def change(_: Cursor, record: SubscriptionRecord) -> SubscriptionRecord:
            record.connection = connection
            return record

        return await self._edit(subscription, change)

    async def admit(
        self, subscription: str, label: str, max_open: int, arrivals: list[Arrival], *, needs_lock: bool = True
    ) -> None:
        """Stores the tasks of each message that has had none before, and records refusals. Raises LockLost."""

        def change(cursor: Cursor, record: SubscriptionRecord) -> None:
            new: list[ReadyTask] = []
            for arrival in {each.key: each for each in arrivals}.values():
                if arrival.tasks and is_taken(cursor, arrival.tasks[0].key):
                    continue
                new += arrival.tasks
                if arrival.tasks and arrival.likeness:
                    record.unacknowledged[arrival.key] = arrival.likeness
                for refusal in arrival.refusals:
                    _record_refusal(cursor, record, label, refusal)
            if new:
                _record_firing(record, start_or_queue(cursor, subscription, label, max_open, new))

        await self._edit(subscription, change, needs_lock=needs_lock)

    async def forget(self, subscription: str, keys: list[str]) -> None:
        """Notes that these messages will not be delivered again."""

        def change(_: Cursor, record: SubscriptionRecord) -> None:
            for key in keys:
                record.unacknowledged.pop(key, None)

        await self._edit(subscription, change, needs_lock=False)

    async def start_waiting(self, subscription: str, label: str, max_open: int) -> bool:
        """Starts the waiting tasks that there is room for. Gives whether there were any."""

        def change(cursor: Cursor, record: SubscriptionRecord) -> bool:
            started = start_or_queue(cursor, subscription, label, max_open, [])
            _record_firing(record, started)
            return bool(started)

        if await self._database.read(lambda cursor: count_open(cursor, subscription)) >= max_open:
            return False
        return await self._edit(subscription, change, needs_lock=False)

    async def backlogs(self) -> dict[str, Backlog]:
        return await self._database.read(backlogs)

    async def standing(self, subscription: str) -> Standing:
        def work(cursor: Cursor) -> Standing:
            backlog = backlogs(cursor).get(subscription)
            is_held = holder_of(cursor, subscription) in self._lease.living(cursor)
            record = _record(cursor, subscription)
            return Standing(record, is_held, count_open(cursor, subscription), backlog.size if backlog else 0)

        return await self._database.read(work)

    async def _edit(
        self, subscription: str, change: Callable[[Cursor, SubscriptionRecord], T], *, needs_lock: bool = True
    ) -> T:
        def work(cursor: Cursor) -> list[T]:
            cursor.lock("lock", subscription)
            if needs_lock and holder_of(cursor, subscription) != self._lease.id:
                return []
            record = _record(cursor, subscription)
            result = change(cursor, record)
            write_row(cursor, f"subscription:{subscription}", record)
            return [result]

        if not (results := await self._database.write(work)):
            raise LockLost
        return results[0]


def _record(cursor: Cursor, subscription: str) -> SubscriptionRecord:
    return read_row(cursor, f"subscription:{subscription}", SubscriptionRecord) or SubscriptionRecord()


def _record_firing(record: SubscriptionRecord, started: list[ReadyTask]) -> None:
    if started:
        record.last = Firing(time.time(), started[-1].spec.task_id)


def _record_refusal(cursor: Cursor, record: SubscriptionRecord, label: str, refusal: RefusedMessage) -> None:
    """The audit chain gets no `detail`, which may quote the message."""
    record.refused_count += 1
    record.refused = [refusal, *record.refused][:KEPT_REFUSALS]
    facts = {"trigger": refusal.event, "source": label, "message_id": refusal.message_id, "reason": refusal.reason}
    chain.append_event(cursor, "message_refused", **facts)
