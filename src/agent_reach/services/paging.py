"""Cursor pagination over rows that are filtered after they are fetched."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")
MAX_PAGE = 500


async def full_page(
    fetch: Callable[[int, str | None], Awaitable[list[T]]],
    is_listed: Callable[[T], bool],
    id_of: Callable[[T], str],
    limit: int,
    cursor: str | None,
) -> tuple[list[T], str | None]:
    """The page, and the cursor of the next. It reads past rows that are not listed, so only the last is short."""
    listed: list[T] = []
    while len(listed) <= limit:  # one more tells that there is a next page
        found = await fetch(limit + 1, cursor)
        listed += filter(is_listed, found)
        if len(found) <= limit:
            break
        cursor = id_of(found[-1])
    page = listed[:limit]
    return page, id_of(page[-1]) if len(listed) > limit else None
