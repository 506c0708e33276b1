import asyncio
import logging
import threading
from contextlib import closing

import pytest

from support.line import Line
from support.upstream import Answer
from support.waiting import soon


@pytest.fixture
def open_pair(open_reach, redis_url):
    async def start(*tools, **settings):
        return [await open_reach(*tools, **{"redis": redis_url, **settings}) for _ in range(2)]

    return start


async def statuses(nodes, tool):
    return [(await node.call(tool)).status for node in nodes]


async def test_a_rate_is_shared_by_one_stores_nodes_only(open_pair, open_reach, upstream, redis_url):
    tool = upstream.tool("slow", rate={"qps": 0.01, "burst": 3})
    assert await statuses(await open_pair(tool) * 2, "slow") == ["ok", "ok", "ok", "busy"]
    assert await statuses([await open_reach(tool, redis=redis_url, store="sqlite:///other.db")], "slow") == ["ok"]


async def test_a_cap_and_the_cache_are_shared(open_pair, upstream):
    gate = threading.Event()
    a, b = await open_pair(upstream.tool("one", Answer({"n": 1}, after=gate), max_concurrency=1, stale_accept=60))
    first = asyncio.create_task(a.call("one"))
    await soon(lambda: upstream.received)
    assert (await b.call("one")).status == "busy"
    gate.set()
    await first
    assert ((await b.call("one")).flags, len(upstream.received)) == (["cached"], 1)


async def test_a_breaker_opens_for_all_and_lets_one_probe_through(open_pair, upstream):
    gate = threading.Event()
    failure = Answer(status=503)
    tool = upstream.tool("shaky", failure, failure, Answer({}, after=gate))
    a, b = await open_pair(tool, breaker={"failures": 2, "reset_s": 2}, retry={"max_attempts": 1})
    assert await statuses([a, b, a, b], "shaky") == ["error", "error", "busy", "busy"]
    await asyncio.sleep(2.1)
    probe = asyncio.create_task(a.call("shaky"))
    await soon(lambda: len(upstream.received) == 3)
    assert await statuses([b], "shaky") == ["busy"]
    gate.set()
    assert [(await probe).status, *await statuses([b], "shaky")] == ["ok", "ok"]


async def test_without_redis_each_node_keeps_its_own_limits(open_pair, upstream, redis_url, caplog):
    with closing(Line(redis_url)) as line, caplog.at_level(logging.WARNING):
        a, b = await open_pair(upstream.tool("slow", rate={"qps": 0.01, "burst": 1}), redis=line.url)
        line.cut()
        assert await statuses([a, b, a, b], "slow") == ["ok", "ok", "busy", "busy"]
        assert caplog.text.count("Redis is away") == 2
        line.restore()

        async def is_back():
            await a.call("slow")
            return "Redis is back" in caplog.text

        await soon(is_back)
