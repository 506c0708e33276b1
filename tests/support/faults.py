"""A relay that stands between a channel and its real peer, and fails when told to."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

#: Every case's tool is called with `{"text": MARKER}`, and must put that text in what it sends.
MARKER = "marker-7391-marker"


@dataclass
class Networked:
    """A running peer on loopback, and `declare(port)`, which gives the `execution` of a write to it at that port."""

    port: int
    declare: Callable[[int], dict]
    #: For a protocol that does not show the marker: whether these bytes from the channel are the request.
    is_request: Callable[[bytes], bool] = lambda data: MARKER.encode() in data
    #: More of the tool's keys, and its arguments where it needs others.
    keys: dict | None = None
    args: dict | None = None


@dataclass
class Local:
    """For a channel with no network peer: the `execution` that meets each of `down`, `hangs` and `dies`."""

    executions: dict
    keys: dict | None = None
    args: dict | None = None


class Relay:
    """Passes bytes on until the request has gone through. Then it `hangs`, or `dies`; with no fault it goes on."""

    def __init__(self, peer, fault):
        self._peer = peer
        self._fault = fault
        self._sockets = []
        self.requests = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._peer.port))
                failed = threading.Event()
                self._sockets += [near, far]
                threading.Thread(target=self._forward, args=(near, far, failed), daemon=True).start()
                threading.Thread(target=self._back, args=(far, near, failed), daemon=True).start()

    def _forward(self, near, far, failed):
        with suppress(OSError):
            while data := near.recv(1 << 16):
                is_request = self._peer.is_request(data)
                self.requests += is_request
                if is_request and self._fault:
                    failed.set()
                far.sendall(data)
                if is_request and self._fault == "dies":
                    break
        cut(near, far)

    def _back(self, far, near, failed):
        with suppress(OSError):
            while data := far.recv(1 << 16):
                if not failed.is_set():
                    near.sendall(data)
        if not failed.is_set():
            cut(near)

    def close(self):
        cut(self._listener, *self._sockets)


def cut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
