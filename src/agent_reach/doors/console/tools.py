"""Browsing, searching and trying tools, and the examples that search has learned."""

import secrets
from collections.abc import Sequence
from contextlib import suppress

from starlette.responses import Response

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.call import MAX_REASON, Call
from agent_reach.core.errors import BadRequest, NotFound
from agent_reach.core.jsontext import fingerprint, plain
from agent_reach.doors.console.argument_problems import problems_of_call
from agent_reach.doors.console.editor_words import why_broken
from agent_reach.doors.console.fields import arguments_of, fields_of, takes_others
from agent_reach.doors.console.problems import BadField, Problem, by_field
from agent_reach.doors.console.visit import Routes, Visit, redirect
from agent_reach.pipeline.needs import unset_variables
from agent_reach.services.stored_tools import SOURCE

PAGE = 60


async def listing(visit: Visit) -> Response:
    gateway = visit.gateway
    first = visit.offset()
    question = visit.query_value("q")
    compiled_tools = sorted(gateway.tools(visit.caller), key=lambda compiled: (compiled.builtin, compiled.tool.name))
    # A search made here is not recorded, or it would be proposed as an example.
    found = await gateway.tool_search.search(visit.caller, question, 10, record=False) if question else None
    is_admin = visit.caller.is_person_with("admin")
    listed = set(compiled_tools)
    registered = gateway.snapshot.registry.sources.get(SOURCE, []) if is_admin else []
    broken = gateway.registration.broken(visit.caller) if is_admin else []
    return await visit.page.render(
        "tools",
        tools=[compiled.tool for compiled in compiled_tools[first : first + PAGE]],
        by_name={compiled.tool.name: compiled.tool for compiled in compiled_tools},
        found=found,
        broken=[(each.stored, why_broken(visit, each)) for each in broken],
        following=first + PAGE if first + PAGE < len(compiled_tools) else None,
        # Older versions, and tools for other roles, which an admin could otherwise never edit again.
        unlisted=[compiled.tool for compiled in registered if compiled not in listed],
    )


async def show(visit: Visit, problems: Sequence[Problem] = ()) -> Response:
    compiled = _compiled(visit)
    return await visit.page.render(
        "tool",
        400 if problems else 200,
        tool=compiled.tool,
        schema=compiled.shown_schema,
        fields=fields_of(compiled, visit.page.words),
        takes_others=takes_others(compiled),
        why_uncallable=_why_uncallable(visit, compiled),
        is_registered=compiled in visit.gateway.snapshot.registry.sources.get(SOURCE, []),
        has_lines=(visit.form_value("switch") or visit.form_value("lines")) == "yes",
        max_reason=MAX_REASON,
        nonce=secrets.token_hex(16),
        problems=problems,
        errors=by_field(problems),
    )


async def call(visit: Visit) -> Response:
    compiled = _compiled(visit)
    gateway = visit.gateway
    words = visit.page.words
    if visit.form_value("switch"):
        return await show(visit)
    fields = fields_of(compiled, words)
    try:
        args = plain(arguments_of(fields, visit.page.form, gateway.snapshot.now().tzinfo, words))
        # The same form sent twice is one call.
        key = fingerprint(visit.form_value("nonce"), compiled.tool.name, args) if visit.form_value("nonce") else None
        asked = Call(
            compiled.tool.full_name, args, visit.caller, reason=visit.form_value("reason") or None, idempotency_key=key
        )
    except BadField as error:
        return await show(visit, [error.problem])
    except (BadRequest, ValueError) as error:
        return await show(visit, [Problem(None, str(error))])
    action = await gateway.call(asked)
    if action.status == "param_error":
        return await show(visit, await problems_of_call(visit, compiled, fields, args, action))
    if action.status == "busy":
        return await show(visit, [Problem(None, action.summary)])
    return redirect("/console/call", id=action.action_id)


def _why_uncallable(visit: Visit, compiled: CompiledTool) -> str | None:
    """For a tool whose every call would fail, and which therefore gets no form."""
    words = visit.page.words
    if names := unset_variables(visit.gateway.snapshot, compiled):
        return words("lacks_variables", names=", ".join(names))
    return None if compiled.sender else words("only_listed")


def _compiled(visit: Visit) -> CompiledTool:
    for compiled in visit.gateway.tools(visit.caller):
        if compiled.tool.name == visit.id:
            return compiled
    raise NotFound(f'there is no tool named "{visit.id}" that you may call')


async def examples(visit: Visit) -> Response:
    status = visit.query_value("status") or "proposed"
    first = visit.offset()
    found = await visit.gateway.learning.examples(visit.caller, status)
    following = first + PAGE if first + PAGE < len(found) else None
    return await visit.page.render("examples", examples=found[first : first + PAGE], status=status, following=following)


async def decide_example(visit: Visit) -> Response:
    with suppress(NotFound):  # it has been dismissed already
        await visit.gateway.learning.decide(visit.caller, visit.id, visit.yes_or_no("accept"))
    return redirect("/console/examples", status=visit.form_value("status"))


ROUTES: Routes = {
    ("GET", "/console/tools"): listing,
    ("GET", "/console/tool"): show,
    ("POST", "/console/tool"): call,
    ("GET", "/console/examples"): examples,
    ("POST", "/console/examples"): decide_example,
}
