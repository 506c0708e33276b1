"""Recognises a refusal that says "you are over your rate" in its body, as chat bots do in place of a 429."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from agent_reach.core.jsontext import as_text
from agent_reach.web.envelopes import is_inconclusive
from agent_reach.web.headers import retry_after

MAX_MESSAGE = 500
MAX_WAIT_S = 1 << 26
#: The bots' codes by the field that holds them, each with the seconds that its service documents, if any.
_CODES: dict[tuple[str, str], int | None] = {
    # WeCom and WeChat
    ("errcode", "45009"): 60,
    ("errcode", "45011"): 60,
    ("errcode", "45033"): None,
    # DingTalk, which shuts a bot out for ten minutes
    ("errcode", "130101"): 600,
    ("errcode", "410100"): 600,
    ("errcode", "660026"): 60,
    ("errcode", "90030"): None,
    # Feishu and Lark
    ("code", "11232"): None,
    ("code", "11233"): None,
    ("code", "230020"): None,
    ("code", "99991400"): None,
}
_CODE_FIELDS = ("errcode", "error_code", "errorCode", "code", "statusCode", "status_code", "status")
_MESSAGE_FIELDS = ("errmsg", "msg", "message", "Message", "description", "error", "detail", "reason")
#: Words that settle it whatever the code is. An interest rate has a limit too, so `rate` must not be qualified.
_SAYS_SO = re.compile(
    r"(?:^|[.:;,\]] ?|\b(?:api|request|user|app|your|the|a|being|are|is|was|been|secondary) )"
    r"rate[ _-]?limit(?:ed\b|[ _](?:is |was |has been )?(?:exceeded|reached|hit))"
    r"|(?:^|[.:;,\]] ?)rate[ _-]?limit\W*$"
    r"|\b(?:exceed(?:ed|s)|reached|hit|over) (?:(?:api|request|user|app|your|the|a|secondary) )*rate[ _-]?limit\b"
    r"|too[ _]?many[ _]?requests?(?!\w| (?:items|lines|fields|parameters|headers))|frequency limited"
    r"|request trigger frequency limit|send(?:ing)? too fast|m_limit_exceeded"
    r"|(?:请求|调用|发送|推送|访问|操作)(?:(?:过于|太过?|过)?频繁|(?:过于|太过?|过)快)|(?:被|触发|已|而)限流"
    r"|(?:请求|调用|发送|推送)(?:频率|速度|次数)(?:过[多高快]|太[多高快]|超限|超过限制|已?达到?上限)"
    r"|超过.{0,4}(?:发送|推送|请求|调用)(?:次数|频率)限制"
    r"|^900\. 用户账号使用受限"  # PushPlus
)
#: Words of work that was done before the limit was met.
_DONE_IN_PART = re.compile(
    r"\b(?:saved|created|updated|deleted|sent|paid|charged|captured|accepted|processed|succeeded)\b[^.]*\bbut\b"
    r"|\b(?:sent|processed|after|only) [0-9]+ (?:out )?of [0-9]|[0-9] of [0-9]+ (?:\w+ )?(?:sent|failed|processed)"
    r"|partial|部分|已(?:创建|保存|提交|受理|扣款|支付)|(?<![不未])成功"
)
#: Where a reply holds the results of such work.
_RESULT_FIELDS = ("data", "result", "results")
_ABOUT_THE_LIMIT = re.compile(
    r"retry|wait|limit|reset|remain|quota|status|code|err|message|msg|(?:request|trace|log).?id"
)
#: Words that agree with a known code, which another system may use for something else.
_AGREES = re.compile(r"freq|quota|\brate|fast|slow|concurr|too many|over limit|minute|频|限流|调用|次数")
_LONG_QUOTA = re.compile(r"daily|month")
#: Microsoft Teams answers 200 with this text.
_TEAMS = re.compile(
    r"(?:Webhook message delivery failed with error: )?Microsoft Teams endpoint returned HTTP error 429"
)


@dataclass(frozen=True, slots=True)
class RateLimit:
    """A service's word that it turned a request away for coming too often."""

    code: str | None
    retry_after: float | None


def rate_limit_in(data: Any, headers: Mapping[str, str], *, is_bot: bool = False) -> RateLimit | None:
    """Reads a reply that is already known to report a failure. With `is_bot`, a known code needs no words beside it."""
    if not isinstance(data, dict) or any(map(_holds_results, map(data.get, _RESULT_FIELDS))):
        return None
    field = next((name for name in _CODE_FIELDS if data.get(name) is not None), "")
    code = as_text(data[field])[:100] if field else ""
    texts = [data[name][:MAX_MESSAGE].lower() for name in _MESSAGE_FIELDS if isinstance(data.get(name), str)]
    message = ". ".join(filter(None, texts))
    is_known = (field, code) in _CODES or code == "429"
    if _DONE_IN_PART.search(message) or (is_inconclusive(code, message) and not (is_known and is_bot)):
        return None
    if is_known and (is_bot or _AGREES.search(message) or (not message and field != "code")):
        documented = None if _LONG_QUOTA.search(message) else _CODES.get((field, code))
    elif _SAYS_SO.search(f"{code}. {message}".lower()):
        documented = None
    else:
        return None
    asked = wait_asked(data, headers)
    return RateLimit(code or None, documented if asked is None else asked)


def _holds_results(value: Any) -> bool:
    """Some services put the wait there, or repeat the error."""
    if isinstance(value, dict):
        return any(each and not _ABOUT_THE_LIMIT.search(name.lower()) for name, each in value.items())
    return isinstance(value, list) and bool(value)


def is_throttled_text(data: Any) -> bool:
    """Whether the reply to a write is a text that says it was dropped for its rate."""
    return isinstance(data, str) and _TEAMS.match(data) is not None


def wait_asked(data: Any, headers: Mapping[str, str]) -> float | None:
    """The seconds in `Retry-After`, in Feishu's header, or in the body as Telegram, Discord and Matrix give them."""
    for source in (headers, {"Retry-After": headers.get("X-Ogw-Ratelimit-Reset", "")}):
        if (seconds := retry_after(source)) is not None:
            return seconds
    if not isinstance(data, dict):
        return None
    fields = data["parameters"] if isinstance(data.get("parameters"), dict) else data
    for name, per_second in (("retry_after", 1), ("retry_after_ms", 1000)):
        value: Any = fields.get(name)
        if type(value) in (int, float, Decimal) and 0 <= value <= MAX_WAIT_S:
            return float(value) / per_second
    return None
