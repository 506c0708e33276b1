"""JSON-RPC messages as they come from a server, read with every digit of their numbers."""

import asyncio
import json
import math
from typing import Any

from agent_reach.core.jsontext import decode, decode_in_pieces, encode, exact_number
from agent_reach.core.long_json import LONG_JSON, TooDeep, check_depth, decode_packed
from agent_reach.core.packed import unpacked
from agent_reach.core.reply import LARGE
from agent_reach.web.replies import MAX_REPLY_DEPTH

Message = dict[str, Any]
#: A result's data stands inside the result, inside its message.
_MAX_DEPTH = MAX_REPLY_DEPTH + 2


class RpcError(Exception):
    """A server's JSON-RPC error, or a transport's in place of an answer that is no message."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data


class LooseResult(dict[str, Any]):
    """A result that was not strict JSON, and so may hold NaN."""


class UnreadableMessage(ValueError):
    """What the server sent is not a message. `answers` is the id of the request that it was meant for, if known."""

    def __init__(self, why: str, message: Any = None) -> None:
        super().__init__(why)
        self.answers = message.get("id") if isinstance(message, dict) and "method" not in message else None


async def read_message(data: bytes) -> Message:
    """A request, a notification, or a response with a well-formed `result` or `error`. Raises UnreadableMessage."""
    return await asyncio.to_thread(_read, data) if len(data) > LARGE else _read(data)


def result_of(response: Message) -> dict[str, Any]:
    """Raises RpcError."""
    if isinstance(result := response.get("result"), dict):
        return result
    error = response["error"]
    raise RpcError(error["code"], error["message"], error.get("data"))


def request_id(value: Any) -> int | None:
    """The id of one of the gateway's requests, which some servers give back as text."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        return int(value)
    return value if type(value) is int else None


def _read(data: bytes) -> Message:
    if len(data) > LONG_JSON and (packed := _packed_result(data)):
        return packed
    is_strict = True
    try:
        message = decode_in_pieces(data)
    except ValueError:
        message = _read_leniently(data)
        is_strict = False
    try:
        check_depth(message, _MAX_DEPTH)
    except TooDeep as why:
        raise UnreadableMessage(str(why), message) from None
    if not _is_message(message):
        raise UnreadableMessage("it is not a JSON-RPC message", message)
    if not is_strict and isinstance(message.get("result"), dict):
        message["result"] = LooseResult(message["result"])
    return message  # type: ignore[no-any-return]


def _packed_result(data: bytes) -> Message | None:
    """For a tool's result with structured content, whose long lists and objects then stay packed."""
    try:
        message: Any = decode_packed(data, _MAX_DEPTH) if b'"structuredContent"' in data else None
    except ValueError:
        return None
    if not _is_message(message) or "method" in message or type(message.get("result")) is not dict:
        return None
    result = {key: each if key == "structuredContent" else unpacked(each) for key, each in message["result"].items()}
    is_long = len(encode(result)) > LONG_JSON  # as its reply is measured: without the server's escapes and indents
    return {"id": unpacked(message.get("id")), "result": result if is_long else unpacked(result)}


def _read_leniently(data: bytes) -> Any:
    """Takes NaN, a number out of range and bytes that are not UTF-8, so that the server's answer is not lost."""
    message = None
    try:
        message = decode(data.decode(errors="replace").removeprefix("\ufeff"), _LENIENT.decode)
        encode(message)  # which raises on a lone surrogate
    except (ValueError, RecursionError):
        raise UnreadableMessage("it is not valid JSON", message) from None
    return message


def _number_or_nan(text: str) -> Any:
    """`plain` refuses NaN later, where it is known what the value was for."""
    try:
        return exact_number(text)
    except ValueError:
        return math.nan


_LENIENT = json.JSONDecoder(parse_float=_number_or_nan)


def _is_message(message: Any) -> bool:
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        return False
    if "method" in message:
        return isinstance(message["method"], str) and isinstance(message.get("params"), dict | None)
    if isinstance(message.get("result"), dict):
        return message.get("error") is None
    error = message.get("error")
    return isinstance(error, dict) and type(error.get("code")) is int and isinstance(error.get("message"), str)
