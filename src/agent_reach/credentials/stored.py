"""Reads the values of `${secret:NAME}`. `store/vault.py` writes them.

The settings must be whole before a store is opened, and checking them must create and migrate nothing, so this
makes one query over a connection of its own.
"""

from functools import cached_property
from pathlib import Path

from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.credentials.cipher import Cipher


class StoredSecrets:
    def __init__(self, store: str, folder: Path) -> None:
        self.store = store
        self.folder = folder

    def __call__(self, name: str) -> str:
        if name not in self._sealed:
            hint = did_you_mean(name, self._sealed) or f"; run `agent-reach secret set {name}`"
            raise ConfigError(f"the secret {name} is not set{hint}")
        return Cipher(self.folder).open(name, self._sealed[name])

    @cached_property
    def _sealed(self) -> dict[str, bytes]:
        from sqlalchemy import NullPool, create_engine, inspect, make_url
        from sqlalchemy.exc import DBAPIError, SQLAlchemyError

        try:
            url = make_url(self.store)
            options = {}
            if url.get_backend_name() in ("postgresql", "postgres"):
                url = url.set(drivername="postgresql+psycopg")
                options = {"connect_timeout": 5}
            elif url.get_backend_name() != "sqlite":
                raise ValueError
            elif (path := self.folder / Path(url.database or "").expanduser()).is_file():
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
