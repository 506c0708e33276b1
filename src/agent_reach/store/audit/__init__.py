"""Checks and exports the audit chain. `chain.py` makes its records."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from agent_reach.core.errors import ReachError
from agent_reach.store import chain
from agent_reach.store.audit.linking import Linker
from agent_reach.store.audit.queries import RECORDS
from agent_reach.store.audit.walk import BrokenChain, ChainWalk, walk_chain
from agent_reach.store.cursor import Cursor
from agent_reach.store.database import Database
from agent_reach.store.vouching import vouch_for


class Audit:
    """The commands on the audit chain."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._linker = Linker(database)

    async def verify(self, earlier_head: str | None = None) -> ChainWalk:
        """Checks the whole chain, as it stood at one moment. Raises BrokenChain.

        The loss of its newest records is detected only with `earlier_head`, an audit hash that was saved elsewhere.
        """
        walk = await self._walk(earlier_head)
        if walk.first_doubt and not self._database.audit_key.ids:
            raise ReachError("the audit chain cannot be checked without the gateway's secret key; set REACH_SECRET_KEY")
        if walk.first_doubt:
            raise BrokenChain(walk.first_doubt)
        return walk

    async def seal(self, head: str) -> int:
        """Vouches for the records up to this audit hash, whichever key they were written under. Gives its seq."""
        seq = (await self._walk(head)).earlier_seq

        def work(cursor: Cursor) -> None:
            cursor.lock("audit chain")
            vouch_for(cursor, seq, head)
            chain.append_event(cursor, "sealed", through=seq, through_hash=head)

        await self._database.write(work)
        await self._linker.link_queued()
        return seq

    async def export(self, after: int = 0) -> AsyncIterator[str]:
        """Each record as a line of JSON, with `seq`, `prev` and `hash` put before its own fields."""
        await self._linker.link_queued()
        seq = max(after - 1, 0)
        before = chain.GENESIS
        while page := await self._database.read(partial(_records_after, seq)):
            for seq, body, record_hash, _ in page:
                if body and seq > after:
                    yield f'{{"seq":{seq},"prev":"{before}","hash":"{record_hash}",{body[1:]}'
                before = record_hash

    async def _walk(self, earlier_head: str | None) -> ChainWalk:
        await self._linker.link_queued()
        return await self._database.scan(partial(walk_chain, self._database.is_remote, earlier_head))


def _records_after(seq: int, cursor: Cursor) -> list[Any]:
    return cursor.all(RECORDS, after=seq)
