"""The index gives what reading every call would: after an upgrade, a change of a call, and retention."""

import time

import pytest
from msgspec.structs import replace

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.core.action import Action
from agent_reach.core.caller import OWNER
from agent_reach.core.ids import first_id_at
from agent_reach.core.retention import Retention
from agent_reach.core.search_terms import parse_terms
from agent_reach.store import rows, transitions
from agent_reach.store.engines import make_engine, store_url
from agent_reach.store.id_range import IdRange
from agent_reach.store.retention import prune
from agent_reach.store.schema import upgrade
from agent_reach.store.search.grams import holding
from agent_reach.store.search.indexer import index_some
from agent_reach.store.search.lookup import indexed_ids
from agent_reach.store.search.segments import MAX_CALLS
from agent_reach.store.tables import actions, search_parts, search_queue, search_segments
from support.people import write_config
from support.waiting import soon

COUNT = 4 * MAX_CALLS + 100
#: Calls that are in a segment once all are indexed.
INDEXED = 2 * MAX_CALLS + 500
HUGE = INDEXED + 1


def made_up(number, now):
    at = now - 60 * (COUNT - number)
    return Action(
        action_id=f"{first_id_at('act', at)}{number:012x}",
        trace_id="t",
        tool="credit" if number % 50 == 0 else "stock",
        version="1.0.0",
        reference=number % 50 == 0,
        status="error" if number % 400 == 3 else "ok",
        args={"order": f"SO-{number:05}", "price": number / 4},
        summary=" ".join(f"w{each:_<30}" for each in range(40_000))
        if number == HUGE
        else f"paid in\n part {number % 999}.",
        reason="客户催促发货" if number % 300 == 0 else None,
        user="mei" if number % 25 == 0 else "tao",
        escalated=number % 700 == 1,
        approver_roles=("finance",),
        created_at=at,
        updated_at=at,
    )


@pytest.fixture
def calls(store, tmp_path):
    """Stored in the format before the index, a minute apart."""
    now = time.time()
    made = [made_up(number, now) for number in range(COUNT)]
    engine = make_engine(store_url(store, tmp_path))
    with engine.connect() as connection:
        upgrade(connection, "0011")
        connection.exec_driver_sql("BEGIN")
        connection.execute(actions.insert(), [{**rows.to_row(call), "audited": 0} for call in made])
        connection.exec_driver_sql("COMMIT")
    engine.dispose()
    return made


async def walk(gateway, viewer=OWNER, **keys):
    """The numbers of the calls on every page."""
    numbers = []
    cursor = None
    while True:
        page, cursor = await gateway.call_records.page(viewer, limit=100, cursor=cursor, **keys)
        numbers += [int(call.action_id[-12:], 16) for call in page]
        if cursor is None:
            return numbers


def every(step, first=0):
    return list(range(first, COUNT, step))[::-1]


async def check_searches(gateway):
    mei, fin = (gateway.snapshot.directory.caller(name, None) for name in ("mei", "fin"))
    assert await walk(gateway, q=f"so-{INDEXED:05}") == await walk(gateway, q=f"{INDEXED / 4:,.2f} 0{INDEXED}")
    assert await walk(gateway, q=f"so-{INDEXED:05}") == [INDEXED]
    assert await walk(gateway, q="催促") == await walk(gateway, mei, q="促") == every(300)
    assert await walk(gateway, q="w39999") == [HUGE]
    assert await walk(gateway, q='"in part 17."') == every(999, 17)
    assert await walk(gateway, q="PAID", tool="credit", newest_first=False) == every(50)[::-1]
    assert await walk(gateway, mei, q="paid") == every(50, 25)
    assert await walk(gateway, fin, q="so-") == every(700, 1)
    assert await walk(gateway, failed=True) == every(400, 3)


async def test_searches_are_whole_before_and_after_indexing_and_follow_the_calls(calls, store, upstream, tmp_path):
    tools = [upstream.tool("stock"), upstream.tool("credit", permission={"required_roles": ["admin"]})]
    async with Gateway(load_config(write_config(tmp_path, tools, store=store))) as gateway:
        journal = gateway.runtime.journal

        async def stored(table):
            return await journal.database.read(lambda cursor: cursor.all(table.select()))

        async def is_indexed():
            return not await index_some(journal) and len(await stored(search_segments)) >= 3

        await check_searches(gateway)
        await soon(is_indexed)
        assert calls[INDEXED].action_id not in {row[0] for row in await stored(search_queue)}
        await check_searches(gateway)

        async def offered(q):
            need = holding(parse_terms(q))
            return await journal.database.scan(lambda cursor: list(indexed_ids(cursor, need, IdRange())))

        assert await offered('"part in"') == [calls[HUGE].action_id], "a phrase of common words must not read all calls"

        assert await journal.move(replace(calls[INDEXED], summary="refunded"), transitions.CORRECT)
        assert await walk(gateway, q="refunded") == await walk(gateway, q=f"SO-{INDEXED:05}") == [INDEXED]
        assert await walk(gateway, q=f"paid SO-{INDEXED:05}") == []

        async def keep_after(number):
            days = (time.time() - calls[number].updated_at - 30) / 86400
            await prune(journal.database, Retention(calls_days=days), 60)

        await keep_after(INDEXED)
        assert await walk(gateway, q="催促") == [number for number in every(300) if number > INDEXED]
        assert all(row[2] > calls[INDEXED].action_id for row in await stored(search_segments))
        await keep_after(COUNT - 1)
        assert [await stored(table) for table in (search_queue, search_segments, search_parts)] == [[], [], []]
