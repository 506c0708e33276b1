"""Classifies a notification as delivered, not sent, refused or unanswered, by its recorded requests."""

from typing import Any

from agent_reach.channels.push.recorder import RecordedRequest
from agent_reach.channels.shared.codes import over_rate
from agent_reach.channels.shared.content import json_or_text
from agent_reach.core.decoding import decode_text
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, NotSent, Refused, Reply, Unanswered
from agent_reach.web.envelopes import failure_in
from agent_reach.web.pages import is_page
from agent_reach.web.rate_limits import RateLimit, is_throttled_text, rate_limit_in, wait_asked


def judge(confirmed: bool, records: list[RecordedRequest], service: str, say: Translator, *, own_codes: bool) -> Reply:
    """`confirmed` is what Apprise returned. With `own_codes`, the tool's `success` rule judges a 2xx reply."""
    if not records and not confirmed:
        raise NotSent("unprepared", say("push_unprepared", service=service))
    data = _data(records[-1]) if records else None
    failures = [_failure(record, service, say, confirmed=confirmed, own_codes=own_codes) for record in records]
    # Apprise may get past a bad status, as by a login. It does not notice a refusal inside a good reply.
    unnoticed = any(failure and _is_good(record) for record, failure in zip(records, failures, strict=True))
    if confirmed and not unnoticed and not (failures and failures[-1]):
        unreadable = bool(records) and records[-1].body is None
        warnings = (say("unreadable", why=say("push_reply_lost")),) if unreadable else ()
        return Reply(data, summary=say("push_sent", service=service), warnings=warnings, unreadable=unreadable)
    known = [failure for failure in failures if failure]
    if not known:
        raise Unanswered("unconfirmed", say("push_failed", service=service), data=data)
    worst = max(reversed(known), key=lambda failure: (isinstance(failure, Unanswered), failure.partly))
    passed = [record for record, failure in zip(records, failures, strict=True) if not failure]
    if not all(map(_is_login, passed)):  # one URL may name several recipients
        raise Unanswered(worst.code, say("push_in_part", why=worst.message), data=worst.data)
    raise worst


def _is_good(record: RecordedRequest) -> bool:
    return record.response is not None and record.response.status_code // 100 == 2


def _is_login(record: RecordedRequest) -> bool:
    """Whether the request only fetched a token, and so delivered nothing."""
    data = _data(record)
    return isinstance(data, dict) and any(name.lower().replace("_", "").endswith("accesstoken") for name in data)


def _failure(
    record: RecordedRequest, service: str, say: Translator, *, confirmed: bool, own_codes: bool
) -> Failure | None:
    if not record.sent:
        if record.bad_tls:
            return NotSent("tls", say("untrusted", host=record.host))
        return NotSent("unreachable", say("unreachable", host=record.host), transient=True)
    if record.response is None:
        return Unanswered("connection_lost", say("connection_lost"), transient=True)
    status = record.response.status_code
    data = _data(record)
    headers = record.response.headers
    if not _is_good(record):
        limit = rate_limit_in(data, headers, is_bot=True) if status // 100 == 4 else None
        return (Refused if status // 100 == 4 else Unanswered)(
            str(status),
            f"HTTP {status}",
            transient=status >= 500,
            busy=status == 429 or limit is not None,
            retry_after=limit.retry_after if limit else wait_asked(data, headers),
            data=data,
        )
    if own_codes and confirmed:
        return None
    if is_page(record.body or b"", headers.get("Content-Type", "")):
        return Unanswered("web_page", say("push_web_page", service=service))
    if is_throttled_text(data):
        return over_rate(RateLimit("429", wait_asked(data, headers)), data, say)
    failed = failure_in(data, writes=True)
    if (failed or not confirmed) and (limit := rate_limit_in(data, headers, is_bot=True)):
        return over_rate(limit, data, say)
    if not confirmed and (code := _own_code(data)):
        return Refused(code, say("push_refused", service=service, code=code), data=data)
    if failed:
        code = failed.code or str(status)
        return Refused(code, say("push_refused", service=service, code=code), partly=not failed.is_refusal, data=data)
    return None


def _own_code(data: Any) -> str | None:
    """The reply's error code. Apprise has already reported a failure, so no message is needed beside it."""
    code = data.get("code") if isinstance(data, dict) else None
    return str(code) if type(code) is int and code not in (0, 200) else None


def _data(record: RecordedRequest) -> Any:
    return json_or_text(decode_text(record.body, "utf-8", errors="replace")) if record.body else None
