"""An empty database of each kind, with a connection of the test's own."""

import os
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

import pytest

from support.upstream import schema
from support.waiting import need_service


@dataclass
class Db:
    kind: str
    url: str
    #: The schema that its tables are in.
    home: str
    connection: Any

    def run(self, *statements):
        """Gives the last one's rows."""
        with closing(self.connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None

    @property
    def port(self):
        return urlsplit(self.url).port

    def at(self, port):
        """Its URL through a relay, in clear text so that the relay can read it."""
        parts = urlsplit(self.url)
        query = "sslmode=disable" if self.kind == "postgresql" else ""
        return parts._replace(netloc=f"{parts.netloc.rpartition(':')[0]}:{port}", query=query).geturl()

    def sessions(self):
        """The id of each other connection to it, and the statement that it is running, if any."""
        if self.kind == "postgresql":
            return self.run(
                "select pid, case when state = 'active' then query end from pg_stat_activity where"
                " datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'"
            )
        return self.run(
            "select id, info from information_schema.processlist where db = database() and id <> connection_id()"
        )

    def tool(self, name, query, properties=None, *, keys=None, **execution):
        return {
            "name": name,
            "input_schema": schema("", **properties or {}),
            "gate": "none",
            **(keys or {}),
            "execution": {"channel": "sql", "url": self.url, "query": query, **execution},
        }

    def asking(self, *tables, **more):
        return self.tool("ask", None, {"sql": "string"}, query_arg="sql", tables=tables, **more)


@contextmanager
def sqlite(folder):
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as connection:
        yield Db("sqlite", "sqlite:///shop.db", "main", connection)


@contextmanager
def postgresql(_):
    server = os.environ.get("REACH_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
    need_service("PostgreSQL", urlsplit(server).port)
    import psycopg

    name = f"reach_test_{os.urandom(5).hex()}"
    url = urlsplit(server)._replace(path=f"/{name}").geturl()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
        try:
            with psycopg.connect(url, autocommit=True) as connection:
                yield Db("postgresql", url, "public", connection)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def mysql(_):
    server = urlsplit(os.environ.get("REACH_TEST_MYSQL", "mysql://root@127.0.0.1:3306"))
    need_service("MariaDB", server.port)
    import pymysql

    name = f"reach_test_{os.urandom(5).hex()}"
    login = {"user": server.username, "password": unquote(server.password or "")}
    with pymysql.connect(host=server.hostname, port=server.port, autocommit=True, **login) as connection:
        db = Db("mysql", server._replace(path=f"/{name}").geturl(), name, connection)
        db.run(f"CREATE DATABASE {name} CHARACTER SET utf8mb4", f"USE {name}")
        try:
            yield db
        finally:
            db.run(f"DROP DATABASE {name}")


KINDS = {"sqlite": sqlite, "postgresql": postgresql, "mysql": mysql}


@contextmanager
def shop(kind, folder):
    with KINDS[kind](folder) as db:
        db.run(
            "create table stock (sku varchar(40) primary key, qty integer)",
            "insert into stock values ('A', 1), ('B', 2), ('货', 3)",
            "create table salaries (n integer)",
            "insert into salaries values (7391)",
        )
        yield db


def on(*kinds):
    """Runs a test that takes `db` on these kinds only."""
    return pytest.mark.parametrize("db", kinds, indirect=True)
