"""People's tokens for other systems, and what those need. The values are encrypted: `credentials/` holds the key."""

import time
from typing import NamedTuple

from sqlalchemy import and_, exists, select

from agent_reach.core.ids import new_id
from agent_reach.core.task import ENDED
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.people import DISABLED
from agent_reach.store.tables import access_tokens, connections, oauth_servers, tasks

_c = connections.c
_ROWS = select(_c.binding, _c.user_name, _c.id, _c.credential, _c.created_at, _c.refused, _c.wanted_scope, _c.sealed)
_ONE = _ROWS.where(_c.binding == param("key"), _c.user_name == param("user"))
_OF_USER = _ROWS.where(_c.user_name == param("user")).order_by(_c.credential)
_WORKING = _ROWS.where(_c.refused == 0, _c.user_name.not_in(DISABLED))
_LATEST = _WORKING.where(_c.binding == param("key")).order_by(_c.created_at.desc())
_HAS_OPEN_TASK = exists().where(tasks.c.user_name == _c.user_name, tasks.c.state.not_in(ENDED))
_OF_DISABLED = _ROWS.where(_c.user_name.in_(DISABLED), ~_HAS_OPEN_TASK)
_INSERT = insert_into(connections)
_REPLACED = connections.delete().where(_c.credential == param("name"), _c.user_name == param("user"))
_THIS = and_(_c.binding == param("key"), _c.user_name == param("user"), _c.id == param("connection"))
_RESEAL = connections.update().where(_THIS).values(sealed=param("fresh"), refused=0)
_MARK_REFUSED = connections.update().where(_THIS).values(refused=1)
_WANT_SCOPE = connections.update().where(_THIS).values(wanted_scope=param("scope"))
_DELETE = connections.delete().where(_THIS)
_DELETE_UNCHANGED = _DELETE.where(_c.sealed == param("old"))

_SERVER = select(oauth_servers.c.sealed).where(oauth_servers.c.binding == param("key"))
_DELETE_SERVER = oauth_servers.delete().where(oauth_servers.c.binding == param("key"))
_INSERT_SERVER = insert_into(oauth_servers)

_t = access_tokens.c
_OF_PROGRAM = and_(_t.user_name == param("user"), _t.client == param("program"))
_ACCESS_TOKEN = select(_t.sealed, _t.expires_at).where(_OF_PROGRAM, _t.expires_at > param("now"))
_DELETE_OUTLASTED = access_tokens.delete().where(_OF_PROGRAM, _t.expires_at <= param("until"))
_INSERT_ACCESS_TOKEN = insert_into(access_tokens)


class StoredConnection(NamedTuple):
    """A row of the `connections` table."""

    binding: str
    user_name: str
    id: str
    credential: str
    created_at: float
    refused: int
    wanted_scope: str
    sealed: bytes


class ConnectionStore:
    """The tables `connections`, `oauth_servers` and `access_tokens`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, binding: str, user: str) -> StoredConnection | None:
        row = await self._database.read(lambda cursor: cursor.first(_ONE, key=binding, user=user))
        return StoredConnection(*row) if row else None

    async def of_user(self, user: str) -> list[StoredConnection]:
        rows = await self._database.read(lambda cursor: cursor.all(_OF_USER, user=user))
        return [StoredConnection(*row) for row in rows]

    async def latest(self, binding: str, limit: int) -> list[StoredConnection]:
        """The newest working connections of people who are not disabled."""
        rows = await self._database.read(lambda cursor: cursor.all(_LATEST.limit(limit), key=binding))
        return [StoredConnection(*row) for row in rows]

    async def of_disabled(self) -> list[StoredConnection]:
        """Without those that a cancelled task may still need, to undo its steps."""
        return [StoredConnection(*row) for row in await self._database.read(lambda cursor: cursor.all(_OF_DISABLED))]

    async def add(self, binding: str, user: str, credential: str, sealed: bytes) -> None:
        """Replaces whatever they had connected under this credential's name."""
        connection = StoredConnection(binding, user, new_id("con"), credential, time.time(), 0, "", sealed)

        def work(cursor: Cursor) -> None:
            cursor.lock("person", user)
            cursor.run(_REPLACED, name=credential, user=user)
            cursor.run(_INSERT, **connection._asdict())
            chain.append_event(cursor, "account_connected", credential=credential, user=user)

        await self._database.write(work)

    async def reseal(self, connection: StoredConnection, sealed: bytes) -> bool:
        """False, with nothing done, if they have disconnected or connected anew meanwhile."""
        return bool(
            await self._database.write(lambda cursor: cursor.change(_RESEAL, **_this(connection), fresh=sealed))
        )

    async def want_scope(self, connection: StoredConnection, scope: str) -> None:
        await self._database.write(lambda cursor: cursor.run(_WANT_SCOPE, **_this(connection), scope=scope))

    async def mark_refused(self, connection: StoredConnection) -> None:
        await self._database.write(lambda cursor: cursor.run(_MARK_REFUSED, **_this(connection)))

    async def delete(self, connection: StoredConnection, why: str, *, unless_refreshed: bool = False) -> bool:
        """Whether it did."""
        delete = _DELETE_UNCHANGED if unless_refreshed else _DELETE
        values = {**_this(connection), **({"old": connection.sealed} if unless_refreshed else {})}

        def work(cursor: Cursor) -> bool:
            if deleted := cursor.change(delete, **values):
                about = {"credential": connection.credential, "user": connection.user_name, "why": why}
                chain.append_event(cursor, "account_disconnected", **about)
            return bool(deleted)

        return await self._database.write(work)

    async def server(self, binding: str) -> bytes | None:
        row = await self._database.read(lambda cursor: cursor.first(_SERVER, key=binding))
        return bytes(row[0]) if row else None

    async def put_server(self, binding: str, sealed: bytes | None) -> None:
        def work(cursor: Cursor) -> None:
            cursor.lock("oauth server", binding)
            cursor.run(_DELETE_SERVER, key=binding)
            if sealed:
                cursor.run(_INSERT_SERVER, binding=binding, sealed=sealed)

        await self._database.write(work)

    async def access_token(self, user: str, client: str) -> tuple[bytes, float] | None:
        """A live one, and when it expires."""
        row = await self._database.read(
            lambda cursor: cursor.first(_ACCESS_TOKEN, user=user, program=client, now=time.time())
        )
        return (bytes(row[0]), row[1]) if row else None

    async def put_access_token(self, user: str, client: str, sealed: bytes, expires_at: float) -> None:
        """Keeps whichever lasts longer."""
        row = {"user_name": user, "client": client, "expires_at": expires_at, "sealed": sealed}

        def work(cursor: Cursor) -> None:
            cursor.lock("person", user)
            cursor.run(_DELETE_OUTLASTED, user=user, program=client, until=expires_at)
            cursor.insert_new(_INSERT_ACCESS_TOKEN, [row])

        await self._database.write(work)


def _this(connection: StoredConnection) -> dict[str, str]:
    return {"key": connection.binding, "user": connection.user_name, "connection": connection.id}
