"""One Chromium, started when it is first needed and again after it has died."""

import asyncio
import os
import shutil
from contextlib import suppress

from playwright.async_api import Browser, Page, Playwright, async_playwright

from agent_reach.core.background import BackgroundTasks

MAX_PAGES = 8
START_WAIT_S = 60
WARM_UP_S = 20
CLOSE_WAIT_S = 5
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-auto-reload",
    # Over HTTP/2, as over QUIC, Chromium repeats a POST whose connection is lost, and the proxy cannot see that coming.
    "--disable-http2",
    # These close the ways round a proxy: UDP, and the browser's own look-ups.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_INHERITED = ("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_", "XDG_", "FONTCONFIG_", "SYSTEMROOT")


def find_chromium(given: str | None) -> str | None:
    return next(filter(None, map(shutil.which, [given] if given else _NAMES)), None)


class Chromium:
    """A shared Chromium process, which gives each call a page in a fresh context."""

    def __init__(self, executable: str) -> None:
        self._executable = executable
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()
        self._page_slots = asyncio.Semaphore(MAX_PAGES)
        self._background = BackgroundTasks()

    async def warm_up(self) -> None:
        if self._browser is None:
            await asyncio.wait([self._background.spawn(self._try_to_start())], timeout=WARM_UP_S)

    async def page(self, proxy: str) -> Page:
        """Opens a page, which must be given to `release`. Cancelling the call does not cancel Chromium's start."""
        await self._page_slots.acquire()
        opening = self._background.spawn(self._try_to_open(proxy))
        try:
            opened = await asyncio.shield(opening)
            if isinstance(opened, Exception):
                raise opened
            return opened
        except BaseException:
            self._background.spawn(self._abandon(opening))
            raise

    def release(self, page: Page) -> None:
        self._background.spawn(self._close_page(page))

    async def close(self) -> None:
        await self._background.finish()
        await self._stop()

    async def _try_to_start(self) -> None:
        with suppress(Exception):  # `page` meets the same failure, and reports it
            async with self._starting:
                if self._browser is None:
                    await self._start()

    async def _try_to_open(self, proxy: str) -> Page | Exception:
        """Returns a failure, which is the caller's to report. Raised in a background task, it would be logged too."""
        try:
            return await self._open(proxy)
        except Exception as error:
            return error

    async def _abandon(self, opening: asyncio.Task[Page | Exception]) -> None:
        opened = await opening
        if isinstance(opened, Exception):
            self._page_slots.release()
        else:
            await self._close_page(opened)

    async def _close_page(self, page: Page) -> None:
        with suppress(Exception):
            await asyncio.wait_for(page.context.close(), CLOSE_WAIT_S)
        self._page_slots.release()

    async def _open(self, proxy: str) -> Page:
        async with self._starting:
            kept = self._browser
            browser = kept or await self._start()
        try:
            return await asyncio.wait_for(_fresh_page(browser, proxy), START_WAIT_S)
        except Exception:  # a dead driver raises no class of Playwright's own
            async with self._starting:
                if self._browser is browser:
                    await self._stop()
            if not kept:
                raise
        return await self._open(proxy)

    async def _start(self) -> Browser:
        self._driver = self._driver or await async_playwright().start()
        try:
            self._browser = await self._driver.chromium.launch(
                executable_path=self._executable,
                args=_FLAGS,
                env={name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
                chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # it cannot start as root
                handle_sigint=False,
                timeout=START_WAIT_S * 1000,
            )
        except Exception:
            await self._stop()
            raise
        return self._browser

    async def _stop(self) -> None:
        browser = self._browser
        driver = self._driver
        self._browser = None
        self._driver = None
        for stop in filter(None, [browser.close if browser else None, driver.stop if driver else None]):
            with suppress(Exception):
                await asyncio.wait_for(stop(), CLOSE_WAIT_S)


async def _fresh_page(browser: Browser, proxy: str) -> Page:
    """Without `<-loopback>`, Chromium would reach this machine and link-local addresses directly."""
    context = await browser.new_context(
        proxy={"server": proxy, "bypass": "<-loopback>"}, service_workers="block", accept_downloads=False
    )
    context.set_default_timeout(0)  # the call's own deadline bounds every step
    return await context.new_page()
