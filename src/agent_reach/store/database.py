"""The store, as the rest of the gateway uses it."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.audit_key import AuditKey
from agent_reach.store.backend import Backend
from agent_reach.store.cursor import Cursor
from agent_reach.store.engines import libpq_settings, make_engine
from agent_reach.store.schema import migrate
from agent_reach.store.sqlite.backend import SqliteBackend

T = TypeVar("T")


class Database:
    """The connection to the store. It runs work off the event loop, and that work may be run more than once."""

    def __init__(self, url: URL, audit_key: AuditKey) -> None:
        self.url = url
        self.audit_key = audit_key
        self.is_remote = url.get_backend_name() != "sqlite"
        self._backend: Backend
        self._scanning = asyncio.Lock()

    async def open(self) -> None:
        await asyncio.to_thread(self._migrate)
        if self.is_remote:
            from agent_reach.store.postgres.backend import PostgresBackend

            self._backend = PostgresBackend(libpq_settings(self.url), self.audit_key)
        else:
            self._backend = SqliteBackend(Path(str(self.url.database)), self.audit_key)

    def hurry(self) -> None:
        """For a process that is stopping: a server that has fallen silent is no longer waited for."""
        self._backend.hurry()

    async def close(self) -> None:
        await self._backend.close()

    async def read(self, work: Callable[[Cursor], T]) -> T:
        """Runs `work` on what has been committed."""
        return await self._backend.read(work)

    async def scan(self, work: Callable[[Cursor], T]) -> T:
        """As `read`, for work that reads much. All its queries see the same commits.

        Scans take turns in a thread of their own. Side by side they would wait for the GIL after each query, and the
        allocator would keep their memory once for each thread.
        """
        async with self._scanning:  # so that the wait for a turn is not taken for the server's silence
            return await self._backend.scan(work)

    def write(self, work: Callable[[Cursor], T]) -> asyncio.Future[T]:
        """Runs `work` in a transaction, and resolves once that is on disk. Cancelling the result does not stop it.

        Other transactions may overlap it, so work that checks and then writes must call `Cursor.lock` first.
        """
        return self._backend.write(work)

    def _migrate(self) -> None:
        try:
            migrate(make_engine(self.url), self.audit_key)
        except (OSError, SQLAlchemyError, StoreUnavailable) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise StoreUnavailable(f"cannot open the store {self.url.database}: {cause}") from None
