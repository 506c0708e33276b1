"""Takes a user's message to the model, within its session."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from agent_reach.agent import context_window, identifiers, rounds, secret_values
from agent_reach.agent.chat_run import ChatRun
from agent_reach.agent.completion import Completion
from agent_reach.agent.history import ChatMessage, History
from agent_reach.agent.listener import ChatListener
from agent_reach.agent.models.client import ModelClient
from agent_reach.agent.offer import instructions
from agent_reach.agent.outcome import Chat, ChatEvent
from agent_reach.agent.stream import events_of
from agent_reach.agent.transcript import Transcript
from agent_reach.core.action import Action
from agent_reach.core.call import check_label, trace_of
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, StoreUnavailable
from agent_reach.core.ids import new_trace_id
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.dispatch import Turn
from agent_reach.services.search import ToolSearch
from agent_reach.store.sessions import ChatSessions, session_id

#: How long a message waits for the one before it in its session.
QUEUE_S = 300
POLL_S = 0.1
MAX_TRACES = 20
_BUSY = "this session is still answering an earlier message; send this one again later"


@dataclass(slots=True)
class _Job:
    """A message that has been checked and masked, and is to be answered."""

    turn: Turn
    message: str
    wait: bool
    system: str
    transcript: Transcript | None = None
    #: Those made so far.
    calls: list[Action] = field(default_factory=list)
    #: Set when nobody waits for the outcome any more.
    abandoned: asyncio.Event = field(default_factory=asyncio.Event)


class AgentLoop:
    """Answers users' messages with the configured model, and keeps each session's history in the store."""

    def __init__(self, runtime: Runtime, tool_search: ToolSearch) -> None:
        self.runtime = runtime
        self.tool_search = tool_search
        self._sessions = ChatSessions(runtime.journal)
        #: The last is the current one. Others, from before the configuration changed, may still be in use.
        self._models: list[ModelClient] = []

    @property
    def model(self) -> ModelClient:
        snapshot = self.runtime.snapshot
        if snapshot.settings.model is None:
            raise BadRequest("there is no model to talk to: add `model` to the configuration")
        if not self._models or self._models[-1].settings != snapshot.settings.model:
            self._models.append(ModelClient(snapshot.settings.model, self.runtime))
        return self._models[-1]

    async def chat(
        self,
        caller: Caller,
        message: str,
        *,
        session: str | None = None,
        trace_id: str | None = None,
        traceparent: str | None = None,
        wait: bool = False,
        secrets: tuple[str, ...] = (),
    ) -> Chat:
        """Answers one message. If cancelled, it ends once the calls in flight have finished.

        With `wait`, search waits for its embedding model. `secrets` are those that the message is known to hold.
        """
        job = self._job(Turn(caller, session, trace_id, traceparent, secrets=secrets), message, wait)
        return await self._run(job, ChatListener())

    def stream(self, turn: Turn, message: str, *, wait: bool = False, raises: bool = True) -> AsyncGenerator[ChatEvent]:
        """As `chat`, with its events as they happen. A message that cannot be taken raises BadRequest at once.

        Unless it `raises`, what goes wrong later ends the stream as an `error`.
        """
        job = self._job(turn, message, wait)
        return events_of(partial(self._run if raises else self._run_to_an_end, job))

    def completer(self, turn: Turn, transcript: Transcript) -> Callable[[Completion], Awaitable[Chat]]:
        """Checks a front end's request, and gives the function that answers it into a Completion."""
        mask = self.runtime.secrets.text
        earlier = [ChatMessage(each.by, mask(each.text)) for each in transcript.earlier]
        transcript = Transcript(mask(transcript.instructions), earlier, mask(transcript.message))
        job = self._job(replace(turn, session=turn.session or transcript.session), transcript.message, False)
        job.transcript = transcript
        if transcript.instructions:
            self._check("the system message with the last one", transcript.instructions + transcript.message)
            job.system += f"\n\n{self.runtime.snapshot.say('agent_front_end', instructions=transcript.instructions)}"
        return partial(self._run, job)

    async def close(self) -> None:
        while self._models:
            await self._models.pop().close()

    def _job(self, turn: Turn, message: str, wait: bool) -> _Job:
        check_label("session", turn.session)
        check_label("trace_id", turn.trace_id)
        self._check("message", message)
        message, session, trace_id = self.runtime.secrets.scrub([message, turn.session or None, turn.trace_id])
        turn = replace(turn, session=session, trace_id=trace_id or trace_of(turn.traceparent) or new_trace_id())
        return _Job(turn, message, wait, instructions(self.runtime.snapshot))

    def _check(self, what: str, text: str) -> None:
        limit = context_window.longest_request(self.model.settings.context_chars)
        if not isinstance(text, str) or not text.strip():
            raise BadRequest(f"{what} must be text that is not empty")
        if context_window.size(text) - 2 > limit:
            raise BadRequest(f"{what} is over {limit} characters; shorten it, or raise model.context_chars")
        check_label(what, text, limit)

    async def _run(self, job: _Job, listener: ChatListener) -> Chat:
        try:
            return await self.runtime.background.shielded(self._answer_locked(job, listener))
        finally:
            job.abandoned.set()

    async def _run_to_an_end(self, job: _Job, listener: ChatListener) -> Chat:
        try:
            return await self._run(job, listener)
        except (Conflict, StoreUnavailable) as error:
            return Chat(self.runtime.secrets.text(str(error)), "error", str(job.turn.trace_id), job.calls, [])

    async def _answer_locked(self, job: _Job, listener: ChatListener) -> Chat:
        """Answers under the session's lock, so that a session takes one message at a time, also across processes."""
        turn = job.turn
        key = session_id(turn.caller, turn.session)
        try:
            async with asyncio.timeout(QUEUE_S):
                release_lock = await self.runtime.keyed_lock.acquire(key)
        except TimeoutError:
            raise Conflict(_BUSY) from None
        try:
            said = self.runtime.secrets.plus(turn.secrets).text(job.message)
            history = await self._claim_session(key, said, job.abandoned)
            try:
                history = await self._history_for(job, key, history)
                chat = await self._answer(key, history, job, listener)
                if job.transcript and isinstance(listener, Completion):
                    listener.finish(chat)
                    job.transcript.close(history, self.runtime.secrets.text(listener.text))
                return chat
            finally:
                with suppress(StoreUnavailable):  # every round is saved already, and the caller should hear of them
                    await self._sessions.save(key, secret_values.as_stored(self.runtime, key, history), release=True)
        finally:
            release_lock()

    async def _history_for(self, job: _Job, key: str, stored: History) -> History:
        await rounds.recover(self.runtime, job.turn, stored)
        if job.transcript is None:
            stored.answered = None
            return stored
        history = job.transcript.history_from(stored)
        if history is not stored:
            await self._sessions.replace_said(
                key, self.runtime.secrets.plus(history.secrets).scrub(job.transcript.said)
            )
        return history

    async def _claim_session(self, key: str, message: str, abandoned: asyncio.Event) -> History:
        hours = self.runtime.snapshot.settings.retention.session_hours
        deadline = time.monotonic() + QUEUE_S
        while not abandoned.is_set() and time.monotonic() < deadline:
            if (body := await self._sessions.hold(key, message, hours)) is not None:
                return secret_values.from_stored(self.runtime, key, body)
            if not await self.runtime.background.pause(POLL_S):
                break
        raise Conflict(_BUSY)

    async def _answer(self, key: str, history: History, job: _Job, listener: ChatListener) -> Chat:
        turn = job.turn
        model = self.model
        masked: list[str] = []

        async def save() -> None:
            await self._sessions.save(key, secret_values.as_stored(self.runtime, key, history))
            if history.secrets != masked:  # the user may have said one before it was known to be a secret
                masked[:] = history.secrets
                await self._sessions.mask(key, history.traces, self.runtime.secrets.plus(masked).scrub)

        history.traces = [*history.traces, str(turn.trace_id)][-MAX_TRACES:]
        secret_values.remember(history, turn.secrets)
        rounds.change_model(history, f"{model.settings.protocol} {model.settings.name}")
        await rounds.catch_up(self.runtime, turn, history)
        history.messages.append(ChatMessage("user", job.message))
        history.given = identifiers.remember(history.given, identifiers.given_in(job.message))
        trace_id = str(turn.trace_id)
        chat_run = ChatRun(
            self.runtime,
            self.tool_search,
            model,
            turn,
            trace_id,
            history,
            save,
            job.abandoned,
            listener,
            job.system,
            job.calls,
        )
        return await chat_run.run(job.wait)
