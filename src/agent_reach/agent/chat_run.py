"""The model's turns for one message."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from agent_reach.agent import context_window, identifiers, notes, rounds, secret_values
from agent_reach.agent.history import ChatMessage, History
from agent_reach.agent.job import ChatJob
from agent_reach.agent.listener import CallStatuses, ChatListener, TurnText
from agent_reach.agent.models.base import ModelAnswer, ModelFailed
from agent_reach.agent.models.client import ModelClient, OnText, ReasoningRefused, StoppedEarly
from agent_reach.agent.offer import MAX_QUERY, offer
from agent_reach.agent.outcome import Chat, ChatStatus
from agent_reach.agent.session import HeldSession
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.action import Action
from agent_reach.core.jsontext import as_text
from agent_reach.core.text import cut
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.dispatch import run_calls, why_stopped
from agent_reach.services.search import ToolSearch

MAX_SEARCHES = 3


@dataclass
class ChatRun:
    """The work on one user message: ask the model, run its tool calls, and repeat until it answers or must stop."""

    runtime: Runtime
    tool_search: ToolSearch
    model: ModelClient
    job: ChatJob
    session: HeldSession
    listener: ChatListener
    _tools: list[CompiledTool] = field(default_factory=list)

    async def run(self) -> Chat:
        say = self.runtime.snapshot.say
        settings = self.model.settings
        if self.job.has_tools:
            await self._search()
            self._offer(settings.max_tools // 2)
        try:
            for step in range(1, settings.max_steps + 1):
                await self._take_notes()
                answer = await self._ask(step)
                if not answer.calls:
                    return await self._done(answer)
                if not self.job.has_tools:
                    raise ModelFailed(say("model_failed", why=say("model_has_no_tools")))
                actions = await self._run_round(answer)
                if waiting := [action for action in actions if action.status == "pending"]:
                    previews = "\n".join(f"{each.preview or each.tool} ({each.action_id})" for each in waiting)
                    return self._end("pending", say("agent_pending", previews=previews))
                # Under a signature the tools stay as they are, and `reach_call` calls those that were found.
                if any(action.tool == "reach_search" for action in actions) and not self._is_signed:
                    self._offer((settings.max_tools + 1) // 2)
        except ModelFailed as failure:
            self._event("model_error", error=str(failure))
            return self._end("error", str(failure))
        return self._end("max_steps", say("agent_max_steps", steps=settings.max_steps))

    @property
    def history(self) -> History:
        return self.session.history

    @property
    def _is_signed(self) -> bool:
        return self.model.protocol.is_signed(self.history.messages)

    async def _search(self) -> None:
        """Finds tools for the message. One that matches none, such as "yes, 100 of them", keeps the previous tools.

        A history that a front end brought has none yet, so its earlier messages are tried.
        """
        history = self.history
        turn = self.job.turn
        said = [message.text for message in reversed(history.messages) if message.by == "user"]
        for message in said[: 1 if history.found else MAX_SEARCHES]:
            query = self.runtime.secrets.plus(history.secrets).text(message)[:MAX_QUERY]
            limit = self.model.settings.max_tools
            found = await self.tool_search.search(
                turn.caller, query, limit, trace_id=self.job.trace_id, session=turn.session, wait=self.job.wait
            )
            if found.match:
                history.found = [hit.name for hit in found.tools]
                return

    def _offer(self, used_first: int) -> None:
        """Under a signature, only a message that needs other tools changes them."""
        history = self.history
        used = [name for name in history.used if name in history.offered] if self._is_signed else history.used
        names = [*used[:used_first], *history.found, *used]
        limit = self.model.settings.max_tools
        self._tools = offer(self.runtime.snapshot, self.job.turn.caller, names, limit, history.offered)
        history.offered = [compiled.tool.name for compiled in self._tools if not compiled.builtin]

    def _fits(self, messages: list[ChatMessage]) -> bool:
        limit = context_window.allowance(self.history, self.job.system, self.model.settings.context_chars)
        return context_window.size(self.model.protocol.conversation(self.job.system, messages)) < limit

    def _whole_if_signed(self) -> list[ChatMessage] | None:
        """The whole history, if it fits and shortening it would void a signature."""
        if not self._is_signed:
            return None
        messages = context_window.whole(self.history, self.runtime.snapshot.say)
        return messages if self._fits(messages) else None

    async def _ask(self, step: int) -> ModelAnswer:
        snapshot = self.runtime.snapshot
        history = self.history
        settings = self.model.settings
        text = TurnText(self.listener, self.runtime.secrets)
        began = time.perf_counter()
        try:
            answer = await self._next_turn(text.add if self.listener.streams else None)
        except StoppedEarly as stopped:
            self.listener.on_turn_end({}, stopped.early_stop)
            raise
        text.end(answer.text, goes_on=bool(answer.calls))
        self.listener.on_turn_end(answer.tokens, answer.early_stop)
        tool_calls = []
        for call in answer.calls:
            args, found = secret_values.masked_arguments(snapshot, self.job.turn.caller, call)
            secret_values.remember(history, found)
            tool_calls.append({"id": call.id, "name": call.name, "args": args})
        self._event(
            "model_turn",
            step=step,
            model=settings.name,
            candidates=history.offered,
            tool_calls=tool_calls,
            text=answer.text,
            tokens=answer.tokens,
            latency_ms=round((time.perf_counter() - began) * 1000, 2),
        )
        return answer

    async def _next_turn(self, on_text: OnText | None) -> ModelAnswer:
        """If the server refuses earlier turns' reasoning, they are retold without it, or the session would be stuck."""
        history = self.history
        say = self.runtime.snapshot.say

        async def ask() -> ModelAnswer:
            messages = self._whole_if_signed() or context_window.fit(history, self._fits, say)
            return await self._ask_unless_stopped(self.job.system, messages, self._tools, on_text)

        try:
            return await ask()
        except ReasoningRefused:
            as_written = history.messages
            retold = context_window.all_retold(as_written, say)
            if retold == as_written:
                raise
        history.messages = retold
        try:
            return await ask()
        except ModelFailed:
            history.messages = as_written
            raise

    async def _run_round(self, answer: ModelAnswer) -> list[Action]:
        history = self.history
        steps = rounds.begin(self.runtime, history, answer)
        history.sending = self.job.trace_id, time.time()
        await self.session.save()
        secrets = tuple(each for each in history.secrets if len(each) >= MIN_LENGTH)
        statuses = CallStatuses(self.listener, self.runtime.snapshot.say)
        turn = replace(self.job.turn, secrets=secrets, on_send=statuses.on_send, on_answer=statuses.on_answer)
        # Without their ids, which would make a server's second "call_0" a replay of its first.
        actions = await run_calls(self.runtime, turn, [replace(call, id=None) for call in answer.calls])
        for step, action in zip(steps, actions, strict=True):
            rounds.record_result(history, step, action)
        history.sending = None
        self.job.calls += actions
        await self.session.save()
        return actions

    async def _take_notes(self) -> None:
        history = self.history
        say = self.runtime.snapshot.say
        count = notes.due(history, lambda: self._fits(context_window.whole(history, say)))
        if not count or self._whole_if_signed():
            return
        system = say("agent_write_note")
        room = self.model.settings.context_chars - len(system) - 200
        record = await asyncio.to_thread(notes.record, history, count, room, say)
        try:
            answer = await self._ask_unless_stopped(system, [ChatMessage("user", record)])
            note = self.runtime.secrets.text(answer.text.strip())
            tokens = answer.tokens
        except ModelFailed:
            note = ""
            tokens = None
        notes.replace_with(history, count, note or notes.plain_note(history, count, say))
        self._event("model_note", note=history.note, by="model" if note else "gateway", tokens=tokens)

    async def _ask_unless_stopped(
        self,
        system: str,
        messages: list[ChatMessage],
        tools: Sequence[CompiledTool] = (),
        on_text: OnText | None = None,
    ) -> ModelAnswer:
        stops = (self.job.abandoned, self.runtime.background.stopping)
        if not any(stop.is_set() for stop in stops):
            asking = asyncio.ensure_future(self.model.ask(system, messages, tools, on_text))
            racing: list[asyncio.Future[Any]] = [asking, *(asyncio.ensure_future(stop.wait()) for stop in stops)]
            done, _ = await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
            for each in racing:
                each.cancel()
            await asyncio.wait(racing)
            if asking in done:
                return asking.result()
        say = self.runtime.snapshot.say
        raise ModelFailed(say("model_failed", why=say("model_stopped")))

    async def _done(self, answer: ModelAnswer) -> Chat:
        say = self.runtime.snapshot.say
        reply = self.runtime.secrets.text(answer.text.strip())
        self.history.messages.append(ChatMessage("model", reply, carried=answer.carried))
        outputs = (as_text(action.output) for action in self.job.calls if action.status == "ok")
        texts = chain((compiled.tool.name for compiled in self._tools), outputs)
        made_up = await asyncio.to_thread(identifiers.ungrounded, reply, self.history.given, texts)
        warnings = [say("agent_ungrounded", identifier=each) for each in made_up]
        if answer.early_stop:
            warnings.append(say("agent_cut_short", why=why_stopped(self.runtime, answer.early_stop)))
        return self._end("done", reply, warnings)

    def _end(self, status: ChatStatus, reply: str, warnings: Sequence[str] = ()) -> Chat:
        self._event("chat_end", status=status, reply=cut(reply, 2000), warnings=list(warnings))
        return Chat(reply, status, self.job.trace_id, self.job.calls, list(warnings))

    def _event(self, kind: str, **facts: Any) -> None:
        event = self.runtime.secrets.plus(self.history.secrets).scrub({"type": kind, **facts})
        self.runtime.journal.note_event(self.job.trace_id, self.job.turn.caller, event)
