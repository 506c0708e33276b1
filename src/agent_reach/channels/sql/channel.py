"""The channel's keys, and the pools that its tools share."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import model_validator

from agent_reach.arguments.names import ArgumentNames
from agent_reach.channels.base import Channel, Context, Keys, Sender
from agent_reach.channels.sql.address import address
from agent_reach.channels.sql.database import SqlDatabase
from agent_reach.channels.sql.declared import DeclaredQuery
from agent_reach.channels.sql.pool import SqlPool
from agent_reach.channels.sql.senders import DeclaredQuerySender, ModelQuerySender
from agent_reach.channels.sql.tables import listed
from agent_reach.core.errors import ConfigError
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
        database = SqlDatabase(where, self._pools.setdefault((context.folder, keys.url), SqlPool(where.connect)), say)
        if not (name := keys.query_arg):
            query = DeclaredQuery(keys.query or "", where.dialect, say)
            _require_arguments(tool, "query", query.parameters)
            return DeclaredQuerySender(tool, database, query, keys.max_rows, say)
        _require_arguments(tool, "query_arg", [name])
        tables = {listed(each, where.dialect): each for each in keys.tables}
        return ModelQuerySender(database, name, tables, keys.max_rows, say)

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))


def _require_arguments(tool: Tool, key: str, wanted: Iterable[str]) -> None:
    names = ArgumentNames(tool)
    for name in sorted(wanted):
        if mistake := names.mistake_in(key, (name,)):
            raise ConfigError.of(mistake)
