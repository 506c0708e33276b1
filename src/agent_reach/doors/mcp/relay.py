"""Runs a call for an MCP request, and relays what passes between the two until the call has its result.

In 2026-07-28 a question ends the request, and the answer comes as a new one. The call stays in flight meanwhile, so it
is admitted once and has one record, whichever revision its server speaks.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

from agent_reach.app.gateway import Gateway
from agent_reach.channels.mcp.protocol import INVALID_PARAMS
from agent_reach.core.caller import Caller
from agent_reach.core.events import ANSWER_WAIT_S, NOBODY, Listener
from agent_reach.core.ids import new_id
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.elicitation import facts_in, input_required, signed
from agent_reach.doors.mcp.forwarding import Forwarder
from agent_reach.doors.mcp.jsonrpc import REQUEST_CANCELLED, JsonRpcError, Result
from agent_reach.doors.mcp.listener import ClientListener, OpenQuestions, SpanningListener, answers_in
from agent_reach.doors.mcp.results import error_for

TOPIC = "input"
#: For each caller, in one process.
MAX_WAITING = 100
#: For how long an answer may be sent again, as by a client that lost the result.
REPEAT_S = 60
T = TypeVar("T")


class Paused(Exception):
    """Raised when a call's questions must be its request's result."""

    def __init__(self, result: Result) -> None:
        self.result = result


@dataclass(eq=False)
class _RunningCall:
    """A call in flight, and what is needed to answer the requests that it spans."""

    caller: Caller
    listener: SpanningListener
    work: asyncio.Task[Any]
    finish: Callable[[Any], Awaitable[Result]]
    sign: Callable[[str], Awaitable[str]]


class Relay:
    """The calls of one server whose clients may hear from them, be asked by them, or cancel them."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._waiting: dict[str, tuple[_RunningCall, OpenQuestions]] = {}
        self._forwarder = Forwarder(gateway.runtime, self._take_forwarded, lambda: bool(self._waiting))

    async def run(
        self,
        context: RequestContext,
        caller: Caller,
        work: Callable[[Listener], Coroutine[Any, Any, T]],
        finish: Callable[[T], Awaitable[Result]],
        may_ask: bool = True,
    ) -> T:
        """Gives what the work gives, or raises Paused, after which `finish` makes the last request's result."""
        if context.is_cancelled:
            raise JsonRpcError(REQUEST_CANCELLED, "Request cancelled")
        if not self._gateway.snapshot.registry.live:
            return await work(NOBODY)
        background = self._gateway.runtime.background
        if not (may_ask and context.is_stateless and context.capabilities):
            listener = ClientListener(background, context)
            return _or_its_error(await work(listener), listener)
        listener = SpanningListener(background, context)
        unanswered = (each for each, asked in self._waiting.values() if not asked.answered.is_set())
        if sum(each.caller.identity == caller.identity for each in unanswered) >= MAX_WAITING:
            listener.capabilities = {}
        task = background.spawn(work(listener))
        call = _RunningCall(caller, listener, task, finish, partial(signed, self._gateway, caller, context))
        return cast(T, await self._follow(call, context))

    async def resume(self, context: RequestContext, caller: Caller) -> Result:
        """For a request that answers a server's questions."""
        facts = await facts_in(self._gateway, caller, context)
        if facts is None:
            raise self._closed()
        box, key = facts
        if box == self._forwarder.box:
            return await self._resume(key, answers_in(context), context)
        reply = await self._forwarder.ask(box, [key, answers_in(context)])
        if reply is None:
            raise self._closed()
        if "error" in reply:
            raise JsonRpcError(**reply["error"])
        return dict(reply["result"])

    async def _resume(self, key: str, answers: dict[str, Any], context: RequestContext | None) -> Result:
        if key not in self._waiting:
            raise self._closed()
        call, asked = self._waiting[key]
        if not asked.answered.is_set():  # a client that repeats its answer is only told the outcome again
            asked.answers = answers
            asked.answered.set()
            self._forget(key, REPEAT_S)
        try:
            return await call.finish(await self._follow(call, context))
        except Paused as paused:
            return paused.result

    async def _take_forwarded(self, request: Any) -> Result:
        key, answers = request
        try:
            return {"result": await self._resume(key, answers, None)}
        except JsonRpcError as error:
            return {"error": error.fields}

    async def _follow(self, call: _RunningCall, context: RequestContext | None) -> Any:
        """Gives what the work gives. Raises Paused, or the error with which its server asked for something."""
        if asked := await call.listener.follow(context, call.work):
            raise Paused(await self._park(call, asked))
        return _or_its_error(call.work.result(), call.listener)

    async def _park(self, call: _RunningCall, asked: OpenQuestions) -> Result:
        key = new_id("ask")
        self._waiting[key] = (call, asked)
        self._forget(key, 1.5 * ANSWER_WAIT_S)  # an answer that comes a little late is still told the outcome
        self._forwarder.keep_looking()
        return input_required(asked.requests, await call.sign(f"{TOPIC}.{self._forwarder.box}.{key}"))

    def _forget(self, key: str, after_s: float) -> None:
        asyncio.get_running_loop().call_later(after_s, self._waiting.pop, key, None)

    def _closed(self) -> JsonRpcError:
        return JsonRpcError(INVALID_PARAMS, self._gateway.snapshot.say("mcp_question_closed"))


def _or_its_error(outcome: T, listener: Listener) -> T:
    if error := error_for(outcome, listener):
        raise JsonRpcError(**error)
    return outcome
