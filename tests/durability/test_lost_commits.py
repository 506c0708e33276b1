"""PostgreSQL commits a write's intent, and the connection breaks before it can say so."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from agent_reach.core.errors import StoreUnavailable
from support.people import FOR_MEI


class Relay:
    """Passes traffic on. Once armed, it cuts the connection that commits a `running` call, in place of the answer."""

    def __init__(self, target):
        self.target, self.armed = target, False

    async def connect(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(self.target.hostname, self.target.port)
        doomed = False

        async def copy(reader, writer):
            nonlocal doomed
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    if self.armed and b'"status":"running"' in data:
                        self.armed, doomed = False, True
                    if doomed and reader is from_server and b"COMMIT" in data:
                        break
                    writer.write(data)
            writer.close()

        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))


@pytest.fixture
async def relay(postgres_url):
    made = Relay(urlsplit(postgres_url))
    async with await asyncio.start_server(made.connect, "127.0.0.1", 0) as server:
        login = made.target.netloc.rpartition("@")[0]
        place = f"{login}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        made.url = made.target._replace(netloc=place, query="sslmode=disable").geturl()
        yield made


async def test_a_write_is_not_left_running(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order", gate="none"), store=relay.url)
    relay.armed = True
    refused = await reach.call("order", idempotency_key="k")
    assert (await reach.get(refused.action_id, wait=10)).status == refused.status == "error"
    assert not upstream.received
    assert (await reach.call("order", idempotency_key="k")).status == "ok"


async def test_an_approved_write_is_not_left_running(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order"), store=relay.url)
    waiting = await reach.call("order", **FOR_MEI)
    relay.armed = True
    with pytest.raises(StoreUnavailable):
        await reach.decide(waiting.action_id, approve=True, user="mei")
    after = await reach.get(waiting.action_id, wait=5)
    assert after.status == "error" and after.error["code"] == "store_unavailable"
    assert not upstream.received
