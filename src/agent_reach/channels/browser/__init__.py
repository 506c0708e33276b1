"""The `browser` channel."""

import asyncio

from playwright.async_api import Page
from pydantic import Field
from yarl import URL

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.channels.browser.chromium import Chromium, find_chromium
from agent_reach.channels.browser.page_text import PageText
from agent_reach.channels.browser.socks_proxy import SocksProxy
from agent_reach.channels.browser.steps import BrowserStep, RenderedStep
from agent_reach.channels.browser.visit import BrowserVisit
from agent_reach.core.domains import Domains
from agent_reach.core.errors import ConfigError
from agent_reach.core.hosts import Host
from agent_reach.core.model import Many, Text
from agent_reach.core.reply import BadArgument, NotSent, Reply
from agent_reach.core.templates import arguments_read
from agent_reach.core.tool import Tool


class BrowserKeys(Keys):
    """The `execution` keys of a browser tool: its steps, and the domains that they may reach."""

    allowed_domains: Many[Host] = Field(min_length=1)
    steps: tuple[BrowserStep, ...] = Field(min_length=1)
    executable: Text | None = None


class BrowserSender(Sender):
    """Runs a tool's steps on a fresh page, behind a proxy of the call's own."""

    def __init__(self, tool: Tool, keys: BrowserKeys, context: Context, chromium: Chromium | None) -> None:
        self._steps = keys.steps
        self._say = context.say
        self._writes = tool.writes
        self._chromium = chromium
        self._secrets = context.secrets
        self._domains = Domains(keys.allowed_domains)
        self.sends = arguments_read(template for step in keys.steps for template in step.templates())
        self.advice = () if chromium else ("Chromium was not found, so every call fails; install it or set executable",)

    def check(self, request: Request) -> None:
        self._render_steps(request)

    async def warm_up(self) -> None:
        if self._chromium:
            await self._chromium.warm_up()

    async def send(self, request: Request) -> Reply:
        steps = self._render_steps(request)
        deadline = asyncio.get_running_loop().time() + request.connect_timeout
        if self._chromium is None:
            raise NotSent("no_browser", self._say("browser_missing"))
        proxy = SocksProxy(self._domains, writes=self._writes)
        try:
            page = await self._page(self._chromium, proxy, deadline)
            try:
                page_text = PageText(page, self._secrets, self._say)
                visit = BrowserVisit(page, proxy, page_text, self._say, request.timeout, writes=self._writes)
                return await visit.run(steps, deadline)
            finally:
                self._chromium.release(page)
        finally:
            await proxy.close()

    async def _page(self, chromium: Chromium, proxy: SocksProxy, deadline: float) -> Page:
        try:
            async with asyncio.timeout_at(deadline):
                return await chromium.page(await proxy.open())
        except TimeoutError:
            raise NotSent("no_browser", self._say("browser_not_ready"), transient=True) from None
        except Exception as error:
            why = "its sandbox is not usable" if "sandboxing failed" in str(error) else str(error).partition("\n")[0]
            raise NotSent("no_browser", self._say("browser_no_start", why=why)) from None

    def _render_steps(self, request: Request) -> list[RenderedStep]:
        scope = request.scope()
        try:
            steps = [step for step in self._steps if not step.is_left_out(scope)]
            rendered_steps = [step.render(scope, request.defaulted, self._say) for step in steps]
        except ValueError as error:
            raise BadArgument(self._say("template_failed", why=error)) from None
        for step, rendered in zip(steps, rendered_steps, strict=True):
            if step.goto and step.goto.reads():  # the model chose this address, so it can correct it
                url = URL(rendered.target)
                if not self._domains.may_try(url.scheme, url.raw_host or "", url.port):
                    raise BadArgument(self._say("browser_domain", host=url.host_port_subcomponent))
        return rendered_steps


class BrowserChannel(Channel[BrowserKeys]):
    """The channel that drives web pages. Tools that name the same executable share one Chromium."""

    keys = BrowserKeys

    def __init__(self) -> None:
        self._browsers: dict[str, Chromium] = {}

    def bind(self, tool: Tool, keys: BrowserKeys, context: Context) -> Sender:
        if keys.steps[0].goto is None:
            raise ConfigError("steps: the first must be a goto, since every call starts on a blank page")
        given = keys.executable
        path = find_chromium(str(context.folder / given) if given and "/" in given else given)
        return BrowserSender(tool, keys, context, self._browsers.setdefault(path, Chromium(path)) if path else None)

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._browsers.values()))
