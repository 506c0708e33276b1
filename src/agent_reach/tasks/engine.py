"""Runs flows durably on DBOS, which records each operation's outcome and hands a dead process's flows to another.

DBOS is a process-wide singleton and takes over its event loop's executor, so it gets its own thread and loop.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, PortableWorkflowError, SetWorkflowID
from dbos._context import assert_current_dbos_context
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import decode, dumps
from agent_reach.core.messages import Language, Translator
from agent_reach.core.task import Progress, load_progress, load_spec
from agent_reach.store.engines import PATIENCE
from agent_reach.store.outages import until_store_is_back
from agent_reach.store.sqlite.connecting import LOCK_WAIT_S
from agent_reach.tasks.flow import Flow
from agent_reach.tasks.scripts.flow import ScriptFlow
from agent_reach.tasks.turns import Outcome

T = TypeVar("T")
#: Runs one operation on the gateway's loop: the task's id, the turn, its progress, the operation and its details.
Perform = Callable[[str, int, Progress, str, dict[str, Any]], Coroutine[Any, Any, Outcome | None]]
#: DBOS resumes only workflows of its own version, so this never changes; `flow.py` stays compatible instead.
VERSION = "1"

_in_use = threading.Lock()
_wanted = threading.Event()
_served_store: URL | None = None
_perform: Callable[..., Awaitable[Outcome | None]]


@DBOS.step(name="operation")
async def _operation(outcome_of: Callable[[], Awaitable[str]]) -> str:
    return await outcome_of()


async def _recorded(task_id: str, turn: int, progress: str, operation: str, details: dict[str, Any]) -> str:
    """Gives an operation's outcome from DBOS's history. If there is none yet, runs the operation and records it."""
    outcomes: list[str] = []

    async def outcome_of() -> str:
        if not outcomes:
            outcome = await _perform(task_id, turn, load_progress(progress), operation, details)
            if outcome is None:  # nothing may be recorded, so that the next process does it again
                await asyncio.Event().wait()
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

    return await until_store_is_back(attempt, None)


def _copied(details: dict[str, Any]) -> dict[str, Any]:
    """For another thread. A tuple, such as all that a script has been answered, is taken not to change."""
    return {name: value if isinstance(value, tuple) else decode(dumps(value)) for name, value in details.items()}


@DBOS.workflow(name="task", max_recovery_attempts=None)
async def _task(spec: str, language: Language) -> None:
    parsed = load_spec(spec)
    turns = count(1)

    async def run_operation(progress: Progress, operation: str, details: dict[str, Any]) -> Outcome:
        return dict(decode(await _recorded(parsed.task_id, next(turns), dumps(progress), operation, _copied(details))))

    try:
        await (ScriptFlow if parsed.script else Flow)(parsed, run_operation, Translator(language)).run()
    except Exception:  # DBOS would record it, and never run the task again
        logging.getLogger("dbos").exception("the task %s stops here until its gateway is restarted", parsed.task_id)
        await asyncio.Event().wait()


class TaskEngine:
    """The process's DBOS instance, with the thread and event loop that it runs on."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="reach-tasks", daemon=True)

    @classmethod
    async def launch(cls, store: URL, executor_id: str, perform: Perform) -> "TaskEngine | None":
        """None while another gateway in this process runs this store's tasks. Raises StoreUnavailable."""
        global _perform, _served_store
        if not _in_use.acquire(blocking=False):
            if store == _served_store:
                return None
            _wanted.set()
            raise StoreUnavailable("tasks wait until another gateway in this process has none of its own open")
        _served_store = store
        _wanted.clear()
        home = asyncio.get_running_loop()
        engine = cls()
        _perform = lambda *given: asyncio.wrap_future(asyncio.run_coroutine_threadsafe(perform(*given), home))  # noqa: E731
        engine._thread.start()
        try:
            await engine._run(_launch(store, executor_id))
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
        try:
            # This also waits for a launch that is under way.
            asyncio.run_coroutine_threadsafe(_abandon_flows(), self._loop).result()
            DBOS.destroy()
            asyncio.run_coroutine_threadsafe(_abandon_flows(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            _in_use.release()

    async def _run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        except Exception as error:
            why = str(error).partition("\n")[0] or type(error).__name__
            raise StoreUnavailable(f"the task engine: {why}") from error


async def _launch(store: URL, executor_id: str) -> None:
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
        "max_executor_threads": 32,
        "sys_db_idle_transaction_timeout_sec": LOCK_WAIT_S,  # a stalled process must not keep its rows locked
        "use_listen_notify": False,  # `recv` would ask SQLite once a second for each waiting task, so it is not used
    }
    if store.get_backend_name() != "sqlite":
        config["db_engine_kwargs"] = {"connect_args": dict(PATIENCE), "pool_pre_ping": True}
    DBOS(config=config)
    logger = logging.getLogger("dbos")
    logger.handlers = []
    logger.propagate = True  # into the gateway's log, which masks secrets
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
