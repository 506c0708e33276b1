"""A client's request and its session, whichever transport carries them."""

import asyncio
from collections.abc import Callable
from typing import Any

from agent_reach.channels.mcp.protocol import INVALID_PARAMS, META, REVISION
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.events import ANSWER_WAIT_S
from agent_reach.core.jsontext import encode
from agent_reach.doors.mcp.jsonrpc import ClientMessage, JsonRpcError, RequestId, Result, notification, unsupported
from agent_reach.doors.mcp.schemas import RequestEnvelope, checked, is_answer_to

#: While a client has this many messages still to read, further notifications are dropped.
MAX_BEHIND = 1000
#: For a session that has set no level.
DEFAULT_LOG_LEVEL = "info"
_VERSION = f"{META}protocolVersion"
_OFFERED = f"{META}clientCapabilities"


class Outlet:
    """The way to a client. Neither method blocks. This one leads nowhere."""

    def send(self, message: bytes) -> None:
        """Sends a message, after those before it."""

    def notify(self, message: bytes) -> None:
        """As `send`, but it is dropped if the client has fallen behind."""


NOWHERE = Outlet()


class ClientSession:
    """What a client has said in its handshake, and the requests in flight in each direction."""

    def __init__(self, outlet: Outlet = NOWHERE) -> None:
        #: For what belongs to no request.
        self.outlet = outlet
        #: Empty until the handshake.
        self.revision = ""
        self.capabilities: Result = {}
        self.log_level = DEFAULT_LOG_LEVEL
        #: With their ids, which a client might repeat.
        self.requests: dict[RequestContext, str] = {}
        self.on_end: list[Callable[[], None]] = []
        self.has_ended = False
        self._questions: dict[str, Callable[[Result | None], None]] = {}
        self._last_question = 0

    def begin(self, request: "RequestContext") -> None:
        self.requests[request] = str(request.id)

    def forget(self, request: "RequestContext") -> None:
        del self.requests[request]

    def take(self, message: ClientMessage) -> None:
        """For a notification, or an answer. Ids are compared as text, since some clients quote a number."""
        if message.method is None:
            if settle := self._questions.get(str(message.id)):
                settle(message.result)
        elif message.method == "notifications/cancelled":
            request_id = (message.params or {}).get("requestId")
            named = str(request_id) if isinstance(request_id, RequestId) else None
            for request, its_id in self.requests.items():
                if its_id == named:
                    request.cancel()

    def end(self) -> None:
        """No more answers will come."""
        self.has_ended = True
        for settle in self._questions.values():
            settle(None)
        for callback in self.on_end:
            callback()

    async def ask(
        self, context: "RequestContext", background: BackgroundTasks, method: str, params: Result
    ) -> Result | None:
        """None if no answer comes, or a malformed one, or if the request is cancelled meanwhile."""
        if self.has_ended or context.is_cancelled:
            return None
        self._last_question += 1
        number = self._last_question
        answers: list[Result | None] = []
        settled = asyncio.Event()

        def settle(answer: Result | None) -> None:
            answers.append(answer)
            settled.set()

        def withdraw() -> None:
            if not answers:
                context.outlet.send(notification("cancelled", {"requestId": number}))
                settle(None)

        self._questions[str(number)] = settle
        context.on_cancel.insert(0, withdraw)  # before the transport ends the request's stream
        try:
            context.outlet.send(encode({"jsonrpc": "2.0", "id": number, "method": method, "params": params}))
            await background.pause(ANSWER_WAIT_S, settled)
        finally:
            del self._questions[str(number)]
            withdraw()
        return answers[0] if is_answer_to(method, answers[0]) and not context.is_cancelled else None


class RequestContext:
    """One request. Cancelling it interrupts no code, so a call that it began is always recorded."""

    #: Only for the earlier revisions, and not in a worker, which has no memory of the handshake.
    session: ClientSession | None = None
    revision = REVISION
    log_level: str | None = None
    is_cancelled = False

    def __init__(self, request_id: RequestId, message: ClientMessage, outlet: Outlet) -> None:
        self.id = request_id
        self.method = message.method or ""
        self.params = message.params or {}
        meta = self.params.get("_meta")
        self.meta: Result = meta if isinstance(meta, dict) else {}
        self.outlet = outlet
        self.capabilities: Result = {}
        self.on_cancel: list[Callable[[], None]] = []

    @property
    def is_stateless(self) -> bool:
        return self.revision == REVISION

    @property
    def has_envelope(self) -> bool:
        return _VERSION in self.meta

    def join(self, session: ClientSession) -> None:
        self.session = session
        self.revision = session.revision
        self.capabilities = session.capabilities
        self.log_level = session.log_level

    def claimed_revision(self) -> Any:
        """For 2026-07-28 and later. Raises JsonRpcError."""
        if _VERSION not in self.meta or _OFFERED not in self.meta:
            raise JsonRpcError(INVALID_PARAMS, f"params._meta must hold {_VERSION} and {_OFFERED}")
        return self.meta[_VERSION]

    def open_envelope(self) -> None:
        """Takes from `_meta` what an earlier revision's handshake would give. Raises JsonRpcError."""
        revision = self.claimed_revision()
        if revision != REVISION:
            raise unsupported(checked(revision, str))
        envelope = checked(self.meta, RequestEnvelope)
        self.capabilities = envelope.capabilities.as_dict()
        self.log_level = envelope.log_level

    def cancel(self) -> None:
        if not self.is_cancelled:
            self.is_cancelled = True
            for callback in self.on_cancel:
                callback()

    async def ask(self, background: BackgroundTasks, method: str, params: Result) -> Result | None:
        """For the earlier revisions, in which the server asks during the call. None if no answer comes."""
        return await self.session.ask(self, background, method, params) if self.session else None
