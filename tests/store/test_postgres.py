"""Writes on PostgreSQL: each waits only for its own keys, takes few round trips, and meets a silent server."""

import asyncio
import signal
from urllib.parse import urlsplit

import pytest

from support.people import FOR_MEI
from support.store_relay import StoreRelay
from support.upstream import schema
from support.waiting import soon


@pytest.fixture
def admin(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def relay(postgres_url):
    with StoreRelay(postgres_url) as made:
        yield made


@pytest.fixture
def order(upstream):
    return upstream.write("order", args=schema(n="integer"), gate="none")


async def test_a_write_that_is_held_up_holds_up_no_other(open_reach, upstream, order, postgres_url, admin):
    reach = await open_reach(order, upstream.write("ask"), store=postgres_url)
    waiting = await reach.call("ask", **FOR_MEI)
    admin.execute("BEGIN")
    admin.execute("SELECT FROM actions WHERE id = %s FOR UPDATE", [waiting.action_id])
    deciding = asyncio.create_task(reach.decide(waiting.action_id, approve=False, user="mei"))
    await soon(lambda: admin.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
    assert (await reach.call("order", {"n": 1})).status == "ok"
    assert not deciding.done()
    admin.execute("ROLLBACK")
    await asyncio.gather(deciding, return_exceptions=True)


@pytest.mark.parametrize("key", [None, "k"])
async def test_a_write_takes_two_flights(relay, open_reach, order, key):
    reach = await open_reach(order, store=relay.url)
    action = await reach.call("order", {"n": 1}, idempotency_key=key)
    about_it = [sent for sent in list(relay.flights) if action.action_id.encode() in sent]
    assert [(b"BEGIN" in sent, b"COMMIT\0" in sent) for sent in about_it] == [(True, True)] * 2


async def test_equal_writes_and_equal_keys_on_several_nodes_are_sent_once(open_reach, upstream, order, postgres_url):
    nodes = [await open_reach({**order, "duplicate": {"within_s": 600}}, store=postgres_url) for _ in range(3)]
    for n in range(15):
        keys = [None, f"a{n}", f"b{n}"]
        calls = await asyncio.gather(
            *(node.call("order", {"n": n}, idempotency_key=key) for node in nodes for key in keys)
        )
        assert len({call.action_id for call in calls}) == 1
    assert [each.json["n"] for each in upstream.received] == list(range(15))


async def test_connections_that_take_no_writes_are_dropped(open_reach, order, postgres_url, admin):
    name = urlsplit(postgres_url).path[1:]
    reach = await open_reach(order, store=postgres_url)
    others = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"
    )
    admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    admin.execute(others, [name])
    assert (await reach.call("order", {"n": 1})).error["code"] == "store_unavailable"
    await asyncio.gather(*(reach.calls() for _ in range(4)))  # which leaves such connections in the pool
    admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    assert {each.status for each in await asyncio.gather(*(reach.call("order", {"n": n}) for n in range(8)))} == {"ok"}


async def test_calls_that_wait_in_line_share_one_wait_for_a_frozen_server(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("ask", args=schema(n="integer")), store=relay.url)
    relay.freeze()
    async with asyncio.timeout(60):  # one after another, they would take minutes
        calls = await asyncio.gather(*(reach.call("ask", {"n": n}, **FOR_MEI) for n in range(50)))
    relay.thaw()
    assert {(call.status, call.error["code"]) for call in calls} == {("error", "store_unavailable")}


def test_a_frozen_server_refuses_writes_unsent_and_lets_the_node_stop(start_server, upstream, order, postgres_url):
    def call(tool, n):
        return client.post("/v1/calls", json={"tool": tool, "args": {"n": n}}).json()

    with StoreRelay(postgres_url) as relay:
        server = start_server(order, upstream.tool("look", args=schema(n="integer")), store=relay.url)
        with server.client("mei") as client:
            assert call("order", 1)["status"] == "ok"
            relay.freeze()
            refused = call("order", 2)
            assert (refused["error"]["code"], call("look", 0)["status"]) == ("store_unavailable", "ok")
            relay.thaw()
            assert client.get(f"/v1/calls/{refused['action_id']}?wait=30").json()["status"] == "error"
            assert call("order", 2)["status"] == "ok"
            relay.freeze()
        assert server.stop(signal.SIGTERM) == 0
    assert [each.json["n"] for each in upstream.got("order")] == [1, 2]
