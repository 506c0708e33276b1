"""Calls and tasks may hold encrypted secrets. No table changes, but an earlier release would send their masks."""

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    pass
