"""The audit chain, the figures, and the console's sign-ins."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text, text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "audit",
        Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("action_id", Text),
        Column("body", Text, nullable=False),
        Column("hash", Text, nullable=False),
    )
    op.add_column("actions", Column("audit_seq", BigInteger))
    escalated = text("approvers IS NOT NULL")
    op.create_index("actions_escalated", "actions", ["id"], sqlite_where=escalated, postgresql_where=escalated)
    holds = text("sameness IS NOT NULL AND holds_until IS NOT NULL")
    op.drop_index("actions_by_sameness")
    op.create_index(
        "actions_by_sameness", "actions", ["sameness", "holds_until"], sqlite_where=holds, postgresql_where=holds
    )
    op.create_table(
        "figures",
        Column("id", Text, primary_key=True),
        Column("span", Integer, nullable=False),
        Column("start", Double, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("figures_by_age", "figures", ["span", "start"])
    op.create_table(
        "sign_ins",
        Column("id", Text, primary_key=True),
        Column("user_name", Text, nullable=False),
        Column("proof", Text, nullable=False),
        Column("expires_at", Double, nullable=False),
    )
