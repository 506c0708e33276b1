"""Logs wrong tokens by door and peer. It is never given the token, the path or the query, so it cannot leak them."""

import asyncio
import logging
from collections import Counter
from ipaddress import ip_network

from agent_reach.doors.asgi import Message

log = logging.getLogger("agent_reach")
WINDOW_S = 60
#: How many failures of one door and peer get a line each in a window. The rest share one line at its end.
LINES_PER_PEER = 10
#: One host can send from endless IPv6 addresses. Past this many peers in a window, its network counts as the peer.
MANY_PEERS = 1000


class WrongTokenLog:
    """A rate-limited log of failed authentications, so that guessing tokens cannot flood the server's log."""

    def __init__(self) -> None:
        self._failures: Counter[tuple[str, str]] = Counter()
        self._window: asyncio.TimerHandle | None = None

    def note(self, door: str, scope: Message) -> None:
        """Logs one failure. It uses the socket's address, since whoever guesses tokens can forge `X-Forwarded-For`."""
        address = scope["client"][0] if scope.get("client") else "an unknown address"
        peer = address
        if ":" in address and len(self._failures) >= MANY_PEERS:
            peer = str(ip_network((address.partition("%")[0], 48), strict=False))
        self._failures[door, peer] += 1
        if self._failures[door, peer] <= LINES_PER_PEER:
            # The log masks what follows "token:", and digits after an address that make it look like a phone number.
            log.warning("a wrong token was refused at %s from %s", door, address)
        if self._window is None:
            self._window = asyncio.get_running_loop().call_later(WINDOW_S, self.end_window)

    def end_window(self) -> None:
        """Logs how many failures got no line of their own."""
        for (door, peer), count in self._failures.items():
            if count > LINES_PER_PEER:
                log.warning("%d more wrong tokens were refused at %s from %s", count - LINES_PER_PEER, door, peer)
        self._failures.clear()
        if self._window:
            self._window.cancel()
        self._window = None
