"""The gateway's end of one worker process. Nothing that comes from it is trusted."""

import asyncio
import os
import signal
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from agent_reach.connectors.running import ConnectorCall, ConnectorOutcome
from agent_reach.connectors.sandbox.jail import Jail, LaunchedProcess, launcher_thread
from agent_reach.connectors.sandbox.wire import (
    MAX_FETCHES,
    Confined,
    FetchReply,
    FetchRequest,
    Loaded,
    WireError,
    WorkerPipe,
)
from agent_reach.connectors.session import Fetch, OutgoingRequest, SessionError
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.errors import ConfigError

START_S = 20
T = TypeVar("T")


class SandboxWorker:
    """The gateway's handle on one worker process, which runs one call at a time."""

    confined: Confined
    attributes: dict[str, Any]
    parameters: frozenset[str] | None

    def __init__(self, launched: LaunchedProcess, wire: WorkerPipe) -> None:
        self._launched = launched
        self._wire = wire

    @classmethod
    async def start(cls, jail: Jail, expected: Confined | None = None) -> "SandboxWorker":
        """Raises ConfigError. A worker that is less confined than `expected` never serves."""
        launching = launcher_thread.submit(jail.launch)
        worker = None
        try:
            async with asyncio.timeout(START_S):
                launched = await asyncio.wrap_future(launching)
                worker = cls(launched, await WorkerPipe.open(launched.link, bounded=True))
                await worker._load(expected)
        except BaseException as error:
            if worker:
                worker.kill()
            else:
                launching.add_done_callback(_abandon)
            if isinstance(error, EOFError | OSError | WireError):
                raise ConfigError(_why(error)) from None
            raise
        return worker

    @property
    def alive(self) -> bool:
        return not self._wire.transport.is_closing()

    async def call(self, call: ConnectorCall, fetch: Fetch) -> tuple[ConnectorOutcome, bytes]:
        """Raises EOFError, OSError or WireError."""
        await self._wire.send(call)
        fetching = BackgroundTasks()
        fetch_ended = asyncio.Event()

        def take(message: object, body: bytes) -> bool:
            if not isinstance(message, FetchRequest) or len(fetching) >= MAX_FETCHES:
                return False
            task = fetching.spawn(self._answer(message, body, fetch))
            task.add_done_callback(lambda _: fetch_ended.set())
            return True

        try:
            while True:
                message, body = await self._wire.receive(take)
                if isinstance(message, ConnectorOutcome):
                    return message, body
                if not isinstance(message, FetchRequest):
                    raise WireError
                while not take(message, body):
                    fetch_ended.clear()
                    await fetch_ended.wait()
        finally:
            await fetching.cancel()

    def kill(self) -> None:
        self._wire.transport.abort()
        _end(self._launched)

    async def _load(self, expected: Confined | None) -> None:
        await self._wire.send(self._launched.start)
        self.confined = await self._expect(Confined)
        if expected not in (None, self.confined):
            raise ConfigError("the sandbox is no longer what it was at start-up")
        loaded = await self._expect(Loaded)
        if loaded.problem is not None:
            raise ConfigError("".join(c if c.isprintable() else " " for c in loaded.problem[:1000]))
        self.attributes = loaded.attributes
        self.parameters = loaded.parameters

    async def _expect(self, kind: type[T]) -> T:
        message, _ = await self._wire.receive()
        if not isinstance(message, kind):
            raise WireError
        return message

    async def _answer(self, ask: FetchRequest, body: bytes, fetch: Fetch) -> None:
        try:
            reply = await fetch(OutgoingRequest(ask.method, ask.url, ask.headers, ask.follow, body, ask.omitted))
            headers = [(str(name), value) for name, value in reply.headers.items()]  # msgspec refuses multidict's istr
            answer = FetchReply(ask.number, reply.status, headers, reply.url)
            body = await reply.read()
        except SessionError as error:
            answer = FetchReply(ask.number, failure=(str(error), error.code, error.transient))
            body = b""
        except Exception as error:  # its text has not been scrubbed
            answer = FetchReply(ask.number, failure=(type(error).__name__, "internal", False))
            body = b""
        with suppress(OSError):
            await self._wire.send(answer, body)


def _end(launched: LaunchedProcess) -> None:
    if launched.process.returncode is None:  # once it is reaped, its number may be another's
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(launched.process.pid, signal.SIGKILL)
        with suppress(RuntimeError):  # the interpreter is ending
            launcher_thread.submit(launched.process.wait, 5)


def _abandon(launching: Future[LaunchedProcess]) -> None:
    if not launching.cancelled() and not launching.exception():
        launching.result().link.close()
        _end(launching.result())


def _why(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"importing it took more than {START_S} s"
    if isinstance(error, WireError):
        return "its description is not valid, or is larger than 1 MiB"
    if isinstance(error, EOFError | ConnectionError):
        return "its process ended before it was imported"
    return f"its process could not be started: {error}"
