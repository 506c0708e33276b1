"""Registering, editing and removing an HTTP tool."""

from contextlib import suppress
from typing import Any

from starlette.responses import Response

from agent_reach.catalog.spellings import respell
from agent_reach.core.errors import BadRequest, Conflict, NotFound
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.tool import Tool
from agent_reach.doors.asgi import status_of
from agent_reach.doors.console.declaration import BLANK, TYPES, Form, form_of, rows_in, with_changes
from agent_reach.doors.console.visit import Routes, Visit, redirect
from agent_reach.services.registration import SOURCE

FIRST_VERSION = Tool.model_fields["version"].default


async def show(visit: Visit) -> Response:
    declared = await _declared(visit)
    return await _editor(visit, declared, {**form_of(declared), "revision": fingerprint(declared)})


async def save(visit: Visit) -> Response:
    declared = await _declared(visit)
    form = visit.page.form
    if visit.form_value("add"):
        return await _editor(visit, declared, form)
    try:
        changed = with_changes(declared, form, visit.page.words)
        _refuse_overwriting(visit, declared, changed)
        compiled = await visit.gateway.registration.put(visit.caller, visit.form_value("name"), changed)
    except (BadRequest, Conflict) as error:
        if isinstance(error, Conflict):  # they have now been told, so saving again goes through
            form = {**form, "revision": fingerprint(declared)}
        return await _editor(visit, declared, form, error)
    if any(each.tool.full_name == compiled.tool.full_name for each in visit.gateway.tools(visit.caller)):
        return redirect("/console/tool", id=compiled.tool.name, saved=1)
    return redirect("/console/tool/edit", id=compiled.tool.full_name, saved=1)


async def remove(visit: Visit) -> Response:
    """Removes every version, since calls would otherwise fall back to an older one, which may need no approval."""
    with suppress(NotFound):  # a second click
        await visit.gateway.registration.delete(visit.caller, _bare_name(visit))
    return redirect("/console/tools")


def _bare_name(visit: Visit) -> str:
    return visit.id.partition("@")[0]


async def _declared(visit: Visit) -> dict[str, Any]:
    """The tool's declaration, or a blank one with no id. The registry is asked either way, to check the role."""
    await visit.gateway.registration.sync()
    declared = visit.gateway.registration.declaration(visit.caller, visit.id)
    if declared is None and visit.id:
        raise NotFound(f'there is no registered tool named "{visit.id}"')
    return respell(declared) if declared else BLANK


def _refuse_overwriting(visit: Visit, declared: dict[str, Any], changed: dict[str, Any]) -> None:
    """`put` replaces without asking, and the form must not undo what its user has never seen."""
    name = f"{visit.form_value('name')}@{changed.get('version', FIRST_VERSION)}"
    there = visit.gateway.registration.declaration(visit.caller, name)
    if there is None or there == changed:
        return
    if name != visit.id:
        raise Conflict(visit.page.words("name_taken", name=name))
    if visit.form_value("revision") != fingerprint(declared):
        raise Conflict(visit.page.words("edited_meanwhile"))


async def _editor(
    visit: Visit, declared: dict[str, Any], values: Form, error: BadRequest | Conflict | None = None
) -> Response:
    registered = visit.gateway.snapshot.registry.sources.get(SOURCE, [])
    return await visit.page.render(
        "editor",
        status_of(error) if error else 200,
        full_name=visit.id,
        bare_name=_bare_name(visit),
        versions=[compiled.tool.version for compiled in registered if compiled.tool.name == _bare_name(visit)],
        declared=declared,
        is_http=(declared.get("execution") or {}).get("channel") == "http",
        values=values,
        rows=rows_in(values) + (error is None),
        types=TYPES,
        problem=error and visit.gateway.secrets.text(str(error)),
    )


ROUTES: Routes = {
    ("GET", "/console/tool/edit"): show,
    ("POST", "/console/tool/edit"): save,
    ("POST", "/console/tool/remove"): remove,
}
