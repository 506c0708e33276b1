"""Registering, editing, mending and removing a tool.

The form carries the declaration that its author has `seen`, which is the base of a merge if another admin saves
meanwhile. After a merge, its fields stand for the declaration in `merged` instead. A form that was opened on the
newest version `follows` it, so that a version which another admin adds meanwhile is merged too.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from agent_reach.catalog.policy.merging import value_at
from agent_reach.catalog.spellings import respell
from agent_reach.catalog.three_way import changes_of, merge_edits
from agent_reach.core.errors import BadRequest, ConfigError, Conflict, NotFound
from agent_reach.core.jsontext import decode, dumps
from agent_reach.core.tool import order_of_version
from agent_reach.doors.asgi import status_of
from agent_reach.doors.console.declaration import BLANK, TYPES, Form, form_of, rows_in, with_changes
from agent_reach.doors.console.editor_words import clash_of, problems_of, told_change, why_broken
from agent_reach.doors.console.problems import BadField, Problem, by_field
from agent_reach.doors.console.rendering import pretty
from agent_reach.doors.console.visit import Routes, Visit, redirect
from agent_reach.services.stored_tools import BrokenTool, full_name_of
from agent_reach.store.registered_tools import StoredTool

Declaration = dict[str, Any]
#: The field that holds the whole declaration, in place of all the others.
JSON = "json"
#: A POST is often a search.
_CHANGING_METHODS = ("DELETE", "PUT", "PATCH")


async def show(visit: Visit) -> Response:
    stored = await _stored(visit)
    if "seen" in visit.page.form:  # it was sent after its sign-in had ended
        return await _editor(visit, stored, visit.page.form)
    if stored is None and visit.id:
        raise NotFound(f'there is no registered tool named "{visit.id}"')
    seen = _shown(visit, stored)
    as_json = visit.query_value("as") == JSON or value_at(seen or BLANK, "execution.channel") != "http"
    return await _editor(visit, stored, {**_fields(seen or BLANK, as_json=as_json), "seen": dumps(seen)})


async def save(visit: Visit) -> Response:
    stored = await _stored(visit)
    form = visit.page.form
    if visit.form_value("add"):
        return await _editor(visit, stored, form)
    seen = _carried(visit, "seen")
    try:
        edited = _edited(visit, _carried(visit, "merged") or seen or BLANK)
    except BadField as error:
        return await _editor(visit, stored, form, 400, [error.problem])
    current = _shown(visit, stored)
    if current != seen:
        return await _merge(visit, stored, seen, edited)
    if doubt := _doubt(visit, current, edited):
        return await _editor(visit, stored, form, 400, [doubt], asks_again=True)
    if stored:  # a secret that was masked goes back, to be refused by its field, or the mask would be saved
        edited = merge_edits(seen, edited, respell(stored.declaration))
    there = visit.gateway.registration.stored(visit.caller, full_name_of(edited))
    if there and there != stored:
        if there.declaration == edited and not _broken(visit, there):  # a second click
            return _saved(visit, there.full_name)
        taken = visit.page.words(
            "name_taken_by_broken" if _broken(visit, there) else "name_taken", name=there.full_name
        )
        return await _editor(visit, stored, form, 409, [Problem("version" if visit.id else "name", taken)])
    try:
        await visit.gateway.registration.put(visit.caller, edited["name"], edited, over=there.revision if there else "")
    except (BadRequest, Conflict) as error:
        return await _editor(visit, stored, form, status_of(error), problems_of(visit, error, edited, form))
    return _saved(visit, full_name_of(edited))


async def remove(visit: Visit) -> Response:
    """Removes every version, since calls would otherwise fall back to an older one, which may need no approval."""
    with suppress(NotFound):  # a second click
        await visit.gateway.registration.delete(visit.caller, _bare_name(visit))
    return redirect("/console/tools")


def _bare_name(visit: Visit) -> str:
    return visit.id.partition("@")[0]


async def _stored(visit: Visit) -> StoredTool | None:
    """The registry is asked for a new tool too, to check the role."""
    await visit.gateway.registration.sync()
    stored = visit.gateway.registration.stored(visit.caller, visit.id)
    return _newest(visit) if stored and visit.form_value("follows") else stored


def _newest(visit: Visit) -> StoredTool | None:
    versions = visit.gateway.registration.versions(visit.caller, _bare_name(visit))
    return max(versions, key=lambda each: order_of_version(each.version), default=None)


def _shown(visit: Visit, stored: StoredTool | None) -> Declaration | None:
    """A value in it may have become a secret since it was stored."""
    return visit.gateway.secrets.scrub(respell(stored.declaration)) if stored else None


def _broken(visit: Visit, stored: StoredTool | None) -> BrokenTool | None:
    return next((each for each in visit.gateway.registration.broken(visit.caller) if each.stored == stored), None)


def _fields(declaration: Declaration, *, as_json: bool) -> dict[str, str]:
    return {JSON: pretty(declaration)} if as_json else form_of(declaration)


def _carried(visit: Visit, name: str) -> Declaration | None:
    """A declaration in a hidden field."""
    with suppress(ValueError):
        declaration = decode(visit.form_value(name) or "null")
        if isinstance(declaration, dict | None):
            return declaration
    raise BadRequest(f"{name} must be a declaration, as JSON")


def _edited(visit: Visit, base: Declaration) -> Declaration:
    """The declaration that the form describes. Raises BadField."""
    words = visit.page.words
    edited = _typed_whole(visit) if JSON in visit.page.form else with_changes(base, visit.page.form, words)
    if not (isinstance(edited.get("name"), str) and edited["name"]):
        raise BadField("name", words("name_missing"))
    return edited


def _typed_whole(visit: Visit) -> Declaration:
    words = visit.page.words
    try:
        typed = decode(visit.form_value(JSON))
        if isinstance(typed, dict):
            return respell(typed)
    except ValueError:
        raise BadField(JSON, words("field_not_json", name=words("edit_json"))) from None
    except ConfigError as error:
        raise BadField(JSON, str(error)) from None
    raise BadField(JSON, words("not_object", name=words("edit_json")))


def _doubt(visit: Visit, current: Declaration | None, edited: Declaration) -> Problem | None:
    """For a request that seems to change data, newly marked as a read, until its author has said so twice."""
    words = visit.page.words
    method = _method_of_read(edited)
    if method not in _CHANGING_METHODS or method == _method_of_read(current or {}) or visit.form_value("only_reads"):
        return None
    return Problem("risk", words("labelled", label=words("edit_risk"), text=words("only_reads_doubt", method=method)))


def _method_of_read(declaration: Declaration) -> str | None:
    return str(value_at(declaration, "execution.method")).upper() if declaration.get("risk") == "read" else None


async def _merge(visit: Visit, stored: StoredTool | None, seen: Declaration | None, edited: Declaration) -> Response:
    """Saves nothing. It shows both admins' edits as one, so that saving again goes through."""
    words = visit.page.words
    theirs = _shown(visit, stored)
    merged = merge_edits(seen, edited, theirs) if theirs else edited
    if stored and edited == theirs:  # a second click
        return _saved(visit, stored.full_name)
    as_json = JSON in visit.page.form or value_at(merged, "execution.channel") != "http"
    form = {**_fields(merged, as_json=as_json), "seen": dumps(theirs), "merged": dumps(merged)}
    if stored is None:
        return await _editor(visit, stored, form, 409, [Problem(None, words("removed_meanwhile"))])
    changes = list(changes_of(seen, merged, theirs))
    clashes = [clash_of(each, stored.registered_by, form, words) for each in changes if each.clashes]
    return await _editor(
        visit, stored, form, 409, clashes, their_changes=[told_change(each, words) for each in changes]
    )


def _saved(visit: Visit, full_name: str) -> Response:
    for each in visit.gateway.tools(visit.caller):
        if each.tool.full_name == full_name:
            return redirect("/console/tool", id=each.tool.name, saved=1)
    return redirect("/console/tool/edit", id=full_name, saved=1)


async def _editor(
    visit: Visit,
    stored: StoredTool | None,
    values: Form,
    status: int = 200,
    problems: Sequence[Problem] = (),
    *,
    their_changes: list[str] | None = None,
    asks_again: bool = False,
) -> Response:
    registration = visit.gateway.registration
    broken = _broken(visit, stored)
    is_untouched = not visit.page.form
    if broken and is_untouched:
        problems = why_broken(visit, broken)
    if JSON in values:
        problems = [replace(each, field=JSON) for each in problems]
    credentials = visit.gateway.snapshot.settings.credentials
    return await visit.page.render(
        "editor",
        status,
        full_name=stored.full_name if stored else visit.id,
        bare_name=_bare_name(visit),
        stored=stored,
        declaration=_shown(visit, stored),
        follows=stored is not None and stored == _newest(visit),
        is_broken=broken is not None,
        # Its name may be what has to be mended.
        is_named=bool(visit.id) and not (broken and isinstance(broken.cause, Conflict)),
        versions=[each.version for each in registration.versions(visit.caller, _bare_name(visit))],
        referrers=registration.referrers(visit.caller, _bare_name(visit)),
        is_http=stored is None or value_at(stored.declaration, "execution.channel") == "http",
        is_untouched=is_untouched,
        values=values,
        rows=rows_in(values) + (status == 200),
        types=TYPES,
        credentials=[name for name, each in credentials.items() if each.hosts is not None],
        problems=problems,
        errors=by_field(problems),
        their_changes=their_changes,
        asks_again=asks_again,
    )


ROUTES: Routes = {
    ("GET", "/console/tool/edit"): show,
    ("POST", "/console/tool/edit"): save,
    ("POST", "/console/tool/remove"): remove,
}
