"""Settings of the HTTP server."""

from functools import cached_property

from pydantic import field_validator
from yarl import URL

from agent_reach.core.model import HttpUrl, Many, Model


class ServerSettings(Model):
    """The `server` key: where people reach the gateway, and which web pages may."""

    #: Links and redirects start here. A request's own `Host` is never used for them, since its sender chooses that.
    public_url: HttpUrl | None = None
    #: Web origins, besides the server's own, whose pages may reach `/mcp` and the routes for chat front ends.
    allowed_origins: Many[HttpUrl] = ()

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, text: str) -> str:
        url = URL(text)
        if url.path != "/" or url.query_string or url.fragment or url.user:
            raise ValueError("must be a scheme and a host with no path, such as https://reach.example")
        return str(url.origin())

    @cached_property
    def origins(self) -> frozenset[str]:
        """The origins that may reach `/mcp`, as a browser spells them: lower case, punycode, and no default port."""
        return frozenset(_as_sent(each) for each in (*self.allowed_origins, self.public_url) if each)

    def page_of_call(self, action_id: str) -> str | None:
        return self.public_url and f"{self.public_url}{path_of_call(action_id)}"


def path_of_call(action_id: str) -> str:
    return f"/console/call?id={action_id}"


def _as_sent(origin: str) -> str:
    """Text with a path is no origin, and stays one that matches nothing."""
    try:
        return str(URL(origin)).rstrip("/").lower()
    except ValueError:
        return origin
