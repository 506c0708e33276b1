"""Everything under /console: who is there, which page they get, and the headers that guard it."""

from starlette.requests import Request
from starlette.responses import Response

from agent_reach.app.gateway import Gateway
from agent_reach.config.oidc import SSO_CALLBACK
from agent_reach.core.errors import NotFound, ReachError, StoreUnavailable
from agent_reach.credentials.oauth.model import CONNECT, connect_path
from agent_reach.doors.asgi import Message, Receive, Send, status_of
from agent_reach.doors.console import (
    call_page,
    calls,
    connections,
    dashboard,
    deciding,
    downloads,
    drafts,
    editor,
    inbox,
    outcomes,
    people,
    pins,
    resolving,
    sign_in,
    sso,
    starters,
    tasks,
    tools,
    traces,
)
from agent_reach.doors.console.rendering import ASSETS
from agent_reach.doors.console.visit import Page, Routes, redirect
from agent_reach.doors.wrong_tokens import WrongTokenLog

_PAGES = (
    inbox,
    deciding,
    outcomes,
    resolving,
    calls,
    call_page,
    downloads,
    traces,
    tasks,
    starters,
    tools,
    editor,
    dashboard,
    connections,
    people,
    pins,
    sign_in,
)
_ROUTES: Routes = {route: handler for group in _PAGES for route, handler in group.ROUTES.items()}
#: The pages of the forms that are posted neither to their page's own path, nor to one just below it.
_FORM_PAGES = {"/console/tool/remove": "/console/tool/edit", "/console/disconnect": connections.PATH}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


async def serve(gateway: Gateway, wrong_tokens: WrongTokenLog, scope: Message, receive: Receive, send: Send) -> None:
    page = Page(gateway, Request(scope, receive))
    try:
        response = await _answer(page, wrong_tokens)
    except ReachError as error:
        response = await _refusal(page, error)
    except Exception as error:
        gateway.runtime.report("a console page failed", error)
        response = await page.render("problem", 500, kind=500, detail=None)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    if page.viewer:  # an open page compares it with its own
        response.headers["Reach-Form-Token"] = page.csrf
    await response(scope, receive, send)


async def _answer(page: Page, wrong_tokens: WrongTokenLog) -> Response:
    path = page.path
    method = page.request.method.replace("HEAD", "GET")
    if path in ASSETS:
        return Response(ASSETS[path][0], headers={"Cache-Control": "max-age=86400"}, media_type=ASSETS[path][1])
    if not path:
        return redirect("/console")
    await page.read()
    if path == sign_in.PATH:
        return await (sign_in.sign_in(page, wrong_tokens) if method == "POST" else sign_in.form(page))
    if method == "GET" and path in (sso.PATH, SSO_CALLBACK):
        return await (sso.begin(page) if path == sso.PATH else sso.callback(page, wrong_tokens))
    page.page_path = _page_at(method, path)
    visit = await sign_in.visit_of(page)
    if method == "POST" and not (visit and page.has_valid_form):
        return await _refuse_form(page)
    if not visit:
        # A code that has come back must not be carried on through the sign-in page's address.
        return redirect(sign_in.PATH, next=connections.PATH) if connections.is_callback(path) else sign_in.ask(page)
    if method == "GET":
        await drafts.restore(visit)
    if path.startswith(CONNECT):
        return await connections.connect(visit, method)
    if (method, path) not in _ROUTES:
        raise NotFound("there is no such page")
    return await _ROUTES[method, path](visit)


def _page_at(method: str, path: str) -> str:
    if path.startswith(CONNECT):
        return connect_path(path.removeprefix(CONNECT))
    if method == "GET" or ("GET", path) in _ROUTES:
        return path
    return _FORM_PAGES.get(path, path.rpartition("/")[0])


async def _refuse_form(page: Page) -> Response:
    """For a form that is not of the browser's present sign-in. Only its own author gets it back."""
    is_draft = page.is_same_origin and page.path != sign_in.SIGN_OUT
    if page.viewer is None:
        return await drafts.hold(page) if is_draft else sign_in.ask(page)
    if is_draft and page.form_author == page.author:
        return await drafts.hold(page)
    is_anothers = page.form_author not in ("", page.author)
    detail = page.words("someone_else", name=page.viewer.user_name) if is_anothers else None
    return await page.render("problem", 403, kind="stale", detail=detail)


async def _refusal(page: Page, error: ReachError) -> Response:
    if isinstance(error, StoreUnavailable):  # its message names the store's address, and no sign-in can be checked
        return await page.render("problem", 503, kind=503, detail=None)
    status = status_of(error)
    detail = None if isinstance(error, NotFound) else page.gateway.secrets.text(str(error))
    return await page.render("problem", status, kind=status, detail=detail)
