"""One check of the audit chain, from its oldest record on, and of each audited call against its latest record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import except_, select, text

from agent_reach.core.action import OPEN
from agent_reach.core.errors import ReachError
from agent_reach.core.jsontext import decode
from agent_reach.store import chain
from agent_reach.store.audit.queries import QUEUED_WITH_CALLS, SEARCHED, WITH_CALLS
from agent_reach.store.audit.trust import Standing, Trust
from agent_reach.store.cursor import Cursor
from agent_reach.store.tables import actions, audit, audit_queue

_UNRECORDED = except_(
    select(actions.c.id).where(actions.c.audited == 1), select(audit.c.action_id), select(audit_queue.c.action_id)
).limit(1)
#: On PostgreSQL, a call's record that comes again after another of its records: a copy that was queued anew.
_REPLAYED = text("""
    SELECT last_seq FROM (
        SELECT action_id, min(seq) AS first_seq, max(seq) AS last_seq FROM audit WHERE action_id IS NOT NULL
        GROUP BY action_id, sha256(convert_to(body, 'UTF8')) HAVING count(*) > 1
    ) AS repeated WHERE EXISTS (
        SELECT FROM audit AS other, audit AS copy
        WHERE other.seq BETWEEN first_seq AND last_seq AND other.action_id = repeated.action_id
        AND copy.seq = last_seq AND other.body <> copy.body
    ) ORDER BY last_seq DESC LIMIT 1
""")
_BEFORE_ALL = -(1 << 63)


class BrokenChain(ReachError):
    """The audit chain, or a call that it covers, has been tampered with."""


@dataclass(slots=True)
class ChainWalk:
    """The state of one check. Its methods raise BrokenChain."""

    trust: Trust
    seq: int = 0
    head: str = chain.GENESIS
    records: int = 0
    #: The number of the record whose hash was given as an earlier head.
    earlier_seq: int = 0
    #: How many records only another node's key could check.
    unchecked: int = 0
    #: The first problem that may have an honest cause, and that `audit seal` can therefore accept.
    first_doubt: str = ""
    #: The number and hash at which a pruned chain begins, until a `pruned` record confirms them.
    pruned_head: tuple[int, str] | None = None
    #: Retention has said that it deletes calls up to this time.
    cutoff: str = ""
    #: The time and the id of the latest call that is gone.
    last_deleted: tuple[str, str] = ("", "")
    #: The calls that are gone, and that were open when last heard of. Retention deletes no such call.
    deleted_open: set[str] = field(default_factory=set)
    #: The calls that differ from their latest record so far, with its number.
    differing: dict[str, int] = field(default_factory=dict)

    def take(self, seq: int, body: str, record_hash: str, seal: str | None, call_id: str | None, *call: Any) -> None:
        if seq > 0 and not (body or self.seq or call_id):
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
        self._check_seal(seq, self.trust.of_record(seq, record_hash, seal))
        self._check_record(seq, body, call_id, call)

    def take_queued(self, seq: int, body: str, seal: str | None, call_id: str | None, *call: Any) -> None:
        """A record that is not linked yet. `seq` is the number that it would get."""
        self._check_seal(seq, self.trust.of(b"queued", body, seal))
        self._check_record(seq, body, call_id, call)

    def doubt(self, seq: int, problem: str) -> None:
        if not (self.first_doubt or self.trust.vouches_for(seq)):
            self.first_doubt = f"record {seq} {problem}"

    def finish(self) -> None:
        if self.pruned_head:
            raise BrokenChain(f"the records up to {self.pruned_head[0]} were deleted, but not by retention")
        if self.trust.lost_seq:
            raise BrokenChain(f"the records up to {self.trust.lost_seq} were written anew or cut short")
        for call_id, seq in self.differing.items():
            raise BrokenChain(f"the call {call_id} was changed, and differs from record {seq}")
        if self.deleted_open:
            raise BrokenChain(f"the open call {min(self.deleted_open)} was deleted")
        if self.last_deleted[0] > self.cutoff:
            raise BrokenChain(f"the call {self.last_deleted[1]} was deleted, but not by retention")

    def _check_seal(self, seq: int, standing: Standing) -> None:
        if standing == "forged":
            raise BrokenChain(f"record {seq} was changed, and its seal does not fit")
        if standing == "unchecked":
            self.unchecked += 1
        elif standing == "foreign":
            self.doubt(
                seq,
                "lacks this secret key's seal, so it was forged or written under another key;"
                " set the gateway's REACH_SECRET_KEY here, or see `audit seal --help` if the key has changed",
            )

    def _check_record(self, seq: int, body: str, call_id: str | None, call: Sequence[Any]) -> None:
        try:
            self._compare(seq, decode(body), call_id, call)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BrokenChain(f"record {seq} was changed, and cannot be read") from None

    def _compare(self, seq: int, record: dict[str, Any], call_id: str | None, call: Sequence[Any]) -> None:
        """Compares a record with the stored call that it is about, and notes what retention has deleted."""
        if call_id and (record["event"], record.get("action_id")) != ("call", call_id):
            raise BrokenChain(f"record {seq} was changed, to stand for the call {call_id}")
        if record["event"] == "pruned" and (record["through"], record["through_hash"]) == self.pruned_head:
            self.pruned_head = None
        elif record["event"] == "records_lost":
            self.doubt(seq, f"tells that a running node saw the chain cut short before record {record['through']}")
        elif record["event"] == "expiry":
            self.cutoff = max(self.cutoff, record["before"])
        elif record["event"] == "call" and not call_id:
            self.last_deleted = max(self.last_deleted, (record["ts"], record["action_id"]))
            if record["status"] in OPEN:
                self.deleted_open.add(record["action_id"])
            else:
                self.deleted_open.discard(record["action_id"])
        elif call_id and is_of(record, call):
            self.differing.pop(call_id, None)
        elif call_id:
            self.differing[call_id] = seq


def is_of(record: dict[str, Any], call: Sequence[Any]) -> bool:
    """Whether a call's record tells of it as it is stored. `call` is its body, and then the columns of SEARCHED."""
    stored, *searched = call
    return searched == [record[name] for name in SEARCHED.values()] and chain.digest(stored) == record["digest"]


def walk_chain(is_remote: bool, earlier_head: str | None, cursor: Cursor) -> ChainWalk:
    """The cursor must see one moment of the store."""
    walk = ChainWalk(Trust(cursor, is_remote))
    while page := cursor.all(WITH_CALLS, after=walk.seq or _BEFORE_ALL):
        for row in page:
            walk.take(*row)
            if walk.head == earlier_head:
                walk.earlier_seq = walk.seq
    seq = walk.seq
    after = _BEFORE_ALL
    while page := cursor.all(QUEUED_WITH_CALLS, after=after):
        for after, *row in page:  # noqa: B007
            seq += 1
            walk.take_queued(seq, *row)
    walk.finish()
    if not walk.earlier_seq and earlier_head not in (None, chain.GENESIS):
        raise BrokenChain("the given head is not in the chain: it was written anew or cut short, or has been pruned")
    if is_remote and (replayed := cursor.first(_REPLAYED)):
        walk.doubt(replayed[0], "repeats an earlier record of its call")
    if unrecorded := cursor.first(_UNRECORDED):
        raise BrokenChain(f"the call {unrecorded[0]} has no record")
    return walk
