"""The search index. The calls that are stored already become its backlog, which is indexed in the background."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "0012"
down_revision = "0011"

_HAS_ENDED = "NEW.status NOT IN ('pending', 'running', 'unknown')"
_QUEUE = """
    INSERT INTO search_queue (action_id, audited, size, ticket) VALUES (NEW.id, NEW.audited, {size}, {ticket})
    ON CONFLICT (action_id) DO UPDATE SET size = excluded.size, ticket = excluded.ticket;
"""


def upgrade() -> None:
    number = BigInteger().with_variant(Integer, "sqlite")
    op.create_table(
        "search_queue",
        Column("action_id", Text, primary_key=True),
        Column("audited", Integer, nullable=False),
        Column("size", Integer, nullable=False),
        Column("ticket", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "search_segments",
        Column("id", number, primary_key=True, autoincrement=False),
        Column("audited", Integer, nullable=False),
        Column("first_id", Text, nullable=False),
        Column("last_id", Text, nullable=False),
        Column("fences", LargeBinary, nullable=False),
        Column("action_ids", Text, nullable=False),
    )
    op.create_table(
        "search_parts",
        Column("id", number, primary_key=True, autoincrement=False),
        Column("entries", LargeBinary, nullable=False),
        Column("places", LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        _on_sqlite()
    else:
        _on_postgresql()
    op.execute("INSERT INTO facts (name, value) SELECT 'search_backlog', id FROM actions ORDER BY id DESC LIMIT 1")


def _on_sqlite() -> None:
    queue = _QUEUE.format(size="length(CAST(NEW.body AS BLOB))", ticket="random()")
    op.execute(f"CREATE TRIGGER queue_new_call AFTER INSERT ON actions WHEN {_HAS_ENDED} BEGIN {queue} END")
    op.execute(f"CREATE TRIGGER queue_changed_call AFTER UPDATE OF body ON actions WHEN {_HAS_ENDED} BEGIN {queue} END")


def _on_postgresql() -> None:
    queue = _QUEUE.format(size="octet_length(NEW.body)", ticket="txid_current()")
    op.execute(f"CREATE FUNCTION queue_call() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {queue} RETURN NULL; END $$")
    op.execute(
        "CREATE TRIGGER queue_call AFTER INSERT OR UPDATE OF body ON actions"
        f" FOR EACH ROW WHEN ({_HAS_ENDED}) EXECUTE FUNCTION queue_call()"
    )
    op.execute("ALTER TABLE search_parts ALTER entries SET STORAGE EXTERNAL, ALTER places SET STORAGE EXTERNAL")
