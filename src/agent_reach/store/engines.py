"""All that differs between SQLite and PostgreSQL."""

import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from agent_reach.core.errors import ConfigError

LOCK_WAIT_S = 5
#: For libpq: without these, a server that vanishes from the network is waited for for a quarter of an hour.
PATIENCE = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000}
_WRITERS_LOCK = 0x7265616368


class AsBytes(FunctionElement[bytes]):
    """A text in UTF-8, which spares the driver decoding it."""

    inherit_cache = True


@compiles(AsBytes)
def _as_bytes(element: AsBytes, compiler: SQLCompiler, **keys: Any) -> str:
    text = compiler.process(element.clauses, **keys)
    return f"CAST({text} AS BLOB)" if compiler.dialect.name == "sqlite" else f"convert_to({text}, 'UTF8')"


def store_url(text: str, folder: Path) -> URL:
    """The checked URL, with a SQLite path made absolute."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ConfigError("must be a URL: sqlite:///FILE or postgresql://…") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise ConfigError("must be sqlite:///FILE or postgresql://…")
    return URL.create("sqlite", database=str(folder / Path(str(url.database)).expanduser()))


def make_engine(url: URL) -> Engine:
    """Connections commit each statement by themselves; transactions are begun by hand."""
    if url.get_backend_name() == "sqlite":
        path = Path(str(url.database))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)
        engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            paramstyle="named",
            pool_use_lifo=True,  # each connection that is used fills a page cache of its own
            connect_args={"timeout": LOCK_WAIT_S},
        )
        event.listen(engine, "connect", _set_up_sqlite)
        return engine
    try:
        engine = create_engine(url, isolation_level="AUTOCOMMIT", pool_pre_ping=True, connect_args=PATIENCE)
    except ImportError:
        raise ConfigError('store: PostgreSQL needs the extra "db"') from None
    event.listen(engine, "connect", _set_up_postgresql)
    return engine


def begin_statements(engine: Engine) -> tuple[str, ...]:
    """Begins a transaction that no other writer overlaps, so that what it reads holds until it commits."""
    if engine.dialect.name == "sqlite":
        return ("BEGIN IMMEDIATE",)
    return ("BEGIN", f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK}), txid_current()")


def snapshot_statement(engine: Engine) -> str:
    """Begins a transaction that reads the store as it was at one moment, and holds up no writer."""
    return "BEGIN" if engine.dialect.name == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


def status_statement(transaction: int) -> str:
    """Asks PostgreSQL whether a transaction is `committed` or `aborted`. `begin_statements` gave its number."""
    return f"SELECT txid_status({transaction:d})"


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # The switch to WAL ignores the busy timeout when two processes make it together.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute(f"PRAGMA journal_size_limit={64 << 20}")


def _set_up_postgresql(connection: Any, _: Any) -> None:
    # A process that stalls inside a transaction must not keep the writers' lock.
    connection.execute(f"SET idle_in_transaction_session_timeout = '{LOCK_WAIT_S}s'")
    connection.execute(f"SET lock_timeout = '{3 * LOCK_WAIT_S}s'")
