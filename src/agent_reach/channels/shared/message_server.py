"""A broker or a mail server, as a tool's `url` and `tls` name it."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import Field
from yarl import URL

from agent_reach.channels.base import Context, Keys
from agent_reach.core.errors import ConfigError
from agent_reach.credentials.settings import Tls
from agent_reach.credentials.tls import load_tls


class ServerKeys(Keys):
    """The `execution` keys that name a broker or a mail server."""

    url: str = Field(repr=False)
    tls: Tls | None = None


@dataclass(frozen=True, slots=True)
class MessageServer:
    """A validated server address with its TLS context. As text it shows no login."""

    url: URL = field(repr=False)
    host: str
    port: int
    tls: ssl.SSLContext | None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def find_server(
    keys: ServerKeys, context: Context, *, plain: Mapping[str, int], secure: Mapping[str, int]
) -> MessageServer:
    """`plain` and `secure` give each scheme's usual port. The second are those that use TLS."""
    ports = {**plain, **secure}
    try:
        url = URL(keys.url.strip())
        host = url.raw_host
        port = url.explicit_port
    except ValueError:
        raise ConfigError("url: is not a valid URL; percent-encode any / ? or # in its password") from None
    if url.scheme not in ports or not host:
        raise ConfigError(f"url: must name a host after one of {', '.join(f'{s}://' for s in sorted(ports))}")
    if url.query_string or url.fragment:  # the libraries take file names and retries from it
        raise ConfigError("url: takes no query; percent-encode any / ? or # in its password")
    if keys.tls and not context.trusted:
        raise ConfigError("tls: a tool registered over HTTP cannot name the gateway's files")
    if keys.tls and url.scheme not in secure:
        raise ConfigError(f"tls: needs a url that starts with one of {', '.join(f'{s}://' for s in secure)}")
    context.secrets.add(url.password or url.user or "")  # with no password, the name is the key
    tls = None
    if url.scheme in secure:
        tls = load_tls(keys.tls, context.folder) if keys.tls else ssl.create_default_context()
    return MessageServer(url, host, port or ports[url.scheme], tls)
