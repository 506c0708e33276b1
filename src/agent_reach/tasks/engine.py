"""Runs flows durably on DBOS, which records each operation's outcome and hands a dead process's flows to another.

DBOS is a process-wide singleton and takes over its event loop's executor, so it gets its own thread and loop.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, PortableWorkflowError, SetWorkflowID
from dbos._context import assert_current_dbos_context
from msgspec.structs import replace
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import decode, decode_in_pieces, dumps, encode
from agent_reach.core.messages import Language, Translator
from agent_reach.core.reply import LARGE
from agent_reach.core.task import Progress, TaskSpec, load_progress, load_spec
from agent_reach.store.outages import until_store_is_back
from agent_reach.tasks.active import ActiveTask
from agent_reach.tasks.flow import Flow
from agent_reach.tasks.scripts.flow import ScriptFlow
from agent_reach.tasks.slots import Share, Slots
from agent_reach.tasks.turns import Outcome

if TYPE_CHECKING:
    from agent_reach.tasks.engine_pool import EnginePool

T = TypeVar("T")
#: Tells the runner that a task's flow begins here.
Activate = Callable[[str], Coroutine[Any, Any, ActiveTask | None]]
#: Runs one operation: the task, the turn, its progress, the operation and its details.
Perform = Callable[[ActiveTask, int, Progress, str, dict[str, Any]], Coroutine[Any, Any, Outcome | None]]
#: DBOS resumes only workflows of its own version, so this never changes; `flow.py` stays compatible instead.
VERSION = "1"
#: How long a closing engine waits for PostgreSQL before it cuts its connections.
CLOSE_WAIT_S = 1
THREADS = 16
#: SQLite has one writer at a time, and the others sleep and try again.
SQLITE_SLOTS = 4

_in_use = threading.Lock()
_wanted = threading.Event()
_served_store: URL | None = None
#: DBOS reads and records steps in a pool of threads, in order of arrival. A flow holds one of these meanwhile.
_slots: Slots
#: These two belong to the gateway's loop.
_activate: Activate
_perform: Perform
_home: asyncio.AbstractEventLoop


async def _on_gateway(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _home))


@DBOS.step(name="operation")
async def _operation(outcome_of: Callable[[], Awaitable[str]]) -> str:
    return await outcome_of()


async def _recorded(task: ActiveTask, turn: int, progress: Progress, operation: str, details: dict[str, Any]) -> str:
    """Gives an operation's outcome from DBOS's history. If there is none yet, runs the operation and records it."""
    outcomes: list[str] = []
    share = Share(_slots, task.owner, 1)

    async def outcome_of() -> str:
        if not outcomes:
            share.give_up()
            outcome = await _on_gateway(_perform(task, turn, _snapshot(progress), operation, _copied(details)))
            if outcome is None:  # nothing may be recorded, so that the next process does it again
                await asyncio.Event().wait()
            await share.take()
            outcomes.append(dumps(outcome))
        return outcomes[0]

    context = assert_current_dbos_context()

    async def attempt() -> str:
        position = context.function_id
        try:
            return await _operation(outcome_of)
        except PortableWorkflowError:
            # Room came back in time for DBOS to record, as the step's result, its own failure to record it.
            # The outcome then takes the next place in the history, as it will in every replay.
            return await attempt()
        except DBAPIError as error:
            # DBOS waits for a database that is down, but not for room on SQLite's disk. It has no public way to
            # record a step again, so its count of steps is put back.
            context.function_id = position
            raise StoreUnavailable("the task engine could not record a step") from error

    await share.take()
    try:
        return await until_store_is_back(attempt, None)
    finally:
        share.give_up()


def _snapshot(progress: Progress) -> Progress:
    """A copy for another thread. Its output and its writes may be large, and the flow does not change them."""
    copy = load_progress(encode(replace(progress, output=None, writes=None)))
    return replace(copy, output=progress.output, writes=progress.writes)


def _copied(details: dict[str, Any]) -> dict[str, Any]:
    """For another thread. A tuple, such as all that a script has been answered, is taken not to change."""
    return {name: value if isinstance(value, tuple) else decode(dumps(value)) for name, value in details.items()}


async def _run_flow(spec: TaskSpec, task: ActiveTask, say: Translator) -> None:
    turns = count(1)

    async def run_operation(progress: Progress, operation: str, details: dict[str, Any]) -> Outcome:
        recorded = await _recorded(task, next(turns), progress, operation, details)
        outcome = await asyncio.to_thread(decode_in_pieces, recorded) if len(recorded) > LARGE else decode(recorded)
        return {**outcome, "size": len(recorded)}

    flow = ScriptFlow(spec, run_operation, say) if spec.script else Flow(spec, run_operation, say, (task, _on_gateway))
    await flow.run()


@DBOS.workflow(name="task", max_recovery_attempts=None)
async def _task(spec: str, language: Language) -> None:
    parsed = load_spec(spec)
    try:
        if task := await _on_gateway(_activate(parsed.task_id)):
            await _run_flow(parsed, task, Translator(language))
    except Exception:  # DBOS would record it, and never run the task again
        logging.getLogger("dbos").exception("the task %s stops here until its gateway is restarted", parsed.task_id)
        await asyncio.Event().wait()


class TaskEngine:
    """The process's DBOS instance, with the thread and event loop that it runs on."""

    def __init__(self) -> None:
        self._pool: EnginePool | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="reach-tasks", daemon=True)

    @classmethod
    async def launch(cls, store: URL, executor_id: str, activate: Activate, perform: Perform) -> "TaskEngine | None":
        """None while another gateway in this process runs this store's tasks. Raises StoreUnavailable."""
        global _activate, _perform, _home, _served_store, _slots
        if not _in_use.acquire(blocking=False):
            if store == _served_store:
                return None
            _wanted.set()
            raise StoreUnavailable("tasks wait until another gateway in this process has none of its own open")
        _served_store = store
        _wanted.clear()
        _activate = activate
        _perform = perform
        _home = asyncio.get_running_loop()
        _slots = Slots(SQLITE_SLOTS if store.get_backend_name() == "sqlite" else THREADS)
        engine = cls()
        engine._thread.start()
        try:
            engine._pool = _pool_for(store)
            await engine._run(_launch(store, executor_id, engine._pool))
        except BaseException:
            await engine.close()
            raise
        return engine

    @property
    def is_wanted(self) -> bool:
        """Whether another gateway in this process, with a different store, is waiting for the engine."""
        return _wanted.is_set()

    async def start(self, task_id: str, spec: str, language: Language) -> None:
        """Starts the task's flow, unless it has been started before."""

        async def begin() -> None:
            with SetWorkflowID(task_id):
                await DBOS.start_workflow_async(_task, spec, language)

        await self._run(begin())

    async def take_over(self, executor_ids: list[str]) -> bool:
        """Recovers the unfinished flows of these dead executors, and tells whether there were any."""
        return bool(await self._run(DBOS.recover_workflows_async(executor_ids)))

    async def forget(self, task_ids: list[str]) -> None:
        await self._run(DBOS.delete_workflows_async(task_ids))

    async def close(self) -> None:
        # In a thread, which a cancel cannot stop half way: the next launch would get this store's DBOS.
        await asyncio.shield(asyncio.to_thread(self._close))

    def _close(self) -> None:
        alarm = threading.Timer(CLOSE_WAIT_S, self._close_pool)
        alarm.start()
        try:
            # This also waits for a launch that is under way.
            asyncio.run_coroutine_threadsafe(_abandon_flows(), self._loop).result()
            DBOS.destroy()
            asyncio.run_coroutine_threadsafe(_abandon_flows(), self._loop).result()
        finally:
            alarm.cancel()
            self._close_pool()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            _in_use.release()

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()

    async def _run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        except Exception as error:
            why = str(error).partition("\n")[0] or type(error).__name__
            raise StoreUnavailable(f"the task engine: {why}") from error


def _pool_for(store: URL) -> "EnginePool | None":
    if store.get_backend_name() == "sqlite":
        return None
    from agent_reach.tasks.engine_pool import EnginePool  # it needs the extra "db"

    return EnginePool(store)


async def _launch(store: URL, executor_id: str, pool: "EnginePool | None") -> None:
    if store.get_backend_name() == "sqlite":  # a file of its own, so that it never holds the journal's lock
        path = Path(f"{store.database}-tasks")
        await asyncio.to_thread(path.touch, 0o600)
        url = f"sqlite:///{path}"
    else:
        url = store.set(drivername="postgresql").render_as_string(hide_password=False)
    config: DBOSConfig = {
        "name": "agent-reach",
        "system_database_url": url,
        "application_version": VERSION,
        "executor_id": executor_id,
        "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
        "log_level": "CRITICAL",  # a failed launch is reported by its exception
        "sys_db_pool_size": 8,
        "system_database_engine": pool.engine if pool else None,
        "max_executor_threads": THREADS,
        "use_listen_notify": False,  # `recv` would ask SQLite once a second for each waiting task, so it is not used
    }
    DBOS(config=config)
    logger = logging.getLogger("dbos")
    logger.handlers = []
    logger.propagate = True  # into the gateway's log, which masks secrets
    with pool.launching() if pool else nullcontext():
        DBOS.launch()
    logger.setLevel(logging.ERROR)


async def _abandon_flows() -> None:
    """Cancels every flow. DBOS records nothing for a cancelled flow, so the next process resumes it."""
    logging.getLogger("dbos").setLevel(logging.CRITICAL + 1)
    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
    if flows := asyncio.all_tasks() - {asyncio.current_task()}:
        for flow in flows:
            flow.cancel()
        await asyncio.wait(flows, timeout=2)
