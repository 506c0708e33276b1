"""Guesses whether the envelope of a 2xx reply says that the request failed, for a tool with no `success` rule."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from agent_reach.core.jsontext import decode, encode
from agent_reach.core.names import fold

#: An envelope is small. Anything with more fields, or longer as text, is a record.
MAX_FIELDS = 24
MAX_TEXT = 4000

_FLAGS = {"success", "ok", "issuccess", "succeeded", "succeed", "successful", "是否成功", "成功"}
_ERROR_CODES = {"errcode", "errorcode", "errno", "errorno", "错误码"}
_CODES = {"code", "retcode", "ret", "resultcode", "returncode", "respcode", "responsecode", "statuscode"}
_STATES = {"status", "result", "state"}
_ERRORS = {"error", "errors", "errmsg", "errormsg", "errormessage", "errordescription", "errcodedes", "错误信息"}
_MESSAGES = _ERRORS | {"message", "msg", "reason", "detail", "retmsg", "returnmsg", "resultmsg", "respmsg", "消息"}
_STATUS_FIELDS = _FLAGS | _ERROR_CODES | _CODES | _STATES | _ERRORS
#: Where an envelope holds its data.
_PAYLOADS = {"data", "result", "results", "rows", "list", "payload"}
_ABOUT_THE_REQUEST = re.compile(
    r"(?:request|req|trace|log|correlation|host|span)id|rid|\w*time(?:stamp)?|ts|elapsed|ttl|path|details|type|title"
    r"|sub(?:code|msg)|(?:documentation|doc|help)url|moreinfo|recommend|description|info|extensions|(?:api)?version"
    r"|sign|signtype|noncestr"
)
_WRAPPER = re.compile(r"d|.*(?:response|result|return|reply)")

_GOOD_CODE = re.compile(r"0+|20[0-6]|200+")
#: It is the whole message that says so: "only an order that was paid successfully can be refunded" does not.
_GOOD_WORDS = re.compile(
    r"(?:ok|success|done|created|accepted|queued|submitted|none|no ?errors?|正常"
    r"|已(?:提交|受理|完成|处理|发送|保存))\W*"
    r"|(?:[\w']+ ){0,4}(?:success(?:ful|fully)?|succeeded|ok)\W*|successfully [\w ]{1,30}\W*"
    r"|\w{0,8}成功(?:[!！。,，].*)?"
)
_BAD_WORDS = re.compile(
    r"(?<!no )(?<!no)(?:error|^err|^e[_\-]?[0-9]+ )|fail|invalid|illegal|denied|refus|reject|declin|forbid|unauthori"
    r"|insufficient|exceed|expired|missing|unable|cannot|unsuccess|exception|too[ _]?(?:low|many|large|high|long)"
    r"|(?<![a-z])(?:not|already)(?![a-z])|not_?found|n't|失败|错误|异常|不足|无效|不存在|不能|无法|无权|拒绝|非法|过期|[未不]成功"
)
_INCONCLUSIVE_WORDS = re.compile(
    r"time[d _]*out|internal|system[ _]?(?:error|busy)|unknown error|in progress|processing|pending"
    r"|超时|系统(?:繁忙|错误|异常)|内部错误|处理中|结果未知"
)
_fold = lru_cache(maxsize=4096)(fold)


@dataclass(frozen=True, slots=True)
class EnvelopeFailure:
    """A failure that a reply reports in its body."""

    #: The business code, if there is one.
    code: str | None
    #: Whether it was turned down, as opposed to broken off, still under way, or not understood.
    is_refusal: bool
    #: Whether it also holds data, as the reply to a batch that failed half way does.
    has_data: bool


class _Envelope:
    """A reply's top-level fields, sorted into status fields, messages and data. Names are folded."""

    def __init__(self, given: dict[str, Any]) -> None:
        folded = {_fold(name): value for name, value in given.items()}
        fields = {name: value for name, value in folded.items() if not _is_empty(value)}
        #: The fields that may say whether the request succeeded, as text.
        self.status_fields = {name: _beginning(fields[name], 100) for name in sorted(_STATUS_FIELDS & fields.keys())}
        self.message = " ".join(_beginning(fields[name], 500) for name in sorted(_MESSAGES & fields.keys())).lower()
        #: It has a place for data, and that is empty.
        self.has_empty_payload = bool(_PAYLOADS & folded.keys()) and not _PAYLOADS & fields.keys()
        self.data = {name for name, value in fields.items() if _is_data(name, value)}

    def status_field(self, name: str) -> str:
        return self.status_fields.get(name, "").lower()

    @property
    def is_record(self) -> bool:
        """Whether it is data, not an envelope. A refusal may repeat an id, but then says why and has little else."""
        if self.has_empty_payload:
            return False
        if self.data & {"id", "uuid"} or (len(self.data) > 2 and not self.message):
            return True
        return any(name.endswith(("id", "name")) for name in self.data) and (not self.message or len(self.data) > 2)


def failure_in(data: Any, *, writes: bool, status: int | None = None) -> EnvelopeFailure | None:
    """The failure that the reply reports, if any. A record that describes a failure, as of a job, is not one."""
    given = _unwrapped(data, writes)
    if given is None or _STATUS_FIELDS.isdisjoint(map(_fold, given)):
        return None
    envelope = _Envelope(given)
    if not writes and envelope.is_record:
        return None
    status_field = _stated_failure(envelope)
    if status_field is None and status not in (201, 202):  # those say themselves that the request was taken
        status_field = _implied_failure(envelope, writes)
    if status_field is None:
        return None
    code = next(
        (
            envelope.status_fields[name]
            for name in (status_field, *envelope.status_fields)
            if name in _ERROR_CODES | _CODES
        ),
        None,
    )
    has_data = bool(envelope.data) and not envelope.has_empty_payload
    return EnvelopeFailure(code, _is_refusal(status_field, (code or "").lower(), envelope.message), has_data)


def _unwrapped(data: Any, writes: bool) -> dict[str, Any] | None:
    """The envelope as a mapping. It may be inside a lone `result` or the like, also as JSON or XML text."""
    data = _parsed(data)
    if isinstance(data, dict) and len(data) <= 2:
        inner = [(_fold(name), value) for name, value in data.items() if name != "sign"]
        if len(inner) == 1 and (_WRAPPER.fullmatch(inner[0][0]) or (writes and inner[0][0] == "data")):
            within = _parsed(inner[0][1])
            data = within if isinstance(within, dict) else data
    return data if isinstance(data, dict) and len(data) <= MAX_FIELDS else None


def _parsed(data: Any) -> Any:
    if not isinstance(data, str) or len(data) > MAX_TEXT or "<!DOCTYPE" in data.upper():
        return data
    with suppress(ValueError, ElementTree.ParseError):
        if not data.lstrip().startswith("<"):
            return decode(data) if data.lstrip().startswith("{") else data
        root = ElementTree.fromstring(data.lstrip())
        children = {each.tag.rpartition("}")[2]: [None] if len(each) else (each.text or "").strip() for each in root}
        return {**root.attrib, **children}
    return data


def _beginning(value: Any, length: int) -> str:
    """As text. A `result` may be the whole of a long reply."""
    return value[:length] if isinstance(value, str) else encode(value)[: 4 * length].decode(errors="ignore")[:length]


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def _is_data(name: str, value: Any) -> bool:
    if name in _STATES:
        return isinstance(value, dict | list)
    return value != 0 and not (name in _STATUS_FIELDS or name in _MESSAGES or _ABOUT_THE_REQUEST.fullmatch(name))


def _stated_failure(envelope: _Envelope) -> str | None:
    """The field that states a failure outright, such as `success: false`, whatever data is beside it."""
    for name in envelope.status_fields:
        value = envelope.status_field(name)
        if name in _FLAGS and (value in ("false", "否") or (value == "0" and not envelope.data)):
            return name
        if name in ("returncode", "resultcode") and value == "fail":
            return name
    code = envelope.status_field("errcode")
    is_good = re.fullmatch("0*", code) or _sounds_good(code) or _sounds_good(envelope.message)
    return None if is_good or (code == "200" and not _BAD_WORDS.search(envelope.message)) else "errcode"


def _implied_failure(envelope: _Envelope, writes: bool) -> str | None:
    """The field that implies a failure, such as an error code with no data beside it."""
    message = envelope.message
    if any(envelope.status_field(name) == "true" for name in _FLAGS) or _sounds_good(message):
        return None
    has_data = bool(envelope.data) and not envelope.has_empty_payload
    for name in envelope.status_fields:
        value = envelope.status_field(name)
        is_good = _GOOD_CODE.fullmatch(value) or _sounds_good(value)
        if name in _ERROR_CODES and not is_good and (not has_data or (writes and message and not envelope.is_record)):
            return name
        if name in _CODES and not is_good and message and not has_data and _is_error_code(value, envelope, writes):
            return name
        if name in _STATES and not has_data and _is_error_state(value, message, writes):
            return name
    if (
        has_data
        or envelope.status_fields.keys() & (_CODES | _ERROR_CODES)
        or (envelope.status_fields.keys() & _STATES and not writes)
    ):
        return None
    return next(
        (name for name in envelope.status_fields if name in _ERRORS and not _is_no_error(envelope.status_field(name))),
        None,
    )


def _sounds_good(text: str) -> bool:
    return bool(_GOOD_WORDS.fullmatch(text)) and not _BAD_WORDS.search(text)


def _is_no_error(text: str) -> bool:
    return text == "false" or text.isdigit() or _sounds_good(text)


def _is_error_code(code: str, envelope: _Envelope, writes: bool) -> bool:
    """For a write, any code counts. A read may return a record whose `code` is a word, as a coupon's is."""
    is_number = code.removeprefix("-").isdigit()
    return writes or is_number or envelope.has_empty_payload or bool(_BAD_WORDS.search(f"{code} {envelope.message}"))


def _is_error_state(state: str, message: str, writes: bool) -> bool:
    """A read that gives `status: failed` was most likely asked for that status, so it does not count."""
    if state in ("error", "fail", "false") or re.fullmatch("[45][0-9]{2}", state):
        return bool(message) or writes
    return writes and state in ("failed", "failure", "失败")


def is_inconclusive(code: str, message: str) -> bool:
    """Whether a failure may have come while the system was at work. Both are in lower case."""
    return bool(re.fullmatch("5[0-9]{2}0*", code) or _INCONCLUSIVE_WORDS.search(f"{code} {message}"))


def _is_refusal(status_field: str, code: str, message: str) -> bool:
    if is_inconclusive(code, message):
        return False
    # Systems disagree on what a bare `code: 1` means, so its message must agree that it is a failure.
    return status_field not in _CODES or bool(
        re.fullmatch("4[0-9]{2,}", code) or _BAD_WORDS.search(f"{code} {message}")
    )
