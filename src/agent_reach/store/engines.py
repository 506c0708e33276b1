"""The store's URL, and SQLAlchemy's engine, by which it is migrated."""

from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from agent_reach.core.errors import ConfigError
from agent_reach.store.sqlite.connecting import connect

#: For libpq: without these, a server that vanishes from the network is waited for for a quarter of an hour.
PATIENCE = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000}
#: An advisory lock on PostgreSQL, which a migration holds alone and writers share. Format 0007's writers hold it alone.
MIGRATION_LOCK = 0x7265616368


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
        return create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool, creator=partial(connect, path))
    try:
        return create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool, connect_args=libpq_settings(url))
    except ImportError:
        raise ConfigError('store: PostgreSQL needs the extra "db"') from None


def libpq_settings(url: URL) -> dict[str, Any]:
    """The arguments of `psycopg.connect`. Of several hosts, the one that takes writes is chosen."""
    _, given = url.get_dialect()().create_connect_args(url)
    given.pop("context", None)
    choice = {"target_session_attrs": "read-write"} if "," in str(given.get("host")) else {}
    return {**PATIENCE, **choice, **given, "client_encoding": "utf8", "prepare_threshold": None}


def begin_statements(engine: Engine) -> tuple[str, ...]:
    """Begins a transaction that no writer overlaps."""
    if engine.dialect.name == "sqlite":
        return ("BEGIN IMMEDIATE",)
    limits = ("SET LOCAL lock_timeout = '15s'", "SET LOCAL idle_in_transaction_session_timeout = '15s'")
    return ("BEGIN ISOLATION LEVEL READ COMMITTED", *limits, f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
