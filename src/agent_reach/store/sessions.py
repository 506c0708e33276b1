"""Conversations with the agent loop, and what their users said."""

import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import select

from agent_reach.core.caller import Caller
from agent_reach.core.ids import new_id
from agent_reach.core.jsontext import decode, dumps, fingerprint
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.journal import Journal
from agent_reach.store.tables import events, session_messages, sessions

#: The latest messages of a session that `said` gives.
MAX_SAID = 1000
#: A holder that has saved nothing for this long has lost the session, even if its process lives.
MAX_HOLD_S = 3600

_THIS = sessions.c.id == param("key")
_ONE = select(sessions.c.lease, sessions.c.updated_at, sessions.c.body).where(_THIS)
_INSERT = insert_into(sessions)
_SAVE = (
    sessions.update()
    .where(_THIS, sessions.c.lease == param("holder"))
    .values(body=param("history"), lease=param("next_holder"), updated_at=param("now"))
)
_OF_THIS = session_messages.c.session_id == param("key")
_INSERT_MESSAGE = insert_into(session_messages)
_DELETE_MESSAGES = session_messages.delete().where(_OF_THIS)
_SAID = select(session_messages.c.body).where(_OF_THIS).order_by(session_messages.c.id.desc()).limit(MAX_SAID)
_MESSAGES = select(session_messages.c.id, session_messages.c.body).where(_OF_THIS)
_REWRITE_MESSAGE = session_messages.update().where(session_messages.c.id == param("row")).values(body=param("text"))
_EVENTS = select(events.c.id, events.c.body).where(events.c.trace_id == param("trace"))
_REWRITE_EVENT = events.update().where(events.c.id == param("row")).values(body=param("text"))


def session_id(caller: Caller, session: str | None) -> str:
    """The same name from another caller is another session. With no name, each caller has one of its own."""
    return fingerprint("session", caller.user_name, caller.agent_name, session or None, *filter(None, [caller.client]))


class ChatSessions:
    """The stored conversations of the agent loop. One process at a time holds each."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._database = journal.database
        self._lease = journal.lease
        self._buffer = journal.buffer

    async def hold(self, key: str, message: str, hours: float) -> str | None:
        """Takes the session for this process, records the message and gives the history. None if another has it."""
        now = time.time()
        message_id = new_id("msg")

        def work(cursor: Cursor) -> str | None:
            cursor.lock("session", key)
            holder, updated_at, body = cursor.first(_ONE, key=key) or (None, 0, "{}")
            is_held = holder not in (None, self._lease.id) and updated_at > now - MAX_HOLD_S
            if is_held and holder in self._lease.living(cursor):
                return None
            if updated_at < now - hours * 3600:
                body = "{}"
                cursor.run(_DELETE_MESSAGES, key=key)
            cursor.put(_INSERT, {"id": key, "lease": self._lease.id, "updated_at": now, "body": body})
            cursor.run(_INSERT_MESSAGE, id=message_id, session_id=key, body=message)
            return str(body)

        return await self._journal.write_leased(work)

    async def save(self, key: str, history: str, *, release: bool = False) -> None:
        """Does nothing if another process has taken the session meanwhile."""
        holders = {"holder": self._lease.id, "next_holder": None if release else self._lease.id}

        def work(cursor: Cursor) -> None:
            cursor.lock("session", key)
            cursor.run(_SAVE, key=key, history=history, now=time.time(), **holders)

        await self._database.write(work)

    async def replace_said(self, key: str, messages: list[str]) -> None:
        """Records these as all that the session's user has said."""
        rows = [{"id": new_id("msg"), "session_id": key, "body": each} for each in messages[-MAX_SAID:]]

        def work(cursor: Cursor) -> None:
            cursor.lock("session", key)
            cursor.run(_DELETE_MESSAGES, key=key)
            cursor.insert_all(_INSERT_MESSAGE, rows)

        await self._database.write(work)

    async def mask(self, key: str, trace_ids: list[str], scrub: Callable[[Any], Any]) -> None:
        """Rewrites what the session's user said, and the events of these traces."""

        def work(cursor: Cursor) -> None:
            cursor.lock("session", key)
            for message_id, body in cursor.all(_MESSAGES, key=key):
                masked = scrub(body)
                if masked != body:
                    cursor.run(_REWRITE_MESSAGE, row=message_id, text=masked)
            for event_id, body in [row for each in trace_ids for row in cursor.all(_EVENTS, trace=each)]:
                event = decode(body)
                masked = scrub(event)
                if masked is not event:
                    cursor.run(_REWRITE_EVENT, row=event_id, text=dumps(masked))

        await self._buffer.flush()
        await self._database.write(work)

    async def said(self, caller: Caller, session: str | None, hours: float) -> list[str]:
        """The user's messages, oldest first, with the one being answered. None after `hours` of silence."""
        key = session_id(caller, session)

        def work(cursor: Cursor) -> list[str]:
            holder, updated_at, _ = cursor.first(_ONE, key=key) or (None, 0, None)
            if updated_at < time.time() - max(hours * 3600, MAX_HOLD_S if holder else 0):
                return []
            return [body for (body,) in reversed(cursor.all(_SAID, key=key))]

        return await self._database.read(work)
