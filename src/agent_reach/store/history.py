"""What has happened in a session, newest first."""

import time
from collections.abc import Callable, Iterator

from sqlalchemy import select

from agent_reach.core.action import Action
from agent_reach.core.jsontext import encode
from agent_reach.store import rows
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.journal import Journal
from agent_reach.store.tables import actions, blobs

#: How many of a session's calls are looked through.
MAX_CALLS = 5000
_PAGE = 100
_CALLS = (
    select(actions.c.id, actions.c.body)
    .where(actions.c.session_key == param("session"), actions.c.id < param("before"))
    .order_by(actions.c.id.desc())
    .limit(_PAGE)
)
_OUTPUT = (
    select(blobs.c.content)
    .where(blobs.c.action_id == param("action"), blobs.c.name.in_(["output", "raw"]))
    .order_by(blobs.c.name)
    .limit(1)
)


class Past:
    """A reader of one session's earlier calls. It is usable only inside `read_session`."""

    def __init__(self, cursor: Cursor, current: Action, silence_s: float) -> None:
        self._cursor = cursor
        self._current = current
        self._silence_s = silence_s

    def calls(self) -> Iterator[Action]:
        """The session's calls, newest first, back to the idle gap after which it began."""
        before = "act_g"
        later = time.time()
        for _ in range(MAX_CALLS // _PAGE):
            page = self._cursor.all(_CALLS, session=self._current.session_key, before=before)
            for before, body in page:  # noqa: B007
                action = rows.load(body)
                if later - action.updated_at > self._silence_s:
                    return
                later = action.created_at
                yield action
            if len(page) < _PAGE:
                return

    def output(self, action: Action) -> bytes:
        """As JSON, whatever its size."""
        found = action.large and self._cursor.first(_OUTPUT, action=action.action_id)
        return bytes(found[0]) if found else encode(action.output)


async def read_session(journal: Journal, current: Action, hours: float, look: Callable[[Past], None]) -> None:
    """Calls `look` in a thread, with the session of this call."""
    await journal.buffer.flush()
    await journal.database.read(lambda cursor: look(Past(cursor, current, hours * 3600)))
