"""Settings of the HTTP server."""

from agent_reach.core.model import HttpUrl, Many, Model


class ServerSettings(Model):
    #: Web origins, besides the server's own, whose pages may reach `/mcp`.
    allowed_origins: Many[HttpUrl] = ()
