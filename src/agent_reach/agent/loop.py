"""Takes a user's message to the model, within its session."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from agent_reach.agent import context_window, identifiers, rounds, secret_values
from agent_reach.agent.chat_run import ChatRun
from agent_reach.agent.completion import Completion
from agent_reach.agent.history import ChatMessage
from agent_reach.agent.job import ChatJob
from agent_reach.agent.listener import ChatListener
from agent_reach.agent.models.client import ModelClient
from agent_reach.agent.offer import instructions
from agent_reach.agent.outcome import Chat, ChatEvent
from agent_reach.agent.session import HeldSession, holding
from agent_reach.agent.stream import events_of
from agent_reach.agent.transcript import Transcript
from agent_reach.core.call import check_label, trace_of
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, StoreUnavailable
from agent_reach.core.ids import new_trace_id
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.dispatch import Turn
from agent_reach.services.search import ToolSearch

T = TypeVar("T")
MAX_TRACES = 20


class AgentLoop:
    """Answers users' messages with the configured model, and keeps each session's history in the store."""

    def __init__(self, runtime: Runtime, tool_search: ToolSearch) -> None:
        self.runtime = runtime
        self.tool_search = tool_search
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
        return await self._chat(job, ChatListener())

    def stream(self, turn: Turn, message: str, *, wait: bool = False, raises: bool = True) -> AsyncGenerator[ChatEvent]:
        """As `chat`, with its events as they happen. A message that cannot be taken raises BadRequest at once.

        Unless it `raises`, what goes wrong later ends the stream as an `error`.
        """
        job = self._job(turn, message, wait)
        return events_of(partial(self._chat if raises else self._chat_to_an_end, job))

    def completer(self, turn: Turn, transcript: Transcript) -> Callable[[Completion], Awaitable[None]]:
        """Checks a front end's request, and gives the function that answers it into a Completion."""
        transcript = transcript.masked(self.runtime.secrets)
        job = self._job(replace(turn, session=turn.session or transcript.session), transcript.message, False)
        job.has_tools = transcript.has_tools
        if transcript.instructions:
            self._check("the system message with the last one", transcript.instructions + transcript.message)
            job.system += f"\n\n{self.runtime.snapshot.say('agent_front_end', instructions=transcript.instructions)}"
        return lambda completion: self._shielded(job, self._complete(job, transcript, completion))

    async def close(self) -> None:
        while self._models:
            await self._models.pop().close()

    def _job(self, turn: Turn, message: str, wait: bool) -> ChatJob:
        check_label("session", turn.session)
        check_label("trace_id", turn.trace_id)
        self._check("message", message)
        message, session, trace_id = self.runtime.secrets.scrub([message, turn.session or None, turn.trace_id])
        trace_id = trace_id or trace_of(turn.traceparent) or new_trace_id()
        turn = replace(turn, session=session, trace_id=trace_id)
        return ChatJob(turn, trace_id, message, instructions(self.runtime.snapshot), wait)

    def _check(self, what: str, text: str) -> None:
        limit = context_window.longest_request(self.model.settings.context_chars)
        if not isinstance(text, str) or not text.strip():
            raise BadRequest(f"{what} must be text that is not empty")
        if context_window.size(text) - 2 > limit:
            raise BadRequest(f"{what} is over {limit} characters; shorten it, or raise model.context_chars")
        check_label(what, text, limit)

    async def _shielded(self, job: ChatJob, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await self.runtime.background.shielded(work)
        finally:
            job.abandoned.set()

    async def _chat(self, job: ChatJob, listener: ChatListener) -> Chat:
        async def work() -> Chat:
            async with holding(self.runtime, job) as session:
                session.history.answered = None
                return await self._answer(job, session, listener)

        return await self._shielded(job, work())

    async def _chat_to_an_end(self, job: ChatJob, listener: ChatListener) -> Chat:
        try:
            return await self._chat(job, listener)
        except (Conflict, StoreUnavailable) as error:
            return Chat(self.runtime.secrets.text(str(error)), "error", job.trace_id, job.calls, [])

    async def _complete(self, job: ChatJob, transcript: Transcript, completion: Completion) -> None:
        async with holding(self.runtime, job) as session:
            if reply := transcript.reply_to_retry(session.history):
                completion.on_text(reply)
                return
            if not transcript.take_up(session.history):
                context_chars = self.model.settings.context_chars
                say = self.runtime.snapshot.say
                history = await asyncio.to_thread(transcript.as_history, session.history, context_chars, say)
                await session.replace(history, transcript.said)
            chat = await self._answer(job, session, completion)
            completion.finish(chat)
            was_stopped = chat.status == "error" and job.abandoned.is_set()
            transcript.close(session.history, self.runtime.secrets.text(completion.text), is_final=not was_stopped)

    async def _answer(self, job: ChatJob, session: HeldSession, listener: ChatListener) -> Chat:
        history = session.history
        model = self.model
        history.traces = [*history.traces, job.trace_id][-MAX_TRACES:]
        secret_values.remember(history, job.turn.secrets)
        await rounds.catch_up(self.runtime, job.turn, history)
        rounds.change_model(history, model.settings, self.runtime.snapshot.say)
        history.messages.append(ChatMessage("user", job.message))
        history.given = identifiers.remember(history.given, identifiers.given_in(job.message))
        return await ChatRun(self.runtime, self.tool_search, model, job, session, listener).run()
