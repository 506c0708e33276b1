"""Guesses what a field is to its record: an id, a name, a state. The roles are in the order in which they are shown."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import Any

from agent_reach.core.names import spell_out


class Role(IntEnum):
    """What a field says of its record."""

    ID = 0
    NAME = 1
    STATE = 2
    KIND = 3
    AMOUNT = 4
    #: `order_no`, `product_name`: the record's own if it has no plainer one, or else another record's.
    CODE = 5
    LABEL = 6
    TEXT = 7
    TIME = 8
    OTHER = 9
    #: `customer_id`, likewise.
    REFERENCE = 10
    OPAQUE = 11
    LINK = 12
    URL = 13


NAMING = (Role.NAME, Role.LABEL)
#: Of several names, the first of these is the one that other calls take, or that a person would say.
_NAMES = (
    *("title", "标题", "subject", "主题", "login", "username", "user name", "用户名", "name", "名称", "姓名", "名字"),
    *("filename", "file name", "文件名", "display name", "full name", "nickname", "nick name", "昵称", "headline"),
    *("summary", "topic", "label", "slug", "path", "ref"),
)
#: `userid` and `hostid`, but not `invalid`, `unpaid`, `android` or `hybrid`.
_GLUED_ID = r"(?!.*(?:val|pa|o|[bg]r|u)id$)[a-z]{3,}id"
_BY_NAME = [
    (Role.NAME, "|".join(_NAMES)),
    (Role.ID, r"[igus]?id|[ug]uid|pk|number|no|key|code|sku|sha|index|编号|编码|单号|序号|主键|代码"),
    (Role.LINK, r"(?:html|web|download|browser download) url|permalink|link|链接"),
    (Role.URL, r"(?:.* )?(?:urls?|uri|href|links?)|self"),
    (
        Role.STATE,
        r"(?:.* )?(?:state|status|phase|stage|conclusion|outcome|result|health)(?: name| text)?|.*(?:状态|狀態|结果)",
    ),
    (Role.TIME, r".+ (?:at|on)|(?:.* )?(?:date|time|timestamp)|created|updated|modified|due|ts|.*(?:时间|日期)"),
    (Role.OPAQUE, r"node id|(?:.* )?(?:etag|hash|checksum|digest|signature|fingerprint|avatar|icon)"),
    (
        Role.KIND,
        r"type|kind|category|role|priority|severity|level|namespace|email|user|author|owner|assignee|sender"
        r"|.*(?:类型|类别|分类|级别|角色|邮箱|作者|负责人)",
    ),
    (
        Role.KIND,
        r"(?:last )?(?:error|exception|failure)(?: (?:details?|message|reason))?|.*(?:错误|异常|失败)(?:信息|原因)",
    ),
    (
        Role.AMOUNT,
        r"(?:.* )?(?:amount|price|cost|balance|quantity|qty|currency|subtotal)|total|stock|value"
        r"|.*(?:金额|价格|单价|总价|数量|余额|库存|总额|币种)",
    ),
    (Role.CODE, r".+ (?:no|number|sn|code|key)|.+(?:编号|编码|单号|工号|学号|账号|货号|号码|代码)"),
    (Role.LABEL, r".+name|.+ title|.*(?:名称|名稱|姓名|名|标题)"),
    (Role.REFERENCE, r".+ (?:ids?|uu?id|sha)|.*[^\x00-\x7f] ?id|" + _GLUED_ID),
    (
        Role.TEXT,
        r"body|message|msg|(?:plain )?text|content|description|desc|comment|notes?|remarks?"
        r"|.*(?:内容|描述|备注|说明|正文)",
    ),
]
_PATTERNS = [(role, re.compile(pattern)) for role, pattern in _BY_NAME]
_STATE_FLAG = re.compile(
    r"(?:is )?(?:(?:in)?active|(?:en|dis)abled|paused|suspended|archived|deleted|closed|done|completed?|resolved|paid"
    r"|published|draft|merged|private|public|(?:un)?read|ready|healthy|admin)|是否.+|已.+|启用|禁用"
)
_ADDRESS = re.compile(r"(?:https?|ssh|git)://\S+")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+\-Z ]*)?")
_TOKEN = re.compile(r"(?=.*\d)(?:[0-9a-fA-F-]{32,}|[A-Za-z0-9+/=\n]{60,})")
_CLAUSE = re.compile(r"[,.;:(，。；：（]| of ")
#: Under these a record keeps its own fields, and not another record.
_CONTAINERS = re.compile(
    r"(?:meta ?)?data|attributes|fields|properties|node|source|spec|status|info|details?|result|record|item|object"
    r"|payload|content|value|数据|详情"
)
PROSE = 80


def role_of(name: str, value: Any, about: str = "") -> Role:
    """`about` is the title or description that a schema gives the field. It counts where the name says nothing."""
    if isinstance(value, bool):
        return _of_flag(name)
    role = _by_name(name)
    if role is Role.OTHER and about:
        role = _by_description(about)
    if not isinstance(value, str):
        return Role.OTHER if role in (Role.NAME, Role.LABEL, Role.TEXT) else role
    if role in (Role.ID, Role.LINK):
        return role
    if _ADDRESS.fullmatch(value):
        return Role.URL
    if role is not Role.OTHER:
        return role
    if _MOMENT.fullmatch(value):
        return Role.TIME
    if _TOKEN.fullmatch(value[:200]):
        return Role.OPAQUE
    return Role.TEXT if len(value) > PROSE else role


@lru_cache(maxsize=4096)
def preference(name: str) -> int:
    """Orders the names of one record, best first."""
    words = spell_out(name[-100:])
    return _NAMES.index(words) if words in _NAMES else len(_NAMES)


@lru_cache(maxsize=4096)
def is_container(name: str) -> bool:
    return _CONTAINERS.fullmatch(spell_out(name[-100:])) is not None


@lru_cache(maxsize=4096)
def _by_name(name: str) -> Role:
    words = spell_out(name[-100:])
    return next((role for role, pattern in _PATTERNS if pattern.fullmatch(words)), Role.OTHER)


@lru_cache(maxsize=4096)
def _of_flag(name: str) -> Role:
    if _by_name(name) is Role.STATE:
        return Role.STATE
    return Role.KIND if _STATE_FLAG.fullmatch(spell_out(name[-100:])) else Role.OTHER


def _by_description(about: str) -> Role:
    """By its first clause: "The name of the supplier" and "订单号，唯一" both end in the word that counts."""
    clause = _CLAUSE.split(about[:100])[0].lower().removeprefix("the ")
    return Role.ID if clause.endswith("identifier") else _by_name(clause)
