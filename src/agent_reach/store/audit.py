"""Reads, checks and prunes the audit chain."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlalchemy import and_, exists, or_, select

from agent_reach.core.action import OPEN, timestamp
from agent_reach.core.errors import ReachError
from agent_reach.core.jsontext import decode, dumps
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.database import Database
from agent_reach.store.tables import actions, audit

PAGE = 500
MAX_WALKS = 20
_RECORDS = select(audit.c.seq, audit.c.body, audit.c.hash).where(audit.c.seq > param("after")).order_by(audit.c.seq)
_PAGE = _RECORDS.limit(PAGE)
#: The columns by which a call is found and shown, and the same facts in its record.
_SEARCHED = {"status": "status", "trace_id": "trace_id", "tool": "tool", "user_name": "user", "agent_name": "agent"}
_WITH_CALLS = _PAGE.add_columns(
    actions.c.id, actions.c.audit_seq, actions.c.body, *(actions.c[name] for name in _SEARCHED)
).outerjoin(actions, actions.c.id == audit.c.action_id)
_ON_RECORD = exists().where(audit.c.seq == actions.c.audit_seq, audit.c.action_id == actions.c.id)
_IS_AUDITED = or_(actions.c.audited == 1, actions.c.audit_seq.is_not(None))
_CALLS = select(actions.c.id, and_(_IS_AUDITED, ~_ON_RECORD)).where(actions.c.id > param("after"))
_CALLS = _CALLS.order_by(actions.c.id).limit(10 * PAGE)
_OLDEST = _RECORDS.limit(2)
_DROP = audit.delete().where(audit.c.seq < param("through"))
_EMPTY = audit.update().where(audit.c.seq == param("through")).values(body="", action_id=None)
_POINT = actions.update().where(actions.c.id == param("action")).values(audit_seq=param("seq"))


class BrokenChain(ReachError):
    """The audit chain, or a call that it covers, has been tampered with."""


@dataclass(slots=True)
class ChainWalk:
    """The state of one check of the audit chain, from its oldest record on. Its methods raise BrokenChain."""

    seq: int = 0
    head: str = chain.GENESIS
    records: int = 0
    #: The number and hash at which a pruned chain begins, until a `pruned` record confirms them.
    pruned_head: tuple[int, str] | None = None
    #: Retention has said that it deletes calls up to this time.
    cutoff: str = ""
    #: The time and the id of the latest call that is gone.
    last_deleted: tuple[str, str] = ("", "")
    #: The calls that are gone, and that were open when last heard of. Retention deletes no such call.
    deleted_open: set[str] = field(default_factory=set)

    def take(self, seq: int, body: str, record_hash: str, call_id: str | None, *call: Any) -> None:
        if not (body or self.seq or call_id):
            self.seq = seq
            self.head = record_hash
            self.pruned_head = (seq, record_hash)
            return
        if seq != self.seq + 1:
            raise BrokenChain(f"record {self.seq + 1} is missing")
        if chain.digest(self.head + body) != record_hash:
            raise BrokenChain(f"record {seq} was changed")
        self.seq = seq
        self.head = record_hash
        self.records += 1
        self._check_record(seq, decode(body), call_id, call)

    def _check_record(self, seq: int, record: dict[str, Any], call_id: str | None, call: tuple[Any, ...]) -> None:
        """Compares a record with the stored call that it is about, and notes what retention has deleted."""
        if call_id and (record["event"], record.get("action_id")) != ("call", call_id):
            raise BrokenChain(f"record {seq} was changed, to stand for the call {call_id}")
        if record["event"] == "pruned" and (record["through"], record["through_hash"]) == self.pruned_head:
            self.pruned_head = None
        elif record["event"] == "expiry":
            self.cutoff = max(self.cutoff, record["before"])
        elif record["event"] == "call" and call_id != record["action_id"]:
            self.last_deleted = max(self.last_deleted, (record["ts"], record["action_id"]))
            if record["status"] in OPEN:
                self.deleted_open.add(record["action_id"])
            else:
                self.deleted_open.discard(record["action_id"])
        elif record["event"] == "call":
            latest, stored, *searched = call
            recorded = [record[name] for name in ("digest", *_SEARCHED.values())]
            if (latest or 0) <= seq and [chain.digest(stored), *searched] != recorded:
                raise BrokenChain(f"the call {call_id} was changed, and differs from record {seq}")

    def finish(self) -> None:
        if self.pruned_head:
            raise BrokenChain(f"the records up to {self.pruned_head[0]} were deleted, but not by retention")
        if self.deleted_open:
            raise BrokenChain(f"the open call {min(self.deleted_open)} was deleted")
        if self.last_deleted[0] > self.cutoff:
            raise BrokenChain(f"the call {self.last_deleted[1]} was deleted, but not by retention")


class Audit:
    """Verifies, exports and prunes the audit chain. `chain.py` appends to it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def verify(self, earlier_head: str | None = None) -> ChainWalk:
        """Checks the whole chain, and starts again if it is pruned meanwhile. Raises BrokenChain.

        A chain that was rewritten whole is detected only with `earlier_head`, an audit hash that was saved elsewhere.
        """
        for _ in range(MAX_WALKS):
            oldest = await self._database.read(_first_seq)
            try:
                return await self._verify(earlier_head)
            except BrokenChain:
                if await self._database.read(_first_seq) == oldest:
                    raise
        raise ReachError("retention keeps pruning the chain while it is checked; try again later")

    async def _verify(self, earlier_head: str | None) -> ChainWalk:
        """One pass. It can fail falsely if a running gateway prunes records that it has yet to read."""
        walk = ChainWalk()
        while page := await self._database.read(lambda cursor: cursor.all(_WITH_CALLS, after=walk.seq)):
            for row in page:
                walk.take(*row)
                if earlier_head == walk.head:
                    earlier_head = None
        walk.finish()
        if earlier_head not in (None, chain.GENESIS):
            raise BrokenChain(
                "the given head is not in the chain: it was written anew or cut short, or has been pruned"
            )
        after = ""
        while page := await self._database.read(partial(_calls_after, after)):
            for after, is_unrecorded in page:
                if is_unrecorded:
                    raise BrokenChain(f"the call {after} has no record")
        return walk

    async def export(self, after: int = 0) -> AsyncIterator[str]:
        """Each record as a line of JSON, with `seq`, `prev` and `hash` put before its own fields."""
        seq = max(after - 1, 0)
        before = chain.GENESIS
        while page := await self._database.read(partial(_records_after, seq)):
            for seq, body, record_hash in page:
                if body and seq > after:
                    yield f'{{"seq":{seq},"prev":"{before}","hash":"{record_hash}",{body[1:]}'
                before = record_hash

    async def prune(self, before: float) -> None:
        """Deletes the oldest records. The hash of the last one stays, and a new `pruned` record confirms it."""
        cutoff = timestamp(before)

        def is_due(cursor: Cursor) -> bool:
            return any(body and _is_old(body, cutoff) for _, body, _ in cursor.all(_OLDEST, after=0))

        while await self._database.read(is_due) and await self._database.write(partial(_prune, cutoff)):
            pass


def _first_seq(cursor: Cursor) -> list[int]:
    return [row[0] for row in cursor.all(_OLDEST, after=0)[:1]]


def _calls_after(action_id: str, cursor: Cursor) -> list[Any]:
    return cursor.all(_CALLS, after=action_id)


def _records_after(seq: int, cursor: Cursor) -> list[Any]:
    return cursor.all(_PAGE, after=seq)


def _is_old(body: str, cutoff: str) -> bool:
    try:
        record = decode(body)
        return bool(record.get("kept_at", record["ts"]) < cutoff)
    except (ValueError, LookupError, AttributeError, TypeError):
        return False  # it stays, for `verify` to find


def _prune(cutoff: str, cursor: Cursor) -> bool:
    """Prunes one page. For a call that is still stored, the latest record is copied to the end of the chain."""
    last_pruned = None
    previous_hash = chain.GENESIS
    for seq, body, record_hash, call_id, latest_seq, *_ in cursor.all(_WITH_CALLS, after=0):
        if body:
            # A record that was changed stays, as evidence.
            if not _is_old(body, cutoff) or chain.digest(previous_hash + body) != record_hash:
                break
            if latest_seq == seq:
                cursor.run(_POINT, action=call_id, seq=chain.next_seq(cursor))
                chain.append(cursor, dumps({**decode(body), "kept_at": timestamp(time.time())}), call_id)
            last_pruned = (seq, record_hash)
        previous_hash = record_hash
    if last_pruned is None:
        return False
    through, through_hash = last_pruned
    chain.append_event(cursor, "pruned", through=through, through_hash=through_hash)
    cursor.run(_DROP, through=through)
    cursor.run(_EMPTY, through=through)
    return True
