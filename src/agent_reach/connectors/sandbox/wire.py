"""Messages between the gateway and a worker: two lengths, JSON of a known shape, then plain bytes."""

import asyncio
import socket
import struct
from collections.abc import Callable
from typing import Any, cast

import msgspec

from agent_reach.connectors.running import ConnectorCall, ConnectorOutcome
from agent_reach.connectors.session import Omitted
from agent_reach.core.jsontext import encode, exact_number
from agent_reach.core.reply import MAX_REPLY

#: Requests that one call may have open at once.
MAX_FETCHES = 16
MAX_HEAD = 1 << 20
_SIZES = struct.Struct("!II")


class Start(msgspec.Struct, tag=True):
    """The gateway's first message to a worker: what to import, and how to confine itself."""

    file: str
    wanted: str | None
    attributes: tuple[str, ...]
    #: What Landlock lets it read. None under bubblewrap, which shows nothing else.
    readable: list[str] | None


class Confined(msgspec.Struct, tag=True):
    """A worker's report of which confinements are in force.

    It is sent before any of the connector's code runs, so it can be trusted.
    """

    files: bool
    syscalls: bool


class Loaded(msgspec.Struct, tag=True):
    """A worker's report of the connector that it imported, or of why it could not."""

    attributes: dict[str, Any] = {}
    problem: str | None = None
    parameters: frozenset[str] | None = None


class FetchRequest(msgspec.Struct, tag=True):
    """An HTTP request that a worker asks the gateway to send."""

    number: int
    method: str
    url: str
    headers: list[tuple[str, str]]
    follow: bool
    omitted: Omitted


class FetchReply(msgspec.Struct, tag=True):
    """The gateway's answer to the `FetchRequest` with the same number."""

    number: int
    status: int = 0
    headers: list[tuple[str, str]] = []
    url: str = ""
    #: A SessionError's message, code and `transient`.
    failure: tuple[str, str, bool] | None = None


class WireError(Exception):
    """Raised when the other side sends a message that is malformed, too large or out of turn."""


_decode = msgspec.json.Decoder(
    Start | Confined | Loaded | ConnectorCall | ConnectorOutcome | FetchRequest | FetchReply, float_hook=exact_number
).decode


#: Handles a message and its body at once and returns True, or returns False to leave it to `receive`.
Take = Callable[[Any, bytes], bool]


class WorkerPipe(asyncio.Protocol):
    """One end of the socket between the gateway and a worker.

    It stops reading while nobody is receiving, so that the other end cannot fill its buffer.
    """

    transport: asyncio.Transport

    def __init__(self, bounded: bool) -> None:
        self._bounded = bounded
        self._buffer = bytearray()
        self._writable = asyncio.Event()
        self._receiver: tuple[asyncio.Future[tuple[Any, bytes]], Take | None] | None = None
        self._paused = False
        self._ended = False
        self._writable.set()

    @classmethod
    async def open(cls, link: socket.socket, *, bounded: bool) -> "WorkerPipe":
        return (await asyncio.get_running_loop().create_unix_connection(lambda: cls(bounded), sock=link))[1]

    async def send(self, message: msgspec.Struct, body: bytes = b"") -> None:
        """Raises OSError."""
        if self.transport.is_closing():
            raise ConnectionResetError
        head = encode(message)
        self.transport.write(b"".join((_SIZES.pack(len(head), len(body)), head, body)))
        if not self._writable.is_set():
            await self._writable.wait()

    async def receive(self, take: Take | None = None) -> tuple[Any, bytes]:
        """The next message that `take` does not handle. The others wake no task. Raises EOFError or WireError."""
        waiting: asyncio.Future[tuple[Any, bytes]] = asyncio.get_running_loop().create_future()
        self._receiver = waiting, take
        try:
            if self._paused and not self.transport.is_closing():
                self._paused = False
                self.transport.resume_reading()
            self._deliver()
            return await waiting
        finally:
            self._receiver = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        if not self._deliver():
            self._paused = True
            self.transport.pause_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended = True
        self._writable.set()
        self._deliver()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def _deliver(self) -> bool:
        """Whether anyone was receiving."""
        if not self._receiver or self._receiver[0].done():
            return False
        waiting, take = self._receiver
        try:
            while whole := self._next():
                if not (take and take(*whole)):
                    waiting.set_result(whole)
                    break
        except (EOFError, WireError) as error:
            waiting.set_exception(error)
        return True

    def _next(self) -> tuple[Any, bytes] | None:
        buffer = self._buffer
        if len(buffer) >= _SIZES.size:
            head_size, body_size = _SIZES.unpack_from(buffer)
            if self._bounded and (head_size > MAX_HEAD or body_size > MAX_REPLY + 1):
                raise WireError
            middle = _SIZES.size + head_size
            if len(buffer) >= (end := middle + body_size):
                whole = _parse(buffer[_SIZES.size : middle]), bytes(memoryview(buffer)[middle:end])
                del buffer[:end]
                return whole
        if self._ended:
            raise EOFError
        return None


def receive_start(link: socket.socket) -> Start:
    """Blocks, for a worker that has no event loop yet."""
    head_size, _ = _SIZES.unpack(link.recv(_SIZES.size, socket.MSG_WAITALL))
    return cast(Start, _parse(link.recv(head_size, socket.MSG_WAITALL)))


def _parse(head: bytes | bytearray) -> Any:
    try:
        return _decode(head)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise WireError from None


def clip(body: bytes) -> bytes:
    """Cuts a body to one byte past the limit, which is enough for the gateway to report it as too large."""
    return body[: MAX_REPLY + 1]
