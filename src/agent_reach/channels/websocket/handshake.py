"""The opening of a websocket, which tools and subscriptions share."""

import asyncio
import re
from collections.abc import Callable, Collection
from typing import Any

import aiohttp

from agent_reach.channels.base import Context, Keys
from agent_reach.channels.shared.endpoint import Endpoint
from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import as_text, dumps
from agent_reach.core.model import Name, Tmpl
from agent_reach.core.reply import NotSent, Refused, Unanswered
from agent_reach.core.templates import Template
from agent_reach.credentials.signing import basic
from agent_reach.web.client import WebRequest
from agent_reach.web.headers import retry_after

_JSON_TEXT = re.compile(r'\s*(\[|\{\s*")')


class HandshakeKeys(Keys):
    """The keys that say where to connect, as whom, and what to send first."""

    endpoint: str
    credential: Name | None = None
    send: Tmpl | None = None


class Handshake:
    """An endpoint with its login and its credential, which opens connections."""

    def __init__(self, keys: HandshakeKeys, names: Collection[str], context: Context) -> None:
        """`names` are the arguments that may stand in the endpoint. Raises ConfigError."""
        self._context = context
        self.endpoint = Endpoint(keys.endpoint, names, context.say, ("ws", "wss"))
        self.credential = context.credential(keys.credential)
        self.advice = self.credential.vet(self.endpoint.origin, context.trusted) if self.credential else ()
        if login := self.endpoint.login:
            context.secrets.add(basic(*login).removeprefix("Basic "))
            context.secrets.add(login[1] or login[0])

    async def authenticate(
        self, opening: WebRequest, caller: Caller, wait_s: float, scope: Callable[[], dict[str, Any]] | None = None
    ) -> str | None:
        """Gives the token that `renew` may replace. Raises NotSent."""
        if self.endpoint.login:
            opening.headers["Authorization"] = basic(*self.endpoint.login)
        if self.credential is None:
            return None
        return await self.credential.apply(opening, caller, wait_s=wait_s, scope=scope)

    async def renew(self, caller: Caller, token: str | None) -> bool:
        return self.credential is not None and await self.credential.renew(caller, token)

    async def connect(
        self, opening: WebRequest, deadline: float | None = None, *, silent: bool = False
    ) -> aiohttp.ClientWebSocketResponse:
        """With nothing to send, the handshake is the request. Otherwise its failure leaves the message unsent."""
        say = self._context.say
        host = opening.url.host_port_subcomponent
        in_doubt = Unanswered if silent else NotSent
        try:
            async with asyncio.timeout_at(deadline):
                return await self._context.web.upgrade(opening)
        except aiohttp.ClientSSLError:
            raise NotSent("tls", say("untrusted", host=host)) from None
        except aiohttp.WSServerHandshakeError as error:
            status = error.status
            raise (Refused if 300 <= status < 500 else in_doubt)(
                str(status),
                say("websocket_handshake", status=status),
                transient=status >= 500,
                busy=status == 429,
                expired=status == 401,
                retry_after=retry_after(error.headers or {}),
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            failure = NotSent if isinstance(error, aiohttp.ClientConnectorError) else in_doubt
            raise failure("unreachable", say("unreachable", host=host), transient=True) from None


def message_of(template: Template, scope: dict[str, Any]) -> str:
    """The text that `send` gives. Raises ValueError."""
    if template.splices and _JSON_TEXT.match(template.source):  # a value must not end its string
        pieces = template.pieces(scope)
        return "".join(dumps(p)[1:-1] if put and isinstance(p, str) else as_text(p) for p, put in pieces)
    if (value := template.render(scope)) is None:
        raise ValueError("send gives nothing")
    return as_text(value)
