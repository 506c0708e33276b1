"""One tool's HTTP exchange: its credential, its redirects, and what each status proves."""

import asyncio
import base64
import time
from dataclasses import replace
from typing import Any

from yarl import URL

from agent_reach.channels.base import Context, Keys, Request
from agent_reach.channels.shared.endpoint import Endpoint
from agent_reach.core.model import Many, Name
from agent_reach.core.reply import Failure, Refused, Reply, Unanswered
from agent_reach.credentials.settings import HeaderName
from agent_reach.web.client import WebRequest, WebResponse
from agent_reach.web.encoding import names_json
from agent_reach.web.headers import REDIRECTS, kept_headers
from agent_reach.web.pages import is_page, is_sign_in_address, is_sign_in_page, tells_of_trouble
from agent_reach.web.rate_limits import rate_limit_in, wait_asked
from agent_reach.web.replies import read_reply, text_format

MAX_REDIRECTS = 5


class WebKeys(Keys):
    """The keys of every channel that runs over HTTP."""

    endpoint: str
    credential: Name | None = None
    not_applied: Many[int] = ()
    idempotency_header: HeaderName | None = None


class HttpExchange:
    """Sends a tool's HTTP requests with its credential, follows redirects, and classifies the response.

    The `http`, `soap` and JSON-RPC senders each build a request and hand it here.
    """

    def __init__(
        self, keys: WebKeys, endpoint: Endpoint, context: Context, *, writes: bool, expects_data: bool = True
    ) -> None:
        """`expects_data` says that a web page counts as a failure."""
        self._keys = keys
        self._context = context
        self._writes = writes
        self._expects_data = expects_data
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
        if response.status not in REDIRECTS:
            return response
        if not self._writes:
            return await self._follow(message, response, request, deadline)
        if response.status != 303:
            return response
        # "See other" says that the write was taken, and where its result can be read.
        try:
            async with asyncio.timeout_at(deadline):
                result = await self._follow(message, response, request, deadline)
        except (Failure, TimeoutError):
            return response
        return result if 200 <= result.status < 300 or _leads_to_sign_in(result) or result.status == 401 else response

    async def judge(self, response: WebResponse) -> Reply:
        """The reply if the status is a success. Otherwise raises Refused or Unanswered."""
        say = self._context.say
        status = response.status
        is_taken = 200 <= status < 300 or (self._writes and status == 303)
        # After a redirect, the status is not that of the request itself.
        if response.reached_by and (_leads_to_sign_in(response) or (self._writes and status == 401)):
            raise Unanswered("sign_in", say("sign_in_page"))
        if not is_taken or status in self._keys.not_applied:
            raise await self._failure(response)
        if status == 303 or is_page(response.body or b"", response.headers.get("Content-Type", "")):
            await self._check_page(response)
        if response.problem and not self._writes:
            raise response.problem
        if response.problem or status == 303:
            why = response.problem.message if response.problem else say("redirect", target=self._location(response))
            reply = Reply(warnings=(say("unreadable", why=why),), unreadable=True)
        else:
            reply = await read_reply(response, say)
        if self._writes and isinstance(reply.data, str) and is_page(response.body or b""):
            reply.warnings += (say("only_a_page"),)
        reply.response = response_metadata(response)
        if isinstance(reply.data, str) and not reply.unreadable:
            reply.response |= text_format(response)
        if self._writes and response.reached_by:
            reply.response["headers"].setdefault("location", response.reached_by.encode(errors="replace").decode())
        return reply

    async def renew(self, refused: Request) -> bool:
        """What a sender's own `renew` returns."""
        return self._credential is not None and await self._credential.renew(refused.caller, refused.token)

    async def _follow(
        self, message: WebRequest, response: WebResponse, request: Request, deadline: float
    ) -> WebResponse:
        for _ in range(MAX_REDIRECTS):
            target = _target(message, response)
            if target is None or response.status in self._keys.not_applied:
                break
            message = replace(message, url=target)
            if response.status == 303 or (response.status < 303 and message.method == "POST"):
                message = replace(message, method="GET", body=None)
            location = response.headers["Location"]
            response = await self._hop(message, request, deadline)
            response.reached_by = location
        return response

    async def _check_page(self, response: WebResponse) -> None:
        """Raises Unanswered for a sign-in or error page, which may have come before the work or after it."""
        say = self._context.say
        page = (response.body or b"", response.headers.get("Content-Type", ""))
        # A read may be meant to fetch a page that has a sign-in form.
        expects_no_form = self._writes or self._expects_data or response.reached_by is not None
        if _leads_to_sign_in(response) or (expects_no_form and is_sign_in_page(*page, response.reached_by)):
            raise Unanswered("sign_in", say("sign_in_page"))
        expects_data = self._expects_data or names_json(page[1])
        if is_page(*page) and (expects_data or (self._writes and tells_of_trouble(page[0]))):
            raise Unanswered("web_page", say("web_page"), data=(await read_reply(response, say)).data)

    async def _failure(self, response: WebResponse) -> Failure:
        say = self._context.say
        status = response.status
        moved = say("redirect", target=self._location(response)) if status in REDIRECTS else None
        refused = 400 <= status < 500 or status in self._keys.not_applied
        data = None if moved else (await read_reply(response, say)).data
        limit = rate_limit_in(data, response.headers) if 400 <= status < 500 and status != 401 else None
        return (Refused if refused else Unanswered)(
            str(status),
            f"HTTP {status}{say('comma') + moved if moved else ''}",
            transient=status >= 500,
            busy=status == 429 or limit is not None,
            expired=status == 401,
            retry_after=limit.retry_after if limit else wait_asked(data, response.headers),
            data=data,
        )

    def _location(self, response: WebResponse) -> str:
        """The redirect's target. Secrets are masked before it is cut, since half of one would not be recognised."""
        location = response.headers.get("Location", "").encode(errors="replace").decode()
        return self._context.secrets.text(location).partition("?")[0][:200]

    async def _hop(self, message: WebRequest, request: Request, deadline: float) -> WebResponse:
        context = self._context
        to_connect = request.connect_timeout
        if self._credential:
            began = time.monotonic()
            # A write that went out at the last moment would end as `unknown`, so it keeps half of its time.
            wait_s = to_connect / 2 if self._writes else to_connect
            request.token = await self._credential.apply(message, request.caller, wait_s=wait_s, scope=request.scope)
            to_connect = max(to_connect - (time.monotonic() - began), 0.001)
        if request.in_step and not self._writes:
            await asyncio.sleep(0)
        response = await context.web.send(message, context.say, connect_timeout=to_connect, deadline=deadline)
        if self._credential and request.token:
            self._credential.note(request.caller, request.token, response)
        return response


def response_metadata(response: WebResponse) -> dict[str, Any]:
    """What `Reply.response` holds."""
    return {"status": response.status, "headers": kept_headers(response.headers)}


def _leads_to_sign_in(response: WebResponse) -> bool:
    if response.status in REDIRECTS:
        return is_sign_in_address(response.headers.get("Location", ""))
    return response.status >= 400 and is_sign_in_address(response.reached_by or "")


def _target(message: WebRequest, response: WebResponse) -> URL | None:
    """Where a redirect leads, if that is within the same origin."""
    if response.status not in REDIRECTS or "Location" not in response.headers:
        return None
    try:
        target = message.url.join(URL(response.headers["Location"]))
        here = message.url
        same = (target.scheme, target.host, target.port) == (here.scheme, here.host, here.port)
        return target.with_user(None).with_fragment(None) if same else None
    except ValueError:
        return None
