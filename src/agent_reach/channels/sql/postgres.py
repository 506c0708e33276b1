"""PostgreSQL, through psycopg."""

import asyncio
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.sql import Identifier

from agent_reach.channels.shared.content import json_or_text
from agent_reach.channels.sql.connection import (
    DatabaseError,
    ForbiddenReference,
    QueryReferences,
    SqlConnection,
    Statement,
    Table,
    TransactionSpec,
)
from agent_reach.channels.sql.rows import BATCH, ResultRows, timestamp

#: Types that psycopg reads into JSON's own. Any other is kept as the server's text, which is exact.
_NATIVE = {"bool", "int2", "int4", "int8", "oid", "float4", "float8", "bytea", "record"}
_READERS: dict[str, Callable[[str], Any]] = {
    "timestamp": timestamp,
    "timestamptz": timestamp,
    "timetz": lambda text: re.sub(r"[+-]\d\d$", r"\g<0>:00", text),
    "json": json_or_text,
    "jsonb": json_or_text,
}
#: The server's own limits end a transaction that a dead gateway could not. Each setting is local to the
#: transaction, so a pooler passes none on. SHOW comes before the mode is set, and so tells of the server.
_BEGIN = """SHOW transaction_read_only;
BEGIN {mode}; SET LOCAL statement_timeout = {ms}; SET LOCAL idle_in_transaction_session_timeout = {ms};
SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601"""
_COLUMNS = """SELECT attname, format_type(atttypid, atttypmod), col_description(attrelid, attnum) FROM pg_attribute
WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_SAME_TABLE = "SELECT to_regclass(%s) IN (SELECT to_regclass(name) FROM unnest(%s::text[]) name)"
#: Functions that may depend on more than their arguments, with whether each is built in. `x.f` can mean `f(x)`.
_IMPURE = """SELECT proname, pronamespace = 'pg_catalog'::regnamespace
FROM pg_proc JOIN pg_language l ON l.oid = prolang
WHERE (proname = ANY(%s::name[]) OR proname = ANY(%s::name[]) AND pronargs > 0 AND pronargs - pronargdefaults <= 1)
AND NOT (provolatile = 'i' AND (pronamespace = 'pg_catalog'::regnamespace OR lanname IN ('c', 'internal')
AND (prokind <> 'a' OR EXISTS (SELECT FROM pg_depend WHERE objid = pg_proc.oid AND deptype = 'e'))))"""
#: Those among the built-in ones that depend only on the clock, the locale or chance.
_HARMLESS = re.compile(
    r"age|now|date(_\w+)?|time(tz|zone|ofday|stamp|stamptz)?|\w+_timestamp|make_timestamptz|extract|overlaps"
    r"|to_(char|date|number|jsonb?|tsvector)|\w*to_tsquery|ts_(headline|rank\w*)|jsonb?_\w+"
    r"|(array|row)_to_(json|string)|concat(_ws)?|format|length|convert(_from|_to)?|quote_\w+|money|numeric|enum_\w+"
    r"|random(_normal)?|gen_random_uuid|uuidv\d|bernoulli|system|version|current_(database|schema)"
    r"|generate_series|xml|pg_(typeof|column_size)"
)


class PostgresConnection(SqlConnection):
    """A connection to PostgreSQL. It sets timeouts on the server, which end a transaction if the gateway dies."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._opened: psycopg.AsyncConnection[Any] | None = None

    async def open(self, *, writes: bool = False) -> None:
        with _translated():
            self._db = (await self._connect_to_primary() if writes else None) or await self._connect()
        self._opened = self._db
        for kind in self._db.adapters.types:
            if kind.name not in _NATIVE:
                self._db.adapters.register_loader(kind.oid, _LOADERS.get(kind.name, _TextLoader))

    async def begin(self, spec: TransactionSpec) -> None:
        self._writes = spec.writes
        text = _BEGIN.format(mode="" if spec.writes else "READ ONLY", ms=spec.left_ms * 10 // 9 + 1000)
        self.is_on_replica = await (await self._execute(text)).fetchone() == ("on",)

    async def run(self, statement: Statement, rows: ResultRows) -> None:
        with _translated():
            if statement.references:
                await self._check_references(statement.references)
            # The driver quotes the values. The server could not tell the type of one in `:x IS NULL` or `concat(:x)`.
            text = psycopg.AsyncClientCursor(self._db).mogrify(statement.text, statement.values)
            await (self._write if self._writes else self._read)(text, rows)

    async def columns(self, table: Table) -> list[tuple[str, str, str | None]]:
        return await (await self._execute(_COLUMNS, Identifier(*table).as_string())).fetchall()

    async def commit(self) -> None:
        await self._execute("COMMIT")

    async def rollback(self) -> None:
        await self._execute("ROLLBACK")

    async def interrupt(self) -> None:
        try:
            with _translated():
                await self._db.cancel_safe()
        finally:  # wakes a step that waits for a silent server
            with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(self._db.fileno())) as duplicate:
                duplicate.shutdown(socket.SHUT_RDWR)

    async def close(self) -> None:
        if self._opened:
            await self._opened.close()

    async def _connect(self, **options: Any) -> psycopg.AsyncConnection[Any]:
        return await psycopg.AsyncConnection.connect(
            self._url,
            autocommit=True,
            prepare_threshold=None,
            client_encoding="utf8",
            fallback_application_name="agent-reach",
            **options,
        )

    async def _connect_to_primary(self) -> psycopg.AsyncConnection[Any] | None:
        """For a URL with several hosts, of which libpq would take the first that answers, even a replica."""
        given = psycopg.conninfo.conninfo_to_dict(self._url)
        if "target_session_attrs" not in given and "," in f"{given.get('host')}{given.get('hostaddr')}":
            with suppress(psycopg.OperationalError):
                return await self._connect(target_session_attrs="read-write")
        return None

    async def _execute(self, text: str, *values: Any) -> psycopg.AsyncCursor[Any]:
        with _translated():
            return await self._db.execute(text, values or None)

    async def _read(self, text: str, rows: ResultRows) -> None:
        """Streaming takes one statement only, and cancels it when the rest of its rows are not wanted."""
        cursor = self._db.cursor()
        async with aclosing(cursor.stream(text)) as stream:  # type: ignore[type-var]
            async for row in stream:
                if rows.names is None:
                    rows.start(column.name for column in cursor.description or ())
                if not rows.add(row):
                    return
                if len(rows.kept) % BATCH == 0:
                    await asyncio.sleep(0)

    async def _write(self, text: str, rows: ResultRows) -> None:
        cursor = await self._db.execute(text)
        rows.count = max(cursor.rowcount, 0)
        if cursor.description:
            rows.start(column.name for column in cursor.description)
            while (row := await cursor.fetchone()) and rows.add(row):
                if len(rows.kept) % BATCH == 0:
                    await asyncio.sleep(0)

    async def _check_references(self, references: QueryReferences) -> None:
        allowed = [Identifier(*table).as_string() for table in references.allowed]
        for table in references.requalified:
            if await (await self._execute(_SAME_TABLE, Identifier(*table).as_string(), allowed)).fetchone() != (True,):
                raise ForbiddenReference("table", ".".join(table))
        if references.called or references.dotted:
            async for name, built_in in await self._execute(_IMPURE, list(references.called), list(references.dotted)):
                if not (built_in and _HARMLESS.fullmatch(name)):
                    raise ForbiddenReference("function", name)


class _TextLoader(Loader):
    """A psycopg loader that keeps a value as the server's text, or passes that text to `read`."""

    read: Callable[[str], Any] = str

    def load(self, data: Buffer) -> Any:
        return self.read(str(data, "utf-8"))


_LOADERS = {name: type(name, (_TextLoader,), {"read": staticmethod(read)}) for name, read in _READERS.items()}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        state = error.sqlstate or ""
        said = error.diag
        # The detail is left out, since it quotes rows that the tool may not be meant to show.
        message = " ".join("; ".join(filter(None, [said.message_primary or str(error), said.message_hint])).split())
        if not state and not isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
            raise DatabaseError("other", "driver", message) from None
        if not state or said.severity_nonlocalized != "ERROR" or state.startswith(("08", "58", "XX", "40003")):
            raise DatabaseError("lost", state or "connection_lost", message) from None
        if state.startswith(("40", "53", "55P03", "57")):
            raise DatabaseError("transient", state, message) from None
        repairable = state.startswith(("0A", "21", "22", "25006", "3F", "42", "54")) and state != "42501"
        raise DatabaseError(
            "statement" if repairable else "other", state, message, read_only=state == "25006"
        ) from None
