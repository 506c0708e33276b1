"""PostgreSQL commits a call, and the connection breaks before it can say so."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from agent_reach.core.errors import StoreUnavailable
from support.people import FOR_MEI
from support.upstream import schema
from support.waiting import soon


class Relay:
    """Passes traffic on. Once armed, it cuts the connection that commits a call, in place of the answer."""

    def __init__(self, target):
        self.target = target
        self.status = None
        self.stays_away = False
        self.is_away = False

    def arm(self, status, *, stays_away=False):
        self.status = f'"status":"{status}"'.encode()
        self.stays_away = stays_away

    async def connect(self, from_client, to_client):
        if self.is_away:
            to_client.close()
            return
        from_server, to_server = await asyncio.open_connection(self.target.hostname, self.target.port)
        doomed = False

        async def copy(reader, writer):
            nonlocal doomed
            with suppress(OSError):
                while (data := await reader.read(1 << 16)) and not self.is_away:
                    if self.status and self.status in data:
                        self.status = None
                        doomed = True
                    if doomed and reader is from_server and b"COMMIT" in data:
                        self.is_away = self.stays_away
                        break
                    writer.write(data)
            writer.close()

        with suppress(asyncio.CancelledError):
            await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))


@pytest.fixture
async def relay(postgres_url):
    made = Relay(urlsplit(postgres_url))
    async with await asyncio.start_server(made.connect, "127.0.0.1", 0) as server:
        login = made.target.netloc.rpartition("@")[0]
        place = f"{login}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        made.url = made.target._replace(netloc=place, query="sslmode=disable").geturl()
        yield made


WORKFLOWS = {"restock": {"description": "restocks", "input_schema": schema(), "steps": [{"id": "o", "tool": "order"}]}}


@pytest.mark.parametrize(
    ("tool", "gate", "stored", "told"),
    [
        ("order", "none", "running", "ok"),
        ("order", "confirm", "pending", "pending"),
        ("restock", "none", "running", "ok"),
    ],
)
async def test_the_server_is_asked_and_the_call_goes_on(relay, open_reach, upstream, tool, gate, stored, told):
    reach = await open_reach(upstream.write("order", gate=gate), workflows=WORKFLOWS, store=relay.url)
    relay.arm(stored)
    action = await reach.call(tool)
    assert (relay.status, action.status, len(upstream.received)) == (None, told, told == "ok")


@pytest.mark.parametrize(
    ("tool", "gate", "stored", "then"),
    [("order", "confirm", "pending", "pending"), ("restock", "none", "running", "ok")],
)
async def test_what_may_go_on_is_not_told_as_unsent(relay, open_reach, upstream, tool, gate, stored, then):
    reach = await open_reach(upstream.write("order", gate=gate), workflows=WORKFLOWS, store=relay.url)
    relay.arm(stored, stays_away=True)
    action = await reach.call(tool)
    assert action.status == "unknown" and "Nothing was sent" not in action.summary
    relay.is_away = False

    async def has_gone_on():
        return (await reach.get(action.action_id)).status == then

    assert await soon(has_gone_on)


async def test_a_write_is_not_left_running(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order", gate="none"), store=relay.url)
    relay.arm("running", stays_away=True)
    refused = await reach.call("order", idempotency_key="k")
    relay.is_away = False
    assert (await reach.get(refused.action_id, wait=30)).status == refused.status == "error"
    assert not upstream.received
    assert (await reach.call("order", idempotency_key="k")).status == "ok"


async def test_an_approved_write_is_not_left_running(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order"), store=relay.url)
    waiting = await reach.call("order", **FOR_MEI)
    relay.arm("running", stays_away=True)
    with pytest.raises(StoreUnavailable, match="may or may not"):
        await reach.decide(waiting.action_id, approve=True, user="mei")
    relay.is_away = False
    after = await reach.get(waiting.action_id, wait=30)
    assert after.status == "error" and after.error["code"] == "store_unavailable"
    assert not upstream.received


async def test_over_http_a_commit_in_doubt_is_no_fault_of_the_request(relay, open_api, upstream):
    api = await open_api(upstream.write("order"), store=relay.url)
    mei = api.client("mei")
    waiting = (await mei.post("/v1/calls", json={"tool": "order"})).json()
    relay.arm("running", stays_away=True)
    answer = await mei.post(f"/v1/calls/{waiting['action_id']}/decision", json={"approve": True})
    relay.is_away = False
    assert answer.status_code == 503 and "may or may not" in answer.text
