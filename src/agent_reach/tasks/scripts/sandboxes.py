"""The sandboxes of the scripts that this process is running."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import TYPE_CHECKING

from agent_reach.core.keyed_lock import KeyedLock
from agent_reach.core.task import Script
from agent_reach.tasks.active import ActiveTask
from agent_reach.tasks.scripts.steps import CallAnswer, ScriptStep, WantsCall

if TYPE_CHECKING:
    from agent_reach.tasks.scripts.sandbox import Sandbox

#: How many scripts compute at once, and how many keep their process while a call of theirs is being made.
MAX_COMPUTING = min(max(os.cpu_count() or 1, 2), 8)
MAX_PARKED = 16


def can_run_scripts() -> bool:
    return find_spec("pydantic_monty") is not None


class Sandboxes:
    """Keeps a script's sandbox between its calls. That only saves time: without one, the script is replayed."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_COMPUTING, "reach-scripts")
        #: One caller's scripts take turns, so that they cannot hold every thread.
        self._turns = KeyedLock()
        #: By task, the longest unused first.
        self._parked: dict[str, Sandbox] = {}

    async def advance(self, task: ActiveTask, script: Script, code: str, answers: Sequence[CallAnswer]) -> ScriptStep:
        """Runs the script, whose calls so far had these answers, to its next step.

        Raises SandboxDied, and TaskCancelled if that comes before its turn.
        """
        release_turn = await task.unless_cancelled(self._turns.acquire(task.owner))
        try:
            sandbox = self._parked.pop(task.task_id, None) or await asyncio.to_thread(_new_sandbox, script, code)
            step = await asyncio.get_running_loop().run_in_executor(self._threads, _advance, sandbox, answers)
        finally:
            release_turn()
        if isinstance(step, WantsCall):
            await self.release(task.task_id)  # one that a stale flow has left
            self._parked[task.task_id] = sandbox
        while len(self._parked) > MAX_PARKED:
            await self.release(next(iter(self._parked)))
        return step

    async def release(self, task_id: str) -> None:
        if sandbox := self._parked.pop(task_id, None):
            await asyncio.to_thread(sandbox.close)

    async def close(self) -> None:
        for task_id in list(self._parked):
            await self.release(task_id)
        self._threads.shutdown(wait=False, cancel_futures=True)


def _new_sandbox(script: Script, code: str) -> "Sandbox":
    """The first one is slow, since it imports Monty."""
    from agent_reach.tasks.scripts.sandbox import Sandbox

    return Sandbox(script, code)


def _advance(sandbox: "Sandbox", answers: Sequence[CallAnswer]) -> ScriptStep:
    """Closes the sandbox, unless it has more to do."""
    step = None
    try:
        step = sandbox.advance(answers)
        return step
    finally:
        if not isinstance(step, WantsCall):
            sandbox.close()
