"""The queries that read the audit chain a page at a time."""

from typing import Any

from sqlalchemy import ColumnElement, Select, func, select

from agent_reach.store.cursor import param
from agent_reach.store.sizes import MAX_PAGE_BYTES, ByteLength
from agent_reach.store.tables import actions, audit, audit_queue

PAGE = 200
#: The columns by which a call is found and shown, and the same facts in its record.
SEARCHED = {"status": "status", "trace_id": "trace_id", "tool": "tool", "user_name": "user", "agent_name": "agent"}
_CALL = (actions.c.id, actions.c.body, *(actions.c[name] for name in SEARCHED))

_CALL_SIZE = func.coalesce(ByteLength(actions.c.body), 0)
_AFTER_ALL = (1 << 63) - 1


def _page_of(query: Select[Any], key: ColumnElement[int], size: ColumnElement[int]) -> Select[Any]:
    """The rows after the parameter `after`, up to `PAGE` or to the one that passes `MAX_PAGE_BYTES`."""
    page = query.where(key > param("after")).order_by(key).limit(PAGE)
    total = func.sum(size).over(order_by=key, rows=(None, 0))
    totals = page.with_only_columns(key.label("place"), total.label("total")).correlate(None).subquery()
    last = select(totals.c.place).where(totals.c.total > MAX_PAGE_BYTES).limit(1).scalar_subquery()
    return page.where(key <= func.coalesce(last, _AFTER_ALL))


_c = audit.c
_RECORDS = select(_c.seq, _c.body, _c.hash, _c.seal)
RECORDS = _page_of(_RECORDS, _c.seq, ByteLength(_c.body))
#: The record with this number or, if that has been pruned, a later one.
FIRST_FROM = select(_c.seq, _c.hash).where(_c.seq >= param("seq")).order_by(_c.seq).limit(1)
WITH_CALLS = _page_of(
    _RECORDS.add_columns(*_CALL).outerjoin_from(audit, actions, actions.c.id == _c.action_id),
    _c.seq,
    ByteLength(_c.body) + _CALL_SIZE,
)

_q = audit_queue.c
QUEUED_WITH_CALLS = _page_of(
    select(_q.id, _q.body, _q.seal, *_CALL).outerjoin_from(audit_queue, actions, actions.c.id == _q.action_id),
    _q.id,
    ByteLength(_q.body) + _CALL_SIZE,
)
