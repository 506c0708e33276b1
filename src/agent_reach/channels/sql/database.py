"""Runs one statement in one transaction, and classifies each failure as not sent, refused or unanswered."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from agent_reach.channels.base import Request
from agent_reach.channels.sql.address import SqlAddress
from agent_reach.channels.sql.connection import DatabaseError, Layout, Statement, Table, Terms
from agent_reach.channels.sql.pool import BRIEF_S, BorrowedConnection, Exhausted, SqlPool
from agent_reach.channels.sql.rows import Rows
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument, Failure, NotSent, Refused, Unanswered


class SqlDatabase:
    """A tool's access to its database, through the shared pool."""

    def __init__(self, address: SqlAddress, pool: SqlPool, say: Translator) -> None:
        self.dialect = address.dialect
        self._label = address.label
        self._pool = pool
        self._say = say

    async def read(self, statement: Statement, rows: Rows, request: Request) -> None:
        async with self.transaction(Terms(False, time.monotonic() + request.connect_timeout)) as lease:
            try:
                await lease.do(lease.connection.run(statement, rows))
            except DatabaseError as error:
                if statement.reached and error.kind == "statement":
                    raise BadArgument(self._say("sql_rejected", why=error)) from None
                raise self._failure(Unanswered if error.kind == "lost" else Refused, error) from None

    async def write(
        self, statement: Statement, words: Sequence[str], rows: Rows, request: Request, deadline: float
    ) -> None:
        """Runs and commits a write. It stops the statement at `deadline`, in time to report that nothing happened."""
        terms = Terms(True, deadline)
        async with self.transaction(terms) as lease:
            undoable = True
            try:
                async with asyncio.timeout(terms.left_ms / 1000):
                    undoable = await lease.do(lease.connection.can_undo(words))
                    await lease.do(lease.connection.run(statement, rows))
            except TimeoutError:
                late = self._say("timeout", seconds=request.timeout)
                raise (Refused if undoable else Unanswered)("timeout", late, transient=True) from None
            except DatabaseError as error:
                if error.kind != "lost":
                    undoable = await _undo(lease, words, error)
                raise self._failure(Refused if undoable else Unanswered, error) from None
            try:
                await lease.commit()
            except DatabaseError as error:
                raise self._failure(Refused if undoable and error.kind != "lost" else Unanswered, error) from None

    async def layout(self, table: Table, deadline: float) -> Layout:
        """Raises NotSent, since it is asked before the statement is made."""
        terms = Terms(False, deadline)
        async with self.transaction(terms) as lease:
            try:
                async with asyncio.timeout(terms.left_ms / 1000):
                    return await lease.do(lease.connection.layout(table))
            except TimeoutError:
                raise NotSent("unreachable", self._say("unreachable", host=self._label), transient=True) from None
            except DatabaseError as error:
                raise self._failure(NotSent, error) from None

    @asynccontextmanager
    async def transaction(self, terms: Terms) -> AsyncIterator[BorrowedConnection]:
        """Entering raises NotSent."""
        unreachable = self._say("unreachable", host=self._label)
        async with AsyncExitStack() as stack:
            try:
                lease = await stack.enter_async_context(self._pool.transaction(terms))
            except Exhausted:
                raise NotSent("busy", self._say("sql_exhausted"), busy=True) from None
            except TimeoutError:
                raise NotSent("unreachable", unreachable, transient=True) from None
            except DatabaseError as error:
                why = self._say("note", text=unreachable, note=error)
                raise NotSent("unreachable", why, transient=error.kind in ("lost", "passing")) from None
            yield lease

    def _failure(self, kind: type[Failure], error: DatabaseError) -> Failure:
        message = self._say("connection_lost") if error.code == "connection_lost" else str(error)[:2000]
        if error.code in ("25006", "1792", "SQLITE_READONLY") and "read" in message.lower():
            message = self._say("sql_read_only", why=message)
        return kind(error.code, message, transient=error.kind in ("lost", "passing"))


async def _undo(lease: BorrowedConnection, words: Sequence[str], error: DatabaseError) -> bool:
    try:
        async with asyncio.timeout(BRIEF_S):
            return await lease.do(lease.connection.undo(words, error))
    except (DatabaseError, TimeoutError):
        return False
