"""A gateway's background jobs: crash recovery, pruning and indexing the store, and the loop that repeats them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from agent_reach.core.action import Action
from agent_reach.core.allocator import give_back_free_memory
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Unanswered
from agent_reach.pipeline import outcome
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.retention import prune
from agent_reach.store.search.indexer import index_some

log = logging.getLogger("agent_reach")
TICK_S = 1.0
#: Between two steps of indexing, which leaves room for calls while there is much to index.
INDEXING_PAUSE_S = 0.05


def store_jobs(runtime: Runtime) -> list[Callable[[], Awaitable[float | None]]]:
    """The jobs that look after the store, each for `repeat`."""
    return [
        runtime.journal.metrics.save,
        runtime.journal.linker.link_queued,
        partial(recover, runtime),
        partial(prune_store, runtime),
        partial(index_calls, runtime),
    ]


async def recover(runtime: Runtime) -> None:
    """A write that a dead process was sending becomes `unknown`. A live process's calls are left alone."""
    for action in await runtime.journal.adopt_orphans(partial(_orphaned, runtime.snapshot.say)):
        runtime.announce(action)


def _orphaned(say: Translator, action: Action) -> None:
    outcome.fail(action, Unanswered("crashed", say("crashed"), transient=True), say("crashed"), say)
    action.mark("recover", False)


async def prune_store(runtime: Runtime) -> float:
    """Prunes the store, and gives the seconds until that is worth doing again."""
    keep = runtime.snapshot.settings.retention
    await prune(runtime.journal.database, keep, runtime.snapshot.settings.approvals.cap.per_s)
    await runtime.journal.metrics.merge(keep.calls_days * 86400)
    shortest = min(keep.raw_hours * 3600, keep.session_hours * 3600, keep.calls_days * 86400, keep.audit_days * 86400)
    return min(max(shortest / 4, TICK_S), 60)


async def index_calls(runtime: Runtime) -> float:
    """Adds to the search index, and gives the seconds until it is worth looking again."""
    if not await index_some(runtime.journal):
        return TICK_S
    await asyncio.to_thread(give_back_free_memory)
    return INDEXING_PAUSE_S


async def repeat(runtime: Runtime, job: Callable[[], Awaitable[float | None]]) -> None:
    """Runs a job each second, or after the pause that it returns, until the task is cancelled."""
    pause = TICK_S
    failing = False
    while True:
        await asyncio.sleep(pause)
        try:
            pause = await job() or TICK_S
            failing = False
        except StoreUnavailable as error:
            if not failing:
                log.error("the store is unavailable: %s", error)
            failing = True
        except Exception as error:
            runtime.report("maintenance failed", error)
