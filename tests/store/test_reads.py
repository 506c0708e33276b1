"""A plain read waits for nothing in the store."""

import asyncio

import pytest
from sqlalchemy import Pool, event

from support.people import FOR_MEI


@pytest.fixture
def statements():
    """Every statement that SQLite runs in this process."""
    seen = []

    def trace(connection, _):
        connection.set_trace_callback(seen.append)

    event.listen(Pool, "connect", trace)
    yield seen
    event.remove(Pool, "connect", trace)


async def test_a_plain_read_makes_no_query_and_no_commit_of_its_own(statements, open_reach, upstream):
    reach = await open_reach(upstream.tool("stock"))
    statements.clear()
    for _ in range(10):
        await asyncio.gather(*(reach.call("stock", **FOR_MEI) for _ in range(20)))
    assert len(await reach.calls("ok", limit=200)) == 200
    verbs = [statement.split()[0] for statement in statements]
    assert "INSERT" in verbs
    assert verbs.count("SELECT") < 200 and verbs.count("COMMIT") < 200  # maintenance and shared commits make a few
