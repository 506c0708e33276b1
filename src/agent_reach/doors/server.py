"""Serves a gateway over HTTP until it is told to stop, then lets calls in flight finish."""

import asyncio
import errno
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import cast

import uvicorn

from agent_reach.app.gateway import SERVER_SOURCE_WAIT_S, Gateway
from agent_reach.core.errors import ReachError
from agent_reach.doors.app import GatewayApp
from agent_reach.doors.connection import HttpConnection
from agent_reach.doors.open_connections import OpenConnections

#: How long a stop waits for connections. A write in flight is finished and stored even after that.
GRACE_S = 60
#: How long a client may keep the server waiting for a request, for more of a body, or for room to answer.
PATIENCE_S = 50
MAX_OPEN_FILES = 65_536
#: The most open requests of one token, and the most connections with none. Nor may either have over half of the files.
MAX_SHARE = 10_000
#: Of the answers that clients have not read, and the bodies that they have not finished.
MAX_BUFFERED = 512 << 20


class _HttpServer(uvicorn.Server):
    """A uvicorn server that installs no signal handlers."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals belong to whoever runs the loop


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise ReachError(f"cannot listen on {host}:{port}: {_why_not(error)}") from None


def _why_not(error: OSError | OverflowError) -> str:
    if isinstance(error, OverflowError):
        return "--port must be from 0 to 65535"
    if error.errno == errno.EADDRINUSE:
        return "another program uses that port; stop it, or pass another --port"
    if error.errno == errno.EACCES:
        return "this user may not open that port; pass a --port above 1023"
    if error.errno == errno.EADDRNOTAVAIL or (error.errno or 0) < 0:  # a failed look-up has a negative number
        return "that is not an address of this machine; pass another --host"
    return str(error)


def _raise_file_limit() -> int:
    """Gives how many files the process may then open. The usual 1,024 would be taken by as many idle connections."""
    if sys.platform == "win32":
        return MAX_OPEN_FILES
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (MAX_OPEN_FILES if each == resource.RLIM_INFINITY else min(each, MAX_OPEN_FILES) for each in limits)
    if soft < hard:
        with suppress(ValueError, OSError):  # macOS allows less than its hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, limits[1]))
            return hard
    return soft


@asynccontextmanager
async def serving(
    gateway: Gateway,
    listener: socket.socket,
    *,
    shares_port: bool = False,
    patience_s: float = PATIENCE_S,
    max_buffered: int = MAX_BUFFERED,
) -> AsyncIterator[None]:
    """Opens the gateway and serves it for the length of the block."""
    files = _raise_file_limit()
    share = min(MAX_SHARE, files // 2)
    app = GatewayApp(gateway, share, shares_port)
    connections = OpenConnections(patience_s, max_anonymous=share, max_open=files * 3 // 4, max_buffered=max_buffered)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http=cast(type[asyncio.Protocol], partial(HttpConnection, connections)),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_S,
    )
    server = _HttpServer(config)
    gateway.source_wait_s = SERVER_SOURCE_WAIT_S
    async with gateway:
        gateway.tool_search.warm()
        running = asyncio.create_task(server.serve([listener]))
        sweeping = asyncio.create_task(connections.sweep())
        try:
            yield
        finally:
            gateway.runtime.background.stopping.set()
            server.should_exit = True
            try:
                await running
            finally:
                sweeping.cancel()
            app.wrong_tokens.end_window()


async def until_signalled(ready: Callable[[], object]) -> None:
    """Returns on SIGTERM or Ctrl-C. A second one ends the process at once."""
    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()

    def on_signal(*_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(signalled.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    ready()
    await signalled.wait()
