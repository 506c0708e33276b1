"""What the stages and the services share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Protocol

from agent_reach.catalog.sources import Sources
from agent_reach.core.action import Action
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.budget import FairWork
from agent_reach.core.call import Call
from agent_reach.core.frames import frames
from agent_reach.core.keyed_lock import KeyedLock
from agent_reach.core.time_limits import TimeLimits
from agent_reach.credentials.sealing import Sealer
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline.check_runner import CheckRunner
from agent_reach.pipeline.cohorts import Cohorts
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.limits.base import Limits
from agent_reach.pipeline.limits.local import LocalLimits
from agent_reach.results.placeholders import Placeholders
from agent_reach.results.shaping import Shaped
from agent_reach.store.journal import Journal
from agent_reach.store.locks import Locks
from agent_reach.store.pending import PendingLimit
from agent_reach.store.records import Records
from agent_reach.store.watching import CallWatcher

log = logging.getLogger("agent_reach")
#: How long an approved call waits for its guards.
APPROVED_WAIT_S = 30.0


class Executed(Protocol):
    """A call that has been through the pipeline: its record, and its whole output."""

    action: Action
    shaped: Shaped


class Runtime:
    """The state of one gateway: its configuration snapshot, store, secrets, limits and background work.

    It holds no service and takes no step of a call, so every stage and service can depend on it.
    """

    def __init__(
        self,
        snapshot: ConfigSnapshot,
        journal: Journal,
        secrets: Secrets,
        sealer: Sealer,
        execute: Callable[["Runtime", Call], Awaitable[Executed]],
        approved_wait_s: float = APPROVED_WAIT_S,
    ) -> None:
        #: Replaced as a whole when the configuration is edited. A call keeps the one that it began with.
        self.snapshot = snapshot

        self.journal = journal
        self.records = Records(journal)
        self.locks = Locks(journal)
        self.watcher = CallWatcher(journal)

        self.secrets = secrets
        self.sealer = sealer
        self.placeholders = Placeholders(self.sealer)

        self.limits: Limits = LocalLimits()
        self.keyed_lock = KeyedLock()
        self.time_limits = TimeLimits()
        self.cohorts = Cohorts()
        self.pending_limit = PendingLimit(journal.database)
        self.approved_wait_s = approved_wait_s
        #: Runs the checks of callers' input.
        self.fair_work = FairWork()

        self.sources = Sources(self.report)
        self.background = BackgroundTasks(self.report)
        #: The ids of the calls that may yet use a sender.
        self.in_flight: set[str] = set()

        #: `driver.execute`, for the stages that make a call of their own. They cannot import what imports them.
        self.execute = execute
        #: The users' own admission checks, in the order in which they run.
        self.checks: tuple[CheckRunner, ...] = ()
        #: Told of each status that a call comes to rest in. They run on the event loop and must be quick.
        self.observers: list[Callable[[Action], None]] = []
        #: Awaited before a caller is told `unknown`. One that finds out what happened gives the resolved action.
        self.unknown_observers: list[Callable[[Action], Awaitable[Action | None]]] = []
        self.exports_spans = False

    def announce(self, action: Action) -> None:
        """Tells the observers of a call's new status."""
        self.tell_checks(action)
        for observer in self.observers:
            observer(action)

    def tell_checks(self, action: Action) -> None:
        for check in self.checks:
            check.observe(action)

    def report(self, what: str, error: BaseException) -> None:
        """Logs a programmer's error by its type and its frames. Its message may quote an argument."""
        log.error("%s\n%s", what, self.secrets.text(frames(error)))

    async def wait_for_calls_in_flight(self) -> None:
        """Returns once the calls that are now in flight have finished, however many begin meanwhile."""
        await asyncio.sleep(0)  # a write that was just admitted starts in a task of its own
        waiting = set(self.in_flight)
        while waiting:
            await asyncio.sleep(0.05)
            waiting &= self.in_flight
