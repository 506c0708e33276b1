"""A yes covers the request that would have gone out when the person was asked.

The arguments and the tool's `execution` are stored with a waiting call. What else its request carries, such as a
looked-up amount or the user's department, is kept as a hash, and compared before it is sent.
"""

import re
from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import as_text, evened, fingerprint
from agent_reach.core.model import templates_in
from agent_reach.core.names import spell_out
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.stages import arguments
from agent_reach.pipeline.stages.preview import preview_of

#: After the hash of `execution`. A node that predates sealed arguments then refuses the call, rather than send masks.
SEALED = " sealed"
#: These are stored with the call, so they cannot change.
_FIXED = {"args", "action_id"}
#: What a look-up gives anew each time only to let a request in. A card's token, by contrast, says who pays.
_ACCESS_TOKEN = re.compile(
    r"(?:(?:access|auth|api|bearer|session|\bid|csrf|xsrf|authenticity|verification|middleware) ?token"
    r"|(?<!card)(?<!payment)(?<!method)(?<!source)(?<!account) / token|authorization|cookies?|jwt|nonce|令牌)$"
)


def check_tool_exists(context: CallContext) -> None:
    if not context.has_tool:
        raise _tool_changed(context)


def check_tool_unchanged(context: CallContext) -> None:
    if context.compiled.execution_hash != (context.action.execution or "").removesuffix(SEALED):
        raise _tool_changed(context)


def check_arguments_unchanged(context: CallContext) -> None:
    """Binding them again has given what was approved, and that is still valid."""
    action = context.action
    approved = context.call.args
    if _masked(context, context.args) not in (action.args, _masked(context, approved)) or arguments.validate(context):
        raise _tool_changed(context)
    if not action.masked_args:  # it may have been stored with its secrets in clear, and its reply may echo them
        _, found = secret_arguments.concealed(approved, context.compiled, context.snapshot)
        context.secrets = context.secrets.plus(texts_of(found))


def check_request_unchanged(context: CallContext) -> None:
    """After the look-ups: the request carries what it did when the person was asked."""
    action = context.action
    if action.approved_requests is not None:
        is_covered = _covers(context)
    else:  # it was stored without that hash, so only its preview tells what it carried
        is_covered = preview_of(context) == action.preview or _preview_covers(context)
    if not is_covered:
        raise _request_changed(context)


def check_fallback_covered(context: CallContext) -> None:
    """If a person said yes to the call, the fallback's request carries what it would have then."""
    if not _covers(context):
        raise _request_changed(context)


def requests_of(context: CallContext) -> dict[str, str]:
    """For the tool, and for each fallback that may take the call in its place."""
    fallbacks = filter(None, map(context.snapshot.registry.index.find, context.compiled.tool.fallback))
    return {compiled.tool.full_name: _carried(context, compiled) for compiled in (context.compiled, *fallbacks)}


def _covers(context: CallContext) -> bool:
    """Whether the call's request, through its tool, is still the one that was put to a person."""
    recorded = context.action.approved_requests
    if recorded is None:
        return True
    return recorded.get(context.compiled.tool.full_name, fingerprint([])) == _carried(context, context.compiled)


def _preview_covers(context: CallContext) -> bool:
    """For a call that was stored without that hash: whether its preview differs only in what is not sent."""
    preview = context.compiled.tool.preview
    carried = {
        path for each in _changeable(context, context.compiled) for path in each.reads() if path[0] not in _FIXED
    }

    def is_carried(shown: Expression) -> bool:
        return any(path[: len(other)] == other[: len(path)] for path in shown.reads() for other in carried)

    if preview is None or not any(map(is_carried, preview.expressions())):
        return True
    if not preview.splices:
        return False
    pattern = ""
    expressions = preview.expressions()
    for piece, is_value in preview.pieces(context.masked_scope()):
        is_free = is_value and not is_carried(next(expressions))
        pattern += ".*" if is_free else re.escape("".join(as_text(piece).split()))
    return re.fullmatch(pattern, "".join((context.action.preview or "").split())) is not None


def _tool_changed(context: CallContext) -> Stop:
    return Stop("error", context.snapshot.say("changed"), stage="recheck", code="tool_changed")


def _request_changed(context: CallContext) -> Stop:
    return Stop("error", context.snapshot.say("request_changed"), stage="recheck", code="request_changed")


def _masked(context: CallContext, args: dict[str, Any]) -> Any:
    """Arguments are compared with their secrets masked, since a bound secret may be replaced while a call waits."""
    masked, _ = secret_arguments.concealed(args, context.compiled, context.snapshot)
    return context.secrets.scrub(masked)


def _carried(context: CallContext, compiled: CompiledTool) -> str:
    scope = {**context.scope(), **context.found, "args": context.args}
    return fingerprint([_value(each, scope) for each in _changeable(context, compiled) if not _is_access_token(each)])


def _is_access_token(expression: Expression) -> bool:
    return all(_ACCESS_TOKEN.search(" / ".join(map(spell_out, path))) for path in expression.reads())


def _changeable(context: CallContext, compiled: CompiledTool) -> list[Expression]:
    credential = context.snapshot.settings.credentials.get(getattr(compiled.keys, "credential", None) or "")
    user = context.action.user
    identity = credential.identity_of(user) if credential and user and user in credential.users else credential
    schemes = [identity.oauth2, identity.login, identity.hmac] if identity else []
    # Of a credential's templates, only what they say of the user comes from the call.
    of_the_user = [each for each in _expressions(schemes) if any(path[0] == "user" for path in each.reads())]
    own = [
        each
        for each in _expressions([compiled.keys, compiled.tool.bind])
        if {path[0] for path in each.reads()} - _FIXED
    ]
    return sorted([*own, *of_the_user], key=lambda each: each.source)


def _expressions(declared: Any) -> Iterator[Expression]:
    return (each for template in templates_in(declared) for each in template.expressions())


def _value(expression: Expression, scope: dict[str, Any]) -> Any:
    try:
        return evened(expression(scope))
    except ExpressionError:
        return None
