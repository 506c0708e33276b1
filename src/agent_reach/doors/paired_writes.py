"""Saves a system call and a packet on each response, whose head and body uvicorn writes apart.

The responses of one turn of the event loop also leave together, so that no system call comes between their making.
"""

import asyncio

MAX_COPIED = 16 << 10


class PairedWrites:
    """A transport that holds small writes until the event loop's next turn. It counts the bytes."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._held = b""
        self.written = 0
        #: The size of the latest large write, all of which stays in memory until its last byte is sent.
        self.last_large = 0
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if len(data) > MAX_COPIED:
            self.last_large = len(data)
            self.flush()
            self._held = data
            self.flush()
        elif self._held:
            self._held += data
            if len(self._held) > MAX_COPIED:
                self.flush()
        else:
            self._held = data
            self._loop.call_soon(self.flush)

    def flush(self) -> None:
        if self._held and not self.is_closing():
            self.written += len(self._held)
            self._transport.write(self._held)
        self._held = b""

    def close(self) -> None:
        self.flush()
        self._transport.close()
