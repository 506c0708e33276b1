"""One call to an MCP server, through as many rounds of input as the server asks for."""

import asyncio
import re
import secrets
from contextlib import suppress
from typing import Any

from agent_reach.channels.base import Request
from agent_reach.channels.mcp.attempt import McpAttempt
from agent_reach.channels.mcp.connection import McpConnection
from agent_reach.channels.mcp.messages import RpcError
from agent_reach.channels.mcp.open_calls import OpenCall
from agent_reach.channels.mcp.protocol import META, MISSING_CAPABILITY, URL_ELICITATION_REQUIRED
from agent_reach.core.events import LOG_LEVELS, NoAnswer, Requirement
from agent_reach.core.reply import Failure, NotSent, Refused, Unanswered
from agent_reach.core.text import cut, inline

MAX_ROUNDS = 20
#: Before a round in which the server asked for nothing but to be called again.
PAUSE_S = 0.5
#: What the official Python and TypeScript SDKs say when a tool asks in the old way on 2026-07-28.
_NEEDS_A_SESSION = re.compile(
    r"Cannot send '[\w/]+': this transport context has no back-channel|Server-to-client requests are not available"
)


class Exchange:
    """Sends one `tools/call`, `resources/read`, `prompts/get` or `completion/complete`, and sees it to its result."""

    def __init__(self, connection: McpConnection, request: Request, method: str, name: str) -> None:
        self._connection = connection
        self._request = request
        self._method = method
        self._say = connection.say
        self._token = secrets.token_hex(8)
        self.call = OpenCall(name, request.caller, request.listener, request.timeout / 4)
        #: The JSON-RPC error with which it failed, if it did.
        self.error: RpcError | None = None

    async def run(self, params: dict[str, Any], *, only_reads: bool) -> dict[str, Any]:
        """Raises a Failure. A read whose question did not reach the caller may go again."""
        connection = self._connection
        if self._lower_level or connection.incoming.roots or connection.calls.must_wait(self.call.name):
            await self._get_ready()
        self._request.has_left = True
        if not connection.called.is_set():
            connection.called.set()
        connection.calls.add(self.call)
        connection.incoming.by_token[self._token] = self.call
        try:
            result = await self._rounds(params)
        except BaseException as error:
            self.call.was_abandoned = not (isinstance(error, Refused | NotSent) or self.error)
            if not isinstance(error, Refused):
                connection.stale.set()
            if isinstance(error, Failure) and self.error:
                self._raise_if_it_could_not_ask(self.error.message, only_reads=only_reads)
                error.message = self.why_unanswered or error.message
            raise
        finally:
            del connection.incoming.by_token[self._token]
            connection.calls.remove(self.call)
        self._raise_if_it_could_not_ask(_error_text(result), only_reads=only_reads)
        return result

    @property
    def why_unanswered(self) -> str | None:
        """If the server had to go on without an answer to its question, the reason."""
        if self.call.may_be_mixed_up:
            return self._say("source_questions_mixed")
        return self._say("source_asks") if self.call.was_unanswered else None

    def _raise_if_it_could_not_ask(self, said: str, *, only_reads: bool) -> None:
        """For a question that failed on its way to a caller who could have answered. The next call's will not."""
        connection = self._connection
        if not connection.questioner.capabilities_of(self.call.listener):
            return
        if self.call.may_be_mixed_up and only_reads:
            raise Refused("questions_mixed", self._say("source_questions_mixed"), resend=True) from None
        if connection.is_stateless and _NEEDS_A_SESSION.match(said) and connection.server.may_shake_hands:
            connection.server.need_a_session.add(self.call.name)
            if not connection.server.address.url:
                connection.end()
            raise Refused("needs_session", self._say("source_needs_session"), partly=True, resend=only_reads) from None

    async def _get_ready(self) -> None:
        """It takes a small part of the timeout at most, so that the call itself keeps most of it."""
        try:
            async with asyncio.timeout(self._request.timeout / 5):
                await self._lower_log_level()
                if self._connection.incoming.roots:
                    await self._connection.incoming.roots.settle()
                await self._connection.calls.wait_for_turn(self.call.name)
        except TimeoutError:
            raise NotSent("busy", self._say("source_is_asking"), busy=True) from None

    @property
    def _lower_level(self) -> str | None:
        """A session has one log level for all its callers, the lowest that any has asked for. This call's, if lower."""
        connection = self._connection
        wanted = self.call.listener.log_level
        if wanted is None or connection.is_stateless or connection.offered.logging is None:
            return None
        is_lower = connection.log_level is None or LOG_LEVELS.index(wanted) < LOG_LEVELS.index(connection.log_level)
        return wanted if is_lower else None

    async def _lower_log_level(self) -> None:
        if wanted := self._lower_level:
            self._connection.log_level = wanted
            with suppress(Failure):
                await self._connection.tell("logging/setLevel", {"level": wanted})

    async def _rounds(self, params: dict[str, Any]) -> dict[str, Any]:
        result = await self._send(params)
        for _ in range(MAX_ROUNDS):
            if result.get("resultType") != "input_required":
                return result
            more = {"inputResponses": await self._answers_to(result), "requestState": result.get("requestState")}
            try:
                result = await self._send({**params, **{key: each for key, each in more.items() if each is not None}})
            except (NotSent, Refused) as failure:  # the earlier rounds may have done some of the work
                raise Refused(failure.code, failure.message, partly=True) from None
        raise Refused("input_required", self._say("source_keeps_asking", limit=MAX_ROUNDS), partly=True)

    async def _answers_to(self, result: dict[str, Any]) -> Any:
        requests = result.get("inputRequests")
        if not requests and self._connection.is_stateless:
            return await asyncio.sleep(PAUSE_S)
        try:
            return await self._connection.questioner.ask(self.call.listener, requests)
        except NoAnswer:
            raise Refused("input_required", self._say("source_asks"), partly=True) from None

    async def _send(self, params: dict[str, Any]) -> dict[str, Any]:
        connection = self._connection
        listener = self.call.listener
        capabilities = connection.questioner.capabilities_of(listener)
        attempt = McpAttempt(self._request.connect_timeout / 2, self._method, self.call, capabilities)
        if self._method == "tools/call" and (headers_of := connection.argument_headers.get(params["name"])):
            attempt.headers = headers_of(params["arguments"])
        meta = {"progressToken": self._token}
        if self._request.traceparent:
            meta["traceparent"] = self._request.traceparent
        if listener.log_level and connection.is_stateless:
            meta[f"{META}logLevel"] = listener.log_level
        try:
            return await connection.requester.send(attempt, {**params, "_meta": meta})
        except Failure as failure:
            self.error = None if failure.transient else attempt.error
            if self.error and not isinstance(failure, Unanswered):
                failure.message = self._explain_requirement(self.error) or failure.message
            raise

    def _explain_requirement(self, error: RpcError) -> str | None:
        """Tells the caller what the server wants of their client, and gives the same in words where those help."""
        questioner = self._connection.questioner
        match error.code, error.data:
            case (code, {"requiredCapabilities": dict(needed)}) if code == MISSING_CAPABILITY:
                if barred := sorted({"sampling", "roots"} & needed.keys() - questioner.may_ask):
                    return self._say("source_needs", what=barred[0])
                self.call.listener.emit(Requirement(code, error.message, {"requiredCapabilities": needed}))
            case (code, {"elicitations": list(asked)}) if code == URL_ELICITATION_REQUIRED:
                pages = [questioner.marked(each) for each in asked[:5] if isinstance(each, dict)]
                self.call.listener.emit(Requirement(code, error.message, {"elicitations": pages}))
                urls = self._say("comma").join(cut(inline(each.get("url")), 1000) for each in pages)
                return self._say("source_needs_page", urls=urls)
        return None


def _error_text(result: dict[str, Any]) -> str:
    match result:
        case {"isError": True, "content": [{"text": str(text)}, *_]}:
            return text
    return ""
