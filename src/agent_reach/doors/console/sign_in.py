"""Signing in and out."""

import re
import secrets
from urllib.parse import parse_qs

from starlette.responses import Response

from agent_reach.config.oidc import SSO_CALLBACK
from agent_reach.core.errors import Forbidden
from agent_reach.doors.console.rendering import link
from agent_reach.doors.console.visit import DRAFT, Page, Routes, Visit, redirect
from agent_reach.doors.wrong_tokens import WrongTokenLog
from agent_reach.services.drafts import Drafts
from agent_reach.store.sign_ins import LIFETIME_S

PATH = "/console/sign-in"
SIGN_OUT = "/console/sign-out"
HOME = "/console"
#: The cookies' names. VISITOR ties the sign-in form to a browser that has no SIGNED_IN cookie yet.
SIGNED_IN = "reach_console"
VISITOR = "reach_visitor"
_HOST_ONLY = "__Host-"
_OWN_PAGE = re.compile(r"/console(/[a-z-]+)*(?:(?<=/connect)/[\w.~%-]+)?(\?[!-~]*)?", re.ASCII)
#: It must fit in a cookie.
MAX_WANTED = 1000


async def visit_of(page: Page) -> Visit | None:
    gateway = page.gateway
    cookie = _cookie(page, SIGNED_IN)
    caller = await gateway.authenticator.by_cookie(cookie) if cookie else None
    if caller is None:
        return None
    page.cookie = cookie
    page.viewer = caller
    page.author = await Drafts(gateway.runtime).author_tag(caller)
    return Visit(page, gateway, caller)


def ask(page: Page) -> Response:
    """Redirects to the sign-in page, and from there back to the page that was wanted."""
    query = page.request.scope["query_string"].decode()
    wanted = f"{page.page_path}?{query}" if query else page.page_path
    return redirect(PATH, next=wanted if page.request.method == "GET" and wanted != HOME else None)


async def form(page: Page, status: int = 200, problem: str | None = None, detail: str | None = None) -> Response:
    page.cookie = _cookie(page, VISITOR) or secrets.token_urlsafe(32)
    oidc = page.gateway.snapshot.directory.oidc
    # At the public address, since the provider returns there and the flow's cookie must be there too.
    sso = link(f"{page.public_url}/console/sso", next=page.query.get("next")) if oidc and oidc.client_id else None
    has_draft = DRAFT in parse_qs(page.query.get("next", "").partition("?")[2])
    response = await page.render("sign_in", status, problem=problem, detail=detail, sso=sso, has_draft=has_draft)
    is_known = page.cookie == _cookie(page, VISITOR)
    return response if is_known else _with_cookie(page, response, VISITOR, page.cookie, None)


async def sign_in(page: Page, wrong_tokens: WrongTokenLog) -> Response:
    page.cookie = _cookie(page, VISITOR)
    if not page.has_valid_form:
        return await form(page, 403, "sign_in_stale")
    authenticator = page.gateway.authenticator
    token = page.form.get("token", "").strip().encode()
    try:
        caller = await authenticator.by_own_token(token)
    except Forbidden as error:
        return await form(page, 403, "sso_refused", str(error))
    if caller is None or caller.user is None or caller.agent:
        wrong_tokens.note("the console's sign-in", page.request.scope)
        return await form(page, 403, "sign_in_agent" if caller else "sign_in_wrong")
    return await enter(page, await authenticator.sign_in(caller.user, token), page.query.get("next", ""))


async def enter(page: Page, cookie: str, wanted: str) -> Response:
    """Gives the browser its new sign-in in place of any other, and sends it on."""
    await _end_sign_ins(page)
    return _with_cookie(page, redirect(page_wanted(wanted)), SIGNED_IN, cookie, LIFETIME_S)


def page_wanted(wanted: str) -> str:
    """Only a page of the console, so that a link to sign in cannot lead elsewhere."""
    return wanted if len(wanted) <= MAX_WANTED and _OWN_PAGE.fullmatch(wanted) else HOME


async def sign_out(visit: Visit) -> Response:
    await _end_sign_ins(visit.page)
    return _with_cookie(visit.page, redirect(PATH), SIGNED_IN, "", 0)


async def _end_sign_ins(page: Page) -> None:
    """A browser may hold one under each name, and the second would show once the first has gone."""
    for name in (SIGNED_IN, _HOST_ONLY + SIGNED_IN):
        if cookie := page.request.cookies.get(name):
            await page.gateway.authenticator.sign_out(cookie)


def _cookie(page: Page, name: str) -> str:
    cookies = page.request.cookies
    return cookies.get(_HOST_ONLY + name) or cookies.get(_prefix(page) + name, "")


def _with_cookie(page: Page, response: Response, name: str, value: str, seconds: int | None) -> Response:
    """Sets a cookie. It is SameSite=Lax, so that a link in a notification opens its call."""
    headers = page.request.headers
    prefix = _prefix(page)
    # Whoever forges one of these only makes their own cookie stricter.
    signs = (headers.get("x-forwarded-proto", ""), headers.get("origin", ""))
    is_tls = (
        bool(prefix) or any(each.startswith("https") for each in signs) or "proto=https" in headers.get("forwarded", "")
    )
    path = "/" if prefix else "/console"
    response.set_cookie(prefix + name, value, seconds, path=path, secure=is_tls, httponly=True, samesite="lax")
    return response


def _prefix(page: Page) -> str:
    """At an https `public_url`, a name that a sibling domain cannot set, to sign someone in as another."""
    headers = page.request.headers
    is_public = page.public_url == f"https://{headers.get('host')}" or headers.get("x-forwarded-proto") == "https"
    # Behind a proxy that tells nothing, a return from the provider is there all the same, and so is that browser.
    is_public = is_public or page.path == SSO_CALLBACK or _HOST_ONLY + SIGNED_IN in page.request.cookies
    return _HOST_ONLY if is_public and page.public_url.startswith("https:") else ""


async def still_here(visit: Visit) -> Response:
    """For an open page's script, which learns from the answer's headers who is signed in."""
    return Response(status_code=204)


ROUTES: Routes = {("POST", SIGN_OUT): sign_out, ("GET", "/console/viewer"): still_here}
