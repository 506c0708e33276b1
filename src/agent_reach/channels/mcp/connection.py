"""One connection to an MCP server, from its handshake to its end."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import anyio
from mcp import Client
from mcp.shared.exceptions import SessionNotFoundError
from mcp_types import PaginatedRequestParams, ToolListChangedNotification

from agent_reach.channels.base import Request
from agent_reach.channels.mcp.attempt import McpAttempt, current
from agent_reach.channels.mcp.numbers import unwrap, wrap
from agent_reach.core.jsontext import dumps
from agent_reach.core.library_logs import values_unlogged
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Refused

MAX_TOOLS = 10_000
MAX_PAGES = 1000


class McpConnection:
    """One session with an MCP server, which lists and calls its tools. `McpLink` replaces it when it ends."""

    def __init__(self, transport: AbstractAsyncContextManager[Any], say: Translator, called: threading.Event) -> None:
        """`called` is set before the first call goes out."""
        self._say = say
        self._called = called
        self.client = Client(
            self._watched(transport), cache=None, message_handler=self._on_message, middleware=[_capture_result]
        )
        #: Its tools may have changed, or its health is in doubt.
        self.stale = asyncio.Event()
        self.lost = False
        self._calls: set[asyncio.Future[None]] = set()

    async def list_tools(self) -> list[Any]:
        """Every page of the listing, with each tool as the server wrote it."""
        tools: list[Any] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._request(McpAttempt(), self.client.session.list_tools, params=_page(cursor))
            tools += unwrap(page["tools"])
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.get("nextCursor")):
                return tools
        raise Refused("too_large", f"it lists more than {MAX_TOOLS} tools or {MAX_PAGES} pages")

    async def call(self, name: str, request: Request) -> dict[str, Any]:
        """Sends the call once. It uses the session directly, since `Client.call_tool` may send it a second time."""
        attempt = McpAttempt(request.connect_timeout / 2)
        done = asyncio.get_running_loop().create_future()
        meta = {"traceparent": request.traceparent} if request.traceparent else None
        arguments = wrap(request.args)
        self._called.set()
        self._calls.add(done)
        try:
            return await self._request(
                attempt, self.client.session.call_tool, name=name, arguments=arguments, meta=meta
            )
        except BaseException as error:
            if not isinstance(error, Refused):
                self.stale.set()
            raise
        finally:
            self._calls.discard(done)
            done.set_result(None)

    async def drain(self) -> None:
        """Waits for the calls in flight, each of which has a timeout."""
        if self._calls:
            await asyncio.wait(self._calls)

    async def listen(self) -> None:
        """Subscribes to changes of the tool list, as revision 2026-07-28 requires. Periodic listing is the fallback."""
        offered = self.client.session.server_capabilities
        if not (self.client.session.discover_result and offered and offered.tools and offered.tools.list_changed):
            return
        while True:
            with suppress(Exception):
                async with self.client.listen(tools_list_changed=True) as notices:
                    self.stale.set()  # for whatever changed before this
                    async for _ in notices:
                        self.stale.set()
            await anyio.sleep(5)

    async def _request(self, attempt: McpAttempt, method: Any, **params: Any) -> dict[str, Any]:
        token = current.set(attempt)
        try:
            with values_unlogged():
                await method(**params)
        except _ResultReceived:
            pass
        except Exception as error:
            if isinstance(error, SessionNotFoundError):
                self._lose()
            if attempt.result is None:
                raise attempt.explain(error, self._say) from None
        finally:
            current.reset(token)
        assert attempt.result is not None
        return attempt.result

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, ToolListChangedNotification):
            self.stale.set()

    def _lose(self) -> None:
        self.lost = True
        self.stale.set()

    @asynccontextmanager
    async def _watched(self, transport: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
        """Wraps the transport to notice the end of its stream, which the SDK reports only to requests in flight."""
        sink, source = anyio.create_memory_object_stream[Any]()

        async def relay(incoming: Any) -> None:
            with sink, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await sink.send(message)
            self._lose()

        with sink, source:
            async with transport as (incoming, outgoing), anyio.create_task_group() as group:
                group.start_soon(relay, incoming)
                try:
                    yield source, outgoing
                finally:
                    group.cancel_scope.cancel()


class _ResultReceived(Exception):
    """Raised to end a call once its result has arrived, before the SDK validates it or asks the server for more."""


async def _capture_result(message: Any, send: Any) -> dict[str, Any]:
    result: dict[str, Any] = await send(message)
    attempt = current.get()
    if attempt is None or message.method not in ("tools/list", "tools/call"):
        return result
    attempt.result = result
    if message.method == "tools/call":
        raise _ResultReceived
    # The SDK needs to see only the tools whose arguments it must repeat in headers.
    return {**result, "tools": [tool for tool in result["tools"] if "x-mcp-header" in dumps(tool)]}


def _page(cursor: str | None) -> PaginatedRequestParams | None:
    return PaginatedRequestParams(cursor=cursor) if cursor else None
