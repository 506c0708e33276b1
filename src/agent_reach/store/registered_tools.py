"""Tools registered over HTTP, kept as they were declared."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from agent_reach.core.errors import Conflict
from agent_reach.core.ids import new_id
from agent_reach.core.jsontext import decode, dumps
from agent_reach.core.mistakes import Mistake
from agent_reach.core.tool import Tool
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import tools

_INSERT = insert_into(tools)
_DELETE = tools.delete().where(tools.c.name == param("name"), tools.c.version == param("version"))
_DELETE_ALL = tools.delete().where(tools.c.name == param("name"))
_REVISIONS = select(tools.c.revision)
_REVISION = _REVISIONS.where(tools.c.name == param("name"), tools.c.version == param("version"))
_ALL = select(tools.c.revision, tools.c.name, tools.c.version, tools.c.registered_by, tools.c.body).order_by(
    tools.c.revision
)


@dataclass(frozen=True, slots=True)
class StoredTool:
    """One version of a registered tool, as it was declared."""

    #: Changes with each save.
    revision: str
    name: str
    version: str
    registered_by: str | None
    declaration: dict[str, Any]

    @property
    def full_name(self) -> str:
        return f"{self.name}@{self.version}"


class RegisteredTools:
    """The `tools` table: the declarations of the tools that were registered over HTTP."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, tool: Tool, declaration: dict[str, Any], by: str | None, over: str | None = None) -> None:
        """Raises Conflict unless `over`, if given, is the stored revision; or is empty, and there is none."""

        def work(cursor: Cursor) -> None:
            cursor.lock("tool", tool.name)
            stored = [revision for (revision,) in cursor.all(_REVISION, name=tool.name, version=tool.version)]
            if over is not None and stored != ([over] if over else []):
                raise Conflict.of(Mistake((), "key_saved_meanwhile"))
            cursor.run(_DELETE, name=tool.name, version=tool.version)
            row = {"revision": new_id("rev"), "registered_by": by, "body": dumps(declaration)}
            cursor.run(_INSERT, name=tool.name, version=tool.version, **row)
            chain.append_event(cursor, "tool_registered", user=by, tool=tool.full_name, declaration=declaration)

        await self._database.write(work)

    async def remove(self, name: str, version: str | None, by: str | None) -> int:
        """One version, or all. Gives how many there were."""

        def work(cursor: Cursor) -> int:
            cursor.lock("tool", name)
            if count := cursor.change(_DELETE if version else _DELETE_ALL, name=name, version=version):
                chain.append_event(cursor, "tool_removed", user=by, tool=f"{name}@{version}" if version else name)
            return count

        return await self._database.write(work)

    async def revisions(self) -> set[str]:
        """The ids of the stored declarations. They change whenever any process adds or removes one."""
        return await self._database.read(lambda cursor: {revision for (revision,) in cursor.all(_REVISIONS)})

    async def all(self) -> list[StoredTool]:
        """Oldest first."""
        rows = await self._database.read(lambda cursor: cursor.all(_ALL))
        return [StoredTool(revision, name, version, by, decode(body)) for revision, name, version, by, body in rows]
