"""What the requests of one notification prove."""

from typing import Any

from agent_reach.channels.content import json_or_text
from agent_reach.channels.push.witness import Hop
from agent_reach.core.messages import Say
from agent_reach.core.reply import Failure, NotSent, Refused, Reply, Unanswered


def judge(confirmed: bool, hops: list[Hop], service: str, say: Say, *, own_codes: bool) -> Reply:
    """`confirmed` is Apprise's word. With `own_codes`, the tool's `success` judges a good reply."""
    if not hops and not confirmed:
        raise NotSent("unprepared", say("push_unprepared", service=service))
    data = _data(hops[-1]) if hops else None
    failures = [_failure(hop, service, say, codes=() if own_codes and confirmed else _codes(confirmed)) for hop in hops]
    if confirmed and not (failures and failures[-1]):
        return Reply(data, summary=say("push_sent", service=service))
    known = [failure for failure in failures if failure]
    if not known:
        raise Unanswered("unconfirmed", say("push_failed", service=service), data=data)
    worst = next((failure for failure in known if isinstance(failure, Unanswered)), known[-1])
    if len(known) < len(failures):  # one URL may name several recipients
        raise Unanswered(worst.code, say("push_in_part", why=worst.message), data=worst.data)
    raise worst


def _codes(confirmed: bool) -> tuple[str, ...]:
    """Where a good reply may hold a refusal. WeCom and DingTalk use `errcode`, which Apprise does not read."""
    return ("errcode",) if confirmed else ("errcode", "code", "ok")


def _failure(hop: Hop, service: str, say: Say, codes: tuple[str, ...]) -> Failure | None:
    if not hop.sent:
        if hop.bad_tls:
            return NotSent("tls", say("untrusted", host=hop.host))
        return NotSent("unreachable", say("unreachable", host=hop.host), transient=True)
    if hop.response is None:
        return Unanswered("connection_lost", say("connection_lost"), transient=True)
    status, data = hop.response.status_code, _data(hop)
    if status // 100 != 2:
        pause = hop.response.headers.get("Retry-After", "")
        return (Refused if status // 100 == 4 else Unanswered)(
            str(status),
            f"HTTP {status}",
            transient=status >= 500,
            busy=status == 429,
            retry_after=int(pause) if pause.isascii() and pause.isdigit() and len(pause) < 9 else None,
            data=data,
        )
    for name in codes if isinstance(data, dict) else ():
        code = data.get(name)
        if code is False if name == "ok" else type(code) is int and code not in (0, 200):
            code = status if name == "ok" else code
            return Refused(str(code), say("push_refused", service=service, code=code), data=data)
    return None


def _data(hop: Hop) -> Any:
    return json_or_text(hop.body.decode(errors="replace")) if hop.body else None
