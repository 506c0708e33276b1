"""One call's steps, on one page."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from multidict import CIMultiDict
from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page
from yarl import URL

from agent_reach.channels.browser import scripts
from agent_reach.channels.browser.fields import FieldFiller
from agent_reach.channels.browser.page_text import PageText
from agent_reach.channels.browser.socks_proxy import SocksProxy
from agent_reach.channels.browser.steps import RenderedStep, find_submitting
from agent_reach.channels.browser.submission import SubmissionWatcher
from agent_reach.channels.browser.traffic import ABORTED, QUIET_S, PageExchange, PageTraffic, StepTraffic
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, Failure, File, NotSent, Refused, Reply, Unanswered
from agent_reach.web.headers import retry_after

#: A wait for more requests ends this long before the deadline, which leaves time to say what came of it.
SPARE_S = 1.5


class _RequestFailed(Exception):
    """Raised when a step's request failed. `PageTraffic.first_failure` says which."""


@dataclass(frozen=True, slots=True)
class _StepPosition:
    """Where a step stands among the others, which decides what is checked after it."""

    #: By its end, a write must have been submitted.
    submits: bool
    click_follows: bool
    goto_follows: bool
    #: No fill, click or goto comes after it.
    is_last_action: bool


class BrowserVisit:
    """Runs the steps of one call on one page, and classifies a failure as not sent, refused or unanswered."""

    def __init__(
        self, page: Page, proxy: SocksProxy, page_text: PageText, say: Translator, timeout: float, *, writes: bool
    ) -> None:
        self._page = page
        self._proxy = proxy
        self._page_text = page_text
        self._say = say
        self._timeout = timeout
        self._deadline = 0.0
        self._traffic = PageTraffic(page, proxy)
        self._fields = FieldFiller(page_text, say)
        self._writes = writes
        self._submission = SubmissionWatcher(page, self._traffic, page_text, say)
        self._read: dict[str, str] = {}
        self._files: list[File] = []
        self._size = 0
        #: While an element is waited for: the code and the reason, should time run out.
        self._waiting: tuple[str, str] | None = None

    async def run(self, steps: Sequence[RenderedStep], deadline: float) -> Reply:
        self._deadline = deadline
        submitting = find_submitting(steps) if self._writes else None
        for index, step in enumerate(steps):
            later = {each.kind for each in steps[index + 1 :]}
            is_last_action = later.isdisjoint(("fill", "click", "goto"))
            position = _StepPosition(index == submitting, "click" in later, "goto" in later, is_last_action)
            try:
                async with asyncio.timeout_at(deadline):
                    if index == 0 and self._writes:
                        await self._submission.prepare()
                    await self._do(step, position)
            except Exception as error:
                failure = self._failure(error, index + 1, step)
                await self._proxy.close()  # nothing may go out after the failure has said what was sent
                raise failure from None
        warnings = (*self._blocked(), *self._page_text.dialogs())
        return Reply(self._read, self._size, files=tuple(self._files), warnings=warnings)

    async def _do(self, step: RenderedStep, position: _StepPosition) -> None:
        if step.kind == "goto":
            await self._goto(step.target, position)
        elif step.kind == "fill":
            await self._fill(step, position)
        elif step.kind == "click":
            await self._click(step, position)
        elif step.kind == "read":
            text = await (await self._find(step.target, shown=False)).evaluate(scripts.READ, MAX_REPLY + 1)
            self._read[step.text] = self._counted(text.encode(errors="replace")).decode().strip()
        else:
            element = await self._find(step.target) if step.target else None
            picture = await (element.screenshot() if element else self._page.screenshot(full_page=True))
            self._files.append(File(f"{step.text}.png", "image/png", self._counted(picture)))

    async def _find(self, selector: str, *, shown: bool = True) -> Locator:
        element = self._page.locator(f"css={selector}").first
        self._waiting = ("no_element", self._say("browser_no_element", selector=selector))
        await element.wait_for(state="visible" if shown else "attached")
        self._waiting = None
        return element

    async def _goto(self, address: str, position: _StepPosition) -> None:
        self._traffic.get_may_write |= not position.click_follows  # opening a page may itself be the write
        self._fields.forget()
        step_traffic = self._traffic.watch(StepTraffic(loading=True))
        try:
            await self._page.goto(address)
        except BrowserError:
            await self._traffic.wait_until_quiet()
            raise
        if self._traffic.first_failure():
            raise _RequestFailed
        if self._writes and position.is_last_action:
            await self._submission.judge_landing(address, step_traffic)

    async def _fill(self, step: RenderedStep, position: _StepPosition) -> None:
        element = await self._find(step.target)
        await self._begin(step, element, position)
        await self._fields.fill(element, step)
        if position.click_follows:
            await self._fields.verify()
            return
        await self._wait_until_quiet()  # some pages save as one types, and others when one leaves the field
        if position.submits and not self._submission.messages():
            await self._page.evaluate("document.activeElement?.blur()")
            await self._wait_until_quiet()
        await self._wait_for_delayed_requests()
        if not (self._writes and any(each.carries([step.text]) for each in self._submission.messages())):
            await self._fields.verify()  # a page may clear a field once it has sent its value
        await self._end(position)

    async def _click(self, step: RenderedStep, position: _StepPosition) -> None:
        element = await self._find(step.target)
        if await self._fields.leave_for(element, is_last=not position.click_follows):
            await asyncio.sleep(QUIET_S)
        await self._until_enabled(element, step.target)
        await self._fields.verify()
        await self._begin(step, element, position)
        await element.click()
        await self._wait_until_quiet()
        await self._wait_for_delayed_requests()
        await self._end(position)
        self._fields.forget()

    async def _until_enabled(self, element: Locator, selector: str) -> None:
        while await element.is_disabled():
            self._waiting = ("disabled", self._say("browser_disabled", selector=selector))
            await self._fields.verify()
            self._waiting = ("disabled", await self._submission.why_disabled(selector))
            await asyncio.sleep(QUIET_S)
        self._waiting = None

    async def _begin(self, step: RenderedStep, element: Locator, position: _StepPosition) -> None:
        traffic = self._traffic
        if self._writes:
            await self._submission.begin(step, element, self._fields.typed, submits=position.submits)
        else:
            traffic.watch(StepTraffic())
        traffic.get_may_write = True
        if traffic.clicked_at is None and (step.kind == "click" or position.submits):
            traffic.clicked_at = self._proxy.sent

    async def _wait_until_quiet(self) -> None:
        await self._traffic.wait_until_quiet()
        if self._traffic.first_failure():
            raise _RequestFailed
        await self._page.wait_for_load_state("domcontentloaded")

    async def _wait_for_delayed_requests(self) -> None:
        """Waits for what a write's scripts send after a delay, which closing the page would drop."""
        clock = asyncio.get_running_loop().time
        began = clock()
        while self._writes and clock() < self._deadline - SPARE_S:
            if not await self._submission.may_send_more(clock() - began):
                break
            await self._wait_until_quiet()

    async def _end(self, position: _StepPosition) -> None:
        if not self._writes:
            return
        await self._submission.end()
        await self._traffic.finish()
        if self._traffic.first_failure():
            raise _RequestFailed
        self._fields.verify_sent(self._submission.messages())
        if position.submits:
            await self._submission.judge(goto_follows=position.goto_follows)

    def _counted(self, content: bytes) -> bytes:
        self._size += len(content)
        if self._size > MAX_REPLY:
            raise Refused("too_large", self._say("too_large", limit=MAX_REPLY >> 20))
        return content

    def _blocked(self) -> list[str]:
        hosts = self._say("comma").join(sorted(self._traffic.blocked)[:5])
        return [self._say("browser_blocked", hosts=hosts)] if hosts else []

    def _failure(self, error: Exception, number: int, step: RenderedStep) -> Failure:
        """Whatever stopped the step, only the traffic decides whether the write may have happened."""
        asked = step.kind in ("goto", "fill", "click") and not self._waiting and not isinstance(error, Failure)
        found = self._traffic.first_failure() if asked else None
        code, why, transient = self._describe_request(found) if found else self._describe_error(error)
        response = found.response if found else None
        status = response.status if response else 0
        acted = self._traffic.may_have_acted(response.request if response and status < 500 else None)
        kind = Unanswered if acted else Refused if self._proxy.sent else NotSent
        notes = [why, *self._page_text.dialogs(), *(self._blocked() if code == "not_submitted" else [])]
        message = self._say("browser_step", number=number, kind=step.kind, why=self._say("and").join(notes))
        pause = retry_after(CIMultiDict(response.headers)) if response and status in (429, 503) else None
        return kind(code, message, transient=transient, busy=status == 429 and not acted, retry_after=pause)

    def _describe_request(self, exchange: PageExchange) -> tuple[str, str, bool]:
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

    def _describe_error(self, error: Exception) -> tuple[str, str, bool]:
        if isinstance(error, Failure):
            return error.code, error.message, error.transient
        if not isinstance(error, TimeoutError):
            return "browser", str(error).partition("\n")[0], self._page.is_closed()
        if self._waiting:
            return *self._waiting, False
        return "timeout", self._say("timeout", seconds=self._timeout), True
