"""Which web pages may call `/mcp` and the chat routes, and the CORS headers that let them read the answers."""

from agent_reach.config.server import ServerSettings
from agent_reach.doors.asgi import Headers, Message, Send

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_METHODS = b"GET, POST, DELETE"
#: A browser hides any other header from the page, but for a few such as `Content-Type`.
_EXPOSED = b"Mcp-Session-Id, Mcp-Protocol-Version, WWW-Authenticate, Retry-After"
_PREFLIGHT_SECONDS = b"600"


def is_allowed(server: ServerSettings, headers: Headers) -> bool:
    """Whether the request's `Origin` is allowed.

    A matching Host proves nothing unless it is loopback: a page can point its own name at this server.
    """
    origin = headers[b"origin"].decode("latin-1")
    host = headers.get(b"host", b"").decode("latin-1")
    is_loopback = host in _LOOPBACK or host.rpartition(":")[0] in _LOOPBACK
    is_own = is_loopback and origin.partition("://")[2] == host
    return is_own or origin.lower() in server.origins


def is_preflight(scope: Message, headers: Headers) -> bool:
    return scope["method"] == "OPTIONS" and b"access-control-request-method" in headers


async def answer_preflight(headers: Headers, send: Send) -> None:
    """Allows whichever headers the page asks for, since a tool's schema names its own `Mcp-Param-*`."""
    allowed = [
        (b"access-control-allow-methods", _METHODS),
        (b"access-control-max-age", _PREFLIGHT_SECONDS),
        (b"vary", b"Access-Control-Request-Headers"),
    ]
    if asked := headers.get(b"access-control-request-headers"):
        allowed.append((b"access-control-allow-headers", asked))
    if b"access-control-request-private-network" in headers:  # a public page, and a gateway on a private network
        allowed.append((b"access-control-allow-private-network", b"true"))
    await send({"type": "http.response.start", "status": 204, "headers": allowed})
    await send({"type": "http.response.body", "body": b""})


def readable_by(origin: bytes, send: Send) -> Send:
    """Adds the headers that let this origin read the response. These routes take no cookies, so none are allowed."""
    added = [
        (b"access-control-allow-origin", origin),
        (b"access-control-expose-headers", _EXPOSED),
        (b"vary", b"Origin"),
    ]

    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), *added]}
        await send(message)

    return send_with_headers
