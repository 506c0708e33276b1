"""Lists stored calls, a page at a time, and counts them."""

from functools import partial

from sqlalchemy import func, select

from agent_reach.core.action import Action
from agent_reach.core.ids import first_id_at
from agent_reach.store import rows
from agent_reach.store.call_filter import CallFilter
from agent_reach.store.cursor import Cursor
from agent_reach.store.id_range import IdRange
from agent_reach.store.journal import Journal
from agent_reach.store.sizes import ByteLength, RowBatch, read_batch
from agent_reach.store.tables import actions


class CallListing:
    """Reads pages of calls, through the table's own indexes or by a search."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def batch(self, wanted: CallFilter, span: IdRange, limit: int) -> RowBatch[Action]:
        """In the range's order. It may hold calls that the viewer cannot see, or whose terms are withheld from them."""
        await self._journal.buffer.flush()
        if wanted.needs_search:
            return await self._journal.database.scan(partial(_search, wanted, span, limit))
        return await self._journal.database.read(partial(_select, wanted, span, limit))

    async def count_by_tool(self, wanted: CallFilter, since: float) -> dict[str, int]:
        """Of the calls made since then. The filter has statuses, whose index is read, and no terms."""
        await self._journal.buffer.flush()
        recent = (actions.c.status.in_(wanted.statuses), actions.c.id >= first_id_at("act", since))
        query = select(actions.c.tool, func.count()).where(*recent, *wanted.conditions()).group_by(actions.c.tool)
        return dict(await self._journal.database.scan(lambda cursor: cursor.all(query)))


def _select(wanted: CallFilter, span: IdRange, limit: int, cursor: Cursor) -> RowBatch[Action]:
    query = span.narrow(select(actions.c.id), actions.c.id).add_columns(ByteLength(actions.c.body)).limit(limit)
    sizes = dict(row for conditions in wanted.selections() for row in cursor.all(query.where(*conditions)))
    in_order = sorted(sizes.items(), reverse=span.newest_first)
    bodies = select(actions.c.body).where(*wanted.conditions())  # a call may have changed since it was measured
    return read_batch(cursor, in_order, bodies, actions.c.id, rows.load, limit=limit)


def _search(wanted: CallFilter, span: IdRange, limit: int, cursor: Cursor) -> RowBatch[Action]:
    """NumPy is imported with the first search."""
    from agent_reach.store.search.finder import find

    return find(wanted, span, limit, cursor)
