"""Resolves `unknown` writes by asking their `verify` read: at once, a few times later, and after a restart."""

import asyncio
import time
from contextlib import suppress

from agent_reach.core.action import Action, timestamp
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import Reply
from agent_reach.pipeline import run
from agent_reach.pipeline.references import follow
from agent_reach.pipeline.resume import GONE, resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store import transitions

PAUSES_S = (1, 3, 10, 30, 120, 600)
MAX_WATCHED = 10_000
MAX_CONCURRENT = 8


class Verifier:
    """Watches for `unknown` writes whose tool has a `verify` read, and asks that read whether they happened."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        #: For each action, when to ask next and how often it has been asked.
        self._due: dict[str, tuple[float, int]] = {}
        self._has_loaded_stored = False
        runtime.observers.append(self.watch)
        runtime.unknown_observers.append(self.verify)

    def watch(self, action: Action) -> None:
        if action.status == "unknown" and len(self._due) < MAX_WATCHED:
            compiled = self._runtime.snapshot.registry.index.tool_that_took(action)
            if compiled is None or compiled.tool.verify:  # a live source may yet bring the tool
                self._due.setdefault(action.action_id, (time.monotonic() + PAUSES_S[0], 1))

    async def verify(self, action: Action) -> Action | None:
        """The action as `ok`, if the read finds the write applied. Not finding it proves nothing."""
        context = resume(self._runtime, action.copy())
        if action.masked_args and context.args == action.args:  # a mask must not be sent in place of a secret
            return None
        reference = context.compiled.tool.verify if context.has_tool and context.call.caller is not GONE else None
        read = reference and await follow(context, reference, {}, {})
        if not (reference and read and read.action.status == "ok"):
            return None
        output = read.shaped.output
        resolved = context.action
        with suppress(ExpressionError, StoreUnavailable):
            if reference.applied({**context.scope(), "output": read.shaped.unmasked}):
                context.notes.append(context.snapshot.say("verified", tool=reference.tool))
                # The write's own result rules do not fit a read's output.
                await run.conclude(context, Reply(output, len(encode(output)), unreadable=True))
                resolved.resolution = {"by": "verify", "applied": True, "note": None, "at": timestamp(time.time())}
                resolved.mark("verify")
                if await self._runtime.journal.move(resolved, transitions.RESOLVE, blobs=context.shaped.blobs):
                    self._runtime.announce(resolved)
                    return resolved
        return None

    async def tick(self) -> None:
        """Runs the `verify` reads that are due."""
        if not self._has_loaded_stored:
            for action in await self._runtime.records.unknown(MAX_WATCHED):
                self.watch(action)
            self._has_loaded_stored = True
        now = time.monotonic()
        due = [action_id for action_id, (at, _) in self._due.items() if at <= now]
        for start in range(0, len(due), MAX_CONCURRENT):
            await asyncio.gather(*map(self._ask_again, due[start : start + MAX_CONCURRENT]))

    async def _ask_again(self, action_id: str) -> None:
        action = await self._runtime.records.action(action_id)
        still_unknown = action is not None and action.status == "unknown" and not await self.verify(action)
        _, asked = self._due.pop(action_id, (0, len(PAUSES_S)))  # a tick that the store cut short may still run
        if still_unknown and asked < len(PAUSES_S):
            self._due[action_id] = (time.monotonic() + PAUSES_S[asked], asked + 1)
