"""Wires the parts together. Doors use this object; programs use `Reach`, which wraps it."""

import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from agent_reach.app.checks import installed_checks
from agent_reach.app.reloader import Reloader, close_senders
from agent_reach.app.snapshot_builder import PythonTool, SnapshotBuilder, add_python_tools
from agent_reach.app.watcher import ConfigWatcher, files_of
from agent_reach.auth import rights
from agent_reach.auth.authenticator import Authenticator
from agent_reach.auth.people import People
from agent_reach.auth.revocation import text_of
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.formats.listing import without_idle_builtins
from agent_reach.catalog.pins.keeper import PinKeeper
from agent_reach.catalog.pins.servers import ConfiguredServer
from agent_reach.catalog.studies import Studies
from agent_reach.channels.plugins import Channels
from agent_reach.config.loader import Config
from agent_reach.core.action import Action
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.checks import Check
from agent_reach.core.model import within
from agent_reach.credentials.cipher import audit_key_of
from agent_reach.credentials.oauth.keeper import TokenKeeper
from agent_reach.credentials.sealing import Sealer
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline import driver, waiting
from agent_reach.pipeline.check_runner import CheckRunner
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.limits import limits_at
from agent_reach.pipeline.runtime import APPROVED_WAIT_S, Runtime
from agent_reach.services import maintenance, telemetry
from agent_reach.services.approvals import Approvals
from agent_reach.services.config_audit import audit_configuration
from agent_reach.services.connections import Connections
from agent_reach.services.held_calls import HeldCalls
from agent_reach.services.learning import Learning
from agent_reach.services.metrics import Metrics
from agent_reach.services.people import PeopleAdmin
from agent_reach.services.pins import PinReview
from agent_reach.services.records import CallRecords
from agent_reach.services.registration import Registration
from agent_reach.services.resolutions import Resolutions
from agent_reach.services.search import ToolSearch
from agent_reach.services.verification import Verifier
from agent_reach.store.database import Database
from agent_reach.store.engines import store_url
from agent_reach.store.journal import Journal
from agent_reach.store.people import PeopleStore
from agent_reach.store.pins import PinStore
from agent_reach.tasks.overview import StarterOverview
from agent_reach.tasks.runner import TaskRunner
from agent_reach.tasks.scheduler import Scheduler
from agent_reach.tasks.service import TaskService
from agent_reach.tasks.subscriptions.keeper import SubscriptionKeeper

if TYPE_CHECKING:
    from agent_reach.agent.loop import AgentLoop
    from agent_reach.services.spans import Spans

#: How long opening waits for live sources' first listings. A server can take them in as they come.
SOURCE_WAIT_S = 15.0
SERVER_SOURCE_WAIT_S = 2.0


class Gateway:
    """One gateway: its runtime and its services, wired together.

    Making one checks the whole configuration (ConfigError) and touches nothing. It is opened and closed once.
    """

    def __init__(
        self,
        config: Config,
        tools: Iterable[PythonTool] = (),
        checks: Iterable[Check] = (),
        *,
        embedded: bool = False,
        approved_wait_s: float = APPROVED_WAIT_S,
    ) -> None:
        """An `embedded` one belongs to a program, which may register more tools later."""
        #: Off for a command that ends at once, which must not take tasks or subscriptions from a server.
        self.runs_tasks = True
        self.source_wait_s = SOURCE_WAIT_S
        self.python_tools = list(tools)
        self.watcher = ConfigWatcher(files_of(config))
        began_ns = time.time_ns()
        served_text = text_of(config.path)

        self.secrets = Secrets()
        self.channels = Channels()
        builder = SnapshotBuilder(self, embedded=embedded)
        with within(config.label):
            with within("store"):
                self.database = Database(store_url(config.settings.store, config.folder), audit_key_of(config.folder))
            journal = Journal(self.database)
            sealer = Sealer(config.folder, self.secrets)
            self.people = People(PeopleStore(self.database))
            self.keeper = TokenKeeper(journal, sealer, self.channels.web, self._public_url)
            self.pins = PinKeeper(PinStore(self.database), self._mcp_servers)
            snapshot = builder.build_without_tools(config, set())
            runtime = Runtime(snapshot, journal, self.secrets, sealer, driver.execute, approved_wait_s)
            self.runtime = runtime
            self._verifier = Verifier(runtime)
            self.tool_search = ToolSearch(runtime)
            self.tasks = TaskService(runtime)
            builder.load_tools(snapshot, self.python_tools)
            self._shared_limits = limits_at(config.settings.redis)
        self.watcher.include(snapshot.builder.context.watched, began_ns)
        for check in (*installed_checks(), *checks):
            self.add_check(check)

        self.authenticator = Authenticator(lambda: runtime.snapshot, self.database, self.keeper)
        self.sources = runtime.sources
        self.connections = Connections(runtime, self.keeper)
        self.people_admin = PeopleAdmin(runtime, self.connections)
        self.call_records = CallRecords(runtime)
        self.approvals = Approvals(runtime)
        self.resolutions = Resolutions(runtime)
        self.registration = Registration(runtime)
        self.pin_review = PinReview(runtime, self.pins)
        self.learning = Learning(runtime, self.tool_search)
        self.metrics = Metrics(runtime)
        self.scheduler = Scheduler(runtime, self.tasks)
        self.starters = StarterOverview(runtime)
        self._subscriptions = SubscriptionKeeper(runtime, self.tasks)
        self._task_runner = TaskRunner(runtime, self.approvals, self._chat, self.tasks)
        self._reloader = Reloader(self, builder, served_text)
        #: Periodic work, which is cancelled when the gateway closes.
        self._chores = BackgroundTasks(runtime.report)
        #: Renews the lease to the very end, since a refresh that is being finished holds a lock by it.
        self._leasing = BackgroundTasks(runtime.report)
        self._agent: AgentLoop | None = None
        self._spans: Spans | None = None

    @property
    def snapshot(self) -> ConfigSnapshot:
        return self.runtime.snapshot

    @property
    def agent(self) -> "AgentLoop":
        """Made on first use, so that a gateway with no model does not import it."""
        if self._agent is None:
            from agent_reach.agent.loop import AgentLoop

            self._agent = AgentLoop(self.runtime, self.tool_search)
        return self._agent

    async def call(self, call: Call) -> Action:
        """Where every door hands a call to the pipeline."""
        return await driver.call(self.runtime, call)

    def tools(self, caller: Caller) -> list[CompiledTool]:
        """The highest version of each tool that the caller may call."""
        latest = self.snapshot.registry.index.latest.values()
        return without_idle_builtins([compiled for compiled in latest if rights.may_call(caller, compiled)])

    def add_tool(self, tool: PythonTool) -> None:
        """Adds one of the program's own tools, or raises ConfigError and changes nothing."""
        add_python_tools(self.snapshot, [tool])
        self.python_tools.append(tool)

    def add_check(self, check: Check) -> None:
        runtime = self.runtime
        runtime.checks += (CheckRunner(check, runtime.background, runtime.report),)

    async def __aenter__(self) -> "Gateway":
        await self.database.open()
        try:
            await self._start()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Lets calls in flight finish, then puts everything on disk. A step that fails does not keep the rest open."""
        self.database.hurry()
        steps = [
            self.runtime.background.finish,
            self._close_agent,
            self._task_runner.close,
            self.tool_search.close,
            self.runtime.limits.close,
            self._close_spans,
            self._chores.cancel,
            self.sources.close,
            lambda: close_senders(self.runtime, self.snapshot.registry.index.compiled_tools),
            self.authenticator.close,
            self.keeper.background.finish,
            self._leasing.cancel,
            self.channels.close,
            self.runtime.journal.close,
            self.database.close,
        ]
        async with AsyncExitStack() as stack:
            for step in reversed(steps):
                stack.push_async_callback(step)

    async def start_sources(self) -> None:
        """Runs the live sources, pins what they list, and waits a while for their first listings."""
        self.pins.records = True
        await self.sources.follow(self.snapshot.registry)
        await self.sources.wait_for_listings(self.source_wait_s)

    async def _start(self) -> None:
        runtime = self.runtime
        if self._shared_limits:
            runtime.limits = self._shared_limits(await runtime.records.store_id())
        await self.people.sync()
        await self.registration.sync()
        await self.learning.sync()
        self._spans = telemetry.export_spans(runtime)
        await audit_configuration(runtime)
        await runtime.sealer.mask_key()
        await maintenance.recover(runtime)
        await self.start_sources()
        await Studies(lambda: self.snapshot.registry, runtime.report).start(self._chores)
        self._task_runner.start(stand_in=not self.runs_tasks)
        chores: list[Callable[[], Awaitable[float | None]]] = [
            *maintenance.store_jobs(runtime),
            partial(waiting.expire_overdue, runtime),
            self._verifier.tick,
            self.people_admin.tick,
            self.registration.sync,
            self.pins.sync,
            runtime.sealer.mask_key,
            self.learning.sync,
            self.learning.prune,
        ]
        if self.runs_tasks:
            await self._subscriptions.start()
            chores += [self.scheduler.tick, self._subscriptions.tick, HeldCalls(runtime).release]
        self._leasing.spawn(maintenance.repeat(runtime, runtime.journal.keep_lease))
        for chore in chores:
            self._chores.spawn(maintenance.repeat(runtime, chore))
        runtime.background.spawn(self.watcher.run(runtime, self._reloader.reload))

    def _mcp_servers(self) -> list[ConfiguredServer]:
        """Imported on first use, so that a gateway with no MCP source does without it."""
        from agent_reach.catalog.importers.mcp.identity import configured_servers

        return configured_servers(self.snapshot.settings, self.secrets)

    def _public_url(self) -> str | None:
        return self.snapshot.settings.server.public_url

    async def _chat(self, caller: Caller, prompt: str, **keys: Any) -> Any:
        return await self.agent.chat(caller, prompt, **keys)

    async def _close_agent(self) -> None:
        if self._agent:
            await self._agent.close()

    async def _close_spans(self) -> None:
        if self._spans:
            await self._spans.close()
