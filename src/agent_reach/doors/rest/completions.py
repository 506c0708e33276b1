"""The agent as a model behind OpenAI's Chat Completions API, for chat front ends."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from agent_reach.agent.completion import Completion
from agent_reach.agent.history import ChatMessage
from agent_reach.agent.stream import relay
from agent_reach.agent.transcript import Transcript
from agent_reach.app.gateway import Gateway
from agent_reach.core.call import UNSTORABLE, trace_of
from agent_reach.core.errors import BadRequest, Conflict, NotFound, StoreUnavailable
from agent_reach.core.ids import new_trace_id
from agent_reach.core.jsontext import encode
from agent_reach.doors.asgi import openai_error, status_of
from agent_reach.doors.rest.common import CurrentCaller, CurrentGateway, answer, session_of
from agent_reach.doors.rest.event_stream import EventStream, event
from agent_reach.services.dispatch import Turn

router = APIRouter(prefix="/v1", tags=["agent"])
MODEL = {"id": "agent-reach", "object": "model", "created": 0, "owned_by": "agent-reach"}
#: OpenAI's clients send a request again after an error, unless they are told not to.
_NO_RETRY = {"x-should-retry": "false"}
MAX_MESSAGES = 2000
Completer = Callable[[Completion], Awaitable[None]]


class ContentPart(BaseModel):
    """One part of a message. Only text is read."""

    type: str
    text: str = ""


class FrontEndMessage(BaseModel):
    """One message of the conversation."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] | None = None

    @property
    def words(self) -> str:
        parts = self.content if isinstance(self.content, list) else [ContentPart(type="text", text=self.content or "")]
        return UNSTORABLE.sub("\ufffd", "\n".join(part.text for part in parts if part.type == "text"))


class CompletionRequest(BaseModel):
    """The conversation so far. Other fields, such as `temperature`, are ignored: the configuration sets those."""

    messages: list[FrontEndMessage] = Field(max_length=MAX_MESSAGES)
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    n: int | None = None
    tool_choice: Any = None
    response_format: dict[str, Any] | None = None


@router.get("/models")
async def list_models(gateway: CurrentGateway) -> Response:
    """The agent as the one model, if a model is configured."""
    return answer({"object": "list", "data": [MODEL] if gateway.snapshot.settings.model else []})


@router.get("/models/{model}")
async def get_model(gateway: CurrentGateway, model: str) -> Response:
    """That model by its id."""
    if model != MODEL["id"] or gateway.snapshot.settings.model is None:
        raise NotFound("there is no such model; GET /v1/models lists them")
    return answer(MODEL)


@router.post("/chat/completions")
async def complete(
    gateway: CurrentGateway, caller: CurrentCaller, body: CompletionRequest, request: Request
) -> Response:
    """Has the agent answer the last of the messages, with the tools that the caller may call."""
    _refuse_what_cannot_be_kept(body)
    traceparent = request.headers.get("traceparent")
    trace_id = trace_of(traceparent) or new_trace_id()
    turn = Turn(caller, session_of(request, None), trace_id, traceparent)
    completer = gateway.agent.completer(turn, _transcript(body, request))
    head = {"id": f"chatcmpl-{trace_id}", "created": int(time.time()), "model": MODEL["id"]}
    if body.stream:
        with_usage = bool((body.stream_options or {}).get("include_usage"))
        return EventStream(_chunks(gateway, completer, {**head, "object": "chat.completion.chunk"}, with_usage))
    completion = Completion(gateway.snapshot.say)
    try:
        await completer(completion)
    except StoreUnavailable as error:
        return _failure(status_of(error), gateway.secrets.text(str(error)))
    if completion.failure:
        return _failure(502, completion.failure)
    message = {"role": "assistant", "content": completion.text}
    choice = {"index": 0, "message": message, "finish_reason": completion.finish_reason}
    return answer({**head, "object": "chat.completion", "choices": [choice], "usage": _usage(completion)})


def _chunks(gateway: Gateway, completer: Completer, head: dict[str, Any], with_usage: bool) -> AsyncGenerator[bytes]:
    def chunk(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
        return event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    async def work(emit: Callable[[bytes], None]) -> None:
        completion = Completion(gateway.snapshot.say, lambda piece: emit(chunk({"content": piece})))
        emit(chunk({"role": "assistant", "content": ""}))
        try:
            await completer(completion)
        except (Conflict, StoreUnavailable) as error:
            emit(event(openai_error(status_of(error), gateway.secrets.text(str(error)))))
            return
        if completion.failure:
            emit(event(openai_error(502, completion.failure)))
            return
        emit(chunk({}, completion.finish_reason))
        if with_usage:
            emit(event({**head, "choices": [], "usage": _usage(completion)}))
        emit(b"data: [DONE]\n\n")

    return relay(work)


def _refuse_what_cannot_be_kept(body: CompletionRequest) -> None:
    if body.n not in (None, 1):
        raise BadRequest("n must be 1, since each answer would make its own calls")
    if body.tool_choice not in (None, "auto", "none"):
        raise BadRequest("tool_choice cannot force a call: the agent uses the gateway's tools, and answers in text")
    if (body.response_format or {}).get("type") not in (None, "text"):
        raise BadRequest("response_format must be text")


def _transcript(body: CompletionRequest, request: Request) -> Transcript:
    messages = body.messages
    instructions = "\n\n".join(each.words for each in messages if each.role in ("system", "developer")).strip()
    spoken = [each for each in messages if each.role not in ("system", "developer")]
    while spoken and spoken[-1].role == "assistant" and not spoken[-1].words:  # a place kept for the reply
        spoken.pop()
    if not spoken or spoken[-1].role != "user":
        raise BadRequest("the last of messages must be the user's")
    *before, last = spoken
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise BadRequest("the agent reads only text; send the message without its image or file")
    earlier = [
        ChatMessage("user" if each.role == "user" else "model", each.words)
        for each in before
        if each.role in ("user", "assistant") and each.words.strip()
    ]
    return Transcript(
        instructions,
        earlier,
        last.words,
        has_tools=body.tool_choice != "none",
        idempotency_key=request.headers.get("idempotency-key"),
        is_retry=request.headers.get("x-stainless-retry-count", "0") != "0",  # which OpenAI's clients send
    )


def _usage(completion: Completion) -> dict[str, int]:
    tokens = completion.tokens
    return {
        "prompt_tokens": tokens["input"],
        "completion_tokens": tokens["output"],
        "total_tokens": sum(tokens.values()),
    }


def _failure(status: int, detail: str) -> Response:
    return Response(encode(openai_error(status, detail)), status, _NO_RETRY, "application/json")
