"""A tool with a declared query, and a tool whose query the model writes."""

import asyncio
import logging
import re
import time
from contextlib import suppress
from functools import lru_cache

from agent_reach.channels.base import Request, Sender
from agent_reach.channels.sql.connection import (
    DatabaseError,
    ForbiddenReference,
    Statement,
    Table,
    TableLayout,
    TransactionSpec,
)
from agent_reach.channels.sql.database import SqlDatabase
from agent_reach.channels.sql.declared import DeclaredQuery, LayoutNeeded
from agent_reach.channels.sql.guard import QueryGuard
from agent_reach.channels.sql.rows import ResultRows
from agent_reach.core.messages import Translator
from agent_reach.core.reply import MAX_REPLY, BadArgument, NotSent, Refused, Reply
from agent_reach.core.text import cut
from agent_reach.core.tool import Tool

log = logging.getLogger("agent_reach")

STUDY_S = 5
RETRY_S = 3
REFRESH_S = 60
MAX_ABOUT = 12_000
_PRODUCTS = {"sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL"}


class DeclaredQuerySender(Sender):
    """Runs the query that a tool declares, with the call's arguments as its parameters."""

    def __init__(self, tool: Tool, database: SqlDatabase, query: DeclaredQuery, max_rows: int, say: Translator) -> None:
        self._database = database
        self._query = query
        self._max_rows = max_rows
        self._say = say
        self.risk = "read" if query.only_selects else "write"
        self._writes = (tool.risk if "risk" in tool.model_fields_set else self.risk) != "read"
        self.sends = query.parameters

    def check(self, request: Request) -> None:
        with suppress(LayoutNeeded):  # the rest is checked just before sending
            self._query.statement(request, {}, writes=self._writes)

    async def send(self, request: Request) -> Reply:
        deadline = time.monotonic() + request.connect_timeout
        statement = await self._statement(request, deadline)
        rows = ResultRows(self._max_rows)
        if not self._writes:
            await self._database.read(statement, rows, request)
            return _as_reply(rows, self._say)
        await self._database.write(statement, self._query.words, rows, request, deadline)
        if rows.names is None:
            return Reply({"row_count": rows.count})
        counted = (self._say("sql_count", count=rows.count),) if rows.partial and not self._query.only_selects else ()
        return Reply(rows.kept, rows.size, partial=rows.partial, warnings=counted)

    async def _statement(self, request: Request, deadline: float) -> Statement:
        layouts: dict[Table, TableLayout] = {}
        while True:
            try:
                return self._query.statement(request, layouts, writes=self._writes)
            except LayoutNeeded as need:
                layouts[need.table] = await self._database.layout(need.table, deadline)


class ModelQuerySender(Sender):
    """Runs a read-only query that the model wrote, and describes the allowed tables to the model."""

    risk = "read"

    def __init__(
        self, database: SqlDatabase, argument: str, tables: dict[Table, str], max_rows: int, say: Translator
    ) -> None:
        """`tables` gives each one's name as it was declared."""
        self._database = database
        self._argument = argument
        self._tables = tables
        self._max_rows = max_rows
        self._say = say
        self.sends = frozenset([argument])
        self._guarded = lru_cache(32)(QueryGuard(database.dialect, frozenset(tables), say).statement)
        self._study_at = 0.0
        self._missing = set[str]()
        self._set_description(list(tables.values()))

    def check(self, request: Request) -> None:
        self._statement(request)

    async def send(self, request: Request) -> Reply:
        rows = ResultRows(self._max_rows)
        try:
            await self._database.read(self._statement(request), rows, request)
        except ForbiddenReference as error:
            raise self._refusal(error) from None
        return _as_reply(rows, self._say)

    async def study(self) -> None:
        if time.monotonic() < self._study_at:
            return
        try:
            async with (
                asyncio.timeout(STUDY_S),
                self._database.transaction(TransactionSpec(False, time.monotonic() + STUDY_S)) as borrowed,
            ):
                found = {
                    name: await borrowed.run_step(borrowed.connection.columns(each))
                    for each, name in self._tables.items()
                }
        except (NotSent, DatabaseError, TimeoutError):
            self._study_at = time.monotonic() + RETRY_S
            return
        missing = {name for name, columns in found.items() if not columns}
        for name in sorted(missing - self._missing):
            log.warning('tables: the database has no table named "%s"', name)
        self._study_at = time.monotonic() + (RETRY_S if missing else REFRESH_S)
        self._missing = missing
        self._set_description([self._outline(name, columns) for name, columns in found.items()])

    def _outline(self, table: str, columns: list[tuple[str, str, str | None]]) -> str:
        quote = "`" if self._database.dialect == "mysql" else '"'
        bare = r"[^\W\dA-Z][^\WA-Z]*" if self._database.dialect == "postgres" else r"[^\W\d]\w*"
        described = []
        for name, kind, comment in columns:
            name = name if re.fullmatch(bare, name) else f"{quote}{name.replace(quote, quote * 2)}{quote}"
            described.append(" ".join(f"{name} {kind} {f'/* {cut(comment, 100)} */' if comment else ''}".split()))
        return f"{table}({', '.join(described)})" if described else table

    def _set_description(self, lines: list[str]) -> None:
        share = max(MAX_ABOUT // len(lines), 200) if sum(map(len, lines)) > MAX_ABOUT else MAX_ABOUT
        head = self._say("sql_about", name=self._argument, product=_PRODUCTS[self._database.dialect])
        self.about = "\n".join([head, *(cut(line, share) for line in lines)])

    def _statement(self, request: Request) -> Statement:
        text = request.args.get(self._argument)
        if not isinstance(text, str):
            raise BadArgument(self._say("sql_not_text", name=self._argument))
        try:
            return self._guarded(text)
        except ForbiddenReference as error:
            raise self._refusal(error) from None

    def _refusal(self, error: ForbiddenReference) -> BadArgument:
        tables = self._say("comma").join(self._tables.values())
        return BadArgument(self._say(f"sql_{error.kind}", name=cut(error.name, 100), tables=tables))


def _as_reply(rows: ResultRows, say: Translator) -> Reply:
    if rows.partial and not rows.kept:
        raise Refused("too_large", say("too_large", limit=MAX_REPLY >> 20))
    return Reply(rows.kept, rows.size, partial=rows.partial)
