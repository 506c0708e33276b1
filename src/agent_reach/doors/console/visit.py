"""One request to the console, and the answers that it can get."""

import asyncio
import hmac
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import timestamp
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import fingerprint
from agent_reach.doors.asgi import read_body
from agent_reach.doors.console.rendering import TEMPLATES, ConsoleTranslator, link, local_time
from agent_reach.services.metrics import may_see_metrics

MAX_FIELDS = 5000
#: The query parameter that holds the key of a draft.
DRAFT = "draft"


class Page:
    """One request to the console, signed in or not: its query, form and language, and how to render a reply."""

    def __init__(self, gateway: Gateway, request: Request) -> None:
        self.gateway = gateway
        self.request = request
        self.path: str = request.scope["path"].rstrip("/")
        self.words = ConsoleTranslator(request.headers.get("accept-language", ""))
        self.public_url = gateway.snapshot.settings.server.public_url or ""
        self.query: dict[str, str] = {}
        self.form: dict[str, str] = {}
        #: The cookie from which the CSRF token is derived, and the user who holds it.
        self.cookie = ""
        self.viewer: Caller | None = None
        #: What tells that user's forms from another's, whichever sign-in they come from.
        self.author = ""
        #: The page that this request shows, or that its form stands on.
        self.page_path = self.path
        #: The key of the sentence that says that a form was not saved.
        self.unsaved: str | None = None
        self._refused_edit = gateway.watcher.refused

    async def read(self) -> None:
        scope = self.request.scope
        self.query = _fields(scope["query_string"])
        if self.query.get("refused", "") != self._refused_mark:  # a page that polls is out of date, whatever else holds
            self.query.pop("unless", None)
        posted = _fields(await read_body(dict(scope["headers"]), self.request.receive))
        self.form = {name: value.replace("\r\n", "\n") for name, value in posted.items()}

    def address(self, **more: str) -> str:
        """Where to GET this request's page."""
        query = {name: value for name, value in self.query.items() if name != DRAFT} | more
        return link(self.page_path, **query)

    @property
    def is_same_origin(self) -> bool:
        """Another port or subdomain can plant a cookie, and so know its token. The browser tells of those."""
        return self.request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")

    @property
    def has_valid_form(self) -> bool:
        is_ours = hmac.compare_digest(self.form.get("csrf", "").encode(), self.csrf.encode())
        return self.is_same_origin and bool(self.cookie) and is_ours

    @property
    def csrf(self) -> str:
        """Every form's token: a part for this sign-in, and then `author`."""
        return f"{fingerprint('csrf', self.cookie)}_{self.author}"

    @property
    def form_author(self) -> str:
        return self.form.get("csrf", "").partition("_")[2]

    @property
    def _refused_mark(self) -> str:
        return timestamp(self._refused_edit.at) if self._refused_edit else ""

    def _is_unaccepted(self, tool: str) -> bool:
        compiled = self.gateway.snapshot.registry.index.find(tool)
        return compiled is not None and compiled.is_unaccepted

    async def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        zone = self.gateway.snapshot.now().tzinfo
        viewer = self.viewer
        is_admin = viewer and viewer.is_person_with("admin")
        shared = {
            "t": self.words,
            "csrf": self.csrf,
            "author": self.author,
            "address": self.address(),
            "unsaved": self.unsaved,
            "query": self.query,
            "form": self.form,
            "me": viewer and viewer.user,
            "sees_metrics": viewer and may_see_metrics(viewer),
            "is_admin": is_admin,
            "has_connections": bool(self.gateway.connections.offered),
            "has_pins": is_admin and bool(self.gateway.snapshot.registry.live),
            "pins_waiting": self.gateway.pins.waiting if is_admin else 0,
            "is_unaccepted": self._is_unaccepted,
            "refused_at": self._refused_mark,
            "refused_why": self._refused_edit.cause if self._refused_edit and is_admin else None,
            "zone": str(zone),
            "when": partial(local_time, self.words, zone),
        }
        # A page of long arguments must not hold up calls.
        html = await asyncio.to_thread(lambda: TEMPLATES.get_template(f"{template}.html").render(shared | values))
        return HTMLResponse(html, status)


@dataclass(frozen=True, slots=True)
class Visit:
    """A request by a user who is signed in."""

    page: Page
    gateway: Gateway
    caller: Caller

    def query_value(self, name: str) -> str:
        return self.page.query.get(name, "").strip()

    @property
    def id(self) -> str:
        """Ids and names go in the query, since a browser would take some of them for parts of a path."""
        return self.page.query.get("id", "")

    def form_value(self, name: str) -> str:
        return self.page.form.get(name, "").strip()

    def yes_or_no(self, name: str) -> bool:
        """Which of two buttons was pressed."""
        if self.form_value(name) not in ("yes", "no"):
            raise BadRequest(f"{name} must be yes or no")
        return self.form_value(name) == "yes"

    def offset(self) -> int:
        if not re.fullmatch(r"[0-9]{0,9}", self.query_value("from")):
            raise BadRequest("from must be a whole number")
        return int(self.query_value("from") or 0)


Routes = dict[tuple[str, str], Callable[[Visit], Awaitable[Response]]]


def redirect(path: str, /, **query: object) -> Response:
    return Response(status_code=303, headers={"Location": link(path, **query)})


def download(name: str, media_type: str, content: bytes) -> Response:
    """A response that the browser saves and never renders, whatever its media type."""
    headers = {
        "Content-Type": quote(media_type, safe="/+"),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(content, headers=headers)


def _fields(encoded: bytes) -> dict[str, str]:
    try:
        pairs = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except ValueError:
        raise BadRequest(f"a form must be in UTF-8, with at most {MAX_FIELDS} fields") from None
    return dict(pairs)
