"""Wires the parts together. Doors use this object; programs use `Reach`, which wraps it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.entry import Entry
from agent_reach.catalog.importers import live_sources, load_registry
from agent_reach.catalog.registry import Registry
from agent_reach.catalog.sources import Sources
from agent_reach.channels.base import Context, Sender
from agent_reach.channels.plugins import Channels
from agent_reach.channels.web.credentials import Credential
from agent_reach.config.directory import Directory
from agent_reach.config.loader import Config
from agent_reach.core.caller import Caller
from agent_reach.core.messages import Say
from agent_reach.core.model import within
from agent_reach.pipeline import rights, upkeep
from agent_reach.pipeline.builtins import builtin_entries
from agent_reach.pipeline.decisions import Decisions
from agent_reach.pipeline.learning import Learning
from agent_reach.pipeline.pipeline import Pipeline
from agent_reach.pipeline.registration import Registration
from agent_reach.pipeline.setup import Setup
from agent_reach.results.secrets import Secrets
from agent_reach.store.database import Database
from agent_reach.store.engines import store_url
from agent_reach.store.journal import Journal

#: How long opening waits for live sources' first listings. A server can take them in as they come.
SOURCE_WAIT_S, SERVER_SOURCE_WAIT_S = 15.0, 2.0


class Gateway:
    """Making one checks the whole configuration (ConfigError) and touches nothing. It is opened and closed once."""

    def __init__(self, config: Config) -> None:
        self.secrets, self.channels = Secrets(), Channels()
        with within(config.label):
            with within("store"):
                self.database = Database(store_url(config.settings.store, config.folder))
            self.pipeline = Pipeline(self._set_up(config), Journal(self.database), self.secrets)
            self._load_tools(self.setup)
        self.views = self.pipeline.views
        self.sources = Sources(self.pipeline.report)
        self.source_wait_s = SOURCE_WAIT_S
        self.decisions = Decisions(self.pipeline, self.sources)
        self.registration = Registration(self.pipeline)
        self.finder = self.pipeline.finder
        self.learning = Learning(self.pipeline, self.finder)
        self._chores: list[asyncio.Task[None]] = []

    @property
    def setup(self) -> Setup:
        return self.pipeline.setup

    def tools(self, caller: Caller) -> list[Entry]:
        """The highest version of each tool that the caller may call."""
        return [entry for entry in self.setup.registry.index.latest.values() if rights.may_call(caller, entry)]

    async def __aenter__(self) -> "Gateway":
        pipeline = self.pipeline
        await self.database.open()
        try:
            await self.registration.sync()
            await self.learning.sync()
            await upkeep.recover(pipeline)
            await self.sources.follow(self.setup.registry)
            await self.sources.settle(self.source_wait_s)
        except BaseException:
            await self.sources.close()
            await self.database.close()
            raise
        chores: list[Callable[[], Awaitable[float | None]]] = [
            pipeline.journal.keep_lease,
            partial(upkeep.recover, pipeline),
            partial(upkeep.tidy, pipeline),
            self.views.expire_overdue,
            pipeline.verifier.tick,
            self.registration.sync,
            self.learning.sync,
            self.learning.prune,
        ]
        self._chores = [asyncio.create_task(upkeep.repeat(pipeline, chore)) for chore in chores]
        return self

    async def __aexit__(self, *_: object) -> None:
        """Lets calls in flight finish, then puts everything on disk."""
        await self.pipeline.close()
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await self.sources.close()
        senders = (entry.sender for entry in self.setup.registry.index.entries if entry.sender)
        await asyncio.gather(*(each.close() for each in senders if type(each).close is not Sender.close))
        await self.channels.close()
        await self.pipeline.journal.close()
        await self.database.close()

    def _set_up(self, config: Config) -> Setup:
        settings, say = config.settings, Say(config.settings.language)
        self.secrets.add_url_passwords(settings.store)
        if settings.model:
            self.secrets.add(settings.model.api_key)
        credentials = {name: Credential(name, each, self.secrets, say) for name, each in settings.credentials.items()}
        store = None if self.database.is_remote else self.database.url.database
        private = tuple(Path(each) for each in (config.path, config.state_folder, store) if each)
        context = Context(config.folder, say, self.secrets, self.channels.web, credentials, private=private)
        builder = Builder(context, self.channels)
        return Setup(config, settings, say, Directory(config), builder, Registry(live_sources(settings, builder)))

    def _load_tools(self, setup: Setup) -> None:
        declared = load_registry(setup.settings.registry, setup.builder)
        setup.registry.update({"configuration": declared, "builtin": builtin_entries(self.pipeline, setup.builder)})
        if notify := setup.settings.approvals.notify:
            setup.registry.index.check(notify, "approvals.notify")
