"""Cursor pagination over rows that are filtered after they are fetched."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from agent_reach.store.sizes import RowBatch, Sized

T = TypeVar("T")
MAX_PAGE = 500


async def full_page(
    fetch: Callable[[int, str | None], Awaitable[RowBatch[T]]],
    is_listed: Callable[[T], bool],
    limit: int,
    max_bytes: float,
    cursor: str | None,
) -> RowBatch[T]:
    """It reads past rows that are not listed, so a page is short only at the end, or for the size of its rows."""
    page: list[Sized[T]] = []
    size = 0
    while True:
        batch = await fetch(limit + 1, cursor)  # one more tells that there is a next page
        for row in batch.rows:
            if not is_listed(row.value):
                continue
            size += row.size
            if page and (len(page) == limit or size > max_bytes):
                return RowBatch(page, page[-1].id)
            page.append(row)
        if batch.next is None:
            return RowBatch(page, None)
        cursor = batch.next
