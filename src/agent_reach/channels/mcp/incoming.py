"""Takes what a server sends of its own accord, in its order: progress, logs, notices of change, and questions."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from agent_reach.channels.mcp.messages import Message
from agent_reach.channels.mcp.open_calls import OpenCall, OpenCalls
from agent_reach.channels.mcp.protocol import INVALID_REQUEST, METHOD_NOT_FOUND
from agent_reach.channels.mcp.questions import Questioner
from agent_reach.channels.mcp.roots import LIST_ROOTS, SessionRoots
from agent_reach.channels.mcp.server import Notice, StrayLog
from agent_reach.channels.mcp.transport import Transport
from agent_reach.core.events import CAPABILITY_OF, LOG_LEVELS, LogMessage, NoAnswer, ProgressReport
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.reply import Failure

MAX_OPEN_QUESTIONS = 1000
MAX_TEXT = 64 << 10
_KEY = "question"
_UNANSWERED = "The client that made this call cannot be asked that, or did not answer."


class Incoming:
    """Hands each of one session's unrequested messages to whom it is for."""

    def __init__(
        self, transport: Transport, calls: OpenCalls, questioner: Questioner, notify: Callable[[Notice], None]
    ) -> None:
        self._transport = transport
        self._calls = calls
        self._questioner = questioner
        self._notify = notify
        #: The open calls, by their progress tokens.
        self.by_token: dict[str, OpenCall] = {}
        #: By method, what else takes a notification.
        self.handlers: dict[str, Callable[[dict[str, Any]], None]] = {}
        #: In a session that is one caller's own.
        self.roots: SessionRoots | None = None
        self._answering: dict[int | str, asyncio.Task[None]] = {}

    def take(self, message: Message, call: OpenCall | None) -> None:
        """A request or a notification. `call` is the one on whose stream it came, if any."""
        if type(message.get("id")) in (int, str):
            self._take_request(message, call)
            return
        params = message.get("params") or {}
        match message["method"]:
            case "notifications/progress":
                self._take_progress(params)
            case "notifications/message":
                self._take_log(params, call)
            case "notifications/cancelled":
                self._withdraw(params.get("requestId"))
        if handler := self.handlers.get(message["method"]):
            handler(params)

    def close(self) -> None:
        for task in self._answering.values():
            task.cancel()

    def _take_request(self, request: Message, call: OpenCall | None) -> None:
        if request["method"] not in CAPABILITY_OF:
            outcome = {"result": {}} if request["method"] == "ping" else _error(METHOD_NOT_FOUND, "Method not found")
            self._transport.send_soon({"jsonrpc": "2.0", "id": request["id"], **outcome})
        elif len(self._answering) < MAX_OPEN_QUESTIONS and request["id"] not in self._answering:
            task = asyncio.create_task(self._answer(request, call))
            self._answering[request["id"]] = task
            task.add_done_callback(lambda _: self._answering.pop(request["id"]))  # it may be cancelled before it starts

    def _take_progress(self, params: dict[str, Any]) -> None:
        call = self.by_token.get(str(params.get("progressToken")))
        progress = _number(params.get("progress"))
        if call and progress is not None:
            call.listener.emit(ProgressReport(progress, _number(params.get("total")), _label(params.get("message"))))

    def _take_log(self, params: dict[str, Any], call: OpenCall | None) -> None:
        try:
            data = plain(params.get("data"))
        except ValueError:
            return
        if params.get("level") not in LOG_LEVELS or len(encode(data)) > MAX_TEXT:
            return
        message = LogMessage(params["level"], data, _label(params.get("logger")))
        # In 2026-07-28 a server logs only during a request, and for that request.
        if owner := call or self._calls.owner_of_log(is_request_scoped=self._transport.is_stateless):
            owner.listener.emit(message)
        elif reader := self._calls.only_reader:
            self._notify(StrayLog(reader, message))

    def _withdraw(self, request_id: Any) -> None:
        if isinstance(request_id, int | str) and request_id in self._answering:
            self._answering[request_id].cancel()

    async def _answer(self, request: Message, call: OpenCall | None) -> None:
        answer = await self._ask(request, call)
        outcome = _error(INVALID_REQUEST, _UNANSWERED) if answer is None else {"result": answer}
        with suppress(Failure):
            await self._transport.send({"jsonrpc": "2.0", "id": request["id"], **outcome})

    async def _ask(self, request: Message, call: OpenCall | None) -> Any:
        if request["method"] == LIST_ROOTS:  # in a shared session, the server would keep them for every caller
            return self.roots and self.roots.give()
        if CAPABILITY_OF[request["method"]] in self._questioner.may_ask:
            call = call or await self._calls.asker()
        if call is None or not call.is_open:
            return None
        call.may_be_mixed_up = False
        answer = None
        with suppress(NoAnswer):
            question = {"method": request["method"], "params": request.get("params")}
            answer = (await self._questioner.ask(call.listener, {_KEY: question})).get(_KEY)
        call.was_unanswered |= answer is None
        return answer


def _error(code: int, message: str) -> Message:
    return {"error": {"code": code, "message": message}}


def _number(number: Any) -> float | None:
    if type(number) not in (int, float, Decimal) or math.isnan(as_float := float(min(max(number, -1e300), 1e300))):
        return None
    return as_float


def _label(value: Any) -> str | None:
    """A longer one is dropped, since cutting it could leave a part of a secret that is no longer recognised."""
    return value if isinstance(value, str) and len(value) <= MAX_TEXT else None
