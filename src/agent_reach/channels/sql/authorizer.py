"""Checks a model's query with SQLite's own authorizer, which does not depend on our parsing of it."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress

from agent_reach.channels.sql.connection import ForbiddenReference, QueryReferences
from agent_reach.channels.sql.lexer import fold

_HARMLESS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_TABLE_FUNCTIONS = {"json_each", "json_tree"}


def authorize(db: sqlite3.Connection, text: str, references: QueryReferences) -> None:
    """Compiles the statement, and raises unless it only reads the allowed tables and what their views are made of."""
    for table in references.requalified:
        if table[:-1] not in ((), ("main",)):
            raise ForbiddenReference("table", ".".join(table))
    real = {fold(name) for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")}
    allowed = {table[-1] for table in references.allowed} | (_TABLE_FUNCTIONS - real)
    underlying = _underlying_tables(db, allowed)
    refused: list[str] = []

    def judge(action: int, name: str | None, column: str | None, _: str | None, view: str | None) -> int:
        if action != sqlite3.SQLITE_READ:
            return sqlite3.SQLITE_OK if action in _HARMLESS else sqlite3.SQLITE_DENY
        table = fold(name or "")
        # A table whose rows are only counted comes with no column and no view. So does a CTE.
        is_cte = not column and table not in real and not table.startswith(("sqlite_", "pragma_", "dbstat"))
        if table in allowed or is_cte or (table in underlying and (view or not column)):
            return sqlite3.SQLITE_OK
        refused.append(table)
        return sqlite3.SQLITE_DENY

    try:
        _compile(db, text, judge)
    except sqlite3.DatabaseError:
        if refused:
            raise ForbiddenReference("table", refused[0]) from None
        raise


def _underlying_tables(db: sqlite3.Connection, tables: set[str]) -> set[str]:
    """The tables that these views read. It also connects virtual tables, which run their own statements to do so."""
    found = set()

    def note(action: int, name: str | None, _: str | None, __: str | None, view: str | None) -> int:
        if action == sqlite3.SQLITE_READ and view:
            found.add(fold(name or ""))
        return sqlite3.SQLITE_OK

    for table in tables:
        with suppress(sqlite3.OperationalError):  # a listed table may be missing
            _compile(db, 'SELECT * FROM "{}"'.format(table.replace('"', '""')), note)
    return found


def _compile(db: sqlite3.Connection, text: str, authorizer: Callable[..., int]) -> None:
    db.set_authorizer(authorizer)
    try:
        db.execute(f"EXPLAIN {text}").close()
    finally:
        db.set_authorizer(None)
