"""Watches a write's fills and clicks, and fails it unless they led to a submission that the site accepted."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page

from agent_reach.channels.browser import scripts, sign_in
from agent_reach.channels.browser.moves import Move, find_unsubmitted, signs_out
from agent_reach.channels.browser.relevance import Cause, Form, PageMessage, Weight
from agent_reach.channels.browser.remarks import Remarks
from agent_reach.channels.browser.sign_in import Look
from agent_reach.channels.browser.steps import Act
from agent_reach.channels.browser.traffic import FETCH_WAIT_S, MAX_BODY, PageExchange, Stretch, Traffic
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Refused

#: By what a step has sent so far: the seconds that it always gets to send more, and those that its timers get.
PATIENCE_S = {Weight.NONE: (2, 10), Weight.MAYBE: (0.5, 5), Weight.SURE: (0, 1.5)}
MAX_COMPLAINTS = 5


@dataclass(slots=True)
class _Gesture:
    """What is observed before, during and after one fill or click. It is summed up as an `Interaction`."""

    act: Act
    cause: Cause
    stretch: Stretch
    look: Look
    content: dict[str, str]
    alerts: int
    on_control: bool
    #: The form that it tried to submit, valid or not.
    form: Form | None = None
    complaints: list[str] = field(default_factory=list)
    objected: bool = False
    changed: bool = True


class Submission:
    """Watches the fills and clicks of one write, and decides whether it was submitted."""

    def __init__(self, page: Page, traffic: Traffic, remarks: Remarks, say: Translator) -> None:
        self._page = page
        self._traffic = traffic
        self._remarks = remarks
        self._say = say
        self._gestures: list[_Gesture] = []

    async def prepare(self) -> None:
        await self._page.context.expose_function(scripts.REPORT, self._reported)
        await self._page.context.add_init_script(scripts.WATCH)

    async def begin(self, act: Act, element: Locator, typed: list[str], *, submits: bool) -> None:
        label, on_control = await element.evaluate(scripts.TARGET) if act.kind == "click" else ("", False)
        look = await self._look()
        content = await self._content()
        cause = Cause(self._page.url, label, typed)
        stretch = self._traffic.watch(Stretch(cause, submits=submits))
        self._gestures.append(_Gesture(act, cause, stretch, look, content, self._remarks.alerts, on_control))

    def messages(self) -> list[PageMessage]:
        """What the current step has submitted."""
        weights = self._traffic.weights(self._gestures[-1].stretch)
        return [each.message for each, weight in weights.items() if weight]

    async def may_send_more(self, waited: float) -> bool:
        stretch = self._gestures[-1].stretch
        least, most = PATIENCE_S[self._traffic.sent(stretch) if stretch.submits else Weight.SURE]
        if waited < least:
            return True
        with suppress(BrowserError):  # the page is being replaced
            return waited < most and bool(await self._page.evaluate(scripts.IS_DUE, (most - waited) * 1000))
        return waited < most

    async def end(self) -> None:
        """Notes how the page took the current step."""
        gesture = self._gestures[-1]
        content = await self._content()
        errors = _new_lines(gesture.content["errors"], content["errors"])
        gesture.changed = content != gesture.content
        gesture.objected = bool(gesture.cause.invalid or errors or self._remarks.alerts > gesture.alerts)
        gesture.complaints = gesture.complaints or errors or _new_lines(gesture.content["text"], content["text"])

    async def judge(self, *, goto_follows: bool) -> None:
        gestures = [each for each in self._gestures if each.act.check]
        last = gestures[-1]
        if not signs_out(last.cause.label) and await self._met_sign_in(last):
            raise Refused("sign_in", self._say("browser_sign_in"))
        if self._traffic.sent(last.stretch) < Weight.SURE:
            await self._finish_earlier(gestures)
        index = find_unsubmitted([self._move(each) for each in gestures], goto_follows=goto_follows)
        if index is not None:
            failed = gestures[index]
            sentence = "browser_invalid" if failed.cause.invalid else "browser_not_submitted"
            why = self._say(sentence, selector=failed.act.target)
            raise Refused("not_submitted", self._with_complaints(why, failed.complaints))

    async def judge_landing(self, address: str, stretch: Stretch) -> None:
        """Refuses a `goto` that may itself be the write, if it landed on a sign-in page."""
        if sign_in.is_sign_in_address(address) or signs_out(address):
            return
        look = await self._look()
        redirected = _was_redirected(stretch)
        before = Look(address, passwords=0 if redirected else look.passwords)
        if sign_in.asks_to_sign_in(look, before, redirected=redirected):
            raise Refused("sign_in", self._say("browser_sign_in"))

    async def why_disabled(self, selector: str) -> str:
        errors = _new_lines("", (await self._content())["errors"])
        complaints = errors or await self._evaluate(scripts.INVALID_FIELDS)
        return self._with_complaints(self._say("browser_disabled", selector=selector), complaints)

    def _with_complaints(self, why: str, complaints: list[str]) -> str:
        if not complaints:
            return why
        text = self._remarks.quote(" | ".join(complaints[:MAX_COMPLAINTS]))
        return why + self._say("and") + self._say("browser_page_says", text=text)

    async def _finish_earlier(self, gestures: list[_Gesture]) -> None:
        """Waits for the submissions of earlier steps, since a fill does not wait for its own when a click follows."""
        for gesture in gestures:
            for exchange, weight in self._traffic.weights(gesture.stretch).items():
                if weight == Weight.SURE:
                    await exchange.ended.wait()

    def _move(self, gesture: _Gesture) -> Move:
        label = gesture.cause.label
        return Move(
            gesture.act.kind,
            self._traffic.sent(gesture.stretch),
            label,
            gesture.form,
            gesture.objected,
            gesture.changed,
            signs_in=gesture.act.kind == "click" and sign_in.is_submitted_by(label, gesture.look),
            on_control=gesture.on_control,
        )

    async def _met_sign_in(self, gesture: _Gesture) -> bool:
        look = await self._look()
        if look != gesture.look or self._traffic.sent(gesture.stretch):
            redirected = _was_redirected(gesture.stretch)
            if sign_in.asks_to_sign_in(look, gesture.look, redirected=redirected):
                return True
        for exchange, weight in self._traffic.weights(gesture.stretch).items():
            if weight and exchange.message.kind != "page" and await self._was_given_sign_in(exchange, gesture.look):
                return True
        return False

    async def _was_given_sign_in(self, exchange: PageExchange, before: Look) -> bool:
        """Whether a script's request got a sign-in page, which the script may ignore and show "Saved"."""
        response = exchange.response
        if response is None or not response.ok:
            return False
        look = Look(response.url, before.title, before.heading)
        if "html" in response.headers.get("content-type", ""):
            with suppress(BrowserError, TimeoutError):  # the body is gone, or has no end
                html = (await asyncio.wait_for(response.body(), FETCH_WAIT_S))[:MAX_BODY].decode(errors="replace")
                look = Look(response.url, **await self._page.evaluate(scripts.LOOK, html))
        return sign_in.asks_to_sign_in(look, before, redirected=response.request.redirected_from is not None)

    async def _look(self) -> Look:
        facts = await self._evaluate(scripts.LOOK)
        return Look(self._page.url, **facts)

    async def _content(self) -> dict[str, str]:
        return dict(await self._evaluate(scripts.CONTENT))

    async def _evaluate(self, script: str) -> Any:
        with suppress(BrowserError):  # the page is being replaced
            return await self._page.evaluate(script, None)
        await self._page.wait_for_load_state("domcontentloaded")
        return await self._page.evaluate(script, None)

    def _reported(self, event: str, method: str, url: str, detail: str, complaint: str = "") -> None:
        if event == "routine":
            self._traffic.note_routine(PageMessage(method, url, body=detail[:MAX_BODY]))
            return
        if not self._gestures or method == "DIALOG":  # such a form only closes its <dialog>
            return
        gesture = self._gestures[-1]
        gesture.form = Form(method, url, detail)
        if event == "submit":
            gesture.cause.form = gesture.form
        else:
            gesture.cause.invalid = True
            if len(gesture.complaints) < MAX_COMPLAINTS and complaint not in gesture.complaints:
                gesture.complaints.append(complaint)


def _was_redirected(stretch: Stretch) -> bool:
    """Whether the site or a script led here, so that the page is not the direct answer to a submitted form."""
    pages = [each.request for each in stretch.exchanges if each.request and each.message.kind == "page"]
    return bool(pages) and pages[-1].method == "GET" and (len(pages) > 1 or stretch.cause is not None)


def _new_lines(before: str, after: str) -> list[str]:
    known = set(before.splitlines())
    return [line for line in dict.fromkeys(after.splitlines()) if line.strip() and line not in known]
