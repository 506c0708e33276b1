"""Makes audit records, and links them: a record's hash covers the one before, and its seal covers that hash."""

import time
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from sqlalchemy import select

from agent_reach.core.action import Action, timestamp
from agent_reach.core.jsontext import dumps
from agent_reach.store.cursor import AuditRecord, Cursor, Row, insert_into
from agent_reach.store.tables import audit

GENESIS = "0" * 64
HEAD = select(audit.c.seq, audit.c.hash).order_by(audit.c.seq.desc()).limit(1)
APPEND = insert_into(audit)
_WHEN_GIVEN = ("client", "roles", "session", "reason", "origin", "answered_by", "decision", "resolution", "error")


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def record_of(action: Action, stored: str) -> AuditRecord:
    """A call's audit record. It holds a digest of `stored`, the call's row body, so `verify` sees changes there."""
    record = {
        "ts": timestamp(action.updated_at),
        "event": "call",
        "action_id": action.action_id,
        "trace_id": action.trace_id,
        "tool": action.tool,
        "version": action.version,
        "status": action.status,
        "user": action.user,
        "agent": action.agent,
        "args": action.args,
        "digest": digest(stored),
    }
    for name in _WHEN_GIVEN:
        if value := getattr(action, name):
            record[name] = value
    return AuditRecord(action.action_id, dumps(record))


def append_event(cursor: Cursor, event: str, **facts: Any) -> None:
    """Adds a record of something other than a call. It commits with the cursor's transaction."""
    cursor.records.append(AuditRecord(None, dumps({"ts": timestamp(time.time()), "event": event, **facts})))


def head_of(cursor: Cursor) -> tuple[int, str]:
    """The number and the hash of the last record."""
    return cursor.first(HEAD) or (0, GENESIS)


def links(cursor: Cursor, records: Iterable[AuditRecord]) -> list[Row]:
    """The rows that would continue the chain with these records. No other transaction may be adding to it."""
    seq, record_hash = head_of(cursor)
    rows = []
    for action_id, body in records:
        seq += 1
        record_hash = digest(record_hash + body)
        seal = cursor.audit_key.seal(b"link", record_hash)
        rows.append({"seq": seq, "action_id": action_id, "body": body, "hash": record_hash, "seal": seal})
    return rows
