"""One call's steps, on one page."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from multidict import CIMultiDict
from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page
from yarl import URL

from agent_reach.channels.browser import scripts
from agent_reach.channels.browser.fields import Fields
from agent_reach.channels.browser.remarks import Remarks
from agent_reach.channels.browser.socks_proxy import SocksProxy
from agent_reach.channels.browser.steps import Act, find_submitting
from agent_reach.channels.browser.submission import Submission
from agent_reach.channels.browser.traffic import ABORTED, QUIET_S, PageExchange, Stretch, Traffic
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, Failure, File, NotSent, Refused, Reply, Unanswered
from agent_reach.web.headers import retry_after

#: A wait for more requests ends this long before the deadline, which leaves time to say what came of it.
SPARE_S = 1.5


class _Stopped(Exception):
    """Raised when a step's request failed. `PageTraffic.first_failure` says which."""


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a step stands among the others, which decides what is checked after it."""

    #: By its end, a write must have been submitted.
    submits: bool
    click_follows: bool
    goto_follows: bool
    #: No fill, click or goto comes after it.
    acts_last: bool


class BrowserVisit:
    """Runs the steps of one call on one page, and classifies a failure as not sent, refused or unanswered."""

    def __init__(
        self, page: Page, gate: SocksProxy, remarks: Remarks, say: Translator, timeout: float, *, writes: bool
    ) -> None:
        self._page = page
        self._gate = gate
        self._remarks = remarks
        self._say = say
        self._timeout = timeout
        self._deadline = 0.0
        self._traffic = Traffic(page, gate)
        self._fields = Fields(remarks, say)
        self._writes = writes
        self._submission = Submission(page, self._traffic, remarks, say)
        self._read: dict[str, str] = {}
        self._files: list[File] = []
        self._size = 0
        #: While an element is waited for: the code and the reason, should time run out.
        self._waiting: tuple[str, str] | None = None

    async def run(self, acts: Sequence[Act], deadline: float) -> Reply:
        self._deadline = deadline
        submitting = find_submitting(acts) if self._writes else None
        for index, act in enumerate(acts):
            later = {each.kind for each in acts[index + 1 :]}
            acts_last = later.isdisjoint(("fill", "click", "goto"))
            place = _Place(index == submitting, "click" in later, "goto" in later, acts_last)
            try:
                async with asyncio.timeout_at(deadline):
                    if index == 0 and self._writes:
                        await self._submission.prepare()
                    await self._do(act, place)
            except Exception as error:
                failure = self._failure(error, index + 1, act)
                await self._gate.close()  # nothing may go out after the failure has said what was sent
                raise failure from None
        warnings = (*self._blocked(), *self._remarks.dialogs())
        return Reply(self._read, self._size, files=tuple(self._files), warnings=warnings)

    async def _do(self, act: Act, place: _Place) -> None:
        if act.kind == "goto":
            await self._goto(act.target, place)
        elif act.kind == "fill":
            await self._fill(act, place)
        elif act.kind == "click":
            await self._click(act, place)
        elif act.kind == "read":
            text = await (await self._find(act.target, shown=False)).evaluate(scripts.READ, MAX_REPLY + 1)
            self._read[act.text] = self._counted(text.encode(errors="replace")).decode().strip()
        else:
            element = await self._find(act.target) if act.target else None
            picture = await (element.screenshot() if element else self._page.screenshot(full_page=True))
            self._files.append(File(f"{act.text}.png", "image/png", self._counted(picture)))

    async def _find(self, selector: str, *, shown: bool = True) -> Locator:
        element = self._page.locator(f"css={selector}").first
        self._waiting = ("no_element", self._say("browser_no_element", selector=selector))
        await element.wait_for(state="visible" if shown else "attached")
        self._waiting = None
        return element

    async def _goto(self, address: str, place: _Place) -> None:
        self._traffic.armed |= not place.click_follows  # opening a page may itself be the write
        self._fields.forget()
        stretch = self._traffic.watch(Stretch(loading=True))
        try:
            await self._page.goto(address)
        except BrowserError:
            await self._traffic.settle()
            raise
        if self._traffic.trouble():
            raise _Stopped
        if self._writes and place.acts_last:
            await self._submission.judge_landing(address, stretch)

    async def _fill(self, act: Act, place: _Place) -> None:
        element = await self._find(act.target)
        await self._begin(act, element, place)
        await self._fields.fill(element, act)
        if place.click_follows:
            await self._fields.verify()
            return
        await self._settle()  # some pages save as one types, and others when one leaves the field
        if place.submits and not self._submission.messages():
            await self._page.evaluate("document.activeElement?.blur()")
            await self._settle()
        await self._linger()
        if not (self._writes and any(each.carries([act.text]) for each in self._submission.messages())):
            await self._fields.verify()  # a page may clear a field once it has sent its value
        await self._end(place)

    async def _click(self, act: Act, place: _Place) -> None:
        element = await self._find(act.target)
        if await self._fields.leave_for(element, is_last=not place.click_follows):
            await asyncio.sleep(QUIET_S)
        await self._until_enabled(element, act.target)
        await self._fields.verify()
        await self._begin(act, element, place)
        await element.click()
        await self._settle()
        await self._linger()
        await self._end(place)
        self._fields.forget()

    async def _until_enabled(self, element: Locator, selector: str) -> None:
        while await element.is_disabled():
            self._waiting = ("disabled", self._say("browser_disabled", selector=selector))
            await self._fields.verify()
            self._waiting = ("disabled", await self._submission.why_disabled(selector))
            await asyncio.sleep(QUIET_S)
        self._waiting = None

    async def _begin(self, act: Act, element: Locator, place: _Place) -> None:
        traffic = self._traffic
        if self._writes:
            await self._submission.begin(act, element, self._fields.typed, submits=place.submits)
        else:
            traffic.watch(Stretch())
        traffic.armed = True
        if traffic.clicked_at is None and (act.kind == "click" or place.submits):
            traffic.clicked_at = self._gate.sent

    async def _settle(self) -> None:
        await self._traffic.settle()
        if self._traffic.trouble():
            raise _Stopped
        await self._page.wait_for_load_state("domcontentloaded")

    async def _linger(self) -> None:
        """Waits for what a write's scripts send after a delay, which closing the page would drop."""
        clock = asyncio.get_running_loop().time
        began = clock()
        while self._writes and clock() < self._deadline - SPARE_S:
            if not await self._submission.may_send_more(clock() - began):
                break
            await self._settle()

    async def _end(self, place: _Place) -> None:
        if not self._writes:
            return
        await self._submission.end()
        await self._traffic.finish()
        if self._traffic.trouble():
            raise _Stopped
        self._fields.verify_sent(self._submission.messages())
        if place.submits:
            await self._submission.judge(goto_follows=place.goto_follows)

    def _counted(self, content: bytes) -> bytes:
        self._size += len(content)
        if self._size > MAX_REPLY:
            raise Refused("too_large", self._say("too_large", limit=MAX_REPLY >> 20))
        return content

    def _blocked(self) -> list[str]:
        hosts = self._say("comma").join(sorted(self._traffic.blocked)[:5])
        return [self._say("browser_blocked", hosts=hosts)] if hosts else []

    def _failure(self, error: Exception, number: int, act: Act) -> Failure:
        """Whatever stopped the step, only the traffic decides whether the write may have happened."""
        asked = act.kind in ("goto", "fill", "click") and not self._waiting and not isinstance(error, Failure)
        found = self._traffic.trouble() if asked else None
        code, why, transient = self._of_request(found) if found else self._of_error(error)
        response = found.response if found else None
        status = response.status if response else 0
        acted = self._traffic.may_have_acted(response.request if response and status < 500 else None)
        kind = Unanswered if acted else Refused if self._gate.sent else NotSent
        notes = [why, *self._remarks.dialogs(), *(self._blocked() if code == "not_submitted" else [])]
        message = self._say("browser_step", number=number, kind=act.kind, why=self._say("and").join(notes))
        pause = retry_after(CIMultiDict(response.headers)) if response and status in (429, 503) else None
        return kind(code, message, transient=transient, busy=status == 429 and not acted, retry_after=pause)

    def _of_request(self, exchange: PageExchange) -> tuple[str, str, bool]:
        say = self._say
        outcome = exchange.outcome
        host = URL((exchange.request or exchange.message).url).host_port_subcomponent
        if isinstance(outcome, int):
            return str(outcome), f"HTTP {outcome}", outcome >= 500
        if outcome == "not_allowed":
            return outcome, say("browser_domain", host=host), False
        if outcome == "unreachable":
            return outcome, say("unreachable", host=host), True
        if outcome == ABORTED:
            return "connection_lost", say("browser_abandoned"), False
        if "ERR_CERT_" in str(outcome):
            return "tls", say("untrusted", host=host), False
        return "connection_lost", say("note", text=say("connection_lost"), note=outcome), True

    def _of_error(self, error: Exception) -> tuple[str, str, bool]:
        if isinstance(error, Failure):
            return error.code, error.message, error.transient
        if not isinstance(error, TimeoutError):
            return "browser", str(error).partition("\n")[0], self._page.is_closed()
        if self._waiting:
            return *self._waiting, False
        return "timeout", self._say("timeout", seconds=self._timeout), True
