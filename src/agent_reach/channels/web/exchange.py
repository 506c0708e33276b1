"""One tool's HTTP exchange: its credential, its redirects, and what each status proves."""

import asyncio
import base64
import time
from dataclasses import replace

from yarl import URL

from agent_reach.channels.base import Context, Keys, Request
from agent_reach.channels.web.client import WebRequest, WebResponse
from agent_reach.channels.web.endpoint import Endpoint
from agent_reach.channels.web.replies import read_reply
from agent_reach.config.credentials import HeaderName
from agent_reach.core.model import Many, Name
from agent_reach.core.reply import Failure, Refused, Reply, Unanswered

MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)


class WebKeys(Keys):
    """The keys of every channel that runs over HTTP."""

    endpoint: str
    credential: Name | None = None
    not_applied: Many[int] = ()
    idempotency_header: HeaderName | None = None


class Exchange:
    def __init__(self, keys: WebKeys, endpoint: Endpoint, context: Context, *, writes: bool) -> None:
        self._keys, self._context, self._writes = keys, context, writes
        self._credential = context.credential(keys.credential)
        self.advice = self._credential.vet(endpoint.origin, context.trusted) if self._credential else ()
        self._login = endpoint.login and base64.b64encode(":".join(endpoint.login).encode()).decode()
        if self._login and endpoint.login:
            context.secrets.add(self._login)
            context.secrets.add(endpoint.login[1] or endpoint.login[0])  # with no password, the name is the key

    async def send(self, message: WebRequest, request: Request) -> WebResponse:
        """The last response. Only a read follows redirects, and only within its origin; a write goes out once."""
        if request.traceparent:
            message.headers["traceparent"] = request.traceparent
        if self._keys.idempotency_header:
            message.headers[self._keys.idempotency_header] = request.action_id
        if self._login:
            message.headers["Authorization"] = f"Basic {self._login}"
        deadline = asyncio.get_running_loop().time() + request.timeout * 0.97
        response = await self._hop(message, request, deadline)
        for _ in range(0 if self._writes else MAX_REDIRECTS):
            target = _target(message, response)
            if target is None:
                break
            plain_get = response.status == 303 or (response.status < 303 and message.method == "POST")
            message = (
                replace(message, url=target, method="GET", body=None) if plain_get else replace(message, url=target)
            )
            response = await self._hop(message, request, deadline)
        if self._writes and response.status == 303 and (target := _target(message, response)):
            # "See other" says that the write is done, and where its result can be read.
            try:
                async with asyncio.timeout_at(deadline):
                    result = await self._hop(replace(message, url=target, method="GET", body=None), request, deadline)
            except (Failure, TimeoutError):
                return response
            return result if 200 <= result.status < 300 else response
        return response

    async def judge(self, response: WebResponse) -> Reply:
        """The reply if the status is a good one; otherwise raises what the status proves."""
        say, status = self._context.say, response.status
        good = 200 <= status < 300
        if good and response.problem is None:
            return await read_reply(response, say)
        if good and response.problem and not self._writes:
            raise response.problem
        moved = say("redirect", target=self._location(response)) if status in _REDIRECTS else None
        if self._writes and (good or status == 303) and status not in self._keys.not_applied:
            why = response.problem.message if response.problem else moved
            return Reply(warnings=(say("unreadable", why=why),), unreadable=True)
        pause = response.headers.get("Retry-After", "")
        refused = 400 <= status < 500 or status in self._keys.not_applied
        raise (Refused if refused else Unanswered)(
            str(status),
            f"HTTP {status}{say('comma') + moved if moved else ''}",
            transient=status >= 500,
            busy=status == 429,
            expired=status == 401,
            retry_after=int(pause) if pause.isascii() and pause.isdigit() and len(pause) < 9 else None,
            data=None if moved else (await read_reply(response, say)).data,
        )

    async def renew(self, refused: Request) -> bool:
        """What a sender's own `renew` returns."""
        return self._credential is not None and await self._credential.renew(refused.caller, refused.token)

    def _location(self, response: WebResponse) -> str:
        """Scrubbed before it is cut, since half a secret would not be recognised."""
        location = response.headers.get("Location", "").encode(errors="replace").decode()
        return self._context.secrets.text(location).partition("?")[0][:200]

    async def _hop(self, message: WebRequest, request: Request, deadline: float) -> WebResponse:
        context, to_connect = self._context, request.connect_timeout
        if self._credential:
            began = time.monotonic()
            # A write that went out at the last moment would end as `unknown`, so it keeps half of its time.
            wait_s = to_connect / 2 if self._writes else to_connect
            request.token = await self._credential.apply(message, request.caller, wait_s=wait_s, scope=request.scope)
            to_connect = max(to_connect - (time.monotonic() - began), 0.001)
        return await context.web.send(message, context.say, connect_timeout=to_connect, deadline=deadline)


def _target(message: WebRequest, response: WebResponse) -> URL | None:
    """Where a redirect leads, if that is within the same origin."""
    if response.status not in _REDIRECTS or "Location" not in response.headers:
        return None
    try:
        target, here = message.url.join(URL(response.headers["Location"])), message.url
        same = (target.scheme, target.host, target.port) == (here.scheme, here.host, here.port)
        return target.with_user(None).with_fragment(None) if same else None
    except ValueError:
        return None
