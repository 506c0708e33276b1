"""Writes the record of calls. A status changes only by compare-and-set."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import func, select

from agent_reach.core.action import Action, Status, timestamp
from agent_reach.core.caller import Caller
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.ids import new_id
from agent_reach.core.jsontext import dumps
from agent_reach.core.shared_fetch import SharedFetch
from agent_reach.store import chain, rows
from agent_reach.store.audit.linking import Linker
from agent_reach.store.claims import Claim, EarlierCall, claim_or_find, insert_if_unclaimed, may_have_earlier
from agent_reach.store.cursor import Cursor, Work, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.leases import KEEP_S, RENEW_S, Lease
from agent_reach.store.metrics import MetricsStore
from agent_reach.store.tables import actions, events, tallies
from agent_reach.store.transitions import FINISH, RECOVER, Transition
from agent_reach.store.write_buffer import WriteBuffer

T = TypeVar("T")
#: Of one dead process's calls, in one transaction.
MAX_ADOPTED = 1000

_INSERT_EVENT = insert_into(events)
_INSERT_TALLY = insert_into(tallies)
_OF_SUBJECT = tallies.c.subject == param("subject")
_FORGET_TALLIES = tallies.delete().where(_OF_SUBJECT, tallies.c.created_at < param("since"))
_COUNT_TALLIES = select(func.count()).where(_OF_SUBJECT)
_RUNNING = select(actions.c.lease, actions.c.id).where(
    actions.c.status == "running", actions.c.lease != rows.HELD_BY_TASK
)
_HELD_BY = select(actions.c.body).where(actions.c.status == "running", actions.c.lease == param("lease"))
_HELD_BY = _HELD_BY.with_for_update()
_IS_STORED = select(rows.IS_STORED)


class Journal:
    """The writer of calls, trace events and audit records. `Records` reads them."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.buffer = WriteBuffer(database)
        self.metrics = MetricsStore(database, self.buffer)
        self.linker = Linker(database)
        self.lease = Lease()
        #: Those who need a renewal of the lease at the same time share one.
        self._renew = SharedFetch(self._renew_now, interval_s=0)
        #: Told the trace id and the content of each event.
        self.listeners: list[Callable[[str, dict[str, Any]], None]] = []
        self._watchers: dict[str, set[asyncio.Event]] = {}

    def note(self, action: Action, blobs: rows.Blobs) -> None:
        """Records a finished call that changed nothing, without waiting for the disk."""
        row = rows.to_row(action)
        if row["record"]:
            self.buffer.add(rows.insert, row, len(row["body"]) + len(row["record"]), is_audit=True)
        else:
            self.buffer.add(rows.INSERT, row, len(row["body"]))
        self.metrics.count(action, None)
        if blobs:
            for blob in rows.blob_rows(action, blobs):
                self.buffer.add(rows.INSERT_BLOB, blob, len(blob["content"]))

    def note_event(self, trace_id: str, caller: Caller, event: dict[str, Any]) -> None:
        """Adds something other than a call to a trace."""
        now = time.time()
        body = dumps({"ts": timestamp(now), **event})
        who = {"user_name": caller.user_name, "agent_name": caller.agent_name}
        row = {"id": new_id("evt"), "trace_id": trace_id, "created_at": now, "body": body, **who}
        self.buffer.add(_INSERT_EVENT, row, len(body))
        for listener in self.listeners:
            listener(trace_id, event)

    def note_audit(self, event: str, caller: Caller, **facts: Any) -> None:
        """Adds something other than a call to the audit chain. Raises StoreUnavailable."""
        if self.buffer.is_full_of_audit:
            raise StoreUnavailable("the store is not keeping up")
        record = {"event": event, "user": caller.user_name, "agent": caller.agent_name, **facts}
        self.buffer.add(_append_event, record, 500, is_audit=True)

    async def begin(self, action: Action, claim: Claim, also: Work | None = None) -> EarlierCall | None:
        """Puts a `pending` or `running` action on disk, or gives the earlier call that it duplicates.

        The search and the insert are one transaction, which is what makes a write happen at most once. `also` commits
        with it.
        """
        row = rows.to_row(action, self.lease.id, claim.sameness)

        def work(cursor: Cursor) -> EarlierCall | None:
            if cursor.first(_IS_STORED, action=row["id"])[0]:  # the first try went through, and its answer was lost
                return None
            earlier = claim_or_find(cursor, claim, row["id"])
            if earlier is None:
                rows.insert(cursor, row)
                if also:
                    also(cursor)
            return earlier

        if row["lease"]:
            await self.hold_lease()
        earlier = None
        # One that would go on by itself is committed in a second flight, so that a silent store surely refuses it.
        is_usual = claim.is_plain and action.status == "running" and also is None
        if not (is_usual and (await self.database.write(partial(insert_if_unclaimed, claim, row))).succeeded):
            earlier = await self.database.write(work)
        if earlier is None:
            self.metrics.count(action, None)
        return earlier

    async def catch_duplicate(self, claim: Claim) -> EarlierCall | None:
        """Looks for the earlier call before `begin` does. Finding one is a write, which ties the claim's key to it."""
        if not await self.database.read(lambda cursor: may_have_earlier(cursor, claim)):
            return None
        return await self.database.write(lambda cursor: claim_or_find(cursor, claim, None))

    async def move(
        self,
        action: Action,
        transition: Transition,
        *,
        was: Status | None = None,
        blobs: rows.Blobs | None = None,
        also: Work | None = None,
    ) -> bool:
        """Stores the action if its stored status allows the transition. Of several that try, one succeeds.

        `was` narrows that to one stored status. `also` commits with it.
        """
        row = _row_after(transition, action, self.lease.id)
        blob_rows = rows.blob_rows(action, blobs or {})
        allowed = [status for status in transition.before if was in (None, status)]

        def work(cursor: Cursor) -> Status | None:
            status = allowed[0] if len(allowed) == 1 else rows.hold(cursor, row["id"])[0]
            if status not in allowed or not cursor.has_succeeded(rows.swap(cursor, row, status, blob_rows)):
                return None
            if also:
                also(cursor)
            return status

        if row["lease"]:
            await self.hold_lease()
        return self._changed(action, await self.database.write(work) if allowed else None)

    async def finish(self, action: Action, blobs: rows.Blobs | None = None) -> bool:
        """`move` by FINISH, which takes one flight while the call is still `running`."""
        row = _row_after(FINISH, action)
        blob_rows = rows.blob_rows(action, blobs or {})
        is_stored = (await self.database.write(lambda cursor: rows.swap(cursor, row, "running", blob_rows))).succeeded
        if is_stored is None:
            found = await self.database.read(lambda cursor: cursor.first(rows.BODY, action=row["id"]))
            is_stored = found == (row["body"],)
        return self._changed(action, "running") if is_stored else await self.move(action, FINISH, blobs=blobs)

    async def withdraw(self, action: Action, held_at: float) -> bool:
        """Stores the action only if it is `running` by this process's own move, made at `held_at`."""
        row = _row_after(RECOVER, action)

        def work(cursor: Cursor) -> bool:
            is_held = rows.hold(cursor, row["id"]) == ("running", self.lease.id, held_at)
            if is_held:
                rows.swap(cursor, row, "running")
            return is_held

        return self._changed(action, "running" if await self.database.write(work) else None)

    async def tally(self, subject: str, action_id: str, window_s: float) -> int:
        """Counts one more call against `subject`, and gives how many the window now holds."""

        def work(cursor: Cursor) -> int:
            now = time.time()
            cursor.lock("tally", subject)
            cursor.run(_FORGET_TALLIES, subject=subject, since=now - window_s)
            cursor.run(_INSERT_TALLY, action_id=action_id, subject=subject, created_at=now)
            return int(cursor.first(_COUNT_TALLIES, subject=subject)[0])

        return await self.database.write(work)

    async def adopt_orphans(self, give_status: Callable[[Action], None]) -> list[Action]:
        """Applies `give_status` to each call that a dead process was sending, and stores it."""

        def find(cursor: Cursor) -> list[tuple[str, str]]:
            running = cursor.all(_RUNNING)
            living = self.lease.living(cursor) if running else set()
            return [(lease, action_id) for lease, action_id in running if lease not in living]

        def adopt(lease: str, ids: list[str], cursor: Cursor) -> list[Action]:
            cursor.lock("lease", lease)  # a stalled process that wakes must renew it before it holds a call again
            if lease in self.lease.living(cursor):
                return []
            orphans = [rows.load(body) for (body,) in cursor.all(_HELD_BY.where(actions.c.id.in_(ids)), lease=lease)]
            for action in orphans:
                give_status(action)
                rows.swap(cursor, _row_after(RECOVER, action), "running")
            return orphans

        by_lease = defaultdict(list)
        for lease, action_id in await self.database.read(find):
            by_lease[lease].append(action_id)
        adopted = []
        for lease, ids in by_lease.items():
            adopted += await self.database.write(partial(adopt, lease, ids[:MAX_ADOPTED]))
        for action in adopted:
            self._changed(action, "running")
        return adopted

    async def keep_lease(self) -> None:
        if self.lease.renewed_at and self.lease.age_s > KEEP_S:
            await self._renew()

    async def close(self) -> None:
        await self.metrics.save()
        await self.buffer.close()
        with suppress(StoreUnavailable):
            await self.linker.link_queued()
        if self.lease.renewed_at:
            await asyncio.gather(self.database.write(self.lease.release), return_exceptions=True)

    def watch(self, action_id: str, changed: asyncio.Event) -> Callable[[], None]:
        """Sets the event whenever this process changes the action. Call the result to stop."""
        watchers = self._watchers.setdefault(action_id, set())
        watchers.add(changed)

        def stop() -> None:
            watchers.discard(changed)
            if not watchers:
                del self._watchers[action_id]

        return stop

    def _changed(self, action: Action, was: Status | None) -> bool:
        """`was` is None if another process changed it first."""
        if was:
            self.metrics.count(action, was)
        for changed in self._watchers.get(action.action_id, ()):
            changed.set()
        return was is not None

    async def write_leased(self, work: Callable[[Cursor], T]) -> T:
        """For work that stores a row that names the lease."""
        await self.hold_lease()
        return await self.database.write(work)

    async def hold_lease(self) -> None:
        """Renews the lease if that is due, so that no row that names it is committed under a stale one."""
        if self.lease.age_s > RENEW_S:
            await self._renew()

    async def _renew_now(self) -> None:
        began_at = time.time()
        await self.database.write(self.lease.renew)
        self.lease.renewed_at = began_at


def _row_after(transition: Transition, action: Action, lease: str | None = None) -> dict[str, Any]:
    if action.status not in transition.after:
        raise ValueError(f"{transition} cannot make a call {action.status}")
    return rows.to_row(action, lease)


def _append_event(cursor: Cursor, record: dict[str, Any]) -> None:
    chain.append_event(cursor, **record)
