"""Calls, their keys and results, leases and registered tools."""

from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "actions",
        Column("id", Text, primary_key=True),
        Column("trace_id", Text, nullable=False),
        Column("tool", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("user_name", Text),
        Column("agent_name", Text),
        Column("approvers", Text),
        Column("audited", Integer, nullable=False),
        Column("updated_at", Double, nullable=False),
        Column("holds_until", Double),
        Column("lease", Text),
        Column("sameness", Text),
        Column("body", Text, nullable=False),
    )
    op.create_index("actions_by_status", "actions", ["status", "id"])
    op.create_index("actions_by_trace", "actions", ["trace_id"])
    op.create_index("actions_by_user", "actions", ["user_name", "id"])
    op.create_index("actions_by_age", "actions", ["audited", "updated_at"])
    writes = text("sameness IS NOT NULL")
    op.create_index(
        "actions_by_sameness", "actions", ["sameness", "holds_until"], sqlite_where=writes, postgresql_where=writes
    )
    op.create_table(
        "idempotency_keys",
        Column("id", Text, primary_key=True),
        Column("request", Text, nullable=False),
        Column("action_id", Text, nullable=False, index=True),
        Column("borrowed", Integer, nullable=False),
    )
    op.create_table(
        "blobs",
        Column("action_id", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("created_at", Double, nullable=False, index=True),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "events",
        Column("id", Text, primary_key=True),
        Column("trace_id", Text, nullable=False, index=True),
        Column("user_name", Text),
        Column("agent_name", Text),
        Column("created_at", Double, nullable=False, index=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "tallies",
        Column("action_id", Text, primary_key=True),
        Column("subject", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_index("tallies_by_subject", "tallies", ["subject", "created_at"])
    op.create_table(
        "leases",
        Column("id", Text, primary_key=True),
        Column("machine", Text),
        Column("pid", Integer, nullable=False),
        Column("expires_at", Double, nullable=False),
    )
    op.create_table(
        "tools",
        Column("name", Text, primary_key=True),
        Column("version", Text, primary_key=True),
        Column("revision", Text, nullable=False),
        Column("registered_by", Text),
        Column("body", Text, nullable=False),
    )
