from contextlib import contextmanager
from functools import partial

from support.databases import shop
from support.faults import Networked


@contextmanager
def insert(kind, folder):
    """What makes a write happen is its COMMIT."""
    with shop(kind, folder) as db:
        yield Networked(
            db.port,
            lambda port: {"channel": "sql", "url": db.at(port), "query": "insert into stock values (:text, 0)"},
            is_request=lambda data: b"COMMIT" in data,
        )


CASES = {f"sql-{kind}": partial(insert, kind) for kind in ("postgresql", "mysql")}
