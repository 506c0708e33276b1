"""Opens connections: the look-up of a name, the race between its addresses, and TLS."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from ipaddress import ip_address

from aiohappyeyeballs import AddrInfoType, start_connection

from agent_reach.web.connection import Connection

#: Given a host, a port and the addresses that were found, it gives those that may be used, or raises NotSent.
AddressFilter = Callable[[str, int, list[str]], list[str]]

DNS_CACHE_S = 10
_MAX_CACHED = 1000
#: The loop would run only two look-ups at once, so two names that hang would hold up every other.
MAX_LOOKUPS = 64
#: How long one address is tried alone before the next joins the race, as RFC 8305 advises.
_HEAD_START_S = 0.25


class Dialer:
    """Connects to a host by name. Callers that want the same name at once share one look-up."""

    def __init__(self, address_filter: AddressFilter | None) -> None:
        self._filter = address_filter
        self._threads = ThreadPoolExecutor(MAX_LOOKUPS, "reach-dns")
        #: Each look-up, with when it began.
        self._lookups: dict[tuple[str, int], tuple[float, asyncio.Future[list[AddrInfoType]]]] = {}

    async def connect(self, host: str, port: int, tls: ssl.SSLContext | None) -> Connection:
        """Raises OSError, which is an SSLError if the handshake failed, or ValueError for a host that cannot be one."""
        addresses = await self._addresses(host, port)
        if self._filter:
            allowed = self._filter(host, port, [str(each[4][0]) for each in addresses])
            addresses = [each for each in addresses if each[4][0] in allowed]
        loop = asyncio.get_running_loop()
        while True:
            sock = await start_connection(addresses, happy_eyeballs_delay=_HEAD_START_S)
            family = sock.family
            _, connection = await loop.create_connection(Connection, sock=sock)
            try:
                if tls:
                    await connection.start_tls(tls, host.rstrip("."))
                return connection
            except OSError:
                # Another address of the same family may lead to a server that is in better order.
                addresses = [each for each in addresses if each[0] == family][1:]
                if not addresses:
                    raise

    def close(self) -> None:
        """Its threads end once their look-ups have."""
        self._lookups.clear()
        self._threads.shutdown(wait=False)
        self._threads = ThreadPoolExecutor(MAX_LOOKUPS, "reach-dns")

    async def _addresses(self, host: str, port: int) -> list[AddrInfoType]:
        if ":" in host or host.replace(".", "").isdigit():
            # This refuses `127.1` and `2130706433`, which the system would read as addresses that no rule has seen.
            family = socket.AF_INET if ip_address(host).version == 4 else socket.AF_INET6
            return [(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (host, port))]
        found = await asyncio.shield(self._lookup(host, port))
        addresses = list(found)
        found.append(found.pop(0))  # the next connection begins with the next address
        return addresses

    def _lookup(self, host: str, port: int) -> asyncio.Future[list[AddrInfoType]]:
        now = time.monotonic()
        began, lookup = self._lookups.pop((host, port), (now, None))
        if lookup is None or (lookup.done() and (_has_failed(lookup) or now - began > DNS_CACHE_S)):
            began = now
            lookup = asyncio.get_running_loop().run_in_executor(self._threads, _resolve, host, port)
            lookup.add_done_callback(_has_failed)  # its callers may all have gone, and nobody else would see the error
        self._lookups[host, port] = (began, lookup)
        if len(self._lookups) > _MAX_CACHED:
            del self._lookups[next(iter(self._lookups))]
        return lookup


@cache
def default_tls() -> ssl.SSLContext:
    """Trusts the system's authorities."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


def _resolve(host: str, port: int) -> list[AddrInfoType]:
    name = host.rstrip(".") + "." if host.endswith(".") else host
    # Without a network, the flag leaves Windows no address for `localhost`.
    flags = 0 if name.rstrip(".") == "localhost" else socket.AI_ADDRCONFIG
    found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM, flags=flags)
    if not found:
        raise OSError(f"{host} has no address")
    return list(found)


def _has_failed(lookup: asyncio.Future[list[AddrInfoType]]) -> bool:
    return lookup.cancelled() or lookup.exception() is not None
