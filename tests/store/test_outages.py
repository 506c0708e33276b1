"""A store that cannot be written, a second process, and an orderly stop."""

import asyncio
import resource
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from support.people import FOR_MEI
from support.process import cli
from support.upstream import Answer
from support.waiting import soon, until


def call(client, tool, **fields):
    return client.post("/v1/calls", json={"tool": tool, **fields}).raise_for_status().json()


@contextmanager
def full_disk(server):
    """The kernel refuses the server's every write to a file."""
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(url):
    """As after a failover: connections are cut, and new ones cannot write."""
    import psycopg

    name = urlsplit(url).path[1:]
    others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
    others += " WHERE datname = %s AND pid <> pg_backend_pid()"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        connection.execute(others, [name])
        yield
        connection.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        connection.execute(others, [name])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits a running process")
def test_an_unwritable_store_refuses_writes_unsent_and_service_returns(start_server, upstream, store):
    release = threading.Event()
    tools = upstream.tool("stock"), upstream.write("order", gate="none"), upstream.write("refund")
    server = start_server(*tools, upstream.write("slow", Answer({}, after=release), gate="none"), store=store)
    with server.client("bot", "mei") as agent, server.client("mei") as person, ThreadPoolExecutor() as pool:
        decision = f"/v1/calls/{call(agent, 'refund')['action_id']}/decision"
        in_flight = pool.submit(call, agent, "slow")
        until(lambda: upstream.got("slow"))
        with full_disk(server) if store.startswith("sqlite") else read_only(store):
            release.set()
            refused = call(agent, "order", idempotency_key="k")
            read = call(agent, "stock")
            assert (refused["status"], refused["error"]["code"]) == ("error", "store_unavailable")
            assert refused["error"]["retryable"] and read["status"] == "ok"
            assert person.post(decision, json={"approve": True}).status_code == 503
            assert not upstream.got("order") and not upstream.got("refund")
        assert call(agent, "order", idempotency_key="k")["status"] == "ok"
        assert person.post(decision, json={"approve": True}).json()["status"] == "ok"
        for made in (in_flight.result(), read):
            assert agent.get(f"/v1/calls/{made['action_id']}?wait=20").json()["status"] == "ok"
    assert [len(upstream.got(name)) for name in ("order", "refund", "slow")] == [1, 1, 1]


async def test_a_second_process_leaves_a_live_write_alone(open_reach, upstream, store, tmp_path):
    release = threading.Event()
    reach = await open_reach(upstream.write("order", Answer({}, after=release), gate="none", timeout=90), store=store)
    writing = asyncio.create_task(reach.call("order", **FOR_MEI))
    await soon(lambda: upstream.received)
    other = await asyncio.to_thread(cli, "pending", "--config", tmp_path / "config.yaml")
    during = [each.status for each in await reach.calls()]
    release.set()
    assert (other.returncode, during, (await writing).status) == (0, ["running"], "ok")


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


async def test_sigterm_lets_calls_in_flight_finish(start_server, open_reach, upstream):
    release = threading.Event()
    held = Answer({"done": True}, after=release)
    server = start_server(upstream.write("order", held, gate="none"), upstream.tool("stock", held))
    with server.client("bot", "mei") as agent, ThreadPoolExecutor() as pool:
        in_flight = [pool.submit(call, agent, name) for name in ("order", "stock")]
        until(lambda: len(upstream.received) == 2)
        server.process.send_signal(signal.SIGTERM)
        until(lambda: refuses_connections(server.port))
        release.set()
        assert [each.result()["status"] for each in in_flight] == ["ok", "ok"]
    assert server.process.wait(30) == 0
    assert [each.status for each in await (await open_reach()).calls()] == ["ok", "ok"]
