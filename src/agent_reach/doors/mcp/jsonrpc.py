"""The JSON-RPC messages that the gateway takes from a client and sends to it."""

import json
import math
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from agent_reach.channels.mcp.protocol import INVALID_REQUEST, PARSE_ERROR, REVISION, UNSUPPORTED_REVISION
from agent_reach.core.jsontext import decode, encode, exact_number

HEADER_MISMATCH = -32020
REQUEST_CANCELLED = -32800

Result = dict[str, Any]
RequestId = int | str


class JsonRpcError(Exception):
    """Raised to answer a request with an error."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        self.code = code
        self.fields = {"code": code, "message": message, **({} if data is None else {"data": data})}

    def reply_to(self, request_id: RequestId | None) -> bytes:
        return encode({"jsonrpc": "2.0", "id": request_id, "error": self.fields})


class ClientMessage(msgspec.Struct):
    """A request, a notification, which has no `id`, or an answer to the gateway, which has no `method`."""

    jsonrpc: str
    id: RequestId | msgspec.UnsetType | None = msgspec.UNSET
    method: str | None = None
    params: dict[str, Any] | None = None
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None

    @property
    def request_id(self) -> RequestId | None:
        """None unless it is a request."""
        return self.id if self.method is not None and self.id is not msgspec.UNSET else None


def _number(text: str) -> float | Decimal:
    """One that is out of range becomes NaN, so that the pipeline tells the model which argument it cannot take."""
    try:
        return exact_number(text)
    except ValueError:
        return math.nan


_decode = msgspec.json.Decoder(float_hook=_number).decode


def parse(text: bytes) -> ClientMessage:
    """Raises JsonRpcError."""
    try:
        value = decode(text, _decode)
    except ValueError as error:
        raise JsonRpcError(PARSE_ERROR, f"Parse error: {error}") from None
    try:
        message = msgspec.convert(value, ClientMessage)
        if message.jsonrpc == "2.0" and _is_whole(message):
            return message
    except msgspec.ValidationError:
        pass
    raise JsonRpcError(INVALID_REQUEST, "Expected a single JSON-RPC 2.0 message")


def _is_whole(message: ClientMessage) -> bool:
    if message.method is None:
        return message.id is not msgspec.UNSET and (message.result is not None or message.error is not None)
    return message.id is not None or message.method.startswith("notifications/")  # some clients give those a null id


def id_in(malformed: bytes) -> RequestId | None:
    """The id of a request that `parse` refused, if a more lenient parser finds one."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        value = json.loads(malformed.decode(errors="replace"))
        if "method" in value and type(value["id"]) in (int, str):
            found: RequestId = decode(encode(value["id"]))
            return found
    return None


def notification(method: str, params: Result) -> bytes:
    return encode({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})


def without_nulls(fields: Result) -> Result:
    return {key: value for key, value in fields.items() if value is not None}


def unsupported(revision: str) -> JsonRpcError:
    versions = {"supported": [REVISION], "requested": revision}
    return JsonRpcError(UNSUPPORTED_REVISION, "Unsupported protocol version", versions)
