"""Records that need not be on disk before their answer: reads, refusals and trace events."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

from sqlalchemy import Insert

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.cursor import Cursor
from agent_reach.store.database import Database

log = logging.getLogger("agent_reach")
DELAY_S = 0.05
MAX_BYTES = 128 << 20
#: A statement, or a function for rows that need more than one.
Inserter = Insert | Callable[[Cursor, dict[str, Any]], None]
Batch = dict[Inserter, list[dict[str, Any]]]
Sizes = Counter[bool]


class WriteBuffer:
    """A buffer that gathers rows for 50 ms and inserts them together.

    While the store is unavailable it holds a bounded amount, and then drops the rest, but never an audit record.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._batch: Batch = {}
        #: The bytes in the batch, and all that are not yet stored, by whether they are of audit records.
        self._in_batch: Sizes = Counter()
        self._held: Sizes = Counter()
        self._dropped = 0
        self._timer: asyncio.TimerHandle | None = None
        self._writing: set[asyncio.Future[None]] = set()
        self._closed = False

    @property
    def is_full_of_audit(self) -> bool:
        """Whether audit records fill the buffer. A request that would add one must then be refused."""
        return self._held[True] > MAX_BYTES

    def add(self, insert: Inserter, row: dict[str, Any], size: int, *, is_audit: bool = False) -> None:
        if not is_audit and self._held[False] > MAX_BYTES:
            self._dropped += 1
            return
        self._batch.setdefault(insert, []).append(row)
        self._in_batch[is_audit] += size
        self._held[is_audit] += size
        self._schedule(DELAY_S)

    async def flush(self) -> None:
        """Returns once all that was added is stored, or has failed to be."""
        self._send()
        if self._writing:
            await asyncio.wait(self._writing)

    async def close(self) -> None:
        self._closed = True
        await self.flush()

    def _schedule(self, delay: float) -> None:
        if self._timer is None and not self._closed:
            self._timer = asyncio.get_running_loop().call_later(delay, self._send)

    def _send(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch = self._batch
        size = self._in_batch
        self._batch = {}
        self._in_batch = Counter()
        self._timer = None
        if not batch:
            return

        def insert_all(cursor: Cursor) -> None:
            for insert, rows in batch.items():
                if isinstance(insert, Insert):
                    cursor.insert_new(insert, rows)  # a commit that seemed to fail may have gone through
                else:
                    for row in rows:
                        insert(cursor, row)

        try:
            writing = self._database.write(insert_all)
        except StoreUnavailable as error:
            self._keep(batch, size, error)
        else:
            self._writing.add(writing)
            writing.add_done_callback(lambda done: self._written(done, batch, size))

    def _written(self, done: asyncio.Future[None], batch: Batch, size: Sizes) -> None:
        self._writing.discard(done)
        if error := done.exception():
            self._keep(batch, size, error)
            return
        self._held -= size
        if self._dropped:
            log.error("%d records of reads were dropped while the store was unavailable", self._dropped)
            self._dropped = 0

    def _keep(self, batch: Batch, size: Sizes, error: BaseException) -> None:
        log.error("records could not be stored: %s", error)
        if not isinstance(error, StoreUnavailable):
            self._held -= size
            return
        for insert, rows in batch.items():
            self._batch.setdefault(insert, []).extend(rows)
        self._in_batch += size
        self._schedule(1)
