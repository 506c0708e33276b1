"""Keeps secrets in the store, encrypted."""

import time
from pathlib import Path

from sqlalchemy import select

from agent_reach.credentials.cipher import Cipher
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import secrets

_INSERT = insert_into(secrets)
_DELETE = secrets.delete().where(secrets.c.name == param("name"))
_NAMES = select(secrets.c.name).order_by(secrets.c.name)
_ANOTHER = select(secrets.c.name, secrets.c.sealed).where(secrets.c.name != param("name"))


class Vault:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder

    async def set(self, name: str, value: str) -> None:
        """Refuses a key that does not open the other secrets, since no one key could then open them all."""

        def work(cursor: Cursor) -> None:
            other = cursor.first(_ANOTHER, name=name)
            cipher = Cipher(self._folder, create=other is None)
            like = None
            if other:
                like = bytes(other[1])
                cipher.open(other[0], like)
            cursor.run(_DELETE, name=name)
            cursor.run(_INSERT, name=name, sealed=cipher.seal(name, value, like), updated_at=time.time())
            chain.append_event(cursor, "secret_set", name=name)

        await self._database.write(work)

    async def delete(self, name: str) -> bool:
        def work(cursor: Cursor) -> bool:
            if found := cursor.run(_DELETE, name=name):
                chain.append_event(cursor, "secret_deleted", name=name)
            return bool(found)

        return await self._database.write(work)

    async def names(self) -> list[str]:
        return [name for (name,) in await self._database.read(lambda cursor: cursor.all(_NAMES))]
