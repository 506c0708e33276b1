"""Settings of the HTTP server."""

from agent_reach.core.model import HttpUrl, Many, Model


class ServerSettings(Model):
    """The `server` key, which holds what only the HTTP door needs."""

    #: Web origins, besides the server's own on loopback, whose pages may reach `/mcp`.
    allowed_origins: Many[HttpUrl] = ()
