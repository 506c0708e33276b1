"""A plain read waits for nothing in the store."""

import asyncio
import sqlite3

import pytest

from support.people import FOR_MEI


@pytest.fixture
def statements(monkeypatch):
    """Every statement that SQLite runs in this process."""
    seen = []
    connect = sqlite3.connect

    def traced(*args, **keys):
        connection = connect(*args, **keys)
        connection.set_trace_callback(seen.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    return seen


async def test_a_plain_read_makes_no_query_and_no_commit_of_its_own(statements, open_reach, upstream):
    reach = await open_reach(upstream.tool("stock"))
    statements.clear()
    for _ in range(10):
        await asyncio.gather(*(reach.call("stock", **FOR_MEI) for _ in range(20)))
    assert len(await reach.calls("ok", limit=200)) == 200
    verbs = [statement.split()[0] for statement in statements]
    assert "INSERT" in verbs
    assert verbs.count("SELECT") < 200 and verbs.count("COMMIT") < 200  # maintenance and shared commits make a few
