"""What a reply says of its place in a longer list, in its headers or beside its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from agent_reach.core.names import spell_out
from agent_reach.core.secret_names import MASK

MAX_DEPTH = 3
MAX_KEYS = 40
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r"""(?:^|;)\s*rel\s*=\s*(?:["']([^"']*)|(\w+))""", re.I)
#: A link that is always there may say that it leads to nothing.
_NO_RESULTS = re.compile(r';\s*results\s*=\s*"?false', re.I)
_RANGE = re.compile(r"(?:\w+[ =])?([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")
_COUNT = re.compile(r"[0-9]{1,18}")
_ROWS = r"(?:count|number|num|entries|elements|items|records?|results|rows|size|hits|matches|objects)"
_SIGNS = {
    "total": rf"total ?{_ROWS}(?: count)?|(?:records|hits|num|nb) (?:total|found|hits)|odata count|总(?:条|记录)?数",
    "bare_total": r"total",
    "count": r"(?:(?:row|record|item|result) )?count",
    "pages": r"total ?pages?(?: count)?|(?:num|nb) pages|page (?:count|total)|pages|last page|总页数",
    "page": r"(?:current |cur )?page(?: (?:no|num|number|index))?|current|页码|当前页",
    "offset": r"offset|skip|start(?: at| index)?",
    "size": r"(?:page )?size|limit|(?:\w+ )?per page|max results|page limit|每页条数",
    "more": r"(?:has|is|have) ?(?:more|next)(?: \w+)?|more(?: items.*)?|is truncated|还有更多",
    "last": r"(?:is )?last(?: page)?|is end",
    "next": r"(?:odata )?next(?: ?(?:page|start|records))?(?: ?(?:cursor|token|marker|url|uri|link|offset|key|id|num))?"
    r"|next continuation token|continu(?:e|ation)(?: token)?|ms continuation(?:token)?|下一页",
    "cursor": r"(?:end |after |scroll )?cursor|page token|scroll id|marker|after|last id",
}
_PATTERNS = [(sign, re.compile(pattern)) for sign, pattern in _SIGNS.items()]
#: Objects beside the rows that may hold the signs.
_HOLDERS = re.compile(
    r"(?:response |list )?meta ?(?:data)?|pag(?:es?|ing|ination|er|eable)(?: info)?|links|cursors?|(?:result )?info"
    r"|additional data|view|next(?: page)?|total|分页"
)
#: A key that can only be about paging, and one that may be.
_PAGING = re.compile(r"cursor|token|page", re.I)
_LEAD = re.compile(r"next|cursor|token|continu|mark|scroll|last|after|pag", re.I)
#: An object with one of these is a record of its own, whose `total` or `next` is not about its list.
_IDENTITY = re.compile(r"id|uuid|name|title|(?:order|invoice|bill) (?:id|no|number)|订单号|单号|名称")
_LISTS = ("data", "items", "results", "rows", "list", "records", "content", "hits", "value", "edges", "nodes")
_HEADER_PREFIX = re.compile(r"^(?:x-)?(?:pagination-|wp-)?")


@dataclass(slots=True)
class PageSigns:
    """The paging facts that a reply gives. Each is None where it gives none."""

    rows: list[Any] | None = None
    total: int | None = None
    #: A `total`, which could also be a sum of money.
    bare_total: int | None = None
    #: A `count`, which could be that too, or the rows of this page.
    count: int | None = None
    pages: int | None = None
    page: int | None = None
    offset: int | None = None
    size: int | None = None
    has_more: bool | None = None
    #: The name and value of what leads to the next page: an address, a number or a cursor.
    next: tuple[str, Any] | None = None
    #: It has a place for that, which is empty.
    has_no_next: bool = False
    #: Its pages are numbered from 0.
    from_zero: bool = False
    #: Its rows are numbered from 1.
    rows_from_one: bool = False
    #: Its rows are in an object that has nothing like a cursor, under any name.
    lacks_cursor: bool = False
    #: As `next`, for a cursor that may be there on the last page too.
    cursor: tuple[str, Any] | None = None


class _FoundList(NamedTuple):
    """A list in a reply, with the objects around it from the outermost."""

    key: str
    rows: list[Any]
    holders: tuple[dict[str, Any], ...]


def may_have_signs(data: Any, response: dict[str, Any] | None) -> bool:
    """A cheap first look. False means that `read_signs` would find at most rows."""
    if response and (response["headers"] or response["status"] == 206):
        return True
    return isinstance(data, dict) and _may_hold_signs(data, 0)


def _may_hold_signs(holder: dict[str, Any], depth: int) -> bool:
    if len(holder) > MAX_KEYS or depth > MAX_DEPTH:
        return False
    for key, value in holder.items():
        if _is_telling(key):
            return True
        if isinstance(value, list):
            if _has_relations(value):
                return True
        elif isinstance(value, dict) and _may_hold_signs(value, depth + 1):
            return True
    return False


def read_signs(data: Any, response: dict[str, Any] | None) -> PageSigns:
    """Headers win over the body."""
    signs = PageSigns()
    if isinstance(data, list):
        signs.rows = data
    elif isinstance(data, dict) and (found := max(_lists_in(data, ()), key=_likeness, default=None)):
        signs.rows = found.rows
        signs.lacks_cursor = not any(map(_is_record, found.holders))
        for holder in found.holders:
            if not _is_record(holder) or _says_more(holder):
                _read_object(holder, signs)
            if address := _next_link(holder):
                signs.next = ("link", address)
    if response and (response["headers"] or response["status"] == 206):
        _read_headers(response, signs)
    return signs


def links_of(header: str) -> dict[str, str]:
    """The addresses of a `Link` header, by relation."""
    links: dict[str, str] = {}
    for address, about in _LINK.findall(header):
        if (found := _RELATION.search(about)) and not _NO_RESULTS.search(about):
            for relation in (found[1] or found[2] or "").lower().split():
                links.setdefault(relation, address)
    return links


def _lists_in(holder: dict[str, Any], above: tuple[dict[str, Any], ...]) -> Iterator[_FoundList]:
    if len(holder) > MAX_KEYS:
        return
    holders = (*above, holder)
    for key, value in holder.items():
        if isinstance(value, list) and key not in ("errors", "warnings", "links", "sort") and not _has_relations(value):
            yield _FoundList(key, value, holders)
        elif (
            isinstance(value, dict) and len(holders) <= MAX_DEPTH and (key in ("page", "pages") or not _is_holder(key))
        ):
            yield from _lists_in(value, holders)


def _likeness(found: _FoundList) -> tuple[bool, bool, bool, int]:
    """The page is the list with a plain name, or else the one beside a sign, or else the longest of records."""
    is_beside_sign = any(_sign_of(key) or _is_holder(key) for key in found.holders[-1])
    has_records = any(isinstance(row, dict) for row in found.rows[:1])
    return _words(found.key) in _LISTS, is_beside_sign, has_records, len(found.rows)


def _has_relations(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], dict) and _link_in(items[0]) is not None


def _link_in(item: dict[str, Any]) -> tuple[Any, str] | None:
    relation = item.get("rel") or item.get("relation")
    address = relation and (item.get("href") or item.get("url"))
    return (relation, address) if relation and isinstance(address, str) else None


def _next_link(holder: dict[str, Any]) -> str | None:
    """From a list such as `links: [{rel: next, href}]`."""
    lists = (value for value in holder.values() if isinstance(value, list) and _has_relations(value))
    links = (_link_in(item) for items in lists for item in items[:MAX_KEYS] if isinstance(item, dict))
    return next((link[1] for link in links if link and link[0] == "next"), None)


def _says_more(holder: dict[str, Any]) -> bool:
    """Whether it has a sign that no record would have for another reason."""
    return any(
        (value is True and _sign_of(key) == "more") or (value and _sign_of(key) == "next" and _PAGING.search(key))
        for key, value in holder.items()
    )


def _is_record(holder: dict[str, Any]) -> bool:
    return any(_is_identity(key) and isinstance(value, str | int) and value != "" for key, value in holder.items())


def _read_object(holder: dict[str, Any], signs: PageSigns, within: str = "", depth: int = 0) -> None:
    if "startIndex" in holder and "totalResults" in holder:  # SCIM and OpenSearch descriptions
        signs.rows_from_one = True
    for key, value in holder.items():
        if value and _LEAD.search(key):
            signs.lacks_cursor = False
        if isinstance(value, dict):
            if depth < MAX_DEPTH and len(value) <= MAX_KEYS and _is_holder(key):
                _read_object(value, signs, _sign_of(key) or "", depth + 1)
        elif within == "next":  # as in `next: {href}` or `next: {after, limit}`
            if value not in (None, "") and _sign_of(key) != "size" and (signs.next is None or is_address(value)):
                _note(signs, "next", key, value)
        elif within == "bare_total" and key == "value":
            _note(signs, "total", key, value)
        elif key == "number" and holder.keys() & {"totalPages", "totalElements", "numberOfElements"}:
            _note(signs, "page", key, value)
            signs.from_zero = True
        elif (sign := _sign_of(key)) and not _is_outranked(key, sign, signs):
            _note(signs, sign, key, value)


def _is_outranked(key: str, sign: str, signs: PageSigns) -> bool:
    """Beside a `limit`, `size` counts this page; and beside a `next…`, `continuation` repeats the request."""
    if sign == "next":
        return signs.next is not None and "next" not in key.lower()
    return key == "size" and signs.size is not None


def _read_headers(response: dict[str, Any], signs: PageSigns) -> None:
    headers = response["headers"]
    for name, text in headers.items():
        key = _HEADER_PREFIX.sub("", name)
        if sign := _sign_of(key):
            value = {"true": True, "false": False}.get(text.lower(), text)
            _note(signs, "total" if sign == "bare_total" else sign, key, value)
    if found := _RANGE.fullmatch(headers.get("content-range", "")):
        signs.has_more = int(found[2]) + 1 < int(found[3])
        if not headers["content-range"].startswith("bytes"):
            signs.offset = int(found[1])
            signs.total = int(found[3])
    links = links_of(headers.get("link", ""))
    if "next" in links:
        signs.next = ("link", links["next"])
        signs.has_more = True
    elif links.keys() & {"prev", "previous", "first"}:
        signs.has_more = False
    if response["status"] == 206:
        signs.has_more = True


def _note(signs: PageSigns, sign: str, key: str, value: Any) -> None:
    if isinstance(value, bool):
        if sign in ("more", "next"):
            signs.has_more = value
        elif sign == "last" or spell_out(key) == "last page":
            signs.has_more = not value
    elif sign in ("next", "cursor"):
        if value in (None, "", 0, -1, "0") and sign == "next":
            signs.has_no_next = True
        elif isinstance(value, str | int) and value not in ("", MASK):
            setattr(signs, sign, (key, value))
    elif sign not in ("more", "last") and isinstance(value, str | int) and _COUNT.fullmatch(str(value)):
        setattr(signs, sign, int(value))
    elif sign == "offset" and isinstance(value, str) and value not in ("", MASK) and key.lower() == "offset":
        signs.cursor = (key, value)


def is_address(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://", "/", "?"))


@lru_cache(maxsize=4096)
def _words(key: str) -> str:
    """Without the prefix of a vocabulary, as in `hydra:next`."""
    return spell_out(key[:100].rpartition(":")[2])


@lru_cache(maxsize=4096)
def _sign_of(key: str) -> str | None:
    words = _words(key)
    return next((sign for sign, pattern in _PATTERNS if pattern.fullmatch(words)), None)


@lru_cache(maxsize=4096)
def _is_holder(key: str) -> bool:
    return _HOLDERS.fullmatch(_words(key)) is not None


@lru_cache(maxsize=4096)
def _is_telling(key: str) -> bool:
    return key == "number" or _sign_of(key) is not None or _is_holder(key)


@lru_cache(maxsize=4096)
def _is_identity(key: str) -> bool:
    return _IDENTITY.fullmatch(spell_out(key[:100])) is not None
