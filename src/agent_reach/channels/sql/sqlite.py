"""SQLite, with a thread for each connection."""

import asyncio
import re
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from agent_reach.channels.sql import lexer
from agent_reach.channels.sql.authorizer import authorize
from agent_reach.channels.sql.connection import (
    DatabaseError,
    SqlConnection,
    Statement,
    Table,
    TableLayout,
    TransactionSpec,
)
from agent_reach.channels.sql.rows import ResultRows
from agent_reach.core.reply import MAX_REPLY

T = TypeVar("T")

_TRANSIENT = {"SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_CANTOPEN"}
_STATEMENT = {"SQLITE_ERROR", "SQLITE_AUTH", "SQLITE_TOOBIG", "SQLITE_MISMATCH", "SQLITE_RANGE"}
#: So that a wait for a lock ends in SQLite's own refusal, just before the caller gives up.
_MARGIN_MS = 50
_LAYOUT = "SELECT name, type, dflt_value FROM pragma_table_info(?)"
_DEFINITION = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE"
_KEYWORD_VALUES = {"null", "true", "false", "current_date", "current_time", "current_timestamp"}


class SqliteConnection(SqlConnection):
    """A connection to a SQLite file. Its blocking calls run in a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._opened: sqlite3.Connection | None = None
        self._stopped = False

    async def open(self, *, writes: bool = False) -> None:
        await self._on_thread(self._open)

    async def begin(self, spec: TransactionSpec) -> None:
        self._spec = spec
        await self._on_thread(self._begin)

    async def run(self, statement: Statement, rows: ResultRows) -> None:
        await self._on_thread(self._run, statement, rows)

    async def columns(self, table: Table) -> list[tuple[str, str, str | None]]:
        query = "SELECT name, type, NULL FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        return await self._on_thread(lambda: self._execute(query, table[-1]).fetchall())

    async def layout(self, table: Table) -> TableLayout:
        return await self._on_thread(self._layout, table[-1])

    async def commit(self) -> None:
        try:
            await self._on_thread(self._execute, "COMMIT")
        except DatabaseError as error:
            if error.code.startswith("SQLITE_IOERR"):  # the disk may have taken it
                error.kind = "lost"
            raise

    async def rollback(self) -> None:
        await self._on_thread(self._db.rollback)

    async def interrupt(self) -> None:
        self._stopped = True  # for a statement that has not quite begun, which `interrupt` would miss
        self._db.interrupt()

    async def close(self) -> None:
        await self._on_thread(self._close)
        self._thread.shutdown(wait=False)

    async def _on_thread(self, work: Callable[..., T], *args: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *args)
        except OSError as error:
            raise DatabaseError("transient", "SQLITE_CANTOPEN", f"{self._path.name}: {error.strerror}") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
            family = "_".join(code.split("_")[:2])
            if family in _TRANSIENT:
                raise DatabaseError("transient", code, str(error)) from None
            raise DatabaseError("statement" if family in _STATEMENT else "other", code, str(error)) from None

    def _open(self) -> None:
        self._inode = self._path.stat().st_ino
        # `rw` never creates the file. A cached statement would not be shown to the authorizer again.
        uri = f"{self._path.as_uri()}?mode=rw"
        self._db = sqlite3.connect(uri, uri=True, isolation_level=None, cached_statements=0)
        self._opened = self._db
        self._db.text_factory = lambda data: data.decode(errors="replace")
        self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_REPLY)
        self._db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self._db.set_progress_handler(lambda: self._stopped, 100_000)
        self._db.execute("PRAGMA foreign_keys = ON")

    def _close(self) -> None:
        if self._opened:
            self._opened.close()

    def _begin(self) -> None:
        if self._path.stat().st_ino != self._inode:
            raise DatabaseError("lost", "SQLITE_CANTOPEN", "the file was replaced")
        self._db.execute(f"PRAGMA query_only = {int(not self._spec.writes)}")
        self._db.execute("BEGIN")

    def _execute(self, text: str, *values: Any) -> sqlite3.Cursor:
        self._wait_for_locks()
        return self._db.execute(text, values)

    def _wait_for_locks(self) -> None:
        self._db.execute(f"PRAGMA busy_timeout = {max(self._spec.left_ms - _MARGIN_MS, 0)}")

    def _layout(self, table: str) -> TableLayout:
        columns = self._execute(_LAYOUT, table).fetchall()
        (definition,) = self._execute(_DEFINITION, table).fetchone() or ("",)
        words = " ".join(each.key for each in lexer.code(lexer.statement(definition, "sqlite")))
        return TableLayout(
            {lexer.fold(name): _default(default) for name, _, default in columns},
            {lexer.fold(name): _affinity(kind) for name, kind, _ in columns},
            replaces=bool(re.search(r"(?<!null) on conflict replace", words)),
        )

    def _run(self, statement: Statement, rows: ResultRows) -> None:
        text, spellings = _with_backticks(statement.text)
        if statement.references:
            self._wait_for_locks()
            authorize(self._db, text, statement.references)
        before = self._db.total_changes
        cursor = self._execute(text, *(statement.values or ()))
        try:
            if cursor.description:
                rows.start(_as_written(column[0], spellings) for column in cursor.description)
            for row in cursor:
                if not rows.add(row) and not self._spec.writes:
                    break
        finally:
            cursor.close()
        if self._db.total_changes != before:  # the driver's own count misses a write that starts with WITH
            rows.count = self._db.execute("SELECT changes()").fetchone()[0]


def _with_backticks(text: str) -> tuple[str, dict[str, str]]:
    """SQLite reads "qyt" as a string if there is no such column, but never `qyt`. Gives each name's old spelling too.

    Turning that off for the connection would also break the views and triggers that rely on it.
    """
    if '"' not in text:
        return text, {}
    parts = [""]
    spellings = {}
    for token in lexer.statement(text, "sqlite"):
        part = token.text
        if token.kind == "quoted" and part[0] == '"':
            part = lexer.quoted(lexer.name_of(token), "sqlite")
            spellings[part] = token.text
        parts.append(f" {part}" if part[0] == "`" and parts[-1].endswith("`") else part)
    return "".join(parts), spellings


def _as_written(name: str, spellings: dict[str, str]) -> str:
    """A result column with no alias is named by the text of its expression."""
    return re.sub(r"`(?:[^`]|``)*`", lambda found: spellings.get(found[0], found[0]), name)


def _default(text: str | None) -> str:
    """A column's default as an expression. In a table's definition, a lone name stands for a string."""
    code = lexer.code(lexer.statement(text or "NULL", "sqlite"))
    if len(code) == 1 and code[0].kind in ("word", "quoted") and code[0].key not in _KEYWORD_VALUES:
        return "'{}'".format(lexer.name_of(code[0]).replace("'", "''"))
    return f"({text or 'NULL'}\n)"  # it may end in a comment


def _affinity(declared: str) -> str:
    """By the rules of https://sqlite.org/datatype3.html, in their order."""
    name = declared.lower()
    if "int" not in name and re.search("char|clob|text", name):
        return "text"
    return "any" if name in ("", "any") or ("blob" in name and "int" not in name) else "number"
