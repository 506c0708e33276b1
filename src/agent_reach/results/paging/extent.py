"""How long the whole list is, and whether more of it follows this page."""

from typing import Any

from agent_reach.results.digest.fields import members
from agent_reach.results.digest.roles import Role
from agent_reach.results.paging.arguments import PagingArguments
from agent_reach.results.paging.signs import PageSigns

USUAL_SIZES = (10, 20, 25, 30, 50, 100, 200, 250, 500, 1000)


def total_of(signs: PageSigns, arguments: PagingArguments) -> int | None:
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


def more_follows(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any], total: int | None) -> bool | None:
    """None if the page is full, and nothing tells."""
    if signs.has_more is not None:
        return signs.has_more
    if signs.next or signs.has_no_next:
        return signs.next is not None
    count = len(signs.rows or ())
    size = signs.size or arguments.size(args)
    turned = _pages_before(signs, arguments, args)
    skipped = max(current_offset(signs, arguments, args) - (1 if signs.rows_from_one else arguments.first_offset), 0)
    is_continued = any(arguments.given(kind, args) for kind in ("cursor", "after_id", "before_id"))
    if not count:  # a first page with none of the total is no last page
        return bool(total) and not (turned or skipped or is_continued)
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


def current_offset(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> int:
    numbers = (arguments.number("offset", args), signs.offset)
    return next((each for each in numbers if each is not None), arguments.first_offset)


def current_page(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> int:
    numbers = (arguments.number("page", args), signs.page)
    return next((each for each in numbers if each is not None), arguments.first_page)


def _pages_before(signs: PageSigns, arguments: PagingArguments, args: dict[str, Any]) -> int:
    first = 0 if signs.from_zero else arguments.first_page
    return max(current_page(signs, arguments, args) - first, 0)


def _rows_before(pages: int, skipped: int, size: int | None, count: int, total: int) -> int:
    """A server may give fewer rows than were asked for, so a page is the last only if the numbers add up."""
    if skipped or not pages:
        return skipped
    if count == size:
        return pages * count
    implied, remainder = divmod(total - count, pages)
    adds_up = not remainder and implied > count and (implied == size or (_is_round(implied) and not _is_round(count)))
    return total - count if adds_up else pages * count
