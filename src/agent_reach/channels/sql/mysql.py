"""MySQL and MariaDB, through aiomysql."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import aiomysql
from pymysql.constants import CLIENT, FIELD_TYPE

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

#: Any other type is kept as the server's text, which is exact, or as bytes.
_READERS = {
    **dict.fromkeys([FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG], int),
    **dict.fromkeys([FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE], float),
    **dict.fromkeys([FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP], timestamp),
    FIELD_TYPE.YEAR: int,
    FIELD_TYPE.BIT: lambda data: int.from_bytes(data) if isinstance(data, bytes) else data,
    FIELD_TYPE.JSON: json_or_text,
}
#: Modes under which the server would tokenize a statement differently from the lexer.
_ODD_MODES = {"NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI", "ORACLE", "MSSQL", "DB2", "MAXDB", "POSTGRESQL"}
_TRANSACTIONAL = {"insert", "update", "delete", "replace", "with"}
_LOST = {1053, 1152, 1158, 1159, 1160, 1161, 1927, 4031}
_TRANSIENT = {1040, 1203, 1205, 1213, 1317, 1969, 3024}
#: Faults of the server or of the account. A query's other errors are of its own making.
_OTHER = {1016, 1021, 1030, 1037, 1041, 1044, 1045, 1049, 1114, 1142, 1143, 1194, 1195, 1226, 1227, 1356, 1449}
_READ_ONLY = {1792, 1836}
_PREVENTED_BY_OPTION = 1290
_SESSION = "SELECT id, host, @@sql_mode, version() FROM information_schema.processlist WHERE id = connection_id()"
_COLUMNS = """SELECT column_name, column_type, column_comment FROM information_schema.columns
WHERE table_schema = coalesce(%s, database()) AND table_name = %s ORDER BY ordinal_position"""
_WITHOUT_UNDO = """SELECT lower(table_name) FROM information_schema.tables
JOIN information_schema.engines USING (engine) WHERE transactions <> 'YES' AND lower(table_schema) IN ({})"""
#: Whatever can write to a table that a statement does not name.
_INDIRECT = """SELECT lower(table_name) FROM information_schema.views WHERE lower(table_schema) IN ({0})
UNION SELECT lower(event_object_table) FROM information_schema.triggers WHERE lower(trigger_schema) IN ({0})
UNION SELECT lower(routine_name) FROM information_schema.routines WHERE lower(routine_schema) IN ({0})"""
_NOT_ROLLED_BACK = 1196
_ROUTINES = """SELECT routine_name FROM information_schema.routines
WHERE routine_schema = database() AND routine_type = 'FUNCTION' AND routine_name IN ({})"""
_TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_name IN ({})"


class _QuietCursor(aiomysql.SSCursor):  # type: ignore[misc]
    """An unbuffered cursor that does not print the server's warnings."""

    async def _show_warnings(self, conn: Any) -> None:
        """The driver would print them, with the values that they quote."""


class MysqlConnection(SqlConnection):
    """A connection to MySQL or MariaDB, where not every write can be rolled back."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._db = aiomysql.Connection(
            **options, charset="utf8mb4", conv=_READERS, client_flag=CLIENT.FOUND_ROWS, autocommit=None
        )
        self._db.client_flag &= ~CLIENT.MULTI_STATEMENTS  # which `aiomysql.connect` always turns on
        self._undoable: dict[tuple[str, ...], Literal["yes", "no", "perhaps"]] = {}

    async def open(self, *, writes: bool = False) -> None:
        with _translated():
            await self._db.ping(reconnect=True)
        if "ssl" in self._options and not (await self._all("SHOW STATUS LIKE 'Ssl_cipher'"))[0][1]:
            raise DatabaseError("other", "tls", "the server does not offer TLS")
        [(self._id, self._host, modes, version)] = await self._all(_SESSION)
        self._is_mariadb = "MariaDB" in version
        await self._all("SET sql_mode = %s", ",".join(each for each in modes.split(",") if each not in _ODD_MODES))

    async def begin(self, spec: TransactionSpec) -> None:
        self._writes = spec.writes
        ms = spec.left_ms * 10 // 9 + 1000  # ends a statement that a dead gateway could not
        limit = f"max_statement_time = {ms / 1000}" if self._is_mariadb else f"max_execution_time = {ms}"
        await self._all(f"SET {limit}, autocommit = 0")
        # For the session, since a transaction alone would be ended by a statement such as DROP, which would then run.
        await self._all(f"SET SESSION TRANSACTION READ {'WRITE' if spec.writes else 'ONLY'}")
        self.is_on_replica = (await self._all("SELECT @@read_only"))[0][0] not in (0, "OFF")

    async def can_undo(self, words: Sequence[str]) -> bool:
        """DDL and procedures can commit by themselves, and engines such as MyISAM have no transactions."""
        key = tuple(words)
        if key not in self._undoable:
            schemas = {str(self._options.get("db")).lower(), *words}
            found = await self._among(_WITHOUT_UNDO, schemas)
            if words[0] not in _TRANSACTIONAL or any(name in words for (name,) in found):
                self._undoable[key] = "no"
            elif found and any(name in words for (name,) in await self._among(_INDIRECT, schemas)):
                self._undoable[key] = "perhaps"
            else:
                self._undoable[key] = "yes"
        return self._undoable[key] == "yes"

    async def undo(self, words: Sequence[str], error: DatabaseError) -> bool:
        """ROLLBACK warns of a change that it could not undo, also one behind a view, a trigger or a function."""
        if error.read_only and words[0] in _TRANSACTIONAL:  # refused before it began, whatever the engine
            return True
        foreseen = self._undoable.get(tuple(words), "yes")
        # After a deadlock the server has rolled back by itself, and has nothing more to warn of.
        if foreseen == "no" or (foreseen == "perhaps" and error.kind == "transient"):
            return False
        await self._all("ROLLBACK")
        return all(code != _NOT_ROLLED_BACK for _, code, _ in await self._all("SHOW WARNINGS"))

    async def run(self, statement: Statement, rows: ResultRows) -> None:
        if statement.references:
            await self._check_references(statement.references)
        with _translated():
            cursor = await self._db.cursor(_QuietCursor)
            await cursor.execute(statement.text, statement.values)
            if not cursor.description:
                rows.count = cursor.rowcount
            else:
                rows.start(column[0] for column in cursor.description)
                while row := await cursor.fetchone():
                    rows.count += 1
                    if not rows.add(row) and not self._writes:
                        self.reusable = False  # the protocol has no way to skip the other rows
                        return
                    if rows.count % BATCH == 0:
                        await asyncio.sleep(0)
            await cursor.close()

    async def columns(self, table: Table) -> list[tuple[str, str, str | None]]:
        return await self._all(_COLUMNS, *(None, *table)[-2:])

    async def commit(self) -> None:
        try:
            await self._all("COMMIT")
        except DatabaseError as error:
            if error.code != "1213" and not error.read_only:  # only these surely roll back
                error.kind = "lost"
            raise

    async def rollback(self) -> None:
        await self._all("ROLLBACK")

    async def interrupt(self) -> None:
        other = MysqlConnection(self._options)
        try:
            await other.open()
            # After a restart, or behind a balancer, the id alone could be someone else's.
            ours = "SELECT id FROM information_schema.processlist WHERE id = %s AND host = %s AND id <> connection_id()"
            if not self._db.closed and await other._all(ours, self._id, self._host):
                await other._all("KILL %s", self._id)
        finally:
            await other.close()

    async def close(self) -> None:
        self._db.close()

    async def _all(self, text: str, *values: Any) -> list[Any]:
        with _translated():
            cursor = await self._db.cursor(_QuietCursor)
            await cursor.execute(text, values or None)
            return list(await cursor.fetchall())

    async def _among(self, text: str, names: Collection[str]) -> list[Any]:
        lists = max(text.count("{0}"), 1)
        return await self._all(text.format(", ".join(["%s"] * len(names))), *[*names] * lists)

    async def _check_references(self, references: QueryReferences) -> None:
        home = self._options.get("db")
        allowed = {(home, *table)[-2:] for table in references.allowed}
        for table in references.requalified:
            if (home, *table)[-2:] not in allowed:
                raise ForbiddenReference("table", ".".join(table))
        if references.called and (found := await self._among(_ROUTINES, references.called)):
            raise ForbiddenReference("function", found[0][0])
        # MariaDB does not always see an outer CTE from inside an inner one, and would then read the table.
        shadows = tuple(name for name in references.nested_ctes if (home, name) not in allowed)
        if shadows and (found := await self._among(_TABLES, shadows)):
            raise ForbiddenReference("table", found[0][0])


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (aiomysql.MySQLError, OSError) as error:
        number = error.args[0] if isinstance(error, aiomysql.MySQLError) and error.args else None
        message = str(error.args[-1] if error.args else error)
        if not isinstance(number, int) or number in _LOST or not number or 2000 <= number < 3000:
            raise DatabaseError("lost", "connection_lost", message) from None
        if number in _TRANSIENT:
            raise DatabaseError("transient", str(number), message) from None
        read_only = number in _READ_ONLY or (number == _PREVENTED_BY_OPTION and "read-only" in message)
        kind: Literal["other", "statement"] = "other" if number in _OTHER else "statement"
        raise DatabaseError(kind, str(number), message, read_only=read_only) from None
