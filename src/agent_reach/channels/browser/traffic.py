"""What a page asked of its sites, and so whether anything may have happened."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Request, Response
from yarl import URL

from agent_reach.channels.browser.gate import Gate

MAX_WATCHED = 1000
#: How long a click's handlers get to start a request, and how long one that only fetches is waited for.
QUIET_S, FETCH_WAIT_S = 0.15, 2
_ACTIVE = ("document", "xhr", "fetch")


class Traffic:
    def __init__(self, page: Page, gate: Gate) -> None:
        self._page, self._gate = page, gate
        #: From here on, a GET may be the write too.
        self.armed = False
        #: The gate's count of bytes at the first click.
        self.clicked_at: int | None = None
        #: The hosts outside `allowed_domains` that the page asked for.
        self.blocked: set[str] = set()
        #: The requests that may have changed something.
        self._effects: list[Request] = []
        #: This step's requests, each with its status or its network error once it has one.
        self._watched: dict[Request, int | str | None] = {}
        self._news = asyncio.Event()
        page.context.on("request", self._began)
        page.context.on("response", self._answered)
        page.context.on("requestfailed", self._failed)
        page.on("websocket", lambda _: setattr(gate, "has_websocket", True))

    def watch(self) -> None:
        self._watched = {}

    async def settle(self) -> None:
        """Waits for the answers to what this step has set off."""
        await asyncio.sleep(QUIET_S)
        begun = list(self._watched)
        await self._answers([each for each in begun if self._matters(each)])
        with suppress(TimeoutError):
            await asyncio.wait_for(self._answers(begun), FETCH_WAIT_S)

    def trouble(self, *, loading: bool = False) -> tuple[Request, int | str] | None:
        """The first of this step's navigations and submissions that went wrong. A blocked script's is only noted.

        While a page is `loading`, what its scripts send is their own affair.
        """
        counts = self._is_the_page if loading else self._matters
        for request, outcome in self._watched.items():
            bad = outcome >= 400 if isinstance(outcome, int) else outcome not in (None, "net::ERR_ABORTED")
            noted = outcome == "not_allowed" and not request.is_navigation_request()
            if outcome and bad and counts(request) and not noted:
                return request, outcome
        return None

    def may_have_acted(self, refused: Request | None) -> bool:
        """`refused` is a request that its site answered with a 4xx."""
        if not self._gate.sent:
            return False
        if any(each is not refused for each in self._effects) or (self.armed and self._gate.has_websocket):
            return True
        # A worker's requests, and the last ones of a browser that died, show only at the gate.
        return not self._effects and self.clicked_at is not None and self._gate.sent > self.clicked_at

    def _matters(self, request: Request) -> bool:
        return request.method not in ("GET", "HEAD", "OPTIONS") or self._is_the_page(request)

    def _is_the_page(self, request: Request) -> bool:
        with suppress(BrowserError):  # a popup's first request has no frame yet
            return request.is_navigation_request() and request.frame == self._page.main_frame
        return False

    async def _answers(self, requests: list[Request]) -> None:
        while any(self._watched[each] is None for each in requests):
            self._news.clear()
            await self._news.wait()

    def _began(self, request: Request) -> None:
        active = request.resource_type in _ACTIVE
        if active and len(self._watched) < MAX_WATCHED:
            self._watched[request] = None
        if (request.method not in ("GET", "HEAD") or (active and self.armed)) and len(self._effects) < MAX_WATCHED:
            self._effects.append(request)

    def _answered(self, response: Response) -> None:
        self._settled(response.request, response.status)

    def _failed(self, request: Request) -> None:
        why, failure = None, request.failure or "net::ERR_FAILED"
        with suppress(ValueError):
            url = URL(request.url)
            why = self._gate.refused.get((url.raw_host or "", url.port or 0))
            if why == "not_allowed":
                self.blocked.add(url.host_port_subcomponent or "")
            elif "ERR_SOCKS" not in failure:  # an earlier connection was turned away, not this one
                why = None
        if request in self._effects and (why or "ERR_CERT_" in failure):
            self._effects.remove(request)
        self._settled(request, why or failure)

    def _settled(self, request: Request, outcome: int | str) -> None:
        if self._watched.get(request, 0) is None:
            self._watched[request] = outcome
            self._news.set()
