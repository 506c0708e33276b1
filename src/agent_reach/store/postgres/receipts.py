"""Learns what became of a transaction whose commit was not answered.

A transaction that is sent whole may still be on its way when the sender gives up. So each commit writes its number in
its connection's row of `receipts`. Closing that row tells whether the commit came, and makes it fail if it comes later.
"""

import time

from agent_reach.store.postgres.connection import BoundSql, PipelinedConnection

_WRITE = """
INSERT INTO receipts (id, commits, closed, updated_at) VALUES ($1, $2, 0, $3) ON CONFLICT (id)
DO UPDATE SET commits = CASE WHEN receipts.closed = 0 THEN excluded.commits END, updated_at = excluded.updated_at
"""
_CLOSE = """
INSERT INTO receipts (id, commits, closed, updated_at) VALUES ($1, 0, 1, $2) ON CONFLICT (id)
DO UPDATE SET closed = 1, updated_at = excluded.updated_at RETURNING commits
"""


def next_receipt(connection: PipelinedConnection) -> BoundSql:
    """The last statement before a commit. On a closed row it fails, since `commits` may not be null."""
    connection.commits += 1
    return BoundSql(_WRITE, (connection.id, connection.commits, time.time()))


def closing(connection_id: str) -> BoundSql:
    """Gives the number of the last commit that came by that connection, once any that is under way has ended."""
    return BoundSql(_CLOSE, (connection_id, time.time()))
