"""Passes a site's bytes to the page, in such a way that Chromium does not send a write again.

Chromium repeats a request, even a POST, when a reused connection closes with no answer. It speaks only HTTP/1.1 here,
where the two sides take turns, so a missing answer shows even through TLS.
"""

import asyncio
import re
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable
from contextlib import suppress
from typing import Protocol

CHUNK = 64 << 10
#: How long the page gets to report its requests, and then an answer that has been passed to it.
REPORT_WAIT_S = 2
#: Chromium repeats nothing after these bytes, which are an answer in plain HTTP and a protocol error in TLS.
_LOST = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 1\r\nConnection: close\r\n\r\n\n"
#: Chromium repeats after a 408 too, which some sites send when their own work has run out of time.
_TIMED_OUT = re.compile(rb"HTTP/1\.[01] 408")
#: TLS's notices of closing. In TLS 1.3 they look like two bytes of data, or eighteen as Java pads them.
_NOTICES = re.compile(rb"(?:\x17\x03\x03\x00\x13.{19}|\x17\x03\x03\x00\x23.{35}|\x15\x03\x03\x00.{3,81})+\Z", re.DOTALL)
_LONGEST_NOTICES = 200


class RequestWatcher(Protocol):
    """What the browser reports of a page's requests. A report can come later than the request's bytes."""

    async def catch_up(self) -> None:
        """Returns once every request that has begun so far has been reported."""

    def unanswered(self) -> list[asyncio.Event]:
        """An event for each open request that may be the write, which is set once that request has ended."""


class ResendGuard:
    """Holds back a write's outgoing bytes while Chromium may be about to repeat a request.

    All the connections of one call share it.
    """

    def __init__(self) -> None:
        #: Both are set by whoever watches the page.
        self.has_websocket = False
        self.watcher: RequestWatcher | None = None
        self._in_doubt: set[asyncio.Event] = set()

    async def may_close(self) -> bool:
        """Ask before closing a TLS connection whose last bytes may have been session tickets, not an answer.

        A request that stays unanswered may be about to be repeated, so nothing more goes out until it has ended.
        False means that the page is too busy to name its requests, so the connection must end in an error.
        """
        if self.watcher is None:
            return True
        caught_up = await _in_time(self.watcher.catch_up())
        requests = self.watcher.unanswered()
        await _in_time(_all_set(requests))
        self._in_doubt.update(requests)
        return caught_up or bool(requests)

    async def before_sending(self) -> None:
        while self._in_doubt:
            ended = next(iter(self._in_doubt))
            await ended.wait()
            self._in_doubt.discard(ended)


class ResponseRelay:
    """Copies a site's bytes to the page for one connection. A read has no `guard`, and may be repeated."""

    def __init__(self, site: StreamReader, to_page: StreamWriter, guard: ResendGuard | None, *, is_tls: bool) -> None:
        self._site = site
        self._to_page = to_page
        self._guard = guard
        self._is_tls = is_tls
        #: Whether the page has sent something since the site last did.
        self.awaiting_answer = False

    async def run(self) -> None:
        """Returns when the connection is to be closed."""
        with suppress(OSError):
            while data := await self._site.read(CHUNK):
                if self._guard is None:
                    await self._pass(data)
                elif self.awaiting_answer and await self._is_no_answer(data, self._guard):
                    break
                else:
                    await self._pass_guarded(data, self._guard)
        if self._guard is None or self._to_page.is_closing():
            return
        if self.awaiting_answer or (self._is_tls and not await self._guard.may_close()):
            self._to_page.write(_LOST)

    async def _pass(self, data: bytes) -> None:
        self.awaiting_answer = False
        self._to_page.write(data)
        await self._to_page.drain()

    async def _pass_guarded(self, data: bytes, guard: ResendGuard) -> None:
        notices = _NOTICES.search(data, max(len(data) - _LONGEST_NOTICES, 0)) if self._is_tls else None
        if notices is None:
            await self._pass(data)
            return
        await self._pass(data[: notices.start()])
        if not await guard.may_close():
            self.awaiting_answer = True
        # The page may also have used the connection meanwhile.
        if self.awaiting_answer and await self._is_no_answer(notices[0], guard):
            raise ConnectionResetError
        await self._pass(notices[0])

    async def _is_no_answer(self, data: bytes, guard: ResendGuard) -> bool:
        if not self._is_tls:
            return bool(_TIMED_OUT.match(data))
        if not _NOTICES.match(data):
            return False
        if not guard.has_websocket:  # nothing else answers so briefly
            return True
        await asyncio.sleep(0.1)
        return self._site.at_eof()


async def _in_time(report: Awaitable[None]) -> bool:
    try:
        await asyncio.wait_for(report, REPORT_WAIT_S)
    except TimeoutError:
        return False
    return True


async def _all_set(events: list[asyncio.Event]) -> None:
    for event in events:
        await event.wait()
