"""Seals on the audit chain, its queue, and the receipts of commits.

Nodes of an earlier release write records with no seal. The triggers let them until the time in `earlier_nodes`,
and on PostgreSQL put those records in the queue, so that a call's records keep their order.
"""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text

revision = "0013"
down_revision = "0012"

_ALLOWED_UNTIL = "coalesce((SELECT CAST(value AS BIGINT) FROM facts WHERE name = 'earlier_nodes'), 0)"
_REFUSAL = "'the store has been upgraded; restart this node with the new release'"


def upgrade() -> None:
    op.add_column("audit", Column("seal", Text))
    op.create_table(
        "audit_queue",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("action_id", Text),
        Column("body", Text, nullable=False),
        Column("seal", Text),
    )
    op.create_table(
        "receipts",
        Column("id", Text, primary_key=True),
        Column("commits", BigInteger, nullable=False),
        Column("closed", Integer, nullable=False),
        Column("updated_at", Double, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            f"CREATE TRIGGER unsealed_record BEFORE INSERT ON audit WHEN NEW.seal IS NULL AND {_ALLOWED_UNTIL}"
            " < CAST(strftime('%s', 'now') AS BIGINT)"
            f" BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        )
        return
    op.execute(
        f"CREATE FUNCTION queue_unsealed_record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        f" IF {_ALLOWED_UNTIL} < extract(epoch FROM now()) THEN RAISE EXCEPTION {_REFUSAL}; END IF;"
        " INSERT INTO audit_queue (action_id, body) VALUES (NEW.action_id, NEW.body); RETURN NULL; END $$"
    )
    op.execute(
        "CREATE TRIGGER unsealed_record BEFORE INSERT ON audit"
        " FOR EACH ROW WHEN (NEW.seal IS NULL) EXECUTE FUNCTION queue_unsealed_record()"
    )
