"""Encrypted drafts of the console's forms. They are blobs of no call, so `retention.raw_hours` ends them."""

import time

from sqlalchemy import select

from agent_reach.store.cursor import Cursor, param
from agent_reach.store.database import Database
from agent_reach.store.rows import DROP_BLOB, INSERT_BLOB
from agent_reach.store.tables import blobs

#: One more ends that author's oldest.
MAX_PER_AUTHOR = 5

_THEIRS = blobs.c.action_id == param("owner")
_NAMES = select(blobs.c.name).where(_THEIRS).order_by(blobs.c.created_at.desc())
_CONTENT = select(blobs.c.content).where(_THEIRS, blobs.c.name == param("draft"))


class DraftStore:
    """Keeps a few drafts for each author, each until it is read."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, author: str, name: str, content: bytes) -> None:
        owner = _owner(author)

        def work(cursor: Cursor) -> None:
            cursor.lock("drafts", author)
            for (oldest,) in cursor.all(_NAMES, owner=owner)[MAX_PER_AUTHOR - 1 :]:
                cursor.run(DROP_BLOB, action_id=owner, name=oldest)
            cursor.run(INSERT_BLOB, action_id=owner, name=name, created_at=time.time(), content=content)

        await self._database.write(work)

    async def take(self, author: str, name: str) -> bytes | None:
        def work(cursor: Cursor) -> bytes | None:
            cursor.lock("drafts", author)
            found = cursor.first(_CONTENT, owner=_owner(author), draft=name)
            cursor.run(DROP_BLOB, action_id=_owner(author), name=name)
            return bytes(found[0]) if found else None

        return await self._database.write(work)


def _owner(author: str) -> str:
    return f"draft_{author}"
