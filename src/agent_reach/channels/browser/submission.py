"""Watches a write's fills and clicks, and fails it unless they led to a submission that the site accepted."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page

from agent_reach.channels.browser import scripts, sign_in
from agent_reach.channels.browser.interactions import Interaction, find_unsubmitted, signs_out
from agent_reach.channels.browser.page_text import PageText
from agent_reach.channels.browser.relevance import PageForm, PageMessage, StepContext, Weight
from agent_reach.channels.browser.sign_in import PageFeatures
from agent_reach.channels.browser.steps import RenderedStep
from agent_reach.channels.browser.traffic import FETCH_WAIT_S, MAX_BODY, PageExchange, PageTraffic, StepTraffic
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Refused

#: Seconds to wait for more requests, by what a step has sent so far: always, and at most while a timer is due.
WAIT_LIMITS_S = {Weight.NONE: (2, 10), Weight.MAYBE: (0.5, 5), Weight.SURE: (0, 1.5)}
MAX_COMPLAINTS = 5


@dataclass(slots=True)
class _Observation:
    """What is observed before, during and after one fill or click. It is summed up as an `Interaction`."""

    step: RenderedStep
    step_context: StepContext
    step_traffic: StepTraffic
    features: PageFeatures
    content: dict[str, str]
    alerts: int
    on_control: bool
    #: The form that it tried to submit, valid or not.
    form: PageForm | None = None
    complaints: list[str] = field(default_factory=list)
    objected: bool = False
    changed: bool = True


class SubmissionWatcher:
    """Watches the fills and clicks of one write, and decides whether it was submitted."""

    def __init__(self, page: Page, traffic: PageTraffic, page_text: PageText, say: Translator) -> None:
        self._page = page
        self._traffic = traffic
        self._page_text = page_text
        self._say = say
        self._observations: list[_Observation] = []

    async def prepare(self) -> None:
        await self._page.context.expose_function(scripts.REPORT, self._reported)
        await self._page.context.add_init_script(scripts.WATCH)

    async def begin(self, step: RenderedStep, element: Locator, typed: list[str], *, submits: bool) -> None:
        label = ""
        on_control = False
        if step.kind == "click":
            label, on_control = await element.evaluate(scripts.TARGET)
        features = await self._features()
        content = await self._content()
        step_context = StepContext(self._page.url, label, typed)
        step_traffic = self._traffic.watch(StepTraffic(step_context, submits=submits))
        self._observations.append(
            _Observation(step, step_context, step_traffic, features, content, self._page_text.alerts, on_control)
        )

    def messages(self) -> list[PageMessage]:
        """What the current step has submitted."""
        weights = self._traffic.weights(self._observations[-1].step_traffic)
        return [each.message for each, weight in weights.items() if weight]

    async def may_send_more(self, waited: float) -> bool:
        step_traffic = self._observations[-1].step_traffic
        least, most = WAIT_LIMITS_S[self._traffic.sent(step_traffic) if step_traffic.submits else Weight.SURE]
        if waited < least:
            return True
        with suppress(BrowserError):  # the page is being replaced
            return waited < most and bool(await self._page.evaluate(scripts.IS_DUE, (most - waited) * 1000))
        return waited < most

    async def end(self) -> None:
        """Notes how the page took the current step."""
        observation = self._observations[-1]
        content = await self._content()
        errors = _new_lines(observation.content["errors"], content["errors"])
        observation.changed = content != observation.content
        observation.objected = bool(
            observation.step_context.invalid or errors or self._page_text.alerts > observation.alerts
        )
        observation.complaints = (
            observation.complaints or errors or _new_lines(observation.content["text"], content["text"])
        )

    async def judge(self, *, goto_follows: bool) -> None:
        observations = [each for each in self._observations if each.step.check]
        last = observations[-1]
        if not signs_out(last.step_context.label) and await self._met_sign_in(last):
            raise Refused("sign_in", self._say("browser_sign_in"))
        if self._traffic.sent(last.step_traffic) < Weight.SURE:
            await self._finish_earlier(observations)
        index = find_unsubmitted([self._interaction(each) for each in observations], goto_follows=goto_follows)
        if index is not None:
            failed = observations[index]
            message_key = "browser_invalid" if failed.step_context.invalid else "browser_not_submitted"
            why = self._say(message_key, selector=failed.step.target)
            raise Refused("not_submitted", self._with_complaints(why, failed.complaints))

    async def judge_landing(self, address: str, step_traffic: StepTraffic) -> None:
        """Refuses a `goto` that may itself be the write, if it landed on a sign-in page."""
        if sign_in.is_sign_in_address(address) or signs_out(address):
            return
        features = await self._features()
        redirected = _was_redirected(step_traffic)
        before = PageFeatures(address, passwords=0 if redirected else features.passwords)
        if sign_in.asks_to_sign_in(features, before, redirected=redirected):
            raise Refused("sign_in", self._say("browser_sign_in"))

    async def why_disabled(self, selector: str) -> str:
        errors = _new_lines("", (await self._content())["errors"])
        complaints = errors or await self._evaluate(scripts.INVALID_FIELDS)
        return self._with_complaints(self._say("browser_disabled", selector=selector), complaints)

    def _with_complaints(self, why: str, complaints: list[str]) -> str:
        if not complaints:
            return why
        text = self._page_text.quote(" | ".join(complaints[:MAX_COMPLAINTS]))
        return why + self._say("and") + self._say("browser_page_says", text=text)

    async def _finish_earlier(self, observations: list[_Observation]) -> None:
        """Waits for the submissions of earlier steps, since a fill does not wait for its own when a click follows."""
        for observation in observations:
            for exchange, weight in self._traffic.weights(observation.step_traffic).items():
                if weight == Weight.SURE:
                    await exchange.ended.wait()

    def _interaction(self, observation: _Observation) -> Interaction:
        label = observation.step_context.label
        return Interaction(
            observation.step.kind,
            self._traffic.sent(observation.step_traffic),
            label,
            observation.form,
            observation.objected,
            observation.changed,
            signs_in=observation.step.kind == "click" and sign_in.is_submitted_by(label, observation.features),
            on_control=observation.on_control,
        )

    async def _met_sign_in(self, observation: _Observation) -> bool:
        features = await self._features()
        if features != observation.features or self._traffic.sent(observation.step_traffic):
            redirected = _was_redirected(observation.step_traffic)
            if sign_in.asks_to_sign_in(features, observation.features, redirected=redirected):
                return True
        for exchange, weight in self._traffic.weights(observation.step_traffic).items():
            if (
                weight
                and exchange.message.kind != "page"
                and await self._was_given_sign_in(exchange, observation.features)
            ):
                return True
        return False

    async def _was_given_sign_in(self, exchange: PageExchange, before: PageFeatures) -> bool:
        """Whether a script's request got a sign-in page, which the script may ignore and show "Saved"."""
        response = exchange.response
        if response is None or not response.ok:
            return False
        features = PageFeatures(response.url, before.title, before.heading)
        if "html" in response.headers.get("content-type", ""):
            with suppress(BrowserError, TimeoutError):  # the body is gone, or has no end
                html = (await asyncio.wait_for(response.body(), FETCH_WAIT_S))[:MAX_BODY].decode(errors="replace")
                features = PageFeatures(response.url, **await self._page.evaluate(scripts.FEATURES, html))
        return sign_in.asks_to_sign_in(features, before, redirected=response.request.redirected_from is not None)

    async def _features(self) -> PageFeatures:
        facts = await self._evaluate(scripts.FEATURES)
        return PageFeatures(self._page.url, **facts)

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
        if not self._observations or method == "DIALOG":  # such a form only closes its <dialog>
            return
        observation = self._observations[-1]
        observation.form = PageForm(method, url, detail)
        if event == "submit":
            observation.step_context.form = observation.form
        else:
            observation.step_context.invalid = True
            if len(observation.complaints) < MAX_COMPLAINTS and complaint not in observation.complaints:
                observation.complaints.append(complaint)


def _was_redirected(step_traffic: StepTraffic) -> bool:
    """Whether the site or a script led here, so that the page is not the direct answer to a submitted form."""
    pages = [each.request for each in step_traffic.exchanges if each.request and each.message.kind == "page"]
    return bool(pages) and pages[-1].method == "GET" and (len(pages) > 1 or step_traffic.step_context is not None)


def _new_lines(before: str, after: str) -> list[str]:
    known = set(before.splitlines())
    return [line for line in dict.fromkeys(after.splitlines()) if line.strip() and line not in known]
