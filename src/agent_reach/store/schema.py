"""Brings a store up to this release's format."""

import secrets
import threading
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store import triggers
from agent_reach.store.audit_key import AuditKey
from agent_reach.store.engines import begin_statements
from agent_reach.store.tables import facts, metadata
from agent_reach.store.vouching import vouch_at_upgrade

_MIGRATIONS = Path(__file__).parent / "migrations"
#: Migrations are named `v0001_….py`, so the newest is known without importing Alembic, which is slow.
FORMATS = sorted(path.name[1:5] for path in (_MIGRATIONS / "versions").glob("v*.py"))
#: Alembic keeps the connection that it is migrating in globals, whichever store that is.
_ALEMBIC = threading.Lock()
FIRST_SEALED_FORMAT = "0013"


def migrate(engine: Engine, audit_key: AuditKey) -> None:
    """All or nothing, and safe when several processes start together."""
    with engine.connect() as connection:
        if _format_of(connection) == FORMATS[-1]:
            return
        with _ALEMBIC:
            try:
                for statement in begin_statements(engine):
                    connection.exec_driver_sql(statement)
                found = _format_of(connection)  # another process may have been here meanwhile
                if found is None:
                    _create(connection)
                elif found != FORMATS[-1]:
                    upgrade(connection, FORMATS[-1])
                    if found < FIRST_SEALED_FORMAT:
                        vouch_at_upgrade(connection, audit_key)
            except BaseException:
                connection.invalidate()  # closing it rolls back
                raise
            connection.exec_driver_sql("COMMIT")


def upgrade(connection: Connection, target: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, target)


def _create(connection: Connection) -> None:
    """What the migrations would make of an empty store, without the time and the memory that Alembic takes."""
    metadata.create_all(connection, checkfirst=False)
    for statement in triggers.STATEMENTS[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    connection.execute(facts.insert().values(name="id", value=secrets.token_hex(8)))
    connection.exec_driver_sql("CREATE TABLE store_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.exec_driver_sql(f"INSERT INTO store_version VALUES ('{FORMATS[-1]}')")


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("store_version"):
        return None
    found = connection.exec_driver_sql("SELECT version_num FROM store_version").scalar()
    if found is not None and found not in FORMATS:
        raise StoreUnavailable(f"the store has format {found}, from a newer release; upgrade Agent-Reach")
    return found
