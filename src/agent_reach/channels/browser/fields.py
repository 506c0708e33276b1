"""Fills fields, and checks that they still hold what was typed when the next click comes."""

from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error as BrowserError
from playwright.async_api import JSHandle, Locator

from agent_reach.channels.browser import scripts
from agent_reach.channels.browser.page_text import PageText
from agent_reach.channels.browser.relevance import PageMessage
from agent_reach.channels.browser.steps import RenderedStep
from agent_reach.channels.browser.values import is_cut_short, same_meaning, was_corrupted
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Refused


@dataclass(frozen=True, slots=True)
class _PageField:
    """A field that a step filled, and the value that it should still hold."""

    selector: str
    element: JSHandle
    name: str
    type: str
    typed: str


class FieldFiller:
    """Fills a page's fields, and refuses the call if the page changes a value.

    Its messages never quote a value, since any of them may be a secret.
    """

    def __init__(self, page_text: PageText, say: Translator) -> None:
        self._page_text = page_text
        self._say = say
        #: Those filled since the last click. A click may rightly change one, by picking a suggestion or clearing it.
        self._filled: dict[str, _PageField] = {}
        #: Every value so far.
        self.typed: list[str] = []

    async def fill(self, element: Locator, step: RenderedStep) -> None:
        control = await element.evaluate_handle("element => element.control ?? element")
        name, kind = await control.evaluate("field => [field.name ?? '', field.type ?? '']")
        typed = step.text
        if kind == "password":
            self._page_text.passwords.add(typed)
        if kind.startswith("select"):
            typed = next(iter(await element.select_option(typed)), typed)
        else:
            await element.fill(typed)
        self.typed.append(typed)
        self._filled.pop(step.target, None)
        if step.check:
            self._filled[step.target] = _PageField(step.target, control, name, kind, typed)

    async def leave_for(self, target: Locator, *, is_last: bool) -> bool:
        """Moves the focus as the click will, since many pages rewrite a value then. False if there is none to check."""
        if self._filled:
            await target.evaluate(scripts.LEAVE_FIELD, [self.typed[-1], is_last])
        return bool(self._filled)

    async def verify(self) -> None:
        for field in self._filled.values():
            with suppress(BrowserError):  # its page has gone
                shown, decimal_mark = await field.element.evaluate(scripts.VALUE)
                self._compare(field, shown, decimal_mark)

    def verify_sent(self, messages: list[PageMessage]) -> None:
        """Checks the values in what was sent, since a script can still change one while it submits."""
        sent = [pair for message in messages for pair in message.fields()]
        for field in self._filled.values():
            values = [value for name, value in sent if name == field.name]
            if field.name and values and all(was_corrupted(field.typed, value) for value in values):
                raise Refused("value_changed", self._say("browser_sent_changed", selector=field.selector))

    def forget(self) -> None:
        self._filled = {}

    def _compare(self, field: _PageField, shown: str, decimal_mark: str) -> None:
        if field.type == "password":
            self._page_text.passwords.add(shown)
        if field.type in ("password", "select-one", "select-multiple"):
            is_kept = shown == field.typed
        else:
            is_kept = same_meaning(field.typed, shown, decimal_mark)
        if not is_kept:
            message_key = "browser_value_cut" if is_cut_short(field.typed, shown) else "browser_value_changed"
            raise Refused("value_changed", self._say(message_key, selector=field.selector))
