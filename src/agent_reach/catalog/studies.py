"""Lets tools learn from their own systems what a model should be told about them."""

import asyncio
from collections.abc import Callable

from agent_reach.catalog.registry import Index, Registry
from agent_reach.channels.base import Sender
from agent_reach.core.background import BackgroundTasks

#: How long opening waits for the first round. A system that is slower is described when it answers.
FIRST_WAIT_S = 1.0
PAUSE_S = 0.5


class Studies:
    """A background loop that calls each sender's `study`, and tells listeners when a description changes."""

    def __init__(self, registry: Callable[[], Registry], report: Callable[[str, BaseException], None]) -> None:
        self._registry = registry
        self._report = report
        self._index: Index | None = None
        self._senders: list[Sender] = []

    async def start(self, background: BackgroundTasks) -> None:
        """Goes on in `background` until that is cancelled."""
        studied = asyncio.Event()
        background.spawn(self._run(studied))
        await background.pause(FIRST_WAIT_S, studied)

    async def _run(self, studied: asyncio.Event) -> None:
        while True:
            if (index := self._registry().index) is not self._index:
                senders = (compiled.sender for compiled in index.compiled_tools if compiled.sender)
                self._index = index
                self._senders = [each for each in senders if type(each).study is not Sender.study]
            await asyncio.gather(*map(self._study, self._senders))
            studied.set()
            await asyncio.sleep(PAUSE_S)

    async def _study(self, sender: Sender) -> None:
        before = sender.about
        try:
            await sender.study()
        except Exception as error:
            self._report("a tool could not be described", error)
        if sender.about != before:
            for listener in list(self._registry().listeners):
                listener()
