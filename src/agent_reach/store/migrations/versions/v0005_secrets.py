"""Encrypted secrets."""

from alembic import op
from sqlalchemy import Column, Double, LargeBinary, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "secrets",
        Column("name", Text, primary_key=True),
        Column("sealed", LargeBinary, nullable=False),
        Column("updated_at", Double, nullable=False),
    )
