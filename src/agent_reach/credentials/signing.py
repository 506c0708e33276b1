"""Puts values in a request's headers and query, and signs it."""

import base64
import hmac
import os
import time
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import unquote_plus

from yarl import URL

from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.credentials.schemes import Hmac, TokenPlacement
from agent_reach.web.client import WebRequest
from agent_reach.web.encoding import query_string


def basic(username: str, password: str) -> str:
    """The value of an Authorization header."""
    return f"Basic {base64.b64encode(f'{username}:{password}'.encode()).decode()}"


def with_query(url: URL, values: Mapping[str, Any], dropped: Collection[str] = ()) -> URL:
    """`values` replace the parameters of the same name. The others keep their bytes and their order."""
    if not (values or dropped):
        return url
    address, _, existing = str(url).partition("?")
    gone = {*values, *dropped}
    kept = [pair for pair in existing.split("&") if unquote_plus(pair.partition("=")[0]) not in gone]
    query = "&".join(filter(None, [*kept, query_string(values)]))
    return URL(f"{address}?{query}" if query else address, encoded=True)


def put(send: TokenPlacement, request: WebRequest, scope: dict[str, Any], say: Translator) -> None:
    """Raises ValueError."""
    for name, template in send.headers.items():
        request.headers.popall(name, None)
        if (value := template.render(scope)) is not None:
            if not (text := as_text(value)).isprintable():
                raise ValueError(say("credential_header", name=name))
            request.headers[name] = text
    request.url = with_query(request.url, {name: template.render(scope) for name, template in send.query.items()})


def sign(settings: Hmac, request: WebRequest, scope: dict[str, Any], say: Translator) -> None:
    """Signs the path, the query and the body as they go on the wire. Raises ValueError."""
    request.url = with_query(request.url, {}, settings.send.query)  # a redirect may carry the last signature
    now = time.time()
    scope = {
        **scope,
        "method": request.method,
        "path": request.url.raw_path,
        "query": request.url.raw_query_string,
        "body": (request.body or b"").decode(errors="surrogateescape"),
        "timestamp": int(now),
        "timestamp_ms": int(now * 1000),
        "nonce": os.urandom(16).hex(),
    }
    message = settings.message.text(scope).encode(errors="surrogateescape")
    digest = hmac.digest(settings.secret.encode(), message, settings.algorithm)
    scope["signature"] = digest.hex() if settings.encoding == "hex" else base64.b64encode(digest).decode()
    put(settings.send, request, scope, say)
