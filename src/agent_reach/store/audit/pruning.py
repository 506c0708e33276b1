"""Deletes the oldest audit records. The hash of the last one stays, and a new `pruned` record confirms it."""

import time
from functools import partial

from sqlalchemy import select

from agent_reach.core.action import timestamp
from agent_reach.core.jsontext import decode, dumps
from agent_reach.store import chain
from agent_reach.store.audit.queries import WITH_CALLS
from agent_reach.store.audit.trust import Trust
from agent_reach.store.audit.walk import is_of
from agent_reach.store.cursor import AuditRecord, Cursor, param
from agent_reach.store.database import Database
from agent_reach.store.tables import actions, audit

_OLDEST = select(audit.c.body).where(audit.c.seq > 0).order_by(audit.c.seq).limit(2)
_DROP = audit.delete().where(audit.c.seq < param("through"))
_EMPTY = audit.update().where(audit.c.seq == param("through")).values(body="", action_id=None)
#: It holds the call's row, so that no later record of the call can come before the copy.
_HOLD_IF_UNCHANGED = (
    actions.update().where(actions.c.id == param("action"), actions.c.body == param("stored")).values(audit_seq=None)
)


async def prune_chain(database: Database, before: float) -> None:
    cutoff = timestamp(before)

    def is_due(cursor: Cursor) -> bool:
        return any(body and _is_old(body, cutoff) for (body,) in cursor.all(_OLDEST))

    while await database.read(is_due) and await database.write(partial(_prune, cutoff, database.is_remote)):
        pass


def _is_old(body: str, cutoff: str) -> bool:
    try:
        record = decode(body)
        return bool(record.get("kept_at", record["ts"]) < cutoff)
    except (ValueError, LookupError, AttributeError, TypeError):
        return False  # it stays, for `verify` to find


def _prune(cutoff: str, is_remote: bool, cursor: Cursor) -> bool:
    """Prunes one page. For a call that is still stored, the latest record is copied to the end of the chain."""
    cursor.lock("audit pruning")
    trust = Trust(cursor, is_remote)
    last_pruned = None
    previous_hash = chain.GENESIS
    for seq, body, record_hash, seal, call_id, *call in cursor.all(WITH_CALLS, after=0):
        if body:
            is_whole = chain.digest(previous_hash + body) == record_hash
            is_sealed = trust.of_record(seq, record_hash, seal) in ("valid", "unchecked")
            if not (is_whole and is_sealed and _is_old(body, cutoff)):  # a record that was changed stays, as evidence
                break
            record = decode(body)
            if call_id and record.get("action_id") == call_id and is_of(record, call):
                copy = AuditRecord(call_id, dumps({**record, "kept_at": timestamp(time.time())}))
                cursor.attempt(_HOLD_IF_UNCHANGED, {"action": call_id, "stored": call[0]}, (), copy)
            last_pruned = (seq, record_hash)
        previous_hash = record_hash
    if last_pruned is None:
        return False
    through, through_hash = last_pruned
    chain.append_event(cursor, "pruned", through=through, through_hash=through_hash)
    cursor.run(_DROP, through=through)
    cursor.run(_EMPTY, through=through)
    return True
