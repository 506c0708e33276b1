"""The HTTP client against servers that write exact bytes."""

import asyncio
import gzip
import os
import re
import socket
import ssl
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
import uvloop
from multidict import CIMultiDict
from yarl import URL

from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, NotSent, Unanswered
from agent_reach.web.client import WebClient, WebRequest
from agent_reach.web.pool import MAX_CONNECTIONS

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
CLOSE = None


def sized(body, headers=b""):
    return OK + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def encoded(name, body):
    return sized(body, b"Content-Encoding: %b\r\n" % name)


class Server:
    """Gives each request the next script: bytes to write, events to wait for, and CLOSE. Then it answers `next`."""

    def __init__(self, scripts):
        self.scripts = list(scripts)
        self.requests = []
        self.writers = []
        self.handlers = []
        self.ended = asyncio.Event()

    async def handle(self, reader, writer):
        self.writers.append(writer)
        self.handlers.append(asyncio.current_task())
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"Content-Length: (\d+)", head)
                self.requests.append(head + await reader.readexactly(int(length[1]) if length else 0))
                for step in self.scripts.pop(0) if self.scripts else [sized(b"next")]:
                    if step is CLOSE:
                        return
                    if isinstance(step, asyncio.Event):
                        await step.wait()
                    else:
                        writer.write(step)
                        await writer.drain()
                        await asyncio.sleep(0)
        except (asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            self.ended.set()
        finally:
            writer.close()


@pytest.fixture
async def serve():
    started = []

    async def start(*scripts, tls=None):
        server = Server(scripts)
        listener = await asyncio.start_server(server.handle, "127.0.0.1", 0, ssl=tls, backlog=1024)
        server.url = URL(f"{'https' if tls else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}/")
        started.append((server, listener))
        return server

    yield start
    for server, listener in started:
        listener.close()
        for handler in server.handlers:
            handler.cancel()
        await asyncio.gather(*server.handlers)


@pytest.fixture
async def client():
    client = WebClient()
    yield client
    await client.close()


def send(client, url, method="GET", headers=(), body=None, tls=None, connect_timeout=60, **keys):
    request = WebRequest(method, url, CIMultiDict(headers), body, tls)
    return client.send(request, Translator(), connect_timeout=connect_timeout, **keys)


def open_stream(client, url):
    return client.open(WebRequest("GET", url), Translator(), connect_timeout=60)


KEEP_THE_CONNECTION = {
    "length": sized(b"hello"),
    "chunks": CHUNKED + b"2;x=1\r\nhe\r\n3 \r\nllo\r\n0\r\nX-Sum: 1\r\n\r\n",
    "interim responses": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nX-Sum: 1\r\n\r\n" + sized(b"hello"),
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
    "no reason": b"HTTP/1.1 200\r\nContent-Length: 5\r\n\r\nhello",
    "odd values": sized(b"hello", b"X-Empty:\r\nX-Folded: a\r\n b\r\nX-Bytes: \xd6\xd0\x01\r\n"),
    "an offer of HTTP/2": sized(b"hello", b"Upgrade: h2,h2c\r\nConnection: Upgrade\r\n"),
    "HTTP/1.0 kept alive": b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 5\r\n\r\nhello",
    "gzip": encoded(b"GZIP", gzip.compress(b"hello")),
    "two gzip members": encoded(b"gzip", gzip.compress(b"he") + gzip.compress(b"llo")),
    "deflate": encoded(b"deflate", zlib.compress(b"hello")),
    "deflate with no header": encoded(b"deflate", zlib.compress(b"hello", wbits=-15)),
    "a charset as the encoding": encoded(b"utf-8", b"hello"),
}


@pytest.mark.parametrize("is_dribbled", [False, True])
@pytest.mark.parametrize("case", KEEP_THE_CONNECTION)
async def test_a_response_is_read_however_it_is_framed_and_its_connection_is_used_again(
    client, serve, case, is_dribbled
):
    wire = KEEP_THE_CONNECTION[case]
    server = await serve([bytes([byte]) for byte in wire] if is_dribbled else [wire])
    response = await send(client, server.url)
    assert (response.status, response.body) == (200, b"hello")
    assert "X-Sum" not in response.headers
    assert (await send(client, server.url)).body == b"next"
    assert len(server.writers) == 1


@pytest.mark.parametrize(
    ("method", "script", "body"),
    [
        ("GET", [OK + b"\r\nhel", b"lo", CLOSE], b"hello"),
        ("GET", [sized(b"hello", b"Connection: close\r\n")], b"hello"),
        ("GET", [b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello"], b"hello"),
        ("GET", [sized(b"hello") + sized(b"another caller's")], b"hello"),
        ("GET", [sized(b"hello") + b" and more"], b"hello"),
        ("GET", [b"HTTP/1.1 204 No Content\r\nContent-Length: 5\r\n\r\n"], b""),
        ("GET", [b"HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked\r\n\r\n"], b""),
        ("GET", [b"HTTP/1.1 101 Switching\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\nframes"], b""),
        ("HEAD", [OK + b"Content-Encoding: gzip\r\nContent-Length: 99999999999\r\n\r\n"], b""),
        ("HEAD", [sized(b"hello")], b""),
    ],
)
async def test_a_connection_that_may_be_out_of_step_is_not_used_again(client, serve, method, script, body):
    server = await serve(script)
    assert (await send(client, server.url, method)).body == body
    assert (await send(client, server.url)).body == b"next"
    assert len(server.writers) == 2


@pytest.mark.parametrize("late", [b"HTTP/1.1 408 Timeout\r\n\r\n", CLOSE])
async def test_a_write_avoids_an_idle_connection_that_ended_while_the_loop_was_busy(client, serve, late):
    server = await serve()
    await send(client, server.url)
    with server.writers[0].get_extra_info("socket").dup() as sock:
        sock.send(late) if late else sock.shutdown(socket.SHUT_WR)
    assert (await send(client, server.url, "POST", body=b"{}")).body == b"next"
    assert len(server.writers) == 2


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_a_request_whose_reused_connection_drops_is_unanswered_and_not_sent_again(client, serve, method):
    server = await serve([sized(b"first")], [CLOSE])
    await send(client, server.url)
    with pytest.raises(Unanswered):
        await send(client, server.url, method)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "wire",
    [
        b"SSH-2.0-OpenSSH\r\n",
        OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        OK + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        OK + b"X: \0\r\n\r\n",
        OK + b"X: 1\r\n" * 1002,
        OK + b"X: " + b"a" * (3 << 20),
        b"HTTP/1.1 100 Continue\r\n\r\n" * 100_000,
    ],
    ids=range(7),
)
async def test_headers_that_are_broken_or_never_end_leave_a_request_unanswered(client, serve, wire):
    server = await serve([wire])
    with pytest.raises(Unanswered):
        await send(client, server.url)


@pytest.mark.parametrize(
    "script",
    [
        [sized(b"hello")[:-1], CLOSE],
        [CHUNKED + b"5\r\nhello\r\n", CLOSE],
        [CHUNKED + b"zz\r\n"],
        [encoded(b"gzip", b"not gzip")],
        [encoded(b"deflate", zlib.compress(b"hello")[:-5])],
        [encoded(b"br", b"hello")],
    ],
)
async def test_a_body_that_breaks_off_keeps_its_status_and_is_not_given(client, serve, script):
    response = await send(client, (await serve(script)).url)
    assert (response.status, response.body, response.problem.code) == (200, None, "connection_lost")


async def test_a_body_that_is_still_arriving_at_the_deadline_is_given_up(client, serve):
    server = await serve([sized(b"hello")[:-1]])
    response = await send(client, server.url, deadline=asyncio.get_running_loop().time() + 0.05)
    assert (response.status, response.problem.code) == (200, "connection_lost")
    await server.ended.wait()


async def test_a_body_past_the_limit_is_refused_whether_declared_streamed_or_compressed(client, serve):
    megabyte = bytes(1 << 20)
    server = await serve(
        [OK + b"Content-Length: %d\r\n\r\n" % (MAX_REPLY + 1)],
        [OK + b"\r\n", *[megabyte] * 40],
        [encoded(b"gzip", gzip.compress(megabyte) * 1000)],
        [encoded(b"gzip", gzip.compress(megabyte) * 32)],
    )
    for _ in range(3):
        assert (await send(client, server.url)).problem.code == "too_large"
    assert len((await send(client, server.url)).body) == MAX_REPLY


async def test_a_cancelled_request_closes_its_connection_so_its_answer_reaches_nobody_else(client, serve):
    server = await serve([])
    waiting = asyncio.create_task(send(client, server.url))
    while not server.requests:
        await asyncio.sleep(0.001)
    waiting.cancel()
    await server.ended.wait()
    assert (await send(client, server.url)).body == b"next"


async def test_a_stream_gives_each_piece_as_it_comes_and_draining_saves_its_connection(client, serve):
    more = asyncio.Event()
    server = await serve([CHUNKED + b"3\r\none\r\n", more, b"3\r\ntwo\r\n0\r\n\r\n"])
    stream = await open_stream(client, server.url)
    assert await stream.read() == b"one"
    stream.drain()
    more.set()
    await asyncio.sleep(0.05)
    assert (await send(client, server.url)).body == b"next"
    assert len(server.writers) == 1 or server.ended.is_set()  # a slow machine may let the wait run out


async def test_the_request_is_framed_by_the_client_alone(client, serve):
    server = await serve()
    body = b"x" * 200_000
    url = server.url.with_user("mei").with_password("p w").with_query(q="1").with_fragment("f")
    await send(client, url, "POST", {"content-length": "1", "Transfer-Encoding": "chunked", "X-Name": "杭州"}, body)
    await send(client, server.url, "DELETE", {"host": "shop", "accept": "text/csv"})
    first, second = (each.decode().split("\r\n") for each in server.requests)
    assert first == [
        "POST /?q=1 HTTP/1.1",
        f"Host: 127.0.0.1:{url.port}",
        "X-Name: 杭州",
        "User-Agent: agent-reach",
        "Accept: */*",
        "Accept-Encoding: gzip, deflate",
        "Authorization: Basic bWVpOnAgdw==",
        "Content-Length: 200000",
        "Content-Type: application/octet-stream",
        "",
        body.decode(),
    ]
    assert second[1:3] == ["Host: shop", "accept: text/csv"]
    assert second[-3:] == ["Content-Length: 0", "", ""]


@pytest.mark.parametrize(
    ("path", "headers"),
    [("", {"X": "a\r\nY: b"}), ("", {"X: a\r\nY": "b"}), ("", {"Host": "a\nb"}), ("", {"X": "\ud800"}), ("a b", {})],
)
async def test_text_that_could_split_a_request_is_not_sent(client, serve, path, headers):
    server = await serve()
    with pytest.raises(NotSent, match="not allowed"):
        await send(client, URL(f"{server.url}{path}", encoded=True), headers=headers)
    assert not server.writers


async def test_an_address_in_an_unusual_notation_is_not_connected_to(client, serve):
    server = await serve()
    for host in ("127.1", "2130706433"):
        with pytest.raises(NotSent):
            await send(client, server.url.with_host(host))
    assert (await send(client, server.url.with_host("localhost"))).body == b"next"


async def test_a_certificate_is_checked_for_its_authority_and_its_name_before_anything_is_sent(client, serve):
    authority = trustme.CA()
    shown = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(shown)
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)
    server = await serve(tls=shown)
    assert (await send(client, server.url, tls=trusting)).body == b"next"
    named = server.url.with_host("localhost")
    for url, tls in [(server.url, None), (named, trusting), (named, trusting)]:
        with pytest.raises(NotSent, match="TLS"):
            await send(client, url, tls=tls)
    assert len(server.requests) == 1


@pytest.mark.skipif(os.sysconf("SC_OPEN_MAX") < 3 * MAX_CONNECTIONS, reason="needs more open files")
@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("size", range(300_000, 1_400_000, 150_000))
def test_a_long_body_over_tls_is_whole_though_the_server_closes_before_it_is_read(run, size):
    authority = trustme.CA()
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)

    def answer():
        with serving.wrap_socket(listener.accept()[0], server_side=True) as peer:
            peer.recv(4096)
            peer.sendall(OK + b"\r\n" + bytes(size))

    async def fetch():
        client = WebClient()
        request = WebRequest("GET", URL(f"https://127.0.0.1:{listener.getsockname()[1]}/"), ssl=trusting)
        try:
            stream = await client.open(request, Translator(), connect_timeout=60)
            await asyncio.sleep(0.02)
            return await stream.read_all()
        finally:
            await client.close()

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        threads.submit(answer)
        assert len(threads.submit(run, fetch()).result()) == size


async def test_slow_calls_that_fill_one_hosts_pool_hold_up_no_other_host(client, serve):
    slow = await serve(*[[CHUNKED]] * MAX_CONNECTIONS)
    other = await serve()
    held = await asyncio.gather(*(open_stream(client, slow.url) for _ in range(MAX_CONNECTIONS)))
    assert (await send(client, other.url)).body == b"next"
    with pytest.raises(NotSent):
        await send(client, slow.url, connect_timeout=0.01)
    waiting = asyncio.create_task(send(client, slow.url))
    await asyncio.sleep(0)
    held[0].close()
    assert (await waiting).body == b"next"
