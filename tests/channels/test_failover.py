"""An address that leads to a new primary, while the old server stays up and takes no writes."""

import asyncio
from contextlib import ExitStack, closing

import pytest
import redis

from support.brokers import OwnBroker
from support.databases import on
from support.faults import Networked, Relay
from support.waiting import unused_port

ADD = "insert into stock values (:sku, 0)"
SKU = {"sku": "string"}


def redis_options(port):
    return ["--bind", "127.0.0.1", "--port", port, "--save", ""]


class RedisPair:
    """Two servers behind one address."""

    def __init__(self, stack):
        self.ports = [stack.enter_context(OwnBroker("redis-server", redis_options)).port for _ in range(2)]
        self.old, self.new = (stack.enter_context(redis.Redis("127.0.0.1", port)) for port in self.ports)
        self._peer = Networked(self.ports[0], None)
        self.url = f"redis://127.0.0.1:{stack.enter_context(closing(Relay(self._peer, None))).port}/0"

    def fail_over(self):
        self.old.replicaof("127.0.0.1", unused_port())
        self._peer.port = self.ports[1]


@pytest.fixture
def pair():
    with ExitStack() as stack:
        yield RedisPair(stack)


async def test_a_queue_leaves_a_redis_that_became_a_replica(open_reach, pair):
    execution = {"channel": "message_queue", "url": pair.url, "target": "jobs"}
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    reach = await open_reach({"name": "put", "gate": "none", "input_schema": schema, "execution": execution})
    await asyncio.gather(*(reach.call("put", {"n": n}) for n in range(4)))
    pair.fail_over()
    refused, *later = [await reach.call("put", {"n": n}) for n in range(4, 8)]
    assert refused.status == "error" and refused.error["retryable"] and "did not take effect" in refused.summary
    assert [each.status for each in later] == ["ok"] * 3
    assert (pair.old.xlen("jobs"), pair.new.xlen("jobs")) == (4, 3)


async def test_limits_stay_shared_through_a_failover(open_reach, upstream, pair):
    tool = upstream.tool("slow", rate={"qps": 0.01, "burst": 3})
    nodes = [await open_reach(tool, redis=pair.url) for _ in range(2)]
    assert [(await node.call("slow")).status for node in nodes] == ["ok", "ok"]
    pair.fail_over()
    assert [(await node.call("slow")).status for node in nodes * 2] == ["ok", "ok", "ok", "busy"]


@on("postgresql")
async def test_a_write_leaves_connections_that_take_no_writes(open_reach, db):
    name = db.run("select current_database()")[0][0]
    reach = await open_reach(db.tool("add", ADD, SKU), db.tool("look", "select pg_sleep(0.05)::text"))
    db.run(f"alter database {name} set default_transaction_read_only = on")  # for connections made from now on
    refused = await reach.call("add", {"sku": "X"})
    assert refused.status == "error" and "takes no writes" in refused.summary and refused.error["retryable"]
    assert {each.status for each in await asyncio.gather(*(reach.call("look") for _ in range(3)))} == {"ok"}
    db.run(f"alter database {name} reset default_transaction_read_only")
    assert (await reach.call("add", {"sku": "Y"})).status == "ok"
    assert db.run("select sku from stock where qty = 0") == [("Y",)]


@on("postgresql", "mysql")
async def test_a_read_tools_own_refusal_keeps_its_connection(open_reach, db):
    reach = await open_reach(db.tool("add", ADD, SKU, keys={"risk": "read"}))
    assert "runs read-only" in (await reach.call("add", {"sku": "X"})).summary
    before = {each for each, _ in db.sessions()}
    await reach.call("add", {"sku": "Y"})
    assert before and {each for each, _ in db.sessions()} == before


@on("postgresql")
async def test_a_url_may_list_several_hosts(open_reach, db):
    url = db.url.replace(f":{db.port}", f":{unused_port()},127.0.0.1:{db.port}")
    reach = await open_reach(db.tool("add", ADD, SKU, url=url))
    assert (await reach.call("add", {"sku": "X"})).status == "ok"
