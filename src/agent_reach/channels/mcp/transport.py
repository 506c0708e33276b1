"""What a connection needs of the way to its server."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agent_reach.channels.mcp.attempt import McpAttempt
from agent_reach.channels.mcp.messages import Message, RpcError
from agent_reach.channels.mcp.open_calls import OpenCall
from agent_reach.channels.mcp.protocol import PARSE_ERROR
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure

#: For a message that is not a request, and so has no timeout of its own.
NOTICE_S = 30
#: A server that leaves this many untaken is sent no more.
MAX_NOTICES = 1000


class Transport(ABC):
    """Carries one session's messages. It sends each once, in the task of whoever sends it."""

    def __init__(self, say: Translator) -> None:
        self.say = say
        #: The revision that is spoken, once one has been proposed or agreed.
        self.version: str | None = None
        self.is_stateless = False
        #: Is given each request and notification of the server, with the call on whose stream it came, if any.
        self.take: Callable[[Message, OpenCall | None], None] = lambda message, call: None
        #: Is called if the server goes away.
        self.on_end: Callable[[], None] = lambda: None
        self._notices = BackgroundTasks()

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def request(self, attempt: McpAttempt, message: Message) -> dict[str, Any]:
        """The result. Raises RpcError or a Failure. If it is cancelled, the server is told."""

    @abstractmethod
    async def send(self, message: Message) -> None:
        """For a notification or a response. Raises a Failure."""

    @abstractmethod
    async def close(self) -> None:
        """Ends the session, within seconds, and fails the requests that are still open."""

    def listen(self) -> None:  # noqa: B027
        """After a handshake, begins to take the messages that belong to no request."""

    def send_soon(self, message: Message) -> None:
        """For a message on which nothing here depends."""
        if len(self._notices) < MAX_NOTICES and not self._notices.stopping.is_set():
            self._notices.spawn(self._try_to_send(message))

    async def _try_to_send(self, message: Message) -> None:
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(NOTICE_S):
                await self.send(message)

    async def _flush_notices(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._notices.finish()
        await self._notices.cancel()

    def _cancel(self, request: Message) -> None:
        if request["method"] not in ("initialize", "server/discover"):  # which the protocol does not let be cancelled
            params = {"requestId": request["id"], "reason": "caller cancelled"}
            self.send_soon({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    def _unreadable(self, why: object) -> RpcError:
        return RpcError(PARSE_ERROR, self.say("unreadable", why=why))
