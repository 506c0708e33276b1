"""Calls that the configuration makes on a call's behalf."""

import logging
from typing import Any

from agent_reach.arguments.digits import computed_from, with_digits
from agent_reach.arguments.walk import is_within
from agent_reach.core.call import Call
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.guards import Reference
from agent_reach.core.jsontext import plain
from agent_reach.core.templates import ABSENT
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.runtime import Executed

log = logging.getLogger("agent_reach")


def arguments_for(context: CallContext, reference: Reference, seen: dict[str, Any], offered: dict[str, Any]) -> Any:
    """Its templates also see `seen`. A bare name takes what its schema names from the arguments and from `offered`."""
    scope = {**context.scope(), **seen}
    if digits := context.digits_sent():  # so that a look-up or an undo has the same target as the call
        numbers = computed_from((reference.args or {}).values(), scope["args"])
        copied = {path: text for path, text in digits.items() if not any(is_within(path, name) for name in numbers)}
        scope["args"] = plain(with_digits(scope["args"], copied))
    if reference.args is None:
        target = context.snapshot.registry.index.find(reference.tool)
        names = target.arguments.root.properties if target else {}
        return {name: value for name, value in {**scope["args"], **offered}.items() if name in names}
    rendered = {name: template.render(scope, ABSENT) for name, template in reference.args.items()}
    return {name: value for name, value in rendered.items() if value is not ABSENT}


async def follow(
    context: CallContext, reference: Reference, seen: dict[str, Any], offered: dict[str, Any]
) -> Executed | None:
    """Runs the reference through the pipeline, under the caller's trace. None if its arguments cannot be built."""
    action = context.action
    try:
        args = arguments_for(context, reference, seen, offered)
    except ExpressionError as error:
        log.error("the reference from %s to %s failed: %s", action.tool, reference.tool, error)
        return None
    call = Call(
        reference.tool,
        args,
        context.call.caller,
        session=action.session,
        trace_id=action.trace_id,
        traceparent=action.traceparent,
        origin=action.action_id,
        reference=True,
        secrets=context.secrets.of_the_call,
    )
    return await context.runtime.execute(context.runtime, call)
