"""An MCP client as the listener of one call: it is sent the call's events, and asked its questions."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agent_reach.core.background import BackgroundTasks
from agent_reach.core.events import (
    ANSWER_WAIT_S,
    Event,
    Listener,
    LogMessage,
    NoAnswer,
    ProgressReport,
    Questions,
    Requirement,
)
from agent_reach.core.ids import new_id
from agent_reach.doors.mcp.context import MAX_BEHIND, RequestContext
from agent_reach.doors.mcp.elicitation import OWN_TOPICS
from agent_reach.doors.mcp.jsonrpc import RequestId, notification, without_nulls
from agent_reach.doors.mcp.schemas import is_question


@dataclass(eq=False)
class OpenQuestions:
    """For 2026-07-28: what a call waits to hear, under the keys that the client is given."""

    requests: Questions
    answers: dict[str, Any] = field(default_factory=dict)
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class ClientListener(Listener):
    """For a call that ends within its request."""

    def __init__(self, background: BackgroundTasks, context: RequestContext) -> None:
        self._background = background
        self._context = context
        self._on_cancel: set[Callable[[], None]] = set()
        self.capabilities = context.capabilities
        self.log_level = context.log_level
        self.holds_session = not context.is_stateless
        context.on_cancel.append(self.cancel)

    def emit(self, event: Event) -> None:
        if isinstance(event, Requirement):
            self.requirement = event
        elif not self.is_cancelled:
            self._pass_on(event)

    async def ask(self, questions: Questions) -> dict[str, Any]:
        return {key: await self._ask_now(_as_request(each)) for key, each in questions.items()}

    def when_cancelled(self, callback: Callable[[], None]) -> None:
        self._on_cancel.add(callback)

    def forget(self, callback: Callable[[], None]) -> None:
        self._on_cancel.discard(callback)

    def cancel(self) -> None:
        self.is_cancelled = True
        while self._on_cancel:
            self._on_cancel.pop()()

    def _pass_on(self, event: ProgressReport | LogMessage) -> None:
        token = self._context.meta.get("progressToken")
        if isinstance(event, LogMessage):
            self._context.outlet.notify(log_notification(event))
        elif isinstance(token, RequestId):
            params = {"progressToken": token, "progress": event.progress, "total": event.total}
            self._context.outlet.notify(notification("progress", without_nulls({**params, "message": event.message})))

    async def _ask_now(self, question: dict[str, Any]) -> Any:
        params = question["params"]
        if params.get("mode") == "url":
            params = {"elicitationId": new_id("ask"), **params}
        answer = await self._context.ask(self._background, question["method"], params)
        if answer is None:
            raise NoAnswer
        return answer


class SpanningListener(ClientListener):
    """For 2026-07-28, in which a question ends the request. It holds the call's events until the next one comes."""

    def __init__(self, background: BackgroundTasks, context: RequestContext) -> None:
        super().__init__(background, context)
        #: None while a request is being served.
        self._held: list[ProgressReport | LogMessage] | None = None
        self._has_news = asyncio.Event()
        #: A client that needs no prompting may answer in its first request.
        self._given = answers_in(context)
        self.questions: OpenQuestions | None = None

    async def ask(self, questions: Questions) -> dict[str, Any]:
        """A server's question never gets the key of one of the gateway's own."""
        keys = {f"server_{key}" if key in OWN_TOPICS else key: key for key in questions}
        asked = OpenQuestions({shown: _as_request(questions[key]) for shown, key in keys.items()})
        for request in asked.requests.values():
            request["params"].pop("elicitationId", None)  # which only the earlier revisions have
        asked.answers = {shown: self._given.pop(shown) for shown in keys if shown in self._given}
        if not asked.answers.keys() >= keys.keys():
            await self._wait_for(asked)
        return {key: asked.answers[shown] for shown, key in keys.items() if shown in asked.answers}

    async def follow(self, context: RequestContext | None, work: asyncio.Task[Any]) -> OpenQuestions | None:
        """Sends the events with this request, until the work is done or has questions that must be its result."""
        if context and context is not self._context:
            self._move_to(context)
        work.add_done_callback(lambda _: self._has_news.set())
        while not work.done():
            if self.questions and not self.questions.answered.is_set():
                self._held = self._held or []
                return self.questions
            self._has_news.clear()
            await self._has_news.wait()
        return None

    def _move_to(self, context: RequestContext) -> None:
        self._context = context
        context.on_cancel.append(self.cancel)
        held = self._held or []
        self._held = None
        for event in held:
            self._pass_on(event)

    def _pass_on(self, event: ProgressReport | LogMessage) -> None:
        if self._held is None:
            super()._pass_on(event)
        elif len(self._held) < MAX_BEHIND:
            self._held.append(event)

    async def _wait_for(self, asked: OpenQuestions) -> None:
        self.questions = asked
        self._has_news.set()
        try:
            await self._background.pause(ANSWER_WAIT_S, asked.answered)
        finally:
            self.questions = None
        if not asked.answered.is_set():
            raise NoAnswer


def answers_in(context: RequestContext) -> dict[str, Any]:
    given = context.params.get("inputResponses")
    return dict(given) if isinstance(given, dict) else {}


def log_notification(message: LogMessage) -> bytes:
    named = {} if message.logger is None else {"logger": message.logger}
    return notification("message", {"level": message.level, "data": message.data, **named})


def _as_request(question: dict[str, Any]) -> dict[str, Any]:
    """Raises NoAnswer for one that no client could take."""
    params = question.get("params") or {}
    if not is_question(question["method"], params):
        raise NoAnswer
    return {"method": question["method"], "params": without_nulls(params)}
