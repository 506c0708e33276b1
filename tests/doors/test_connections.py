import asyncio
import json
import resource
import socket
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from urllib.parse import urlsplit

import pytest

from support.people import token_of, write_config
from support.process import Server
from support.upstream import Answer

TOKEN = f"Authorization: Bearer {token_of('mei')}\r\n".encode()
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: x\r\n"
POST = b"POST /v1/calls HTTP/1.1\r\nHost: x\r\n"
CHUNKED = POST + TOKEN + b"Transfer-Encoding: chunked\r\n\r\n"
CALL = b'{"tool": "stock"}'
LAST = b"Connection: close\r\n\r\n"


@asynccontextmanager
async def connected(api):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(api.url).port)
    with closing(writer):
        async with asyncio.timeout(40):
            yield reader, writer


async def exchange(api, request):
    """All that the server says before it closes the connection."""
    async with connected(api) as (reader, writer):
        writer.write(request)
        return await reader.read()


async def send_until_cut_off(api, start, again, pause_s=0):
    async with connected(api) as (_, writer):
        writer.write(start)
        with suppress(ConnectionError):
            while True:
                writer.write(again)
                await writer.drain()
                await asyncio.sleep(pause_s)


async def test_a_head_may_have_64_kibibytes_and_256_headers(open_api):
    api = await open_api()

    def of_size(size):
        return (HEALTH + b"Cookie: ").ljust(size - len(LAST) - 2, b"a") + b"\r\n" + LAST

    def with_headers(count):
        return HEALTH + b"A: b\r\n" * (count - 2) + LAST

    for request in (of_size(64 << 10), with_headers(256)):
        assert (await exchange(api, request)).startswith(b"HTTP/1.1 200")
    for request in (of_size((64 << 10) + 1), with_headers(257), b"GET /" + b"a" * 70_000):
        head, _, body = (await exchange(api, request)).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 431")
        assert "65536 bytes" in json.loads(body)["detail"]
    assert (await exchange(api, b"\x16\x03\x01")).startswith(b"HTTP/1.1 400")


async def test_each_request_on_a_connection_has_its_own_room(open_api):
    large = HEALTH + b"Cookie: " + b"a" * 60_000 + b"\r\n"
    said = await exchange(await open_api(), (large + b"\r\n") * 5 + large + LAST)
    assert said.count(b"HTTP/1.1 200") == 6


async def test_what_surrounds_the_chunks_of_a_body_is_bounded(open_api, upstream):
    api = await open_api(upstream.tool("stock"))
    padding = b"a" * 80_000
    for rest in (b"1;" + padding, b"11\r\n" + CALL + b"\r\n0\r\nTrailer: " + padding, b"1\r\n \r\n" * 30_000):
        assert (await exchange(api, CHUNKED + rest)).startswith(b"HTTP/1.1 431")
    assert upstream.received == []
    small_chunks = b"11\r\n" + CALL + b"\r\n" + b"10\r\n%s\r\n" % (b" " * 16) * 20_000 + b"0\r\n\r\n"
    assert b'"status":"ok"' in await exchange(api, CHUNKED + small_chunks + HEALTH + LAST)


async def test_a_request_that_offers_an_upgrade_is_served_with_its_body(open_api, upstream):
    api = await open_api(upstream.tool("stock"))
    offer = POST + TOKEN + b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    padded = offer + b"Content-Length: 20000\r\n\r\n" + CALL.ljust(20_000)
    chunked = offer + b"Transfer-Encoding: chunked\r\n" + LAST + b"11\r\n" + CALL + b"\r\n0\r\n\r\n"
    said = await exchange(api, padded + chunked)
    assert (said.count(b"HTTP/1.1 "), said.count(b'"status":"ok"')) == (2, 2)
    assert (await exchange(api, b"CONNECT localhost:1 HTTP/1.1\r\n\r\n")).startswith(b"HTTP/1.1 400")


async def test_a_trailer_is_not_taken_for_a_header(open_api):
    request = POST + b"Transfer-Encoding: chunked\r\n" + LAST + b"11\r\n" + CALL + b"\r\n0\r\n" + TOKEN + b"\r\n"
    assert (await exchange(await open_api(), request)).startswith(b"HTTP/1.1 401")


async def test_a_client_that_never_stops_sending_is_cut_off(open_api):
    api = await open_api()
    await send_until_cut_off(api, HEALTH + b"Endless: ", b"a" * 65_536)
    await send_until_cut_off(api, POST + b"Content-Length: 999999999999\r\n\r\n", b"a" * 65_536)
    await send_until_cut_off(api, b"", (HEALTH + b"\r\n") * 2000)


async def test_a_refusal_never_stands_for_the_answer_to_an_earlier_request(open_api, upstream):
    api = await open_api(upstream.tool("stock", Answer({}, after=0.2)))
    call = POST + TOKEN + b"Content-Length: 17\r\n\r\n" + CALL
    for bad in (b"nonsense\r\n", CHUNKED + b"nonsense\r\n", HEALTH + b"A: " + b"a" * 80_000):
        said = await exchange(api, call + bad)
        assert (said.count(b"HTTP/1.1 "), b'"status":"ok"' in said) == (1, True)
    said = await exchange(api, call + (HEALTH + b"\r\n") * 1000)
    assert 128 < said.count(b"HTTP/1.1 200") < 1000
    assert said.count(b"connection: close") == 1


async def test_a_client_that_keeps_the_server_waiting_is_closed(open_api):
    api = await open_api(patience_s=0.5)
    refused = POST + b"Content-Length: 1000000\r\n\r\n"
    await asyncio.gather(
        *(exchange(api, each) for each in (b"", POST, HEALTH + b"\r\n", HEALTH + TOKEN + b"\r\n", CHUNKED)),
        send_until_cut_off(api, b"", b"\r\n", 0.05),
        send_until_cut_off(api, HEALTH + b"Drip: ", b"a", 0.05),
        send_until_cut_off(api, POST + TOKEN + b"Content-Length: 1000000\r\n\r\n", b" ", 0.05),
        send_until_cut_off(api, refused, b" " * 100, 0.05),
    )


async def test_a_client_that_reads_no_answer_is_closed(open_api, upstream):
    api = await open_api(upstream.tool("file", Answer(b"\0" * (12 << 20), headers={"Content-Type": "image/png"})))
    made = (await api.client("mei").post("/v1/calls", json={"tool": "file"})).json()
    download = f"GET {made['artifacts'][0]['url']} HTTP/1.1\r\nHost: x\r\n".encode() + TOKEN
    assert len(await exchange(api, download + LAST)) > 12 << 20
    await send_until_cut_off(await open_api(patience_s=0.5), download + LAST, b"\r\n", 0.05)


async def test_whoever_leaves_the_most_unread_loses_connections(open_api, upstream):
    size = 24 << 20
    tool = upstream.tool("file", Answer(bytes(size), headers={"Content-Type": "image/png"}))
    api = await open_api(tool, max_buffered=2 * size)
    made = (await api.client("mei").post("/v1/calls", json={"tool": "file"})).json()
    download = f"GET {made['artifacts'][0]['url']} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer "
    readers = []
    async with AsyncExitStack() as stack:
        for name in ["ada"] + ["mei"] * 4:
            reader, writer = await stack.enter_async_context(connected(api))
            writer.write(f"{download}{token_of(name)}\r\n".encode() + LAST)
            await reader.readline()
            readers.append(reader)
        is_whole = [len(await each.read()) > size for each in readers]
    assert is_whole[0]
    assert not all(is_whole)


async def test_unfinished_bodies_cannot_fill_the_memory(open_api):
    api = await open_api(max_buffered=100_000)
    with suppress(ConnectionError):
        unfinished = b"POST /console HTTP/1.1\r\nHost: x\r\nContent-Length: 900000\r\n\r\n" + b"a" * 800_000
        assert await exchange(api, unfinished) == b""


async def test_a_slow_upload_and_a_slow_answer_keep_their_connection(open_api, upstream):
    api = await open_api(upstream.tool("stock", Answer({}, after=1)), patience_s=0.5)
    async with connected(api) as (reader, writer):
        writer.write(POST + TOKEN + b"Content-Length: 4017\r\n" + LAST + CALL)
        for _ in range(40):
            await asyncio.sleep(0.025)
            writer.write(b" " * 100)
        assert b'"status":"ok"' in await reader.read()


async def test_silent_connections_cannot_take_every_file(tmp_path):
    server = Server(write_config(tmp_path, []))
    server.start(preexec_fn=partial(resource.setrlimit, resource.RLIMIT_NOFILE, (100, 200)))
    silent = []
    try:
        for _ in range(15):
            silent += [socket.create_connection(("127.0.0.1", server.port)) for _ in range(20)]
            with server.client("mei") as mei:
                assert mei.get("/healthz").status_code == 200
        silent[0].settimeout(30)
        assert silent[0].recv(1) == b""
        silent[-90].setblocking(False)
        with pytest.raises(BlockingIOError):
            silent[-90].recv(1)
    finally:
        server.stop()
        for each in silent:
            each.close()


async def test_idle_connections_with_a_token_cannot_take_every_file(tmp_path):
    server = Server(write_config(tmp_path, []))
    server.start(preexec_fn=partial(resource.setrlimit, resource.RLIMIT_NOFILE, (200, 200)))
    try:
        async with AsyncExitStack() as stack:
            for _ in range(250):
                reader, writer = await stack.enter_async_context(connected(server))
                writer.write(POST + TOKEN + b"\r\n")
                assert (await reader.readline()).startswith(b"HTTP/1.1 400")
    finally:
        server.stop()
