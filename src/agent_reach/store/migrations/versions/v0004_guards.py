"""Resource locks, and calls by their session."""

from alembic import op
from sqlalchemy import Column, Text, text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "locks",
        Column("name", Text, primary_key=True),
        Column("holder", Text, nullable=False),
        Column("lease", Text, nullable=False),
    )
    op.add_column("actions", Column("session_key", Text))
    watched = text("session_key IS NOT NULL")
    op.create_index(
        "actions_by_session", "actions", ["session_key", "id"], sqlite_where=watched, postgresql_where=watched
    )
