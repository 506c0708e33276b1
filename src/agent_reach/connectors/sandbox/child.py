"""The worker process. It confines itself, imports the connector, then runs one call at a time."""

import asyncio
import itertools
import os
import resource
import socket
import sys
from contextlib import suppress
from pathlib import Path

import uvloop

from agent_reach.connectors.module import make_tool
from agent_reach.connectors.running import ConnectorCall, describe, parameters, raised, run, sendable
from agent_reach.connectors.sandbox import landlock, seccomp
from agent_reach.connectors.sandbox.wire import (
    MAX_FETCHES,
    Confined,
    FetchReply,
    FetchRequest,
    Loaded,
    Start,
    WorkerPipe,
    clip,
    receive_start,
)
from agent_reach.connectors.session import OutgoingRequest, Response, SessionError
from agent_reach.core.errors import ConfigError

MAX_MEMORY = 1 << 30
_LIMITS = {
    resource.RLIMIT_AS: MAX_MEMORY,
    resource.RLIMIT_CORE: 0,
    resource.RLIMIT_NOFILE: 256,
    resource.RLIMIT_FSIZE: 0,
}


class _WorkerServer:
    """The worker's main loop: it runs each call, and passes the connector's HTTP requests to the gateway."""

    def __init__(self, wire: WorkerPipe, tool: object) -> None:
        self._wire = wire
        self._tool = tool
        self._numbers = itertools.count()
        self._slots = asyncio.Semaphore(MAX_FETCHES)
        self._waiting: dict[int, asyncio.Future[tuple[FetchReply, bytes]]] = {}
        self._running: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        self._own = asyncio.current_task()
        await self._wire.receive(self._take)

    def _take(self, message: ConnectorCall | FetchReply, body: bytes) -> bool:
        if isinstance(message, ConnectorCall):
            self._running = asyncio.create_task(self._call(message))
        elif (waiting := self._waiting.get(message.number)) and not waiting.done():
            waiting.set_result((message, body))
        return True

    async def _call(self, call: ConnectorCall) -> None:
        try:
            outcome, body = await run(self._tool, call, self._fetch)
        except BaseException as error:
            outcome = raised(error)
            body = b""
        # What the call left running must not act during the next one, which may be another user's.
        if strays := asyncio.all_tasks() - {self._own, self._running}:
            for task in strays:
                task.cancel()
            outcome.spent |= bool((await asyncio.wait(strays, timeout=0.1))[1])
        await self._wire.send(outcome, clip(body))

    async def _fetch(self, request: OutgoingRequest) -> Response:
        number = next(self._numbers)
        async with self._slots:
            waiting = asyncio.get_running_loop().create_future()
            self._waiting[number] = waiting
            try:
                ask = FetchRequest(
                    number, request.method, request.url, request.headers, request.follow, request.omitted
                )
                await self._wire.send(ask, clip(request.body))
                answer, body = await waiting
            finally:
                del self._waiting[number]
        if answer.failure:
            raise SessionError(*answer.failure)
        return Response(answer.status, answer.headers, answer.url, body)


def _confine(readable: list[str] | None) -> Confined:
    for kind, most in _LIMITS.items():
        with suppress(ValueError, OSError):  # it is lower already, or this system does not have it
            resource.setrlimit(kind, (most, most))
    if sys.platform != "linux":
        return Confined(False, False)
    seccomp.die_with_parent()
    files = readable is None or landlock.restrict(readable)
    return Confined(files, seccomp.restrict(may_truncate=readable is None or landlock.version() >= 3))


async def _main(link: socket.socket, start: Start, confined: Confined) -> None:
    wire = await WorkerPipe.open(link, bounded=False)
    await wire.send(confined)
    sys.stdout = sys.stderr  # the null device too, but one that takes any text. What is printed may quote arguments
    file = Path(start.file)
    sys.path.insert(0, str(file.parent))
    try:
        tool = make_tool(file, "reach_connector", start.wanted)
        await wire.send(Loaded(describe(tool, start.attributes), parameters=parameters(tool)))
    except (ConfigError, ValueError) as error:
        await wire.send(Loaded(problem=sendable(error)))
    else:
        with suppress(EOFError, OSError):
            await _WorkerServer(wire, tool).serve()
    os._exit(0)  # without waiting for the connector's threads


def main() -> None:
    del sys.argv[1:]
    link = socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)  # both are now the null device
    start = receive_start(link)
    # Before there is a loop: libuv opens an io_uring where it may, and the filter cannot see what goes through one.
    confined = _confine(start.readable)
    uvloop.run(_main(link, start, confined))
