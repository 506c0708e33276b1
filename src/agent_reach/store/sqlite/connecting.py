"""Opens a connection to a SQLite store."""

import sqlite3
import time
from pathlib import Path

LOCK_WAIT_S = 5
#: For each connection. The system has the file in its cache too.
CACHE_KIB = 512


def connect(path: Path) -> sqlite3.Connection:
    """It commits each statement by itself; transactions are begun by hand."""
    connection = sqlite3.connect(path, LOCK_WAIT_S, isolation_level=None, check_same_thread=False)
    try:
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute(f"PRAGMA cache_size=-{CACHE_KIB}")
        connection.execute(f"PRAGMA journal_size_limit={64 << 20}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            # The switch to WAL ignores the busy timeout when two processes make it together.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
