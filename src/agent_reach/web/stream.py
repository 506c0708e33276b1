"""A response whose body is read piece by piece, or whole up to a limit."""

import asyncio
from io import BytesIO

from multidict import CIMultiDictProxy

from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, Unanswered
from agent_reach.web.connection import Connection
from agent_reach.web.incoming import IncomingResponse
from agent_reach.web.inflating import Inflater
from agent_reach.web.pool import OriginPool

#: How long `drain` waits for a body's end.
DRAIN_S = 1


class WebStream:
    """A response whose status and headers have arrived. It holds its connection until `close` or `drain`."""

    __slots__ = ("_connection", "_inflater", "_may_reuse", "_pool", "_response", "_say", "headers", "status")

    def __init__(
        self, response: IncomingResponse, connection: Connection, pool: OriginPool, say: Translator, *, may_reuse: bool
    ) -> None:
        self.status = response.status
        self.headers = CIMultiDictProxy(response.headers)
        self._response = response
        self._connection = connection
        self._pool: OriginPool | None = pool
        self._say = say
        self._may_reuse = may_reuse
        encoding = response.headers.get("Content-Encoding")
        self._inflater = Inflater.of(encoding) if encoding else None

    async def read(self) -> bytes:
        """The next piece of the body, decompressed, or no bytes at its end. Raises Unanswered if it breaks off."""
        inflater = self._inflater
        if inflater is None:
            return await self._next_piece()
        try:
            while True:
                if not inflater.needs_input:
                    await asyncio.sleep(0)  # a few bytes can stand for much work
                elif data := await self._next_piece():
                    inflater.feed(data)
                else:
                    inflater.finish()
                    return b""
                if piece := inflater.step():
                    return piece
        except ValueError:
            raise self._cut_off() from None

    async def read_all(self, deadline: float | None = None) -> bytes:
        """The rest of the body. Raises Unanswered past MAX_REPLY, and TimeoutError at `deadline`, in loop time."""
        response = self._response
        if response.is_complete and self._inflater is None:
            return self._take()
        length = response.headers.get("Content-Length", "").lstrip("0")[:20]
        if length.isdecimal() and int(length) > MAX_REPLY and not response.is_complete:
            raise self._too_large()
        body = BytesIO()  # it grows in place, and gives its bytes without a copy
        async with asyncio.timeout_at(deadline):
            while piece := await self.read():
                if body.tell() + len(piece) > MAX_REPLY:
                    raise self._too_large()
                body.write(piece)
        return body.getvalue()

    def close(self) -> None:
        """Gives the connection back. One whose response has not wholly arrived is closed."""
        if pool := self._pool:
            self._pool = None
            pool.release(self._connection, may_reuse=self._may_reuse)

    def drain(self) -> None:
        """Closes a stream whose end is about to arrive, and saves its connection if it does within DRAIN_S."""
        pool = self._pool
        if pool is None or self._response.is_complete or self._response.is_broken:
            self.close()
            return
        self._pool = None
        self._connection.drain(DRAIN_S, lambda: pool.release(self._connection, may_reuse=self._may_reuse))

    async def _next_piece(self) -> bytes:
        response = self._response
        while not (response.pieces or response.is_complete):
            if response.is_broken or self._pool is None:
                raise self._cut_off()
            await self._connection.arrival()
        return self._take()

    def _take(self) -> bytes:
        response = self._response
        piece = b"".join(response.pieces)
        response.pieces.clear()
        response.buffered = 0
        return piece

    def _cut_off(self) -> Unanswered:
        return Unanswered("connection_lost", self._say("cut_off"), transient=True)

    def _too_large(self) -> Unanswered:
        return Unanswered("too_large", self._say("too_large", limit=MAX_REPLY >> 20))
