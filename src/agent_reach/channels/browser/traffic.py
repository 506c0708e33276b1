"""Tracks a page's requests, which show whether a write may have happened."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Request, Response, WebSocket
from yarl import URL

from agent_reach.channels.browser.relevance import PageMessage, StepContext, Weight, weigh
from agent_reach.channels.browser.socks_proxy import SocksProxy

MAX_WATCHED = 1000
MAX_BODY = 256 << 10
#: How long a click's handlers get to start a request, and how long one that only fetches is waited for.
QUIET_S = 0.15
FETCH_WAIT_S = 2
#: How many times one request's answer may set off the next.
MAX_ROUNDS = 10
ABORTED = "net::ERR_ABORTED"
_ACTIVE = ("document", "xhr", "fetch")


@dataclass(eq=False, slots=True)
class PageExchange:
    """A request and how it ended. A websocket's frame has no `request`."""

    #: For the hop of a redirect, what was first asked.
    message: PageMessage
    request: Request | None = None
    response: Response | None = None
    #: Its status or its network error, once it has one.
    outcome: int | str | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def succeeded(self) -> bool:
        return isinstance(self.outcome, int) and self.outcome < 400


@dataclass(slots=True)
class StepTraffic:
    """The requests that began during one step."""

    #: Known for a write's fills and clicks.
    step_context: StepContext | None = None
    #: While a page loads, what its scripts send is ignored.
    loading: bool = False
    #: The step should submit, so even a GET may be what matters.
    submits: bool = False
    exchanges: list[PageExchange] = field(default_factory=list)


class PageTraffic:
    """The record of a page's requests and how they ended, step by step."""

    def __init__(self, page: Page, proxy: SocksProxy) -> None:
        self._page = page
        self._proxy = proxy
        #: Set once the steps have come so far that even a GET may be the write.
        self.get_may_write = False
        #: The proxy's count of bytes at the first step that may have submitted.
        self.clicked_at: int | None = None
        #: The hosts outside `allowed_domains` that the page asked for.
        self.blocked: set[str] = set()
        #: The requests that may have changed something.
        self._effects: list[Request] = []
        self._step_traffic = StepTraffic(loading=True)
        self._open: dict[Request, PageExchange] = {}
        #: The patterns of what the page sends of its own accord.
        self._routine: set[tuple[str, str, str]] = set()
        self._exchange_ended = asyncio.Event()
        proxy.guard.watcher = self
        page.context.on("request", self._began)
        page.context.on("response", self._answered)
        page.context.on("requestfailed", self._failed)
        page.on("websocket", self._connected)

    def watch(self, step_traffic: StepTraffic) -> StepTraffic:
        self._step_traffic = step_traffic
        return step_traffic

    def note_routine(self, message: PageMessage) -> None:
        if len(self._routine) < MAX_WATCHED:
            self._routine.add(message.pattern())

    async def wait_until_quiet(self) -> None:
        """Waits for the answers to what this step has set off, and to what those set off in turn."""
        exchanges = self._step_traffic.exchanges
        await asyncio.sleep(QUIET_S)
        begun = list(exchanges)
        await self.finish()
        with suppress(TimeoutError):
            async with asyncio.timeout(FETCH_WAIT_S):
                for each in begun:
                    await each.ended.wait()
        known: set[PageExchange] = set()
        for _ in range(MAX_ROUNDS):
            if known.issuperset(self._relevant()):
                return
            await self.finish()
            known.update(exchanges)
            await asyncio.sleep(QUIET_S)

    async def finish(self) -> None:
        """Waits for the answers to this step's navigations and submissions."""
        while any(each.outcome is None for each in self._relevant()):
            self._exchange_ended.clear()
            with suppress(TimeoutError):  # which requests are relevant also changes with the page's reports
                await asyncio.wait_for(self._exchange_ended.wait(), 1)

    def weights(self, step_traffic: StepTraffic) -> dict[PageExchange, Weight]:
        step_context = step_traffic.step_context
        if step_context is None:
            return {}
        weights = {}
        has_left = False
        for each in step_traffic.exchanges:
            message = each.message
            # What the next page fetches is not this step's doing.
            routine = message.pattern() in self._routine or (has_left and message.fetches)
            weights[each] = weigh(message, step_context, routine=routine)
            has_left |= message.kind == "page"
        return weights

    def sent(self, step_traffic: StepTraffic) -> Weight:
        return max(
            (weight for each, weight in self.weights(step_traffic).items() if each.succeeded), default=Weight.NONE
        )

    def first_failure(self) -> PageExchange | None:
        """The first of this step's navigations and submissions that failed. A blocked script request does not count."""
        for each in self._relevant():
            if each.outcome is None or each.succeeded:
                continue
            if each.outcome == ABORTED:
                is_submission = self._step_traffic.submits and each.message.kind != "page" and not each.message.fetches
                if is_submission and self.sent(self._step_traffic) < Weight.SURE:
                    return each
            elif each.outcome != "not_allowed" or each.message.kind in ("page", "frame"):
                return each
        return None

    def may_have_acted(self, refused: Request | None) -> bool:
        """Whether anything that went out may have changed something. No heuristic is used here.

        `refused` is a request that its site answered with a 4xx.
        """
        if not self._proxy.sent:
            return False
        if any(each is not refused for each in self._effects) or (
            self.get_may_write and self._proxy.guard.has_websocket
        ):
            return True
        # A worker's requests, and the last ones of a browser that died, show only at the proxy.
        return not self._effects and self.clicked_at is not None and self._proxy.sent > self.clicked_at

    async def catch_up(self) -> None:
        """A frame's answer, or its error, comes after all that the frame had to report."""
        if self.get_may_write:
            await asyncio.gather(*(frame.evaluate("0") for frame in self._page.frames), return_exceptions=True)

    def unanswered(self) -> list[asyncio.Event]:
        return [each.ended for each in self._relevant() if each.outcome is None] if self.get_may_write else []

    def _relevant(self) -> list[PageExchange]:
        step_traffic = self._step_traffic
        if step_traffic.loading:
            return [each for each in step_traffic.exchanges if each.message.kind == "page"]
        if step_traffic.step_context is None:
            active = [each for each in step_traffic.exchanges if each.message.kind != "beacon"]
            return [each for each in active if each.message.kind == "page" or not each.message.fetches]
        weights = self.weights(step_traffic)
        least = Weight.MAYBE if step_traffic.submits and Weight.SURE not in weights.values() else Weight.SURE
        return [each for each, weight in weights.items() if each.message.kind == "page" or weight >= least]

    def _describe(self, request: Request) -> PageMessage:
        while request.redirected_from:
            request = request.redirected_from
        kind = "script" if request.resource_type in _ACTIVE else "beacon"
        with suppress(BrowserError):  # a popup's first request has no frame yet
            if request.is_navigation_request():
                kind = "page" if request.frame == self._page.main_frame else "frame"
        body = (request.post_data_buffer or b"")[:MAX_BODY].decode(errors="replace")
        return PageMessage(request.method, request.url, kind, body)

    def _keep(self, exchange: PageExchange) -> bool:
        if not self.get_may_write:
            self.note_routine(exchange.message)
        has_room = len(self._step_traffic.exchanges) < MAX_WATCHED
        if has_room:
            self._step_traffic.exchanges.append(exchange)
        return has_room

    def _began(self, request: Request) -> None:
        active = request.resource_type in _ACTIVE
        sends = request.method not in ("GET", "HEAD")
        if (sends or (active and self.get_may_write)) and len(self._effects) < MAX_WATCHED:
            self._effects.append(request)
        if active or sends:
            exchange = PageExchange(self._describe(request), request)
            if self._keep(exchange):
                self._open[request] = exchange

    def _connected(self, socket: WebSocket) -> None:
        def note(frame: str | bytes) -> None:
            body = frame[:MAX_BODY] if isinstance(frame, str) else frame[:MAX_BODY].decode(errors="replace")
            exchange = PageExchange(PageMessage("SEND", socket.url, "websocket", body), outcome=101)
            exchange.ended.set()
            self._keep(exchange)

        self._proxy.guard.has_websocket = True
        socket.on("framesent", note)

    def _answered(self, response: Response) -> None:
        if response.status == 200 and not response.headers:
            # Chromium makes this up when a connection closes after "100 Continue".
            self._end(response.request, "net::ERR_EMPTY_RESPONSE")
        else:
            self._end(response.request, response.status, response)

    def _failed(self, request: Request) -> None:
        why = None
        failure = request.failure or "net::ERR_FAILED"
        with suppress(ValueError):
            url = URL(request.url)
            why = self._proxy.refused.get((url.raw_host or "", url.port or 0))
            if why == "not_allowed":
                self.blocked.add(url.host_port_subcomponent or "")
            elif "ERR_SOCKS" not in failure:  # an earlier connection was turned away, not this one
                why = None
        if request in self._effects and (why or "ERR_CERT_" in failure):
            self._effects.remove(request)
        self._end(request, why or failure)

    def _end(self, request: Request, outcome: int | str, response: Response | None = None) -> None:
        if exchange := self._open.pop(request, None):
            exchange.outcome = outcome
            exchange.response = response
            exchange.ended.set()
            self._exchange_ended.set()
