"""Conversations with the agent loop."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "sessions",
        Column("id", Text, primary_key=True),
        Column("lease", Text),
        Column("updated_at", Double, nullable=False, index=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "session_messages",
        Column("id", Text, primary_key=True),
        Column("session_id", Text, nullable=False, index=True),
        Column("body", Text, nullable=False),
    )
