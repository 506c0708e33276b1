"""Business codes: failure reported inside a good reply, and the tool's own wording of errors."""

from typing import Any

from multidict import CIMultiDict

from agent_reach.channels.base import Keys, Success
from agent_reach.channels.shared.content import json_or_text
from agent_reach.core.decoding import decode_text
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.reply import LARGE, TOOL_ERROR, Failure, Refused, Reply, Unanswered
from agent_reach.core.text import inline
from agent_reach.web.envelopes import failure_in
from agent_reach.web.headers import retry_after
from agent_reach.web.rate_limits import RateLimit, is_throttled_text, rate_limit_in


def check_success(success: Success, reply: Reply, say: Translator) -> None:
    """Raises unless the reply's code is a good one. A reply without its code proves nothing either way."""
    if reply.unreadable:
        raise Unanswered("unreadable", say("and").join(reply.warnings), data=reply.data)
    if reply.files and reply.data is None:
        return
    value = _read(success.code, reply.data)
    code = as_text(value)
    if code in success.ok:
        return
    if value is None:
        raise Unanswered("unreadable", say("no_code", code=success.code.source), data=reply.data)
    message = say("code", code=code)
    pause = _pause_asked(reply)
    if code in success.unknown:
        raise Unanswered(code, message, transient=True, retry_after=pause, data=reply.data)
    if not success.busy and code not in success.expired and (limit := rate_limit_in(reply.data, _headers(reply))):
        raise Refused(code, message, busy=True, retry_after=limit.retry_after, data=reply.data)
    busy = code in success.busy
    raise Refused(code, message, busy=busy, expired=code in success.expired, retry_after=pause, data=reply.data)


def check_envelope(reply: Reply, say: Translator, *, writes: bool) -> None:
    """For a tool with no `success` rule: raises if the reply plainly says that the request failed."""
    data = reply.data
    if reply.unreadable and len(reply.files) == 1 and reply.size <= LARGE:  # the status field is ASCII in any encoding
        data = json_or_text(decode_text(reply.files[0].content, "utf-8", errors="replace"))
    if writes and is_throttled_text(data):
        raise over_rate(RateLimit("429", _pause_asked(reply)), data, say)
    failed = failure_in(data, writes=writes, status=reply.response["status"] if reply.response else None)
    if failed is None:
        return
    if not failed.has_data and (limit := rate_limit_in(data, _headers(reply))):
        raise over_rate(limit, data, say)
    code = failed.code or "failed"
    message = say("says_failed")
    if writes and not failed.is_refusal:
        raise Unanswered(code, message, retry_after=_pause_asked(reply), data=data)
    raise Refused(code, message, partly=failed.has_data, retry_after=_pause_asked(reply), data=data)


def over_rate(limit: RateLimit, data: Any, say: Translator) -> Refused:
    return Refused(limit.code or "429", say("over_rate"), busy=True, retry_after=limit.retry_after, data=data)


def explain(keys: Keys, failure: Failure, data: Any, say: Translator) -> str:
    """The failure's message, with the tool's `errors` and what the system said. `data` is its reply, masked."""
    success = keys.success
    codes = [as_text(_read(success.code, data))] if success and data is not None else []
    declared = next((keys.errors[code] for code in [*codes, failure.code] if code in keys.errors), None)
    said = _read(success.message, data) if success and success.message else None
    if said in (None, "") and data not in (None, "", {}, []):
        said = data
    message = f"{declared} ({failure.message})" if declared else failure.message
    if said in (None, ""):
        return message
    words = as_text(said)[:2000]
    # A tool's own account of its error may quote code, or a text whose white space is the cause.
    note = inline(words.strip()) if failure.code == TOOL_ERROR else " ".join(words.split())
    return say("note", text=message, note=note)


def _pause_asked(reply: Reply) -> float | None:
    return retry_after(_headers(reply))


def _headers(reply: Reply) -> CIMultiDict[str]:
    return CIMultiDict(reply.response["headers"] if reply.response else ())


def _read(expression: Expression, data: Any) -> Any:
    try:
        return expression(data)
    except ExpressionError:
        return None
