"""The `secrets` table. Its values are encrypted: `credentials/` holds the key."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import NullPool, create_engine, inspect, make_url, select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from agent_reach.core.errors import ConfigError
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.engines import libpq_settings
from agent_reach.store.tables import secrets

_INSERT = insert_into(secrets)
_DELETE = secrets.delete().where(secrets.c.name == param("name"))
_NAMES = select(secrets.c.name).order_by(secrets.c.name)
_ANOTHER = select(secrets.c.name, secrets.c.sealed).where(secrets.c.name != param("name"))


class SealedSecret(NamedTuple):
    """A secret's name and its encrypted value."""

    name: str
    sealed: bytes


class SecretStore:
    """Writes and lists the encrypted secrets. Each change commits together with its audit record."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, name: str, seal: Callable[[SealedSecret | None], bytes]) -> None:
        """Stores what `seal` returns. It is called in the transaction with one of the other secrets, if any."""

        def work(cursor: Cursor) -> None:
            cursor.lock("secrets")
            row = cursor.first(_ANOTHER, name=name)
            other = SealedSecret(row[0], bytes(row[1])) if row else None
            sealed = seal(other)
            cursor.run(_DELETE, name=name)
            cursor.run(_INSERT, name=name, sealed=sealed, updated_at=time.time())
            chain.append_event(cursor, "secret_set", name=name)

        await self._database.write(work)

    async def delete(self, name: str) -> bool:
        """Returns whether there was such a secret."""

        def work(cursor: Cursor) -> bool:
            deleted = cursor.change(_DELETE, name=name)
            if deleted:
                chain.append_event(cursor, "secret_deleted", name=name)
            return bool(deleted)

        return await self._database.write(work)

    async def names(self) -> list[str]:
        rows = await self._database.read(lambda cursor: cursor.all(_NAMES))
        return [name for (name,) in rows]


def read_sealed_secrets(store: str, folder: Path) -> dict[str, bytes]:
    """Every encrypted value by name, from the store with this URL. Raises ConfigError.

    It uses a connection of its own, since the settings are read before the store is opened, and checking them must
    create and migrate nothing.
    """
    try:
        url = make_url(store)
        options: dict[str, Any] = {}
        if url.get_backend_name() in ("postgresql", "postgres"):
            url = url.set(drivername="postgresql+psycopg")
            options = libpq_settings(url)
        elif url.get_backend_name() != "sqlite":
            raise ValueError
        elif (path := folder / Path(url.database or "").expanduser()).is_file():
            url = url.create("sqlite", database=str(path))
        else:
            return {}
        with create_engine(url, poolclass=NullPool, connect_args=options).connect() as connection:
            if not inspect(connection).has_table("secrets"):
                return {}
            rows = connection.exec_driver_sql("SELECT name, sealed FROM secrets")
            return {name: bytes(sealed) for name, sealed in rows}
    except DBAPIError as error:
        why = str(error.orig).partition("\n")[0]
    except (SQLAlchemyError, ValueError):
        why = "it must be sqlite:///FILE or postgresql://…"
    except ImportError:
        why = 'PostgreSQL needs the extra "db"'
    raise ConfigError(f"secrets cannot be read from the store: {why}")
