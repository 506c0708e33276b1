"""A relay between a gateway and PostgreSQL, which adds distance, counts round trips, freezes, and spoils commits."""

import asyncio
import threading
from collections import deque
from urllib.parse import urlsplit


class StoreRelay:
    """It runs in a thread of its own. `url` is the given one, reached through the relay.

    `fault(sent)` sees a transaction's bytes as it commits, and may give `unsent`, `unanswered` or `late`. The client is
    then cut off, and its last bytes reach the server never, at once, or when `deliver_late` is called.
    """

    def __init__(self, url, delay_s=0):
        parts = urlsplit(url)
        self.target = (parts.hostname, parts.port)
        self.delay_s = delay_s
        self.fault = lambda sent: None
        self.is_away = False
        self.is_frozen = False
        #: What clients sent in each round trip so far.
        self.flights = deque(maxlen=1000)
        self.late = []
        self.ends = set()
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        listening = self.loop.create_server(lambda: _Near(self), "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(listening, self.loop).result()
        place = f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.url = parts._replace(netloc=place, query="sslmode=disable").geturl()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        def stop():
            self._server.close()
            for end in list(self.ends):
                end.transport.abort()
            self.loop.call_soon(self.loop.stop)

        self.loop.call_soon_threadsafe(stop)
        self._thread.join()
        self.loop.close()

    def freeze(self):
        self.is_frozen = True

    def thaw(self):
        def go_on():
            self.is_frozen = False
            for end in list(self.ends):
                end.flush()

        self.loop.call_soon_threadsafe(go_on)

    def deliver_late(self):
        while self.late:
            self.loop.call_soon_threadsafe(*self.late.pop())


class _End(asyncio.Protocol):
    """One side of a relayed connection. None in `outbox` closes it."""

    def __init__(self, relay, other=None):
        self.relay = relay
        self.other = other
        self.transport = None
        self.outbox = deque()

    def connection_made(self, transport):
        self.transport = transport
        self.relay.ends.add(self)
        self.flush()

    def connection_lost(self, _):
        self.relay.ends.discard(self)
        if self.other:
            self.other.send(None)

    def send(self, *pieces):
        self.outbox.extend(pieces)
        self.flush()

    def flush(self):
        while self.outbox and self.transport and not self.relay.is_frozen:
            data = self.outbox.popleft()
            if data is None:
                self.transport.close()
            elif not self.transport.is_closing():
                self.transport.write(data)


class _Far(_End):
    """Towards the server."""

    def data_received(self, data):
        if self.other is None:
            return
        self.other.flight = None
        if self.relay.delay_s:
            self.relay.loop.call_later(self.relay.delay_s, self.other.send, data)
        else:
            self.other.send(data)


class _Near(_End):
    """Towards the gateway."""

    flight = None
    transaction = b""

    def connection_made(self, transport):
        super().connection_made(transport)
        if self.relay.is_away:
            transport.close()
            return
        far = _Far(self.relay, self)
        self.other = far
        connecting = self.relay.loop.create_task(self.relay.loop.create_connection(lambda: far, *self.relay.target))
        connecting.add_done_callback(lambda done: done.exception() and transport.close())

    def data_received(self, data):
        if self.flight is None:
            self.flight = bytearray()
            self.relay.flights.append(self.flight)
        self.flight += data
        self.transaction = data if b"BEGIN" in data else self.transaction[-1 << 16 :] + data
        fault = "unsent" if self.relay.is_away else b"COMMIT\0" in data and self.relay.fault(self.transaction)
        far = self.other
        if not fault:
            far.send(data)
            return
        self.other = None
        far.other = None
        self.transport.close()
        if fault == "late":
            self.relay.late.append((far.send, data, None))
        else:
            far.send(*([data] if fault == "unanswered" else []), None)
