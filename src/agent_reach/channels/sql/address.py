"""Parses a tool's database `url`."""

import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from agent_reach.channels.base import Context
from agent_reach.channels.sql.connection import SqlConnection
from agent_reach.channels.sql.lexer import Dialect
from agent_reach.channels.sql.sqlite import SqliteConnection
from agent_reach.core.errors import ConfigError, needing

_FORMS = "url: must be sqlite:///FILE, postgresql://HOST/DATABASE or mysql://HOST/DATABASE"
#: libpq takes a list of hosts, which `make_url` cannot read. The first one stands for all.
_OTHER_HOSTS = re.compile(r"^(postgres[\w+]*://(?:[^/@]*@)?[^/?@,]*),[^/?@]*(?=[/?]|$)")


@dataclass(frozen=True)
class SqlAddress:
    """A database's dialect, and a function that makes a connection to it."""

    dialect: Dialect
    #: For messages, so it holds no password.
    label: str
    connect: Callable[[], SqlConnection]


def address(text: str, context: Context) -> SqlAddress:
    try:
        url = make_url(_OTHER_HOSTS.sub(r"\1", text))
    except (ArgumentError, ValueError):
        raise ConfigError(_FORMS) from None
    for password in (url.password, *url.normalized_query.get("password", ())):
        context.secrets.add(password or "")
    backend = url.get_backend_name()
    label = f"{url.host or 'localhost'}{f':{url.port}' if url.port else ''}"
    if backend == "sqlite" and not url.host and url.database and url.database != ":memory:":
        if url.query:
            raise ConfigError("url: SQLite takes no options after the path")
        path = (context.folder / Path(url.database).expanduser()).absolute()
        return SqlAddress("sqlite", path.name, partial(SqliteConnection, path))
    if backend in ("postgresql", "postgres"):
        return SqlAddress("postgres", label, _postgres(f"postgresql://{text.partition('://')[2]}"))
    if backend in ("mysql", "mariadb"):
        with needing("db", "url: MySQL"):
            from agent_reach.channels.sql.mysql import MysqlConnection
        return SqlAddress("mysql", label, partial(MysqlConnection, _mysql_options(url, context.folder)))
    raise ConfigError(_FORMS)


def _postgres(url: str) -> Callable[[], SqlConnection]:
    with needing("db", "url: PostgreSQL"):
        import psycopg

        from agent_reach.channels.sql.postgres import PostgresConnection
    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # whose message may quote the password
        raise ConfigError("url: has an option that libpq does not know, or a character to percent-encode") from None
    return partial(PostgresConnection, url)


def _mysql_options(url: URL, folder: Path) -> dict[str, Any]:
    query = {name: values[-1] for name, values in url.normalized_query.items()}
    if unknown := query.keys() - {"ssl", "ssl_ca", "unix_socket", "charset"}:
        raise ConfigError(f'url: unknown option "{min(unknown)}"; MySQL takes ssl, ssl_ca and unix_socket')
    if not query.get("charset", "utf8").startswith("utf8"):
        raise ConfigError("url: leave out charset; the server converts every table's text to UTF-8")
    if query.get("ssl", "true") not in ("true", "false"):
        raise ConfigError("url: ssl must be true or false")
    options: dict[str, Any] = {
        "host": url.host or "localhost",
        "port": url.port or 3306,
        "user": url.username,
        "password": (url.password or "").encode().decode("latin-1"),  # the driver encodes it as Latin-1
        "db": url.database or None,
        "unix_socket": query.get("unix_socket"),
    }
    if query.get("ssl") == "true" or "ssl_ca" in query:
        try:
            options["ssl"] = ssl.create_default_context(cafile=folder / query["ssl_ca"] if "ssl_ca" in query else None)
        except OSError:
            raise ConfigError("url: ssl_ca must name a file of PEM certificates") from None
    return options
