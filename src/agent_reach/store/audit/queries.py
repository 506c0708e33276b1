"""The queries that read the audit chain a page at a time."""

from sqlalchemy import select

from agent_reach.store.cursor import param
from agent_reach.store.tables import actions, audit, audit_queue

PAGE = 200
#: The columns by which a call is found and shown, and the same facts in its record.
SEARCHED = {"status": "status", "trace_id": "trace_id", "tool": "tool", "user_name": "user", "agent_name": "agent"}
_CALL = (actions.c.id, actions.c.body, *(actions.c[name] for name in SEARCHED))

_c = audit.c
RECORDS = select(_c.seq, _c.body, _c.hash, _c.seal).where(_c.seq > param("after")).order_by(_c.seq).limit(PAGE)
#: The record with this number or, if that has been pruned, a later one.
FIRST_FROM = select(_c.seq, _c.hash).where(_c.seq >= param("seq")).order_by(_c.seq).limit(1)
WITH_CALLS = RECORDS.add_columns(*_CALL).outerjoin(actions, actions.c.id == _c.action_id)

_q = audit_queue.c
QUEUED_WITH_CALLS = (
    select(_q.id, _q.body, _q.seal, *_CALL)
    .outerjoin(actions, actions.c.id == _q.action_id)
    .where(_q.id > param("after"))
    .order_by(_q.id)
    .limit(PAGE)
)
