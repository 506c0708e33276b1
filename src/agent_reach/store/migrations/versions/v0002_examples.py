"""Questions proposed as examples of tools."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "examples",
        Column("id", Text, primary_key=True),
        Column("tool", Text, nullable=False),
        Column("query", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("seen", Integer, nullable=False),
        Column("decided_by", Text),
        Column("updated_at", Double, nullable=False),
    )
    op.create_index("examples_by_status", "examples", ["status", "tool"])
