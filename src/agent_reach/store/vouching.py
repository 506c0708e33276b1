"""Vouches for audit records that lack this key's seal: those from before the chain had a key, or from another key.

One sealed fact names the last such record by its hash, which covers all before it.
"""

import time
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from agent_reach.core.jsontext import decoder, dumps
from agent_reach.store import chain
from agent_reach.store.audit_key import AuditKey
from agent_reach.store.cursor import Cursor, Row, insert_into
from agent_reach.store.leases import ALL_LEASES, Lease
from agent_reach.store.tables import facts

#: For how long after an upgrade the nodes that were running then may go on writing.
UPGRADE_S = 24 * 3600

_STORED = select(facts.c.value).where(facts.c.name == "audit_vouched")
_PUT = insert_into(facts)
#: Without this row, the triggers of migration 0013 refuse a record that has no seal.
_EARLIER_NODES = {"name": "earlier_nodes", "value": ""}
_SHUT_OUT = facts.delete().where(facts.c.name == "earlier_nodes")


class Vouch(msgspec.Struct):
    """The chain up to the record `seq` was taken as it stood, at the time `at`."""

    seq: int
    hash: str
    at: float
    #: The leases of the nodes of an earlier release that may still be writing, until `until`.
    earlier_nodes: list[str] = []
    until: float = 0

    @property
    def is_upgrading(self) -> bool:
        return bool(self.earlier_nodes) and time.time() < self.until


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
    nodes = sorted(Lease().living_among(connection.execute(ALL_LEASES)))
    vouch = Vouch(seq, head, now, nodes, now + UPGRADE_S)
    connection.execute(facts.insert(), [_row(vouch, audit_key), *([_EARLIER_NODES] if nodes else [])])


def vouch_for(cursor: Cursor, seq: int, head: str) -> None:
    """Vouches for the chain up to this record. An upgrade that is under way goes on."""
    before = own_vouch(cursor) or Vouch(seq, head, 0)
    cursor.put(_PUT, _row(Vouch(seq, head, time.time(), before.earlier_nodes, before.until), cursor.audit_key))


def follow_upgrade(cursor: Cursor) -> None:
    """Vouches for what the earlier nodes have added, and shuts them out once all are gone or their time is over.

    All their records must have been linked. They add none meanwhile, since they write only while nobody else does.
    """
    vouch = own_vouch(cursor)
    if vouch is None or not vouch.earlier_nodes:
        return
    now = time.time()
    if vouch.is_upgrading:
        vouch.seq, vouch.hash = chain.head_of(cursor)
        vouch.at = now
    if now > vouch.until - 60 or Lease().living(cursor).isdisjoint(vouch.earlier_nodes):
        vouch.earlier_nodes = []
        cursor.run(_SHUT_OUT)
    cursor.put(_PUT, _row(vouch, cursor.audit_key))


def _row(vouch: Vouch, audit_key: AuditKey) -> Row:
    text = dumps(vouch)
    return {"name": "audit_vouched", "value": f"{audit_key.seal(b'vouch', text)} {text}"}
