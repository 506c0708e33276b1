"""Who has steered a task, and the state of schedules and subscriptions."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("tasks", Column("steering", Text))
    op.create_table(
        "starters",
        Column("id", Text, primary_key=True),
        Column("updated_at", Double, nullable=False),
        Column("body", Text, nullable=False),
    )
