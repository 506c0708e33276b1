"""Short-lived messages from one of a gateway's processes to another.

They are kept as blobs of no call, so retention removes any that nobody takes.
"""

import time
from collections.abc import Sequence

from sqlalchemy import select

from agent_reach.store import rows
from agent_reach.store.cursor import Cursor, param
from agent_reach.store.database import Database
from agent_reach.store.tables import blobs

_IN_BOX = blobs.c.action_id == param("box")
_WAITING = select(blobs.c.name, blobs.c.content).where(_IN_BOX)
_REMOVE = blobs.delete().where(_IN_BOX, blobs.c.name == param("name"))


async def post(database: Database, box: str, name: str, content: bytes) -> None:
    row = {"action_id": box, "name": name, "created_at": time.time(), "content": content}
    await database.write(lambda cursor: cursor.put(rows.INSERT_BLOB, row))


async def take(database: Database, box: str) -> Sequence[tuple[str, bytes]]:
    """Removes a box's messages, and gives each with its name."""

    def remove(cursor: Cursor) -> list[tuple[str, bytes]]:
        return [(name, bytes(content)) for name, content in waiting if cursor.change(_REMOVE, box=box, name=name)]

    waiting = await database.read(lambda cursor: cursor.all(_WAITING, box=box))
    return await database.write(remove) if waiting else ()


async def withdraw(database: Database, box: str, name: str) -> bool:
    """False if the message has been taken."""
    return bool(await database.write(lambda cursor: cursor.change(_REMOVE, box=box, name=name)))
