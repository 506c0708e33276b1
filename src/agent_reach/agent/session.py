"""Holds a session, so that it takes one message at a time, also across processes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from agent_reach.agent import rounds, secret_values
from agent_reach.agent.history import History
from agent_reach.agent.job import ChatJob
from agent_reach.core.errors import Conflict, StoreUnavailable
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.sessions import ChatSessions, session_id

#: How long a message waits for the one before it in its session.
QUEUE_S = 300
POLL_S = 0.1
_BUSY = "this session is still answering an earlier message; send this one again later"


class HeldSession:
    """A session's history, while this process holds it."""

    def __init__(self, runtime: Runtime, key: str, history: History) -> None:
        self.history = history
        self._runtime = runtime
        self._key = key
        self._store = ChatSessions(runtime.journal)
        self._masked: list[str] = []

    async def save(self, *, release: bool = False) -> None:
        history = self.history
        await self._store.save(self._key, secret_values.as_stored(self._runtime, self._key, history), release=release)
        if history.secrets != self._masked:  # the user may have said one before it was known to be a secret
            self._masked = [*history.secrets]
            await self._store.mask(self._key, history.traces, self._runtime.secrets.plus(self._masked).scrub)

    async def replace(self, history: History, said: list[str]) -> None:
        """Puts another history in its place, in which the user has said this."""
        self.history = history
        await self._store.replace_said(self._key, self._runtime.secrets.plus(history.secrets).scrub(said))


@asynccontextmanager
async def holding(runtime: Runtime, job: ChatJob) -> AsyncIterator[HeldSession]:
    """Raises Conflict if an earlier message holds it for too long."""
    key = session_id(job.turn.caller, job.turn.session)
    try:
        async with asyncio.timeout(QUEUE_S):
            release_lock = await runtime.keyed_lock.acquire(key)
    except TimeoutError:
        raise Conflict(_BUSY) from None
    try:
        session = HeldSession(runtime, key, await _claim(runtime, key, job))
        try:
            await rounds.recover(runtime, job.turn, session.history)
            yield session
        finally:
            with suppress(StoreUnavailable):  # every round is saved already, and the caller should hear of them
                await session.save(release=True)
    finally:
        release_lock()


async def _claim(runtime: Runtime, key: str, job: ChatJob) -> History:
    hours = runtime.snapshot.settings.retention.session_hours
    said = runtime.secrets.plus(job.turn.secrets).text(job.message)
    deadline = time.monotonic() + QUEUE_S
    while not job.abandoned.is_set() and time.monotonic() < deadline:
        if (body := await ChatSessions(runtime.journal).hold(key, said, hours)) is not None:
            return secret_values.from_stored(runtime, key, body)
        if not await runtime.background.pause(POLL_S):
            break
    raise Conflict(_BUSY)
