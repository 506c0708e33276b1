"""Vouches for audit records that lack this key's seal: those from before the chain had a key, or from another key.

One sealed fact names the last such record by its hash, which covers all before it.
"""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from agent_reach.core.jsontext import decoder, dumps
from agent_reach.store import chain
from agent_reach.store.audit_key import AuditKey
from agent_reach.store.cursor import Cursor, Row, insert_into
from agent_reach.store.leases import ALL_LEASES, PREFIX, Lease
from agent_reach.store.tables import facts

#: For how long after an upgrade the nodes that were running then may go on writing.
UPGRADE_S = 24 * 3600
#: In which their last records are vouched for.
_GRACE_S = 60

_STORED = select(facts.c.value).where(facts.c.name == "audit_vouched")
_PUT = insert_into(facts)
#: This fact holds `Vouch.until`. Without it, or later, the triggers of migration 0013 refuse a record with no seal.
_SHUT_OUT = facts.delete().where(facts.c.name == "earlier_nodes")


class Vouch(msgspec.Struct):
    """The chain up to the record `seq` was taken as it stood, at the time `at`."""

    seq: int
    hash: str
    at: float
    #: Until when nodes of an earlier release may write.
    until: float = 0

    @property
    def is_upgrading(self) -> bool:
        return time.time() < self.until + _GRACE_S


class StoredVouch(NamedTuple):
    """A vouch as it is stored: its JSON, after its seal and a space."""

    seal: str
    text: str

    def load(self) -> Vouch:
        return decoder(Vouch)(self.text)


def stored_vouch(cursor: Cursor) -> StoredVouch | None:
    found = cursor.first(_STORED)
    if found is None:
        return None
    seal, _, text = found[0].partition(" ")
    return StoredVouch(seal, text)


def own_vouch(cursor: Cursor) -> Vouch | None:
    """The vouch, if it bears this key's seal."""
    stored = stored_vouch(cursor)
    is_valid = stored and cursor.audit_key.check(b"vouch", stored.text, stored.seal) == "valid"
    return stored.load() if stored and is_valid else None


def vouch_at_upgrade(connection: Connection, audit_key: AuditKey) -> None:
    """In the transaction that migrates a store whose chain has no key."""
    seq, head = connection.execute(chain.HEAD).first() or (0, chain.GENESIS)
    now = time.time()
    vouch = Vouch(seq, head, now)
    if _has_earlier_node(connection.execute(ALL_LEASES)):
        vouch.until = now + UPGRADE_S
        connection.execute(facts.insert(), {"name": "earlier_nodes", "value": str(int(vouch.until))})
    connection.execute(facts.insert(), _row(vouch, audit_key))


def vouch_for(cursor: Cursor, seq: int, head: str) -> None:
    """Vouches for the chain up to this record. An upgrade that is under way goes on."""
    before = own_vouch(cursor)
    cursor.put(_PUT, _row(Vouch(seq, head, time.time(), before.until if before else 0), cursor.audit_key))


def follow_upgrade(cursor: Cursor, *, is_over: bool) -> None:
    """Vouches for what the earlier nodes have added, and shuts them out once all are gone or their time is over.

    All their records must have been linked. They add none meanwhile, since they write only while nobody else does.
    A process that has seen the upgrade end says `is_over`: the vouch is then an old one that was put back.
    """
    vouch = own_vouch(cursor)
    now = time.time()
    if vouch is None:  # it was made under another key
        cursor.run(_SHUT_OUT.where(facts.c.value < str(int(now))))
        return
    if vouch.is_upgrading and not is_over:
        vouch.seq, vouch.hash = chain.head_of(cursor)
        vouch.at = now
    if is_over or now > vouch.until or not _has_earlier_node(cursor.all(ALL_LEASES)):
        vouch.until = 0
        cursor.run(_SHUT_OUT)
    cursor.put(_PUT, _row(vouch, cursor.audit_key))


def _has_earlier_node(leases: Iterable[Any]) -> bool:
    return any(not lease.startswith(PREFIX) for lease in Lease().living_among(leases))


def _row(vouch: Vouch, audit_key: AuditKey) -> Row:
    text = dumps(vouch)
    return {"name": "audit_vouched", "value": f"{audit_key.seal(b'vouch', text)} {text}"}
