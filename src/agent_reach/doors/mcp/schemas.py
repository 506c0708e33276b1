"""What the gateway requires of the messages that it takes and passes on. Fields that it does not know are ignored."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from agent_reach.channels.mcp.protocol import INVALID_PARAMS, META
from agent_reach.channels.mcp.shapes import Icon
from agent_reach.core.jsontext import plain
from agent_reach.doors.mcp.jsonrpc import JsonRpcError, Result

#: In one request. A call may ask 20 questions in each of 20 rounds, and a client may answer them all beforehand.
MAX_ANSWERS = 400
T = TypeVar("T")
LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
Role = Literal["user", "assistant"]


def checked(value: Any, schema: type[T]) -> T:
    """For a request's params. Raises JsonRpcError."""
    try:
        return msgspec.convert(value, schema)
    except msgspec.ValidationError as error:
        raise JsonRpcError(INVALID_PARAMS, f"Invalid request parameters: {error}") from None


def fits(value: Any, schema: Any) -> bool:
    try:
        msgspec.convert(value, schema)
    except msgspec.ValidationError:
        return False
    return True


class _Offered(Struct):
    """A capability that has no settings."""


class _Elicitation(Struct, omit_defaults=True):
    """A client that names neither mode takes forms."""

    form: _Offered | None = None
    url: _Offered | None = None


class _Sampling(Struct, omit_defaults=True):
    """What a request for sampling may hold besides messages."""

    context: _Offered | None = None
    tools: _Offered | None = None


class _Roots(Struct, omit_defaults=True, rename="camel"):
    """Whether the client tells of changes to its roots."""

    list_changed: bool | None = None


class ClientCapabilities(Struct, omit_defaults=True):
    """What a client can be asked."""

    elicitation: _Elicitation | None = None
    sampling: _Sampling | None = None
    roots: _Roots | None = None

    def as_dict(self) -> Result:
        offered: Result = msgspec.to_builtins(self)
        return offered


class _ClientInfo(Struct, rename="camel"):
    """A client's name. It is parsed only to validate it."""

    name: str
    version: str
    title: str | None = None
    description: str | None = None
    website_url: str | None = None
    icons: list[Icon] | None = None


class RequestEnvelope(Struct):
    """The `_meta` of a request in 2026-07-28."""

    capabilities: ClientCapabilities = msgspec.field(name=f"{META}clientCapabilities")
    info: _ClientInfo | None = msgspec.field(name=f"{META}clientInfo", default=None)
    log_level: LogLevel | None = msgspec.field(name=f"{META}logLevel", default=None)


class InitializeParams(Struct, rename="camel"):
    """Of `initialize`."""

    protocol_version: str
    capabilities: ClientCapabilities
    client_info: _ClientInfo


class _Params(Struct, rename="camel", kw_only=True):
    """Of any request."""

    meta: dict[str, Any] | None = msgspec.field(name="_meta", default=None)


class PageParams(_Params):
    """Of a listing."""

    cursor: str | None = None


class _Resumable(_Params, kw_only=True):
    """Of a request that may carry the answers to the questions with which an earlier one ended."""

    request_state: str | None = None
    input_responses: Annotated[dict[str, Any], msgspec.Meta(max_length=MAX_ANSWERS)] | None = None

    def __post_init__(self) -> None:
        for answer in map(plain, (self.input_responses or {}).values()):
            if not any(fits(answer, schema) for schema in _ANSWERS.values()):
                raise ValueError(
                    "each of inputResponses must be the result of an elicitation, sampling or roots request"
                )


class ToolParams(_Resumable):
    """Of `tools/call`."""

    name: str
    arguments: dict[str, Any] | None = None


class PromptParams(_Resumable):
    """Of `prompts/get`."""

    name: str
    arguments: dict[str, str] | None = None


class ResourceParams(_Resumable):
    """Of reading a resource, or subscribing to it."""

    uri: str


class PromptReference(Struct, tag="ref/prompt"):
    """The prompt whose argument is to be completed."""

    name: str


class _ResourceReference(Struct, tag="ref/resource"):
    """The resource template whose argument is to be completed."""

    uri: str


class _TypedArgument(Struct):
    """What has been typed so far."""

    name: str
    value: str


class _OtherArguments(Struct, omit_defaults=True):
    """The arguments that have their values already."""

    arguments: dict[str, str] | None = None


class CompletionParams(_Params):
    """Of `completion/complete`."""

    ref: PromptReference | _ResourceReference
    argument: _TypedArgument
    context: _OtherArguments | None = None


class LogLevelParams(Struct):
    """Of `logging/setLevel`."""

    level: LogLevel


class _NoticeFilter(Struct, rename="camel"):
    """The notices that a client wants."""

    tools_list_changed: bool | None = None
    prompts_list_changed: bool | None = None
    resources_list_changed: bool | None = None
    resource_subscriptions: list[str] | None = None


class ListenParams(Struct):
    """Of `subscriptions/listen`."""

    notifications: _NoticeFilter


class _Content(Struct):
    """A content block of any kind."""

    type: str


class _Elicited(Struct):
    """The result of `elicitation/create`."""

    action: Literal["accept", "decline", "cancel"]
    content: dict[str, Any] | None = None


class _Sampled(Struct):
    """The result of `sampling/createMessage`."""

    role: Role
    content: _Content | list[_Content]
    model: str


class _Addressed(Struct):
    """A root, or the contents of a resource."""

    uri: str


class _ListedRoots(Struct):
    """The result of `roots/list`."""

    roots: list[_Addressed]


_ANSWERS = {"elicitation/create": _Elicited, "sampling/createMessage": _Sampled, "roots/list": _ListedRoots}


def is_answer_to(method: str, answer: Any) -> bool:
    try:
        return fits(plain(answer), _ANSWERS[method])
    except ValueError:
        return False


class _ElicitParams(Struct):
    """Of `elicitation/create`."""

    message: str
    mode: Literal["form", "url"] | None = None


class _SamplingParams(Struct, rename="camel"):
    """Of `sampling/createMessage`."""

    messages: list[dict[str, Any]]
    max_tokens: int


_QUESTIONS = {"elicitation/create": _ElicitParams, "sampling/createMessage": _SamplingParams, "roots/list": dict}


def is_question(method: str, params: Any) -> bool:
    return method in _QUESTIONS and fits(params, _QUESTIONS[method])


class _PromptMessage(Struct):
    """One message of a prompt."""

    role: Role
    content: _Content


class _Completions(Struct):
    """The values that an argument could have."""

    values: list[str]


#: By method, the key that a source's result must have, and the schema of its value.
READ_RESULTS: dict[str, tuple[str, Any]] = {
    "resources/read": ("contents", list[_Addressed]),
    "prompts/get": ("messages", list[_PromptMessage]),
    "completion/complete": ("completion", _Completions),
}
