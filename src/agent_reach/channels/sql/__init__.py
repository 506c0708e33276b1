"""The `sql` channel."""

from agent_reach.channels.sql.channel import SqlChannel

__all__ = ["SqlChannel"]
