"""Streamable HTTP: a POST for each message, whose answer is JSON or a stream of events that can be resumed."""

import asyncio
from contextlib import suppress
from typing import Any

from agent_reach.channels.mcp.attempt import BRIEF_S, McpAttempt
from agent_reach.channels.mcp.endpoint import McpEndpoint
from agent_reach.channels.mcp.event_parser import EventParser, EventTooLarge
from agent_reach.channels.mcp.messages import Message, RpcError, UnreadableMessage, read_message, request_id, result_of
from agent_reach.channels.mcp.protocol import CONNECTION_CLOSED, INTERNAL_ERROR
from agent_reach.channels.mcp.routing import routing_headers
from agent_reach.channels.mcp.transport import Transport
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.jsontext import encode
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, Failure, Unanswered
from agent_reach.web.headers import retry_after
from agent_reach.web.stream import WebStream

#: A stream is given up after this many tries in a row to open it again.
MAX_REOPENINGS = 2
#: The pause before a shared stream is tried again grows to this many times the server's own.
MAX_BACKOFF = 30
CONNECT_S = 10
_SESSION = "Mcp-Session-Id"
_JSON = "application/json"
_EVENTS = "text/event-stream"


class HttpTransport(Transport):
    """One session over HTTP. It has connections of its own, so that its open streams take no other tool's."""

    def __init__(self, endpoint: McpEndpoint, say: Translator) -> None:
        super().__init__(say)
        self._endpoint = endpoint
        self._listening = BackgroundTasks()

    async def open(self) -> None:
        """Each request connects for itself."""

    async def request(self, attempt: McpAttempt, message: Message) -> dict[str, Any]:
        attempt.has_session = _SESSION in self._endpoint.headers
        try:
            headers = self._headers_of(attempt, message)
            response = await self._endpoint.open("POST", headers, encode(message), attempt.connect_timeout)
            try:
                return result_of(await self._answer(attempt, response))
            finally:
                response.close()
        except UnreadableMessage as why:
            raise self._unreadable(why) from None
        except EventTooLarge:
            raise Unanswered("too_large", self.say("too_large", limit=MAX_REPLY >> 20)) from None
        except asyncio.CancelledError:
            if not self.is_stateless:  # there, closing the connection has said it
                self._cancel(message)
            raise

    async def send(self, message: Message) -> None:
        (await self._endpoint.open("POST", self._headers(), encode(message), CONNECT_S)).drain()

    def listen(self) -> None:
        if _SESSION in self._endpoint.headers:
            self._listening.spawn(self._read_shared_stream())

    async def close(self) -> None:
        try:
            await self._flush_notices(1)
            if _SESSION in self._endpoint.headers:
                with suppress(Failure, TimeoutError):
                    async with asyncio.timeout(BRIEF_S):
                        (await self._endpoint.open("DELETE", self._headers(), None, BRIEF_S)).close()
        finally:
            await self._endpoint.close()
            await self._listening.cancel()

    def _headers(self) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.version} if self.version else {}

    def _headers_of(self, attempt: McpAttempt, request: Message) -> dict[str, str]:
        headers = self._headers()
        if self.is_stateless:
            headers |= routing_headers(attempt.method, request["params"])
            headers |= attempt.headers or {}
        return headers

    async def _answer(self, attempt: McpAttempt, response: WebStream) -> Message:
        attempt.status = response.status
        kind = response.headers.get("Content-Type", "").lower()
        if response.status >= 300:
            attempt.retry_after = retry_after(response.headers)
            return await _error_in(response, kind)
        if attempt.method == "initialize" and (session := response.headers.get(_SESSION)):
            self._endpoint.headers[_SESSION] = session
        if response.status != 202 and kind.startswith(_EVENTS):
            return await self._answer_among_events(attempt, response)
        if response.status == 202 or not kind.startswith(_JSON):
            raise UnreadableMessage(f"HTTP {response.status}, {kind[:100]!a}")
        message = await read_message(await response.read_all())
        if "method" in message or not (message.get("error") or _answers(message, attempt)):
            raise UnreadableMessage("it does not answer the request")
        return message

    async def _answer_among_events(self, attempt: McpAttempt, response: WebStream | None) -> Message:
        """A stream that ends early is resumed from its last event's id, which does not send the request again."""
        events = EventParser()
        failures = 0
        while True:
            try:
                if response and (answer := await self._read_events(response, events, attempt)):
                    return answer
            except Unanswered:
                if not events.last_id:
                    raise
            failures = 0 if response else failures + 1
            if not events.last_id or failures == MAX_REOPENINGS:
                raise RpcError(CONNECTION_CLOSED, self.say("source_stream_ended"))
            await asyncio.sleep(events.retry_s)
            response = await self._open_stream(events)

    async def _read_shared_stream(self) -> None:
        """One that has once been open is tried for as long as the session lasts, since subscriptions depend on it."""
        events = EventParser()
        failures = 0
        was_open = False
        while was_open or failures < MAX_REOPENINGS:
            try:
                response = await self._open_stream(events)
            except _NoStream:
                return
            failures = 0 if response else failures + 1
            if response:
                was_open = True
                with suppress(Unanswered, EventTooLarge):
                    await self._read_events(response, events, None)
            elif failures >= MAX_REOPENINGS:
                events.last_id = b""  # the server may no longer know it
            await asyncio.sleep(events.retry_s * min(failures or 1, MAX_BACKOFF))

    async def _open_stream(self, events: EventParser) -> WebStream | None:
        """Asks for the events after the last one, or with none, for the session's shared stream."""
        headers = self._headers()
        if events.last_id:
            headers["Last-Event-ID"] = events.last_id.decode(errors="replace")
        try:
            response = await self._endpoint.open("GET", headers, None, CONNECT_S)
        except Failure:
            return None
        if response.status < 300 and response.headers.get("Content-Type", "").lower().startswith(_EVENTS):
            events.begin_response()
            return response
        response.drain()
        if response.status == 405:
            raise _NoStream(CONNECTION_CLOSED, self.say("source_stream_ended"))
        return None

    async def _read_events(
        self, response: WebStream, events: EventParser, attempt: McpAttempt | None
    ) -> Message | None:
        """Passes on the server's own messages, up to the attempt's answer or the response's end."""
        try:
            while chunk := await response.read():
                for data in events.feed(chunk):
                    try:
                        message = await read_message(data)
                    except UnreadableMessage:
                        if attempt:
                            raise
                        continue
                    if "method" in message:
                        self.take(message, attempt.call if attempt else None)
                    elif attempt and _answers(message, attempt):  # a resumed stream may replay other calls' too
                        response.drain()
                        return message
        finally:
            response.close()
        return None


class _NoStream(RpcError):
    """The server answers no GET."""


def _answers(response: Message, attempt: McpAttempt) -> bool:
    """An error may have no id, if the server could not read the request's."""
    if response.get("id") is None:
        return bool(response.get("error"))
    return request_id(response["id"]) == attempt.id


async def _error_in(response: WebStream, kind: str) -> Message:
    """The JSON-RPC error that came with a bad status. Raises RpcError if there is only the status."""
    if response.status >= 400 and kind.startswith(_JSON):
        with suppress(Unanswered, UnreadableMessage):
            message = await read_message(await response.read_all())
            if "method" not in message and message.get("error"):
                return message
    raise RpcError(INTERNAL_ERROR, "")
