import asyncio
import itertools
from contextlib import suppress

import pytest
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from support.upstream import Answer, schema


@pytest.fixture
def ask(open_reach):
    async def call(endpoint, text="AU", keys=None, **execution):
        execution = {"channel": "websocket", "endpoint": endpoint, "send": "{{ args.s }}", **execution}
        tool = {"name": "ask", "gate": "none", "input_schema": schema(s="string"), "execution": execution}
        reach = await open_reach({**tool, **(keys or {})}, credentials={"feed": {"bearer": "token-of-the-feed"}})
        return await reach.call("ask", {"s": text})

    return call


@pytest.fixture
def talk(ask):
    """Calls a server that runs `script(socket, first_message)`."""

    async def call(script, path="", **keys):
        async def handle(socket):
            with suppress(ConnectionClosed):
                await script(socket, await socket.recv())

        async with serve(handle, "127.0.0.1", 0, close_timeout=0.1) as server:
            return await ask(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}{path}", **keys)

    return call


def says(*messages, close=None):
    async def script(socket, _):
        for message in messages:
            await socket.send(message)
        await (socket.close(close) if close else socket.wait_closed())

    return script


@pytest.mark.parametrize(
    ("script", "collect", "outcome"),
    [
        (says('{"n": 1}', "货", "3"), {"count": 2}, ("ok", [{"n": 1}, "货"], [])),
        (says("a", "b"), None, ("ok", ["a"], [])),
        (says("a", b"[1]"), {"count": 5, "seconds": 0.5}, ("ok", ["a", [1]], [])),
        (says(), {"seconds": 0.2}, ("ok", [], [])),
        (says("a", close=1000), {"count": 5}, ("ok", ["a"], [])),
        (says("a", close=1011), {"count": 5}, ("ok", ["a"], ["partial"])),
        (says(close=1011), {"count": 5}, ("unknown", None, [])),
        (says('["货"]'.encode("utf-16")), None, ("ok", [["货"]], [])),
        (says(b"\xff"), None, ("ok", [{"artifact": "message-1"}], [])),
        (says(bytes(33 << 20)), None, ("unknown", None, [])),
    ],
)
async def test_what_is_collected(talk, script, collect, outcome):
    action = await talk(script, collect=collect)
    assert (action.status, action.output, action.flags) == outcome


async def test_the_window_ends_before_the_timeout(talk):
    action = await talk(says("a"), collect={"seconds": 60}, keys={"timeout": 2})
    assert (action.status, action.output, action.flags) == ("ok", ["a"], ["partial"])


async def test_silence_from_a_peer_that_is_stuck_is_unknown(talk):
    async def stuck(socket, _):
        socket.transport.pause_reading()
        await asyncio.sleep(2)

    assert (await talk(stuck, collect={"seconds": 0.5}, keys={"timeout": 2})).status == "unknown"


@pytest.mark.parametrize(("size", "warning"), [(1, "10000 messages"), (1 << 20, "32 MiB")])
async def test_a_flood_is_cut(talk, size, warning):
    async def flood(socket, _):
        for message in itertools.repeat("x" * size):
            await socket.send(message)
            await asyncio.sleep(0)

    action = await talk(flood, collect={"seconds": 50}, keys={"timeout": 60})
    assert "partial" in action.flags and warning in action.warnings[0]


@pytest.mark.parametrize("send", [{"s": "{{ args.s }}"}, '{"s": "{{ args.s }}"}'])
async def test_an_argument_stays_text_and_the_credential_goes_along(talk, send):
    async def echo(socket, message):
        assert socket.request.headers["Authorization"] == "Bearer token-of-the-feed"
        await (await socket.ping())
        await socket.send(socket.request.path)
        await socket.send(message)

    action = await talk(echo, "/{s}", text='/","x":"', send=send, credential="feed", collect={"count": 2})
    assert action.output == ["/%2F%22%2C%22x%22%3A%22", {"s": '/","x":"'}]


@pytest.mark.parametrize(("status", "outcome"), [(302, "error"), (401, "error"), (429, "busy"), (500, "error")])
async def test_a_refused_handshake_sent_nothing_and_is_not_followed(ask, upstream, status, outcome):
    upstream.answer("feed", Answer({}, status, {"Location": "/other"}))
    action = await ask(upstream.url.replace("http", "ws") + "/feed")
    assert (action.status, action.error["code"], len(upstream.received)) == (outcome, str(status), 1)
