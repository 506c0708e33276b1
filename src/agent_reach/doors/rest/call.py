"""`POST /v1/calls`, the hot route."""

from agent_reach.app.gateway import Gateway
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, did_you_mean
from agent_reach.core.jsontext import encode
from agent_reach.doors.asgi import Headers, header, parse_json

FIELDS = frozenset(["tool", "args", "session", "trace_id", "reason", "idempotency_key"])


async def post_call(gateway: Gateway, caller: Caller, headers: Headers, body: bytes) -> bytes:
    fields = parse_json(body)
    if not isinstance(fields, dict) or "tool" not in fields:
        raise BadRequest('the body must be an object with "tool" and "args"')
    if not FIELDS.issuperset(fields):  # a misspelt idempotency_key must not pass unnoticed
        unknown_key = min(fields.keys() - FIELDS)[:80]
        raise BadRequest(f'unknown key "{unknown_key}"{did_you_mean(unknown_key, FIELDS)}')
    given = {name: value for name, value in fields.items() if value is not None}  # null does not hide a header
    call = Call(
        fields["tool"],
        fields.get("args"),
        caller,
        session=given.get("session", header(headers, b"x-reach-session")),
        trace_id=fields.get("trace_id"),
        reason=fields.get("reason"),
        idempotency_key=given.get("idempotency_key", header(headers, b"idempotency-key")),
        traceparent=headers.get(b"traceparent", b"").decode("latin-1") or None,
    )
    return encode((await gateway.call(call)).envelope())
