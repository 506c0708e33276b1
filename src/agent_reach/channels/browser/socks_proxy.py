"""A page's only way out: a SOCKS5 proxy for one call, which connects to nothing outside `allowed_domains`.

Playwright's own routing misses redirect hops, workers and websockets, and cannot see where a name resolves to.
"""

import asyncio
import socket
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress

from agent_reach.channels.browser.relay import CHUNK, ResendGuard, ResponseRelay
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.domains import Domains

MAX_CONNECTIONS = 256
MAX_NOTED = 100
_SCHEMES = ("http", "https")
_GRANTED = b"\5\0\0\1" + bytes(6)
_DENIED = b"\5\2\0\1" + bytes(6)


class SocksProxy:
    """The SOCKS5 proxy of one call. It enforces `allowed_domains`, and counts the bytes that go out."""

    def __init__(self, domains: Domains, *, writes: bool) -> None:
        self._domains = domains
        self._writes = writes
        self._server: asyncio.Server | None = None
        self._connections = BackgroundTasks()
        #: Bytes that have gone to the sites.
        self.sent = 0
        self.guard = ResendGuard()
        #: Each host and port that was turned away, with `not_allowed` or `unreachable`.
        self.refused: dict[tuple[str, int], str] = {}

    async def open(self) -> str:
        """Gives the proxy's URL."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        """Stops all traffic at once, and then waits for the connections to end."""
        server = self._server
        self._server = None
        if server:
            server.close()
        await self._connections.cancel()

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        if self._server is None or len(self._connections) >= MAX_CONNECTIONS:
            writer.close()
            return
        serving = self._connections.spawn(self._serve(reader, writer))
        serving.add_done_callback(lambda _: writer.close())

    async def _serve(self, page: StreamReader, to_page: StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError):
            host, port = await _destination(page, to_page)
            link = await self._connect(host, port)
            to_page.write(_GRANTED if link else _DENIED)
            if not link:
                return
            address, site, to_site = link
            with closing(to_site):
                first = await page.read(CHUNK)
                is_tls = first[:1] == b"\x16"
                if not self._domains.may_connect(_SCHEMES[is_tls], host, port, address):
                    self._note(host, port, "not_allowed")
                    return
                relay = ResponseRelay(site, to_page, self.guard if self._writes else None, is_tls=is_tls)
                sending = asyncio.create_task(self._forward_to_site(first, page, to_site, relay))
                try:
                    await relay.run()
                finally:
                    sending.cancel()

    async def _connect(self, host: str, port: int) -> tuple[str, StreamReader, StreamWriter] | None:
        """Connects to the address that was checked, so that the name cannot change in between."""
        domains = self._domains
        why = "not_allowed"
        if schemes := [each for each in _SCHEMES if domains.may_try(each, host, port)]:
            try:
                found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
            except OSError:
                found = []
                why = "unreachable"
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

    async def _forward_to_site(
        self, data: bytes, page: StreamReader, to_site: StreamWriter, relay: ResponseRelay
    ) -> None:
        with suppress(OSError), closing(to_site):
            while data:
                await self.guard.before_sending()
                relay.awaiting_answer = True
                self.sent += len(data)
                to_site.write(data)
                await to_site.drain()
                data = await page.read(CHUNK)


async def _destination(page: StreamReader, to_page: StreamWriter) -> tuple[str, int]:
    """RFC 1928. Chromium always gives the host as text, an address too."""
    await page.readexactly((await page.readexactly(2))[1])
    to_page.write(b"\5\0")
    head = await page.readexactly(5)
    if head[:4] != b"\5\1\0\3":
        raise ValueError("not a request to connect to a name")
    host = (await page.readexactly(head[4])).decode("ascii")
    return host.strip("[]"), int.from_bytes(await page.readexactly(2))
