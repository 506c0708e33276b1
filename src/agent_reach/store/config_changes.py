"""Records changes of the configuration in the audit chain. The `facts` table holds the state last recorded."""

from sqlalchemy import select

from agent_reach.core.jsontext import decode, dumps
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into
from agent_reach.store.database import Database
from agent_reach.store.tables import facts

_NAMED = facts.c.name == "configuration"
_LAST = select(facts.c.value).where(_NAMED)
_INSERT = insert_into(facts)


async def record_configuration(database: Database, files: list[str], tools: set[str]) -> None:
    """Adds an audit record, unless these file hashes and tool names are the ones that were last recorded."""
    current = dumps({"files": files, "tools": sorted(tools)})

    def work(cursor: Cursor) -> None:
        cursor.lock("configuration")
        last = cursor.first(_LAST)
        if last == (current,):  # another node has recorded it meanwhile
            return
        previous_tools = set(decode(last[0])["tools"] if last else ())
        added = sorted(tools - previous_tools)
        removed = sorted(previous_tools - tools)
        chain.append_event(cursor, "configuration", files=files, added=added, removed=removed)
        cursor.put(_INSERT, {"name": "configuration", "value": current})

    if await database.read(lambda cursor: cursor.first(_LAST)) != (current,):
        await database.write(work)
