"""Brings a store up to this release's format."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect

from agent_reach.core.errors import StoreUnavailable
from agent_reach.store.engines import begin_statements

_MIGRATIONS = Path(__file__).parent / "migrations"
#: Migrations are named `v0001_….py`, so the newest is known without importing Alembic, which is slow.
FORMATS = sorted(path.name[1:5] for path in (_MIGRATIONS / "versions").glob("v*.py"))


def migrate(engine: Engine, target: str = FORMATS[-1]) -> None:
    """All or nothing, and safe when several processes start together."""
    with engine.connect() as connection:
        if _format_of(connection) == target:
            return
        from alembic import command
        from alembic.config import Config

        for statement in begin_statements(engine):
            connection.exec_driver_sql(statement)
        try:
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
