"""Messages between the gateway and a worker: two lengths, JSON of a known shape, then plain bytes."""

import asyncio
import struct
from typing import Any

import msgspec

from agent_reach.connectors.running import Call, Outcome
from agent_reach.core.reply import MAX_REPLY

#: Requests that one call may have open at once.
MAX_FETCHES = 16
MAX_HEAD = 1 << 20
_SIZES = struct.Struct("!II")


class Start(msgspec.Struct, tag=True):
    file: str
    wanted: str | None
    attributes: tuple[str, ...]
    #: What Landlock lets it read. None under bubblewrap, which shows nothing else.
    readable: list[str] | None


class Confined(msgspec.Struct, tag=True):
    """Sent before any of the connector's code runs, so it can be believed."""

    files: bool
    syscalls: bool


class Loaded(msgspec.Struct, tag=True):
    attributes: dict[str, Any] = {}
    problem: str | None = None


class Ask(msgspec.Struct, tag=True):
    number: int
    method: str
    url: str
    headers: list[tuple[str, str]]
    follow: bool


class Answer(msgspec.Struct, tag=True):
    number: int
    status: int = 0
    headers: list[tuple[str, str]] = []
    url: str = ""
    #: A SessionError's message, code and `transient`.
    failure: tuple[str, str, bool] | None = None


class Garbled(Exception):
    """The other side broke the protocol."""


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Start | Confined | Loaded | Call | Outcome | Ask | Answer).decode


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, bounded: bool) -> None:
        self.reader, self.writer, self._bounded = reader, writer, bounded

    async def send(self, message: msgspec.Struct, body: bytes = b"") -> None:
        head = _encode(message)
        self.writer.write(b"".join((_SIZES.pack(len(head), len(body)), head, body)))
        await self.writer.drain()

    async def receive(self) -> tuple[Any, bytes]:
        """Raises EOFError, OSError or Garbled."""
        head_size, body_size = _SIZES.unpack(await self.reader.readexactly(_SIZES.size))
        if self._bounded and (head_size > MAX_HEAD or body_size > MAX_REPLY + 1):
            raise Garbled
        try:
            message = _decode(await self.reader.readexactly(head_size))
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise Garbled from None
        return message, await self.reader.readexactly(body_size)


def clip(body: bytes) -> bytes:
    """One byte past the limit is enough for the gateway to refuse it in its own words."""
    return body[: MAX_REPLY + 1]
