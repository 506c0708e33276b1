"""Brings a store up to this release's format."""

import threading
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.engines import begin_statements

_MIGRATIONS = Path(__file__).parent / "migrations"
#: Migrations are named `v0001_….py`, so the newest is known without importing Alembic, which is slow.
FORMATS = sorted(path.name[1:5] for path in (_MIGRATIONS / "versions").glob("v*.py"))
#: Alembic keeps the connection that it is migrating in globals, whichever store that is.
_ALEMBIC = threading.Lock()


def migrate(engine: Engine, target: str = FORMATS[-1]) -> None:
    """All or nothing, and safe when several processes start together."""
    with engine.connect() as connection:
        if _format_of(connection) != target:
            with _ALEMBIC:
                _upgrade(connection, target)


def _upgrade(connection: Connection, target: str) -> None:
    from alembic import command
    from alembic.config import Config

    try:
        for statement in begin_statements(connection.engine):
            connection.exec_driver_sql(statement)
        _format_of(connection)  # a newer release may have migrated it meanwhile
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, target)
    except BaseException:
        connection.invalidate()  # closing it rolls back
        raise
    connection.exec_driver_sql("COMMIT")


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("store_version"):
        return None
    found = connection.exec_driver_sql("SELECT version_num FROM store_version").scalar()
    if found is not None and found not in FORMATS:
        raise StoreUnavailable(f"the store has format {found}, from a newer release; upgrade Agent-Reach")
    return found
