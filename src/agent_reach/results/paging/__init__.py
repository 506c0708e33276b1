"""Whether a reply is one page of a longer list, and the arguments that ask for the next."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.names import fold, spell_out
from agent_reach.core.secret_names import MASK
from agent_reach.core.text import inline
from agent_reach.results.digest.fields import members
from agent_reach.results.digest.roles import Role
from agent_reach.results.paging.arguments import PagingArguments, Path, given, kind_of
from agent_reach.results.paging.signs import PageSigns, is_address, read_signs

USUAL_SIZES = (10, 20, 25, 30, 50, 100, 200, 250, 500, 1000)


@dataclass(slots=True)
class ReplyPage:
    """A reply's place in a longer list."""

    #: None if the page is full, and the reply does not say whether more follows.
    has_more: bool | None
    count: int | None = None
    total: int | None = None
    #: The arguments that change for the next page; or else what the reply gives for it.
    next_args: dict[str, Any] = field(default_factory=dict)
    next_value: Any = None

    @property
    def is_partial(self) -> bool:
        return self.has_more is not False

    def sentences(self, say: Translator, longest: int) -> list[str]:
        """A cursor is of no use once cut, so one of more than `longest` characters is left to the whole reply."""
        if not self.is_partial:
            return [say("last_page", count=self.count, total=self.total)]
        if self.total is not None:
            first = say("page_of", count=self.count, total=self.total)
        else:
            first = say("partial" if self.has_more else "full_page")
        if self.next_args:
            second = say("next_args", args=dumps(self.next_args))
        elif self.next_value is not None:
            second = say("reply_next_page", value=inline(self.next_value))
        else:
            return [first]
        return [first, second if len(second) <= longest else say("long_cursor")]


def page_of(
    data: Any, response: dict[str, Any] | None, arguments: PagingArguments, args: dict[str, Any], *, writes: bool
) -> ReplyPage | None:
    """None for a reply that is whole, as far as it and the request tell."""
    if writes and not arguments.can_turn:  # its `total` and its list are of what it did
        data = None
    signs = read_signs(data, response)
    if not arguments.can_turn:
        _drop_vague(signs, has_headers=bool(response and response["headers"]))
    if signs.next and signs.next[1] == arguments.given("cursor", args):  # it would lead to this page again
        signs.next = None
        signs.has_no_next = True
    count = None if signs.rows is None else len(signs.rows)
    total = _total(signs, arguments)
    has_more = _has_more(signs, arguments, args, total)
    if has_more is False:
        return ReplyPage(False, count, total) if total is not None and total > (count or 0) else None
    if total == count:  # it was the count of this page
        total = None
    changes = _changes(signs, arguments, args)
    return ReplyPage(has_more, count, total, _merged(changes, arguments, args), signs.next and signs.next[1])


def _drop_vague(signs: PageSigns, *, has_headers: bool) -> None:
    """Where the tool has no paging argument, `pages` may be a document's and `next` the next step."""
    if signs.page is None and signs.size is None and not has_headers:
        signs.pages = None
    if signs.next and signs.next[0] == "next" and not is_address(signs.next[1]):
        signs.next = None


def _total(signs: PageSigns, arguments: PagingArguments) -> int | None:
    if signs.rows is None:
        return None
    counted = None if signs.count == len(signs.rows) else signs.count
    vague = [each for each in (signs.bare_total, counted) if each is not None]
    total = signs.total if signs.total is not None else max(vague, default=None)
    if total is None or total < len(signs.rows):
        return None
    is_paged = arguments.can_turn or any(
        each is not None for each in (signs.page, signs.size, signs.offset, signs.next)
    )
    if signs.total is None and not is_paged and _could_be_a_bill(signs.rows):
        return None
    return total


def _could_be_a_bill(rows: list[Any]) -> bool:
    """Whether a `total` may be a sum: the rows are no records, or have amounts and are not as many as a page has."""
    if not (rows and isinstance(rows[0], dict)):
        return True
    return any(field.role is Role.AMOUNT for field in members(rows[0], None)) and not _is_round(len(rows))


def _is_round(size: int) -> bool:
    """Whether a server might choose it as the size of its pages."""
    return size >= 10 and any(size % step == 0 for step in (5, 12, 16))


def _has_more(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any], total: int | None) -> bool | None:
    if signs.has_more is not None:
        return signs.has_more
    if signs.next or signs.has_no_next:
        return signs.next is not None
    if not signs.rows:
        return False
    count = len(signs.rows)
    size = signs.size or arguments.size(args)
    turned = _pages_before(signs, arguments, args)
    skipped = max(_offset(signs, arguments, args) - (1 if signs.rows_from_one else arguments.first_offset), 0)
    is_continued = any(arguments.given(kind, args) for kind in ("cursor", "after_id", "before_id"))
    if signs.cursor and signs.cursor[0].lower() == "offset" and "offset" in arguments.by_kind:
        return True
    if arguments.given("offset", args) and arguments.number("offset", args) is None:  # a cursor, with none to follow it
        return False
    if total is not None and total == count:
        return False
    if total is not None and not is_continued:
        return _rows_before(turned, skipped, size, count, total) + count < total
    if signs.pages is not None and not is_continued:
        return turned + 1 < signs.pages
    if signs.lacks_cursor and arguments.needs_cursor:
        return False
    is_sized = bool(signs.size or arguments.number("size", args))
    is_full = arguments.can_turn and (count == size or (not is_sized and count in USUAL_SIZES))
    return None if is_full or (signs.cursor and not is_sized and "cursor" in arguments.by_kind) else False


def _offset(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> int:
    numbers = (arguments.number("offset", args), signs.offset)
    return next((each for each in numbers if each is not None), arguments.first_offset)


def _page(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> int:
    numbers = (arguments.number("page", args), signs.page)
    return next((each for each in numbers if each is not None), arguments.first_page)


def _pages_before(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> int:
    first = 0 if signs.from_zero else arguments.first_page
    return max(_page(signs, arguments, args) - first, 0)


def _rows_before(pages: int, skipped: int, size: int | None, count: int, total: int) -> int:
    """A server may give fewer rows than were asked for, so a page is the last only if the numbers add up."""
    if skipped or not pages:
        return skipped
    if count == size:
        return pages * count
    implied, remainder = divmod(total - count, pages)
    adds_up = not remainder and implied > count and (implied == size or (_is_round(implied) and not _is_round(count)))
    return total - count if adds_up else pages * count


def _changes(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> dict[Path, Any]:
    kinds = arguments.by_kind
    if signs.next:
        return _from_next(*signs.next, arguments, args)
    if arguments.given("before_id", args):
        return _by_id(kinds["before_id"], (signs.rows or [])[:1])
    if signs.cursor and (path := _argument_for(signs.cursor[0], arguments)):
        return {path: signs.cursor[1]}
    if "after_id" in kinds and (changes := _by_id(kinds["after_id"], (signs.rows or [])[-1:])):
        return changes
    is_by_offset = "page" not in kinds or bool(arguments.number("offset", args))
    if "offset" in kinds and is_by_offset and signs.rows:
        return {kinds["offset"]: _offset(signs, arguments, args) + len(signs.rows)}
    return {kinds["page"]: _page(signs, arguments, args) + 1} if "page" in kinds else {}


def _by_id(path: Path, rows: list[Any]) -> dict[Path, Any]:
    row_id = given(rows[0], ("id",)) if rows else None
    return {path: row_id} if isinstance(row_id, str | int) else {}


def _from_next(name: str, value: Any, arguments: PagingArguments, args: dict[str, Any]) -> dict[Path, Any]:
    """What the reply gives for the next page, as arguments. Empty if the tool cannot ask for that page."""
    if not is_address(value):
        path = _argument_for(name, arguments, is_number=str(value).isdigit())
        return {path: value} if path else {}
    pairs = parse_qsl(value.partition("?")[2].partition("#")[0])
    known = {arguments.by_wire_name[key]: each for key, each in pairs if key in arguments.by_wire_name}
    changed = {path: each for path, each in known.items() if each != MASK and each != _as_sent(given(args, path))}
    turning = {path: each for path, each in changed.items() if kind_of(" ".join(path)) or kind_of(path[-1])}
    if any(path != arguments.by_kind.get("size") for path in turning):
        return turning
    lacks_argument = any(kind_of(key) not in (None, "size") for key, _ in pairs if key not in arguments.by_wire_name)
    if lacks_argument or changed.keys() == turning.keys():
        return {}
    return {path: each for path, each in changed.items() if not isinstance(given(args, path), list | dict)}


def _argument_for(name: str, arguments: PagingArguments, is_number: bool = False) -> Path | None:
    """The argument that takes a cursor, page or offset which the reply gives under this name."""
    words = spell_out(name)
    same = {fold(name), fold(words.removeprefix("next "))}
    if path := next((path for wire, path in arguments.by_wire_name.items() if fold(wire) in same), None):
        return path
    kinds = ("cursor", "page", "offset", "after_id") if is_number else ("cursor", "after_id")
    hinted = kind_of(words.removeprefix("next "))
    return next((arguments.by_kind[kind] for kind in (hinted, *kinds) if kind in arguments.by_kind), None)


def _as_sent(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _merged(changes: dict[Path, Any], arguments: PagingArguments, args: dict[str, Any]) -> dict[str, Any]:
    """As top-level arguments. A change to a member brings the whole of its object."""
    merged: dict[str, Any] = {}
    for path, value in changes.items():
        typed = arguments.typed(path, value)
        if len(path) == 1:
            merged[path[0]] = typed
        else:
            holder = merged.get(path[0], args.get(path[0]))
            merged[path[0]] = {**(holder if isinstance(holder, dict) else {}), path[1]: typed}
    return merged
