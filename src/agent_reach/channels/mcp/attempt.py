"""Tracks how far one request got, which its error alone does not say."""

from dataclasses import dataclass, field
from typing import Any

from agent_reach.channels.mcp.messages import RpcError
from agent_reach.channels.mcp.open_calls import OpenCall
from agent_reach.channels.mcp.protocol import (
    CONNECTION_CLOSED,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    PARSE_ERROR,
    REQUEST_TIMEOUT,
)
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, Refused, Unanswered

#: For the requests that keep a session in order, such as a ping.
BRIEF_S = 5
#: These do not prove that nothing was done, and a transport gives some of them for an answer that is no message.
_INCONCLUSIVE = {INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, REQUEST_TIMEOUT}
#: These come with HTTP 400 even from a tool that is already at work: the SDK's servers give the first for any value
#: that pydantic refuses, and the second when the tool asks the client for something.
_ALSO_MIDWAY = {INVALID_PARAMS, MISSING_CAPABILITY}


@dataclass(slots=True)
class McpAttempt:
    """What the transport saw of one request, from which its failure is classified."""

    connect_timeout: float = 10
    method: str = ""
    #: The call that it is for, and what that caller may be asked.
    call: OpenCall | None = None
    capabilities: dict[str, Any] = field(default_factory=dict)
    #: The arguments that the server wants repeated as HTTP headers.
    headers: dict[str, str] | None = None
    id: int = 0
    error: RpcError | None = None
    status: int = 200
    has_session: bool = False
    retry_after: float | None = None

    @property
    def is_unknown_method(self) -> bool:
        return self.error is not None and self.error.code == METHOD_NOT_FOUND

    @property
    def may_be_disowned(self) -> bool:
        return self.has_session and self.status in (400, 404) and not self.is_unknown_method

    def explain(self, error: RpcError, say: Translator) -> Failure:
        if (status := self.status) >= 300:
            detail = f": {error.message}" if error.message else ""
            return (Refused if 400 <= status < 500 else Unanswered)(
                str(status),
                f"HTTP {status}{detail}",
                transient=status >= 500 or (status == 404 and not self.is_unknown_method),
                busy=status == 429,
                partly=status == 400 and error.code in _ALSO_MIDWAY,
                retry_after=self.retry_after,
            )
        if error.code == CONNECTION_CLOSED:
            return Unanswered("connection_lost", f"{say('connection_lost')} ({error.message})", transient=True)
        if error.code in _INCONCLUSIVE:
            return Unanswered(str(error.code), error.message)
        return Refused(str(error.code), error.message, partly=error.code != METHOD_NOT_FOUND)
