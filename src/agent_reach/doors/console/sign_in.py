"""Signing in and out."""

import re
import secrets

from starlette.responses import Response

from agent_reach.doors.console.visit import Page, Routes, StaleForm, Visit, redirect
from agent_reach.doors.wrong_tokens import WrongTokenLog
from agent_reach.store.sign_ins import LIFETIME_S

PATH = "/console/sign-in"
#: The cookies' names. VISITOR ties the sign-in form to a browser that has no SIGNED_IN cookie yet.
SIGNED_IN = "reach_console"
VISITOR = "reach_visitor"
_OWN_PAGE = re.compile(r"/console(/[a-z-]+)*(\?[!-~]*)?")


async def visit_of(page: Page) -> Visit | None:
    gateway = page.gateway
    cookie = page.request.cookies.get(SIGNED_IN, "")
    caller = await gateway.authenticator.by_cookie(cookie) if cookie else None
    if caller is None:
        return None
    page.cookie = cookie
    page.viewer = caller
    return Visit(page, gateway, caller)


def ask(page: Page) -> Response:
    """Redirects to the sign-in page, and from there back to the page that was wanted."""
    query = page.request.scope["query_string"].decode()
    wanted = f"{page.path}?{query}" if query else page.path
    return redirect(PATH, next=wanted if page.request.method == "GET" and wanted != "/console" else None)


async def form(page: Page, status: int = 200, problem: str | None = None) -> Response:
    page.cookie = page.request.cookies.get(VISITOR) or secrets.token_urlsafe(32)
    response = await page.render("sign_in", status, problem=problem)
    is_known = page.cookie == page.request.cookies.get(VISITOR)
    return response if is_known else _with_cookie(page, response, VISITOR, page.cookie, None)


async def sign_in(page: Page, wrong_tokens: WrongTokenLog) -> Response:
    page.cookie = page.request.cookies.get(VISITOR, "")
    try:
        page.check_form()
    except StaleForm:
        return await form(page, 403, "sign_in_stale")
    authenticator = page.gateway.authenticator
    caller = await authenticator.by_token(page.form.get("token", "").strip().encode())
    if caller is None or caller.user is None or caller.agent:
        wrong_tokens.note("the console's sign-in", page.request.scope)
        return await form(page, 403, "sign_in_agent" if caller else "sign_in_wrong")
    wanted = page.query.get("next", "")
    if earlier := page.request.cookies.get(SIGNED_IN):
        await authenticator.sign_out(earlier)
    response = redirect(wanted if _OWN_PAGE.fullmatch(wanted) else "/console")
    return _with_cookie(page, response, SIGNED_IN, await authenticator.sign_in(caller.user), LIFETIME_S)


async def sign_out(visit: Visit) -> Response:
    await visit.gateway.authenticator.sign_out(visit.page.cookie)
    return _with_cookie(visit.page, redirect(PATH), SIGNED_IN, "", 0)


def _with_cookie(page: Page, response: Response, name: str, value: str, seconds: int | None) -> Response:
    """Sets a cookie. It is SameSite=Lax, so that a link in a notification opens its call. No GET changes anything."""
    headers = page.request.headers
    # Whoever forges one of these only makes their own cookie stricter.
    signs = (headers.get("x-forwarded-proto", ""), headers.get("origin", ""))
    is_tls = any(each.startswith("https") for each in signs) or "proto=https" in headers.get("forwarded", "")
    response.set_cookie(name, value, seconds, path="/console", secure=is_tls, httponly=True, samesite="lax")
    return response


ROUTES: Routes = {("POST", "/console/sign-out"): sign_out}
