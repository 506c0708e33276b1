"""Reads the values of `${secret:NAME}`. `store/vault.py` writes them.

The settings must be whole before a store is opened, and checking them must create and migrate nothing, so this
makes one query over a connection of its own.
"""

import re
import weakref
from functools import cached_property
from pathlib import Path

from agent_reach.config.cipher import Cipher
from agent_reach.core.errors import ConfigError, did_you_mean

NAME = r"\w[\w.-]{0,99}"
REFERENCE = re.compile(rf"\$\{{secret:({NAME})\}}")
#: Those of the settings that are in use in this process, oldest first.
_LIVE: list["StoredSecrets"] = []


class StoredSecrets:
    def __init__(self, store: str, folder: Path) -> None:
        self.store, self.folder = store, folder
        #: The names that the configuration's `{file:}` entries refer to.
        self.in_files: set[str] = set()
        self._opened: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self._sealed:
            mend = did_you_mean(name, self._sealed) or f"; run `agent-reach secret set {name}`"
            raise ConfigError(f"the secret {name} is not set{mend}")
        if name not in self._opened:
            self._opened = {**self._opened, name: Cipher(self.folder).open(name, self._sealed[name])}
        return self._opened[name]

    def serve(self, settings: object) -> None:
        """Counts as live for as long as the settings do."""
        _LIVE.append(self)
        weakref.finalize(settings, _LIVE.remove, self)

    @cached_property
    def _sealed(self) -> dict[str, bytes]:
        from sqlalchemy import NullPool, create_engine, inspect, make_url
        from sqlalchemy.exc import DBAPIError, SQLAlchemyError

        try:
            url, options = make_url(self.store), {}
            if url.get_backend_name() in ("postgresql", "postgres"):
                url, options = url.set(drivername="postgresql+psycopg"), {"connect_timeout": 5}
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


def opened_values() -> list[str]:
    """What must be masked."""
    return [value for each in tuple(_LIVE) for value in each._opened.values()]


def of_tool_files(name: str) -> str:
    """For a file that is read after its configuration. It never guesses between two stores."""
    claims = {(each.store, each.folder): each for each in tuple(_LIVE) if name in each.in_files}
    if not claims:
        raise ConfigError("a stored secret can be used only in the configuration and in its {file:} entries")
    if len(claims) > 1:
        raise ConfigError(f"the tool files of two configurations in this process use the secret {name}; rename one")
    return claims.popitem()[1](name)
