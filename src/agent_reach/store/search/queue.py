"""The calls that have ended and are not yet in the index.

Triggers add them, so that a call costs no more statements, and none is missed whichever process stored it. The calls
of a store that was upgraded are its backlog, and join the queue a few at a time.
"""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Text, cast, select

from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.search.stored import CHUNK, CHUNK_SLOTS, chunk_of, joined, lines
from agent_reach.store.tables import actions, facts, search_queue

_c = search_queue.c
_ADD = insert_into(search_queue)
_ENTRIES = select(_c.action_id + " " + cast(_c.size, Text) + " " + cast(_c.ticket, Text))
_OLDEST = joined(_ENTRIES.where(_c.audited == param("audited")).order_by(_c.action_id).limit(param("count")))
_IN_RUN = (_c.audited == param("audited"), _c.action_id.between(param("first"), param("last")))
_OF_RUN = joined(_ENTRIES.where(*_IN_RUN).with_for_update())
_DROP = search_queue.delete().where(_c.action_id.in_(CHUNK_SLOTS))
_IS_BACKLOG = facts.c.name == "search_backlog"
_BACKLOG = select(facts.c.value).where(_IS_BACKLOG)
_SET_BACKLOG = facts.update().where(_IS_BACKLOG).values(value=param("newest"))
_END_BACKLOG = facts.delete().where(_IS_BACKLOG)
_NEWEST_OF_BACKLOG = (
    select(actions.c.id, actions.c.audited)
    .where(actions.c.id <= param("newest"))
    .order_by(actions.c.id.desc())
    .limit(param("count"))
)


class Queued(NamedTuple):
    """A call in the queue."""

    action_id: str
    size: int
    ticket: str


def oldest(cursor: Cursor, audited: int, count: int) -> list[Queued]:
    found = map(str.split, sorted(lines(cursor, _OLDEST, audited=audited, count=count)))
    return [Queued(action_id, int(size), ticket) for action_id, size, ticket in found]


def take(cursor: Cursor, audited: int, taken: list[Queued]) -> bool:
    """Removes a run of calls that `oldest` gave, unless one has changed or gone since. Later arrivals stay."""
    cursor.lock("search index")
    run = {"audited": audited, "first": taken[0].action_id, "last": taken[-1].action_id}
    then = {f"{action_id} {size} {ticket}" for action_id, size, ticket in taken}
    if not then <= set(lines(cursor, _OF_RUN, **run)):
        return False
    for start in range(0, len(taken), CHUNK):
        cursor.run(_DROP, **chunk_of([each.action_id for each in taken[start : start + CHUNK]]))
    return True


def add(cursor: Cursor, calls: Iterable[tuple[str, int]]) -> None:
    """Queues calls, given by their `id` and `audited`. They are not read for their size."""
    same = {"size": 0, "ticket": secrets.randbits(62)}
    cursor.insert_new(_ADD, [{"action_id": action_id, "audited": audited, **same} for action_id, audited in calls])


def newest_of_backlog(cursor: Cursor) -> str | None:
    """If there is a backlog, it is this call and all before it."""
    found = cursor.first(_BACKLOG)
    return found[0] if found else None


def add_from_backlog(cursor: Cursor, count: int) -> None:
    cursor.lock("search index")
    if newest := newest_of_backlog(cursor):
        calls = cursor.all(_NEWEST_OF_BACKLOG, newest=newest, count=count + 1)
        add(cursor, calls[:count])
        if len(calls) > count:
            cursor.run(_SET_BACKLOG, newest=calls[count][0])
        else:
            cursor.run(_END_BACKLOG)
