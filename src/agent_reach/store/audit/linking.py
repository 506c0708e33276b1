"""Links the records of `audit_queue` into the chain after their commit, so that no write waits for the chain."""

from functools import partial

from sqlalchemy import exists, select, text

from agent_reach.store import chain
from agent_reach.store.audit_key import AuditKey, without_proof
from agent_reach.store.cursor import AuditRecord, Cursor
from agent_reach.store.database import Database
from agent_reach.store.tables import audit_queue, facts
from agent_reach.store.vouching import follow_upgrade

MAX_RECORDS = 2000
MAX_BYTES = 8 << 20

_TO_DO = select(select(audit_queue.c.id).exists(), exists().where(facts.c.name == "earlier_nodes"))
#: It ends at the last record of this process's key. One with a wrong key thus spoils no others' seals by looking.
_OLDEST = text(f"""
    SELECT id, action_id, body, seal FROM (
        SELECT *, sum(octet_length(body)) OVER (ORDER BY id) - octet_length(body) AS bytes_before FROM audit_queue
        WHERE id <= (
            SELECT max(id) FROM audit_queue
            WHERE split_part(seal, ':', 1) = ANY(CAST(:key_ids AS text[])) OR (seal IS NULL AND :unsealed_too)
        )
        ORDER BY id LIMIT {MAX_RECORDS}
    ) AS oldest WHERE bytes_before < {MAX_BYTES} ORDER BY id
""").bindparams(key_ids=None, unsealed_too=None)
_MOVE = text("""
    WITH taken AS (DELETE FROM audit_queue WHERE id = ANY(CAST(:ids AS bigint[])) RETURNING id, action_id, body)
    INSERT INTO audit (seq, action_id, body, hash, seal)
    SELECT seq, action_id, body, hash, seal FROM taken JOIN unnest(
        CAST(:ids AS bigint[]), CAST(:seqs AS bigint[]), CAST(:hashes AS text[]), CAST(:seals AS text[])
    ) AS link (id, seq, hash, seal) USING (id)
""").bindparams(ids=None, seqs=None, hashes=None, seals=None)


async def link_queued(database: Database) -> None:
    """Links what this process's key has queued so far, and what came before it."""
    has_queue, is_upgrading = await database.read(lambda cursor: cursor.first(_TO_DO))
    if not (has_queue or is_upgrading):
        return
    while await database.write(partial(_link_some, database.is_remote, bool(is_upgrading))):
        pass


def _link_some(is_remote: bool, is_upgrading: bool, cursor: Cursor) -> bool:
    """Gives whether more may wait."""
    cursor.lock("audit chain")
    key = cursor.audit_key
    queued = cursor.all(_OLDEST, key_ids=key.ids or [""], unsealed_too=is_upgrading) if is_remote else []
    if queued:
        links = chain.links(cursor, [AuditRecord(action_id, body) for _, action_id, body, _ in queued])
        cursor.run(
            _MOVE,
            ids=[row[0] for row in queued],
            seqs=[link["seq"] for link in links],
            hashes=[link["hash"] for link in links],
            seals=[
                _seal(key, link["seal"], body, seal) for link, (_, _, body, seal) in zip(links, queued, strict=True)
            ],
        )
    may_have_more = len(queued) == MAX_RECORDS or sum(len(row[2]) for row in queued) >= MAX_BYTES // 4
    if is_upgrading and not may_have_more:
        follow_upgrade(cursor)
    return may_have_more


def _seal(key: AuditKey, own: str, body: str, queued_seal: str | None) -> str:
    """Only a record that was queued under this key gets its seal. Any other keeps what `verify` must know of it."""
    verdict = key.check(b"queued", body, queued_seal)
    if verdict == "valid":
        return own
    if queued_seal is None:
        return ""
    return queued_seal if verdict == "forged" else without_proof(queued_seal)
