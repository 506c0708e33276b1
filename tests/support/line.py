"""A line to a service on loopback, which a test can cut and restore."""

from urllib.parse import urlsplit

from support.faults import Networked, Relay, cut


class Line(Relay):
    def __init__(self, url):
        self._is_cut = False
        parts = urlsplit(url)
        super().__init__(Networked(parts.port, None, self._watch), None)
        self.url = url.replace(f":{parts.port}", f":{self.port}")

    def cut(self):
        self._is_cut = True
        cut(*self._sockets)

    def restore(self):
        self._is_cut = False

    def _watch(self, _):
        if self._is_cut:
            raise OSError
        return False
