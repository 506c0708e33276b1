"""Wires the parts together. Doors use this object; programs use `Reach`, which wraps it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agent_reach.app.reloading import ConfigWatcher, files_of
from agent_reach.app.snapshot_builder import PythonTool, SnapshotBuilder, add_python_tools
from agent_reach.auth import rights
from agent_reach.auth.revocation import GUEST, Revocation, text_of
from agent_reach.auth.salvage import looks_cut_off
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.sources import Sources
from agent_reach.catalog.studies import Studies
from agent_reach.channels.base import Sender
from agent_reach.channels.plugins import Channels
from agent_reach.config.loader import Config
from agent_reach.core.caller import Caller
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import within
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.driver import APPROVED_WAIT_S, Pipeline
from agent_reach.pipeline.limits import limits_at
from agent_reach.services import maintenance, telemetry
from agent_reach.services.approvals import Approvals
from agent_reach.services.config_audit import audit_configuration
from agent_reach.services.learning import Learning
from agent_reach.services.metrics import Metrics
from agent_reach.services.registration import Registration
from agent_reach.store.database import Database
from agent_reach.store.engines import store_url
from agent_reach.store.journal import Journal
from agent_reach.tasks.runner import TaskRunner
from agent_reach.tasks.scheduler import Scheduler
from agent_reach.tasks.service import TaskService

log = logging.getLogger("agent_reach")
#: How long opening waits for live sources' first listings. A server can take them in as they come.
SOURCE_WAIT_S = 15.0
SERVER_SOURCE_WAIT_S = 2.0


class Gateway:
    """Making one checks the whole configuration (ConfigError) and touches nothing. It is opened and closed once."""

    def __init__(
        self,
        config: Config,
        tools: Iterable[PythonTool] = (),
        *,
        embedded: bool = False,
        approved_wait_s: float = APPROVED_WAIT_S,
    ) -> None:
        """An `embedded` one belongs to a program, which may register more tools later."""
        self.python_tools = list(tools)
        #: Off for a command that ends at once, which must not take tasks from a server.
        self.runs_tasks = True
        self.watcher = ConfigWatcher(files_of(config))
        began_ns = time.time_ns()
        self._served_text = text_of(config.path)
        self.secrets = Secrets()
        self.channels = Channels()
        self._assembly = SnapshotBuilder(self, embedded=embedded)
        with within(config.label):
            with within("store"):
                self.database = Database(store_url(config.settings.store, config.folder))
            snapshot = self._assembly.set_up(config, set())
            self.pipeline = Pipeline(snapshot, Journal(self.database), self.secrets, approved_wait_s=approved_wait_s)
            self.tasks = TaskService(self.pipeline)
            self._assembly.load_tools(snapshot, self.python_tools)
            self._shared_limits = limits_at(config.settings.redis)
        self.watcher.include(snapshot.builder.context.watched, began_ns)
        self.views = self.pipeline.views
        self.sources = Sources(self.pipeline.report)
        self.source_wait_s = SOURCE_WAIT_S
        self.decisions = Approvals(self.pipeline, self.sources)
        self.registration = Registration(self.pipeline)
        self.finder = self.pipeline.finder
        self.learning = Learning(self.pipeline, self.finder)
        self.stats = Metrics(self.pipeline)
        self.starters = Scheduler(self.pipeline, self.tasks)
        self._chores: list[asyncio.Task[None]] = []

    @property
    def snapshot(self) -> ConfigSnapshot:
        return self.pipeline.snapshot

    def tools(self, caller: Caller) -> list[CompiledTool]:
        """The highest version of each tool that the caller may call."""
        return [
            compiled for compiled in self.snapshot.registry.index.latest.values() if rights.may_call(caller, compiled)
        ]

    async def __aenter__(self) -> "Gateway":
        pipeline = self.pipeline
        await self.database.open()
        try:
            if self._shared_limits:
                pipeline.limits = self._shared_limits(await self.views.records.store_id())
                pipeline.closers.insert(0, pipeline.limits.close)
            await self.registration.sync()
            await self.learning.sync()
            telemetry.export_spans(pipeline)
            await audit_configuration(pipeline)
            await maintenance.recover(pipeline)
            await self.sources.follow(self.snapshot.registry)
            await self.sources.settle(self.source_wait_s)
            studying = await Studies(lambda: self.snapshot.registry, pipeline.report).start()
        except BaseException:
            pipeline.background.stopping.set()
            await self.sources.close()
            await self.database.close()
            raise
        chores: list[Callable[[], Awaitable[float | None]]] = [
            pipeline.journal.keep_lease,
            pipeline.journal.metrics.save,
            partial(maintenance.recover, pipeline),
            partial(maintenance.tidy, pipeline),
            self.views.expire_overdue,
            pipeline.verifier.tick,
            self.registration.sync,
            self.learning.sync,
            self.learning.prune,
        ]
        TaskRunner(pipeline, self.decisions, self._chat, self.tasks.wake).start(stand_in=not self.runs_tasks)
        if self.runs_tasks:
            chores.append(self.starters.tick)
        self._chores = [studying, *(asyncio.create_task(maintenance.repeat(pipeline, chore)) for chore in chores)]
        pipeline.background.spawn(self.watcher.run(pipeline, self._reload))
        return self

    async def __aexit__(self, *_: object) -> None:
        """Lets calls in flight finish, then puts everything on disk."""
        await self.pipeline.close()
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await self.sources.close()
        await self._close_senders(self.snapshot.registry.index.compiled_tools)
        await self.channels.close()
        await self.pipeline.journal.close()
        await self.database.close()

    def add(self, tool: PythonTool) -> None:
        """Adds one of the program's own tools, or raises ConfigError and changes nothing."""
        add_python_tools(self.snapshot, [tool])
        self.python_tools.append(tool)

    async def _chat(self, caller: Caller, prompt: str, **keys: Any) -> Any:
        from agent_reach.agent import agent_of

        return await agent_of(self.pipeline).chat(caller, prompt, **keys)

    async def _reload(self, watched: set[Path]) -> None:
        """Puts a new reading of the files in force, or raises and applies only what it takes from people."""
        config = self.snapshot.config
        text = await asyncio.to_thread(text_of, config.path)
        if looks_cut_off(text, self._served_text):
            raise ConfigError(f"{config.label}: breaks off in the middle of a line; save it again")
        try:
            await self._replace_snapshot(watched)
        except (Exception, SystemExit) as error:
            unreadable = await self._revoke()
            if unreadable and isinstance(error, ConfigError):
                raise ConfigError(f"{error} (unreadable, so unchanged: {', '.join(unreadable)})") from None
            raise
        self._served_text = text

    async def _revoke(self) -> list[str]:
        """Gives the keys of the people's settings that could not be read."""
        snapshot = self.snapshot
        permissions = (compiled.tool.permission for compiled in snapshot.registry.index.compiled_tools)
        guest_opens_tools = any(GUEST in (*each.required_roles, *each.approver_roles) for each in permissions)
        revocation = await asyncio.to_thread(
            Revocation, snapshot.config, snapshot.directory, guest_opens_tools=guest_opens_tools
        )
        directory = await asyncio.to_thread(revocation.narrowed)
        if names := snapshot.directory.differences(directory):
            self.pipeline.snapshot = replace(snapshot, directory=directory)
            log.warning("a refused edit still took access from %s", ", ".join(names))
            self._announce_tools()
        return sorted(revocation.unreadable)

    async def _replace_snapshot(self, watched: set[Path]) -> None:
        old = self.snapshot
        tools = list(self.python_tools)
        snapshot = await asyncio.to_thread(self._assembly.again, old, tools, watched)
        try:
            async with self.registration.moving_to(snapshot):
                add_python_tools(snapshot, self.python_tools[len(tools) :])  # those that came while it was being built
                snapshot.registry.listeners = old.registry.listeners
                self.pipeline.snapshot = snapshot
        finally:
            self.pipeline.background.spawn(self._retire(old if self.snapshot is snapshot else snapshot))
        self.pipeline.background.spawn(audit_configuration(self.pipeline))
        await self.sources.follow(snapshot.registry)
        if snapshot.settings.semantic_router != old.settings.semantic_router:
            self.finder.reset()
            self.learning.reset()
        self._announce_tools()

    def _announce_tools(self) -> None:
        for listener in list(self.snapshot.registry.listeners):
            listener()

    async def _retire(self, snapshot: ConfigSnapshot) -> None:
        await self.pipeline.outlast_calls()
        sources = snapshot.registry.sources
        await self._close_senders(
            compiled for key in sources.keys() - snapshot.registry.live for compiled in sources[key]
        )

    async def _close_senders(self, compiled_tools: Iterable[CompiledTool]) -> None:
        senders = (compiled.sender for compiled in compiled_tools if compiled.sender)
        closing = (each.close() for each in senders if type(each).close is not Sender.close)
        for outcome in await asyncio.gather(*closing, return_exceptions=True):
            if outcome:
                self.pipeline.report("a tool could not be closed", outcome)
