"""Runs one statement in one transaction, and classifies each failure as not sent, refused or unanswered."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from agent_reach.channels.base import Request
from agent_reach.channels.sql.address import SqlAddress
from agent_reach.channels.sql.connection import DatabaseError, Statement, Table, TableLayout, TransactionSpec
from agent_reach.channels.sql.pool import BRIEF_S, BorrowedConnection, PoolExhausted, SqlPool
from agent_reach.channels.sql.rows import ResultRows
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument, Failure, NotSent, Refused, Unanswered


class SqlDatabase:
    """A tool's access to its database, through the shared pool."""

    def __init__(self, address: SqlAddress, pool: SqlPool, say: Translator) -> None:
        self.dialect = address.dialect
        self._label = address.label
        self._pool = pool
        self._say = say

    async def read(self, statement: Statement, rows: ResultRows, request: Request) -> None:
        async with self.transaction(TransactionSpec(False, time.monotonic() + request.connect_timeout)) as borrowed:
            try:
                await borrowed.run_step(borrowed.connection.run(statement, rows))
            except DatabaseError as error:
                if statement.references and error.kind == "statement":
                    raise BadArgument(self._say("sql_rejected", why=error)) from None
                raise self._failure(Unanswered if error.kind == "lost" else Refused, error) from None

    async def write(
        self, statement: Statement, words: Sequence[str], rows: ResultRows, request: Request, deadline: float
    ) -> None:
        """Runs and commits a write. It stops the statement at `deadline`, in time to report that nothing happened."""
        spec = TransactionSpec(True, deadline)
        async with self.transaction(spec) as borrowed:
            undoable = True
            try:
                async with asyncio.timeout(spec.left_ms / 1000):
                    undoable = await borrowed.run_step(borrowed.connection.can_undo(words))
                    await borrowed.run_step(borrowed.connection.run(statement, rows))
            except TimeoutError:
                late = self._say("timeout", seconds=request.timeout)
                raise (Refused if undoable else Unanswered)("timeout", late, transient=True) from None
            except DatabaseError as error:
                if error.kind != "lost":
                    undoable = await _undo(borrowed, words, error)
                raise self._failed_write(Refused if undoable else Unanswered, error, borrowed) from None
            try:
                await borrowed.commit()
            except DatabaseError as error:
                kind = Refused if undoable and error.kind != "lost" else Unanswered
                raise self._failed_write(kind, error, borrowed) from None

    async def layout(self, table: Table, deadline: float) -> TableLayout:
        """Raises NotSent, since it is asked before the statement is made."""
        spec = TransactionSpec(False, deadline)
        async with self.transaction(spec) as borrowed:
            try:
                async with asyncio.timeout(spec.left_ms / 1000):
                    return await borrowed.run_step(borrowed.connection.layout(table))
            except TimeoutError:
                raise NotSent("unreachable", self._say("unreachable", host=self._label), transient=True) from None
            except DatabaseError as error:
                raise self._failure(NotSent, error) from None

    @asynccontextmanager
    async def transaction(self, spec: TransactionSpec) -> AsyncIterator[BorrowedConnection]:
        """Entering raises NotSent."""
        unreachable = self._say("unreachable", host=self._label)
        async with AsyncExitStack() as stack:
            try:
                borrowed = await stack.enter_async_context(self._pool.transaction(spec))
            except PoolExhausted:
                raise NotSent("busy", self._say("sql_exhausted"), busy=True) from None
            except TimeoutError:
                raise NotSent("unreachable", unreachable, transient=True) from None
            except DatabaseError as error:
                why = self._say("note", text=unreachable, note=error)
                raise NotSent("unreachable", why, transient=error.kind in ("lost", "transient")) from None
            yield borrowed

    def _failed_write(self, kind: type[Failure], error: DatabaseError, borrowed: BorrowedConnection) -> Failure:
        if not error.read_only:
            return self._failure(kind, error)
        self._pool.leave_server(borrowed)
        return kind(error.code, self._say("sql_replica", why=str(error)[:2000]), transient=True)

    def _failure(self, kind: type[Failure], error: DatabaseError) -> Failure:
        message = self._say("connection_lost") if error.code == "connection_lost" else str(error)[:2000]
        if error.code in ("25006", "1792", "SQLITE_READONLY") and "read" in message.lower():
            message = self._say("sql_read_only", why=message)
        return kind(error.code, message, transient=error.kind in ("lost", "transient"))


async def _undo(borrowed: BorrowedConnection, words: Sequence[str], error: DatabaseError) -> bool:
    try:
        async with asyncio.timeout(BRIEF_S):
            return await borrowed.run_step(borrowed.connection.undo(words, error))
    except (DatabaseError, TimeoutError):
        return False
