"""Links the records of `audit_queue` into the chain after their commit, so that no write waits for the chain."""

from functools import partial
from typing import NamedTuple

from sqlalchemy import exists, select, text

from agent_reach.store import chain
from agent_reach.store.audit.queries import FIRST_FROM
from agent_reach.store.audit_key import OF_SHARED_KEY, AuditKey, without_proof
from agent_reach.store.cursor import AuditRecord, Cursor
from agent_reach.store.database import Database
from agent_reach.store.tables import audit_queue, facts
from agent_reach.store.vouching import follow_upgrade

MAX_RECORDS = 2000
MAX_BYTES = 8 << 20

_TO_DO = select(select(audit_queue.c.id).exists(), exists().where(facts.c.name == "earlier_nodes"))
#: It ends at the last record of this process's key, so that one with a wrong key spoils no seals by looking. One that
#: was given no key also ends before the first record of a node that was.
_OLDEST = text(f"""
    SELECT id, action_id, body, seal FROM (
        SELECT *, sum(octet_length(body)) OVER (ORDER BY id) - octet_length(body) AS bytes_before FROM audit_queue
        WHERE id <= (
            SELECT max(id) FROM audit_queue
            WHERE split_part(seal, ':', 1) = ANY(CAST(:key_ids AS text[])) OR (seal IS NULL AND :unsealed_too)
        ) AND (:is_shared OR id < ALL (SELECT id FROM audit_queue WHERE strpos(seal, :of_shared_key) > 0))
        ORDER BY id LIMIT {MAX_RECORDS}
    ) AS oldest WHERE bytes_before < {MAX_BYTES} ORDER BY id
""").bindparams(key_ids=None, unsealed_too=None, is_shared=None, of_shared_key=OF_SHARED_KEY)
_MOVE = text("""
    WITH taken AS (DELETE FROM audit_queue WHERE id = ANY(CAST(:ids AS bigint[])) RETURNING id, action_id, body)
    INSERT INTO audit (seq, action_id, body, hash, seal)
    SELECT seq, action_id, body, hash, seal FROM taken JOIN unnest(
        CAST(:ids AS bigint[]), CAST(:seqs AS bigint[]), CAST(:hashes AS text[]), CAST(:seals AS text[])
    ) AS link (id, seq, hash, seal) USING (id)
""").bindparams(ids=None, seqs=None, hashes=None, seals=None)


class _Step(NamedTuple):
    """What one transaction of linking left behind."""

    head: tuple[int, str]
    may_have_more: bool


class Linker:
    """One process's part in linking. What it remembers of the store cannot be undone by editing the store."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._head = (0, chain.GENESIS)
        self._has_seen_upgrade_end = False

    async def link_queued(self) -> None:
        """Links what this process's key has queued so far, and what came before it."""
        has_queue, is_upgrading = await self._database.read(lambda cursor: cursor.first(_TO_DO))
        self._has_seen_upgrade_end |= not is_upgrading
        has_more = has_queue or is_upgrading
        while has_more:
            self._head, has_more = await self._database.write(partial(self._link_some, bool(is_upgrading)))

    def _link_some(self, is_upgrading: bool, cursor: Cursor) -> _Step:
        cursor.lock("audit chain")
        key = cursor.audit_key
        self._report_any_cut(cursor)
        whose = {"key_ids": key.ids or [""], "is_shared": key.is_shared, "unsealed_too": is_upgrading}
        queued = cursor.all(_OLDEST, **whose) if self._database.is_remote else []
        if queued:
            _link(cursor, queued)
        may_have_more = len(queued) == MAX_RECORDS or sum(len(row[2]) for row in queued) >= MAX_BYTES // 4
        if is_upgrading and not may_have_more:
            follow_upgrade(cursor, is_over=self._has_seen_upgrade_end)
        return _Step(chain.head_of(cursor), may_have_more)

    def _report_any_cut(self, cursor: Cursor) -> None:
        """Copies of queued records could otherwise be queued again after a cut, with one left out."""
        seq, record_hash = self._head
        found_seq, found_hash = cursor.first(FIRST_FROM, seq=seq) or (0, "")
        if seq and found_seq <= seq and found_hash != record_hash:
            chain.append_event(cursor, "records_lost", through=seq, through_hash=record_hash)


def _link(cursor: Cursor, queued: list[tuple[int, str | None, str, str | None]]) -> None:
    links = chain.links(cursor, [AuditRecord(action_id, body) for _, action_id, body, _ in queued])
    pairs = zip(links, queued, strict=True)
    cursor.run(
        _MOVE,
        ids=[row[0] for row in queued],
        seqs=[link["seq"] for link in links],
        hashes=[link["hash"] for link in links],
        seals=[_seal(cursor.audit_key, link["seal"], body, seal) for link, (_, _, body, seal) in pairs],
    )


def _seal(key: AuditKey, own: str, body: str, queued_seal: str | None) -> str:
    """Only a record that was queued under this key gets its seal. Any other keeps what `verify` must know of it."""
    verdict = key.check(b"queued", body, queued_seal)
    if verdict == "valid":
        return own
    if queued_seal is None:
        return ""
    return queued_seal if verdict == "forged" else without_proof(queued_seal)
