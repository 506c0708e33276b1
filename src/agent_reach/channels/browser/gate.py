"""A page's only way out: a SOCKS5 proxy for one call, which connects to nothing outside `allowed_domains`.

Playwright's own routing misses redirect hops, workers and websockets, and cannot see where a name resolves to.
"""

import asyncio
import socket
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from typing import Any

from agent_reach.core.domains import Domains

MAX_CONNECTIONS = 256
MAX_NOTED = 100
_CHUNK = 64 << 10
_SCHEMES = ("http", "https")
_GRANTED, _DENIED = b"\5\0\0\1" + bytes(6), b"\5\2\0\1" + bytes(6)
#: Chromium sends a request again, even a POST, when a reused connection closes with no answer. It does not after
#: these bytes, which are an answer in plain HTTP and a protocol error in TLS.
_LOST = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 1\r\nConnection: close\r\n\r\n\n"


class Gate:
    def __init__(self, domains: Domains, *, writes: bool) -> None:
        self._domains, self._writes = domains, writes
        self._server: asyncio.Server | None = None
        self._links: set[asyncio.Task[Any]] = set()
        #: Bytes that have gone to the sites.
        self.sent = 0
        #: Set by whoever watches the page.
        self.has_websocket = False
        #: Each host and port that was turned away, with `not_allowed` or `unreachable`.
        self.refused: dict[tuple[str, int], str] = {}

    async def open(self) -> str:
        """Gives the proxy's URL."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        """Nothing passes from here on."""
        server, self._server = self._server, None
        if server:
            server.close()
        for link in self._links:
            link.cancel()

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        if self._server is None or len(self._links) >= MAX_CONNECTIONS:
            writer.close()
            return
        self._links.add(link := asyncio.create_task(self._serve(reader, writer)))
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.close())

    async def _serve(self, page: StreamReader, to_page: StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError):
            host, port = await _destination(page, to_page)
            link = await self._connect(host, port)
            to_page.write(_GRANTED if link else _DENIED)
            if not link:
                return
            address, site, to_site = link
            with closing(to_site):
                first = await page.read(_CHUNK)
                is_tls = first[:1] == b"\x16"
                if self._domains.may_connect(_SCHEMES[is_tls], host, port, address):
                    await self._relay(first, page, to_page, site, to_site)
                else:
                    self._note(host, port, "not_allowed")

    async def _connect(self, host: str, port: int) -> tuple[str, StreamReader, StreamWriter] | None:
        """Connects to the address that was checked, so that the name cannot change in between."""
        domains, why = self._domains, "not_allowed"
        if schemes := [each for each in _SCHEMES if domains.may_try(each, host, port)]:
            try:
                found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
            except OSError:
                found, why = [], "unreachable"
            for address in (str(each[4][0]) for each in found):
                if any(domains.may_connect(each, host, port, address) for each in schemes):
                    why = "unreachable"
                    with suppress(OSError):
                        return address, *await asyncio.open_connection(address, port)
        self._note(host, port, why)
        return None

    def _note(self, host: str, port: int, why: str) -> None:
        if len(self.refused) < MAX_NOTED:
            self.refused[host, port] = why

    async def _relay(
        self, first: bytes, page: StreamReader, to_page: StreamWriter, site: StreamReader, to_site: StreamWriter
    ) -> None:
        asking = False

        async def outward(data: bytes) -> None:
            nonlocal asking
            with suppress(OSError), closing(to_site):
                while data:
                    asking, self.sent = self._writes, self.sent + len(data)
                    to_site.write(data)
                    await to_site.drain()
                    data = await page.read(_CHUNK)

        sending = asyncio.create_task(outward(first))
        try:
            with suppress(OSError):
                while (data := await site.read(_CHUNK)) and not (asking and await self._is_farewell(data, site)):
                    asking = False
                    to_page.write(data)
                    await to_page.drain()
            if asking and not to_page.is_closing():
                to_page.write(_LOST)
        finally:
            sending.cancel()

    async def _is_farewell(self, data: bytes, site: StreamReader) -> bool:
        """Whether this is only TLS's notice of closing, which is no answer.

        In TLS 1.3 it looks like any two bytes of data, but only a websocket answers so briefly.
        """
        if len(data) != 24 or not data.startswith(b"\x17\3\3\0\x13"):
            return data.startswith(b"\x15\3\3")
        if not self.has_websocket:
            return True
        await asyncio.sleep(0.1)
        return site.at_eof()


async def _destination(page: StreamReader, to_page: StreamWriter) -> tuple[str, int]:
    """RFC 1928. Chromium always gives the host as text, an address too."""
    await page.readexactly((await page.readexactly(2))[1])
    to_page.write(b"\5\0")
    head = await page.readexactly(5)
    if head[:4] != b"\5\1\0\3":
        raise ValueError("not a request to connect to a name")
    host = (await page.readexactly(head[4])).decode("ascii")
    return host.strip("[]"), int.from_bytes(await page.readexactly(2))
