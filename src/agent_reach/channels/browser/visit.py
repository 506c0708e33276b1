"""One call's steps, on one page."""

import asyncio
from collections.abc import Sequence

from playwright.async_api import Dialog, Locator, Page
from playwright.async_api import Error as BrowserError
from yarl import URL

from agent_reach.channels.browser.gate import Gate
from agent_reach.channels.browser.steps import Act
from agent_reach.channels.browser.traffic import Traffic
from agent_reach.core.messages import Say
from agent_reach.core.reply import MAX_REPLY, Failure, File, NotSent, Refused, Reply, Unanswered

_READ = """(element, limit) => {
    const text = element.matches("input, textarea, select") ? element.value : element.innerText ?? element.textContent;
    return text.slice(0, limit);
}"""


class _Stopped(Exception):
    """A step's request went wrong, as `Traffic.trouble` tells."""


class Visit:
    def __init__(self, page: Page, gate: Gate, say: Say, timeout: float) -> None:
        self._page, self._gate, self._say, self._timeout = page, gate, say, timeout
        self._traffic = Traffic(page, gate)
        self._read: dict[str, str] = {}
        self._files: list[File] = []
        self._size = 0
        #: The selector that is being waited for.
        self._seeking: str | None = None
        page.on("dialog", _agree)

    async def run(self, acts: Sequence[Act], deadline: float) -> Reply:
        for index, act in enumerate(acts):
            try:
                async with asyncio.timeout_at(deadline):
                    await self._do(act, last_chance=all(later.kind != "click" for later in acts[index:]))
            except Exception as error:
                self._gate.close()  # so that the verdict stays true
                raise self._verdict(error, index + 1, act) from None
        hosts = self._say("comma").join(sorted(self._traffic.blocked)[:5])
        warnings = (self._say("browser_blocked", hosts=hosts),) if hosts else ()
        return Reply(self._read, self._size, files=tuple(self._files), warnings=warnings)

    async def _do(self, act: Act, *, last_chance: bool) -> None:
        """With no click still to come, opening a page may itself be the write."""
        traffic = self._traffic
        traffic.watch()
        if act.kind == "goto":
            traffic.armed |= last_chance
            await self._goto(act.target)
        elif act.kind == "fill":
            await self._fill(await self._find(act.target), act.text, last_chance)
        elif act.kind == "click":
            await self._click(await self._find(act.target))
        elif act.kind == "read":
            text = await (await self._find(act.target, shown=False)).evaluate(_READ, MAX_REPLY + 1)
            self._read[act.text] = self._counted(text.encode(errors="replace")).decode().strip()
        else:
            element = await self._find(act.target) if act.target else None
            picture = await (element.screenshot() if element else self._page.screenshot(full_page=True))
            self._files.append(File(f"{act.text}.png", "image/png", self._counted(picture)))

    async def _find(self, selector: str, *, shown: bool = True) -> Locator:
        element, self._seeking = self._page.locator(f"css={selector}").first, selector
        await element.wait_for(state="visible" if shown else "attached")
        self._seeking = None
        return element

    async def _goto(self, address: str) -> None:
        try:
            await self._page.goto(address)
        except BrowserError:
            await self._traffic.settle()
            raise
        if self._traffic.trouble(loading=True):
            raise _Stopped

    async def _fill(self, element: Locator, text: str, last_chance: bool) -> None:
        is_list = await element.evaluate("element => element.matches('select')")
        self._traffic.armed = True
        await (element.select_option(text) if is_list else element.fill(text))
        if last_chance:  # some pages save as one types
            await self._settle()

    async def _click(self, element: Locator) -> None:
        self._traffic.armed = True
        if self._traffic.clicked_at is None:
            self._traffic.clicked_at = self._gate.sent
        await element.click()
        await self._settle()

    async def _settle(self) -> None:
        await self._traffic.settle()
        if self._traffic.trouble():
            raise _Stopped
        await self._page.wait_for_load_state("domcontentloaded")

    def _counted(self, content: bytes) -> bytes:
        self._size += len(content)
        if self._size > MAX_REPLY:
            raise Refused("too_large", self._say("too_large", limit=MAX_REPLY >> 20))
        return content

    def _verdict(self, error: Exception, number: int, act: Act) -> Failure:
        asked = act.kind in ("goto", "fill", "click") and not self._seeking
        found = self._traffic.trouble(loading=act.kind == "goto") if asked else None
        code, why, transient = self._of_request(found[0].url, found[1]) if found else self._of_error(error)
        status = found[1] if found and isinstance(found[1], int) else 0
        acted = self._traffic.may_have_acted(found[0] if found and 400 <= status < 500 else None)
        kind = Unanswered if acted else Refused if self._gate.sent else NotSent
        message = self._say("browser_step", number=number, kind=act.kind, why=why)
        return kind(code, message, transient=transient, busy=status == 429 and not acted)

    def _of_request(self, address: str, outcome: int | str) -> tuple[str, str, bool]:
        say, host = self._say, URL(address).host_port_subcomponent
        if isinstance(outcome, int):
            return str(outcome), f"HTTP {outcome}", outcome >= 500
        if outcome == "not_allowed":
            return outcome, say("browser_domain", host=host), False
        if outcome == "unreachable":
            return outcome, say("unreachable", host=host), True
        if "ERR_CERT_" in outcome:
            return "tls", say("untrusted", host=host), False
        return "connection_lost", say("note", text=say("connection_lost"), note=outcome), True

    def _of_error(self, error: Exception) -> tuple[str, str, bool]:
        if isinstance(error, Failure):
            return error.code, error.message, error.transient
        if not isinstance(error, TimeoutError):
            return "browser", str(error).partition("\n")[0], self._page.is_closed()
        if self._seeking:
            return "no_element", self._say("browser_no_element", selector=self._seeking), False
        return "timeout", self._say("timeout", seconds=self._timeout), True


async def _agree(dialog: Dialog) -> None:
    """Dismissing "Are you sure?" would leave a click undone and the call `ok`."""
    try:
        await dialog.accept()
    except BrowserError:  # its page has gone
        return
