"""Guesses whether a good reply's envelope says that the request failed, for a tool with no `success` rule."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold

#: An envelope is small. Anything with more fields, or longer as XML, is a record.
MAX_FIELDS = 24
MAX_XML = 4000

_FLAGS = {"success", "ok", "issuccess", "succeeded", "succeed", "successful", "是否成功", "成功"}
_ERROR_CODES = {"errcode", "errorcode", "errno", "errorno", "错误码"}
_CODES = {"code", "retcode", "ret", "resultcode", "returncode", "respcode", "responsecode", "statuscode"}
_STATES = {"status", "result", "state"}
_ERRORS = {"error", "errors", "errmsg", "errormsg", "errormessage", "errordescription", "错误信息"}
_MESSAGES = _ERRORS | {"message", "msg", "reason", "detail", "retmsg", "returnmsg", "resultmsg", "respmsg", "消息"}
_ABOUT_THE_REQUEST = re.compile(
    r"(?:request|req|trace|log|correlation|host|span)id|rid|timestamp|time|ts|path|details|type|title|sub(?:code|msg)"
    r"|(?:documentation|doc|help)url|moreinfo|recommend|description|info|extensions|(?:api)?version|sign|noncestr"
)
_SIGNS = _FLAGS | _ERROR_CODES | _CODES | _STATES | _ERRORS
_WRAPPER = re.compile(r".*(?:response|result|return|reply)")
_XML_FIELD = re.compile(r"<(?:\w+:)?(\w+)>(?:<!\[CDATA\[([^\]]*)\]\]>|([^<]*))</")

_GOOD_CODE = re.compile(r"0+|2[0-9]{2}0*")
_SOUNDS_GOOD = re.compile(
    r"(?<![a-z])(?:ok|success\w*|succeeded|done|created|accepted|no ?errors?|none)(?![a-z])|成功|正常"
)
_SOUNDS_BAD = re.compile(
    r"(?<!no )(?<!no)(?:error|^err|^e[_\-]?[0-9]+ )|fail|invalid|illegal|denied|refus|reject|declin|forbid|unauthori"
    r"|insufficient|exceed|expired|missing|unable|cannot|unsuccess|exception|too[ _]?(?:low|many|large|high|long)"
    r"|(?<![a-z])not(?![a-z])|not_?found|n't|失败|错误|异常|不足|无效|不存在|不能|无法|无权|拒绝|非法|过期|[未不]成功"
)
_SOUNDS_OPEN = re.compile(
    r"time[d _]*out|internal|system[ _]?(?:error|busy)|unknown error|in progress|processing|pending"
    r"|超时|系统(?:繁忙|错误|异常)|内部错误|处理中|结果未知"
)
_fold = lru_cache(maxsize=4096)(fold)


@dataclass(frozen=True, slots=True)
class Failed:
    #: The business code, if there is one.
    code: str | None
    #: Whether it was turned down, as opposed to broken off or still under way.
    is_refusal: bool
    #: Whether it also holds data, as the reply to a batch that failed half way does.
    has_data: bool


def failure_in(data: Any, *, writes: bool) -> Failed | None:
    """None for data, also where that tells of a failure of its own, as the record of a job does."""
    envelope = _envelope(data)
    if envelope is None:
        return None
    if _SIGNS.isdisjoint(map(_fold, envelope)):
        return None
    fields = {_fold(name): value for name, value in envelope.items() if not _is_empty(value)}
    content = {name for name, value in fields.items() if _is_data(name, value)}
    said = " ".join(as_text(fields[name])[:500] for name in sorted(_MESSAGES & fields.keys())).lower()
    if not writes and _is_record(content, said):
        return None
    sign = _sign(fields, content, said, writes)
    if sign is None:
        return None
    code = next((as_text(fields[name]) for name in (sign, *fields) if name in _ERROR_CODES | _CODES), None)
    return Failed(code, _is_refusal(sign, code or "", said), bool(content))


def _envelope(data: Any) -> dict[str, Any] | None:
    if isinstance(data, str) and len(data) <= MAX_XML and data.lstrip().startswith("<"):
        pairs = [(name, quoted or text.strip()) for name, quoted, text in _XML_FIELD.findall(data)]
        data = dict(pairs) if len(dict(pairs)) == len(pairs) else None
    if isinstance(data, dict) and len(data) == 1:
        [(name, inner)] = data.items()
        if isinstance(inner, dict) and _WRAPPER.fullmatch(_fold(name)):
            data = inner
    return data if isinstance(data, dict) and len(data) <= MAX_FIELDS else None


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def _is_data(name: str, value: Any) -> bool:
    if name in _STATES:
        return isinstance(value, dict | list)
    return value is not False and not (name in _SIGNS or name in _MESSAGES or _ABOUT_THE_REQUEST.fullmatch(name))


def _is_record(content: set[str], said: str) -> bool:
    """A refusal may repeat the id that it was asked about, but it then says why and has little else."""
    if content & {"id", "uuid"}:
        return True
    return any(name.endswith(("id", "name")) for name in content) and (not said or len(content) > 2)


def _sign(fields: dict[str, Any], content: set[str], said: str, writes: bool) -> str | None:
    """The field that says that the request failed."""
    words = {name: as_text(fields[name])[:100].lower() for name in sorted(_SIGNS & fields.keys())}
    flags = [name for name in words if name in _FLAGS]
    for name in flags:
        if words[name] in ("false", "否") or (words[name] == "0" and not content):
            return name
    for name in words.keys() & _ERROR_CODES:
        is_bad = not (_GOOD_CODE.fullmatch(words[name]) or _sounds_good(words[name]))
        if is_bad and not _sounds_good(said) and (name == "errcode" or said or not content):
            return name
    if content or any(words[name] == "true" for name in flags):
        return None
    for name in words:
        if name in _CODES and said and _is_error_code(words[name], said):
            return name
        if name in _STATES and _is_error_state(words[name], said, writes):
            return name
    if words.keys() & (_CODES | _ERROR_CODES) or (words.keys() & _STATES and not writes):
        return None
    errors = (name for name in words if name in _ERRORS and words[name] != "false" and not words[name].isdigit())
    return next((name for name in errors if not _sounds_good(words[name])), None)


def _sounds_good(text: str) -> bool:
    return bool(_SOUNDS_GOOD.search(text)) and not _SOUNDS_BAD.search(text)


def _is_error_code(code: str, said: str) -> bool:
    if _GOOD_CODE.fullmatch(code) or _sounds_good(code) or _sounds_good(said):
        return False
    return code.removeprefix("-").isdigit() or bool(_SOUNDS_BAD.search(f"{code} {said}"))


def _is_error_state(state: str, said: str, writes: bool) -> bool:
    """A read that gives `status: failed` was most likely asked for just that."""
    if state in ("error", "fail", "false") or re.fullmatch("[45][0-9]{2}", state):
        return bool(said) or writes
    return writes and state in ("failed", "failure", "失败")


def _is_refusal(sign: str, code: str, said: str) -> bool:
    if re.fullmatch("5[0-9]{2}0*", code) or _SOUNDS_OPEN.search(f"{code.lower()} {said}"):
        return False
    # Systems disagree on what a bare `code: 1` means, so its message must agree that it is a failure.
    return sign not in _CODES or bool(re.fullmatch("4[0-9]{2,}", code) or _SOUNDS_BAD.search(f"{code.lower()} {said}"))
