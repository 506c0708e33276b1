"""A connector's warm workers. Each runs one call at a time, so that ending one harms no other call."""

import asyncio
from collections import deque
from contextlib import suppress

from agent_reach.connectors.running import ConnectorCall, ConnectorOutcome
from agent_reach.connectors.sandbox.jail import Jail, launcher_thread
from agent_reach.connectors.sandbox.wire import Confined, WireError
from agent_reach.connectors.sandbox.worker import SandboxWorker
from agent_reach.connectors.session import Fetch
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator
from agent_reach.core.reply import NotSent, Unanswered

MAX_WORKERS = 32
#: Starting takes CPU, and a quick call frees its worker sooner than a new one is ready.
MAX_STARTING = 4
IDLE_S = 60
#: How long a call waits for a first worker before its own timeout starts.
WARM_UP_S = 5


class WorkerPool:
    """The runner of a sandboxed connector: a pool of workers that grows with demand and shrinks when idle."""

    def __init__(self, jail: Jail, confined: Confined, parameters: frozenset[str] | None, say: Translator) -> None:
        self._jail = jail
        self._confined = confined
        self._say = say
        self.parameters = parameters
        self.sealed = confined.files and (confined.syscalls or jail.bubblewrap is not None)
        self._workers: set[SandboxWorker] = set()
        #: Each with the time since which it is idle; the latest is last.
        self._idle: deque[tuple[SandboxWorker, float]] = deque()
        self._waiting: deque[asyncio.Future[SandboxWorker]] = deque()
        self._starting = BackgroundTasks()
        self._sweep: asyncio.TimerHandle | None = None
        self._closed = False

    async def warm_up(self) -> None:
        if not self._workers:
            with suppress(NotSent):  # `run` meets the same trouble, and reports it
                self._offer(await self._take(WARM_UP_S))

    async def run(self, call: ConnectorCall, fetch: Fetch, start_within: float) -> tuple[ConnectorOutcome, bytes]:
        worker = await self._take(start_within)
        reusable = False
        try:
            outcome, body = await worker.call(call, fetch)
            reusable = not outcome.spent
            return outcome, body
        except (EOFError, OSError):
            raise Unanswered("connector_died", self._say("connector_died")) from None
        except WireError:
            raise Unanswered("connector_died", self._say("connector_garbled")) from None
        finally:
            if reusable:
                self._offer(worker)
            else:
                self._drop(worker)
                self._grow(spare=not self._workers)

    async def close(self) -> None:
        self._closed = True
        if self._sweep:
            self._sweep.cancel()
        await self._starting.cancel()
        for worker in list(self._workers):
            self._drop(worker)
        await asyncio.wrap_future(launcher_thread.submit(self._jail.remove))

    async def _take(self, seconds: float) -> SandboxWorker:
        while self._idle:
            worker, _ = self._idle.pop()
            if worker.alive:
                return worker
            self._drop(worker)
        waiter: asyncio.Future[SandboxWorker] = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        self._grow()
        try:
            async with asyncio.timeout(seconds):
                worker = await waiter
        except (TimeoutError, asyncio.CancelledError) as error:
            if waiter in self._waiting:
                self._waiting.remove(waiter)
            elif not waiter.cancelled() and not waiter.exception():
                self._offer(waiter.result())
            if isinstance(error, TimeoutError):
                raise NotSent("no_worker", self._say("connector_no_worker"), busy=True) from None
            raise
        return worker

    def _grow(self, spare: bool = False) -> None:
        """Starts a worker for each waiting call, or a `spare` one in place of the last."""
        wanted = max(len(self._waiting), spare and not self._closed)
        while len(self._starting) < min(wanted, MAX_STARTING, MAX_WORKERS - len(self._workers)):
            self._starting.spawn(self._start()).add_done_callback(self._after_start)

    async def _start(self) -> None:
        try:
            worker = await SandboxWorker.start(self._jail, self._confined)
        except ConfigError as error:
            if waiter := self._next_waiter():
                waiter.set_exception(NotSent("no_worker", self._say("connector_no_start", why=error), transient=True))
        else:
            self._workers.add(worker)
            self._offer(worker)

    def _after_start(self, task: asyncio.Task[None]) -> None:
        """Runs once the task no longer counts as starting, so that another can take its place."""
        if not task.cancelled() and not task.exception():
            self._grow()

    def _offer(self, worker: SandboxWorker) -> None:
        loop = asyncio.get_running_loop()
        if waiter := self._next_waiter():
            waiter.set_result(worker)
        elif self._closed:
            self._drop(worker)
        else:
            self._idle.append((worker, loop.time()))
            if len(self._idle) > 1 and not self._sweep:
                self._sweep = loop.call_later(IDLE_S, self._retire)

    def _next_waiter(self) -> asyncio.Future[SandboxWorker] | None:
        while self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                return waiter
        return None

    def _retire(self) -> None:
        """Ends the workers that have been idle for IDLE_S, except one."""
        loop = asyncio.get_running_loop()
        while len(self._idle) > 1 and loop.time() - self._idle[0][1] >= IDLE_S:
            self._drop(self._idle.popleft()[0])
        self._sweep = loop.call_later(IDLE_S, self._retire) if len(self._idle) > 1 else None

    def _drop(self, worker: SandboxWorker) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
            worker.kill()
