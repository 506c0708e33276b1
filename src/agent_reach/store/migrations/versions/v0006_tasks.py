"""Tasks, the processes that run them, and the store's own id."""

import secrets

from alembic import op
from sqlalchemy import Column, Double, Integer, Text, text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "tasks",
        Column("id", Text, primary_key=True),
        Column("start_key", Text),
        Column("state", Text, nullable=False),
        Column("user_name", Text),
        Column("agent_name", Text),
        Column("approvers", Text),
        Column("updated_at", Double, nullable=False),
        Column("nudges", Integer, nullable=False),
        Column("heeded", Integer, nullable=False),
        Column("cancelled", Integer, nullable=False),
        Column("resumes", Integer, nullable=False),
        Column("swept", Integer, nullable=False),
        Column("turn", Integer, nullable=False),
        Column("plan", Text, nullable=False),
        Column("progress", Text, nullable=False),
    )
    op.create_index("tasks_by_key", "tasks", ["start_key"], unique=True)
    op.create_index("tasks_by_state", "tasks", ["swept", "state", "updated_at"])
    op.create_index("tasks_by_user", "tasks", ["user_name", "id"])
    due = text("nudges > heeded")
    op.create_index("tasks_due", "tasks", ["id"], sqlite_where=due, postgresql_where=due)
    op.create_table("executors", Column("lease", Text, primary_key=True))
    facts = op.create_table("facts", Column("name", Text, primary_key=True), Column("value", Text, nullable=False))
    op.bulk_insert(facts, [{"name": "id", "value": secrets.token_hex(8)}])
