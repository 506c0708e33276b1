"""The channel's keys, and the pools that its tools share."""

import asyncio
from pathlib import Path
from typing import Self

from pydantic import model_validator

from agent_reach.channels.base import Channel, Context, Keys, Sender
from agent_reach.channels.sql.address import address
from agent_reach.channels.sql.database import SqlDatabase
from agent_reach.channels.sql.declared import DeclaredQuery
from agent_reach.channels.sql.pool import SqlPool
from agent_reach.channels.sql.senders import DeclaredQuerySender, ModelQuerySender
from agent_reach.channels.sql.tables import listed
from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.model import Count, Many, Name
from agent_reach.core.tool import Tool


class SqlKeys(Keys):
    """The `execution` keys of a SQL tool: a declared `query`, or a `query_arg` with its allowed `tables`."""

    url: str
    query: str | None = None
    query_arg: Name | None = None
    tables: Many[Name] = ()
    max_rows: Count = 1000

    @model_validator(mode="after")
    def _one_kind_of_query(self) -> Self:
        if (self.query is None) == (self.query_arg is None):
            raise ValueError("give either query, or query_arg and tables")
        if self.query_arg and not self.tables:
            raise ValueError("tables: is required with query_arg; list the tables that the model may read")
        if self.tables and not self.query_arg:
            raise ValueError("tables: goes only with query_arg")
        return self


class SqlChannel(Channel[SqlKeys]):
    """The channel for SQL databases. Tools with the same URL share a connection pool."""

    keys = SqlKeys

    def __init__(self) -> None:
        self._pools: dict[tuple[Path, str], SqlPool] = {}

    def bind(self, tool: Tool, keys: SqlKeys, context: Context) -> Sender:
        where = address(keys.url, context)
        say = context.say
        arguments = _arguments(tool)
        database = SqlDatabase(where, self._pools.setdefault((context.folder, keys.url), SqlPool(where.connect)), say)
        if not (name := keys.query_arg):
            query = DeclaredQuery(keys.query or "", where.dialect, arguments, say)
            return DeclaredQuerySender(tool, database, query, keys.max_rows, say)
        if arguments is not None and name not in arguments:
            raise ConfigError(f'query_arg: there is no argument named "{name}"{did_you_mean(name, arguments)}')
        tables = {listed(each, where.dialect): each for each in keys.tables}
        return ModelQuerySender(database, name, tables, keys.max_rows, say)

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))


def _arguments(tool: Tool) -> set[str] | None:
    """The names of the tool's arguments, or None if its schema allows more than it lists."""
    schema = tool.input_schema
    if "properties" not in schema or schema.get("additionalProperties"):
        return None
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "patternProperties"}:
        return None
    return {*schema["properties"], *tool.bind, *filter(None, [tool.permission.scope_arg])}
