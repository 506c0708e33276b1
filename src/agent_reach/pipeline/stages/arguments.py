"""Repair, `bind`, validation and scope."""

from typing import Any

from agent_reach.arguments.choices import told
from agent_reach.arguments.stand_ins import LISTABLE, StandInTranslator
from agent_reach.arguments.walk import repair_record
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold
from agent_reach.core.reply import BadArgument
from agent_reach.core.templates import ABSENT
from agent_reach.core.text import cut, inline
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.stages.permission import denial


def refuse_if_cut_off(context: CallContext) -> None:
    """What the model had not written yet may be an optional argument, such as the filter of a delete."""
    if context.call.cut_off:
        secret_arguments.record_attempt(context)
        reason = context.snapshot.say("call_cut_off", why=context.call.cut_off)
        raise Stop("param_error", reason, stage="arguments", code="cut_off")


def prepare(context: CallContext) -> None:
    compiled = context.compiled
    action = context.action
    say = context.snapshot.say
    repaired = compiled.arguments.repair(context.call.args, say, context.snapshot.now, compiled.stand_ins)
    action.args = repaired.args
    action.repairs = repaired.repairs
    action.garbled = bool(repaired.errors)
    try:
        if isinstance(repaired.args, dict):
            context.args = repaired.args
            repaired.errors += _changes_of_meaning(context)
            _fill_scope(context)
            bind(context)
            if compiled.arguments.root.branches and (compiled.tool.bind or compiled.tool.permission.scope_arg):
                _repair_again(context)
            repaired.errors += validate(context)
    finally:
        secret_arguments.record(context, action.args)
    if repaired.errors:
        secret_arguments.record_refusal(context)
        raise bad_arguments(context, repaired.errors)


def bind_again(context: CallContext) -> None:
    """For a stored call, since a bound secret is not kept in the store. Its record of repairs stays as it is."""
    action = context.action
    context.args = dict(context.args)
    repairs = action.repairs
    action.repairs = []
    try:
        bind(context)
    finally:
        action.repairs = repairs


def note_choices(context: CallContext) -> None:
    if context.action.repairs:
        context.notes += choices(context)


def choices(context: CallContext) -> list[str]:
    """What the summary says of the repairs that chose a meaning."""
    say = context.snapshot.say
    notes = told(context.action.repairs, say)
    if not context.compiled.tool.writes:
        return notes
    dropped = _dropped(context)
    filled = {each["path"] for each in context.action.repairs if each.get("kind") == "default"}
    groups = {f"{kind}_dropped": [path for path in paths if path not in filled] for kind, paths in dropped.items()}
    groups["default_instead"] = [path for paths in dropped.values() for path in paths if path in filled]
    for key, paths in groups.items():
        if paths:
            notes.append(say(key, paths=cut(inline(say("comma").join(paths)), 200)))
    return notes


def bad_arguments(context: CallContext, errors: list[str]) -> Stop:
    say = context.snapshot.say
    known = context.compiled.shown_schema["properties"]
    if known and any(name not in known and name not in context.compiled.tool.bind for name in context.args):
        names = map(_naming(context).label, known)
        errors = [*errors, say("expected_names", names=say("comma").join(names))]
    return Stop("param_error", say("and").join(errors), stage="arguments")


def validate(context: CallContext) -> list[str]:
    compiled = context.compiled
    args = context.args
    if compiled.tool.bind:  # a bound argument need not be in the schema
        args = {
            name: value
            for name, value in args.items()
            if name not in compiled.tool.bind or compiled.arguments.root.names(name)
        }
    errors = compiled.arguments.validate(args, _naming(context) if compiled.stand_ins else context.snapshot.say)
    if compiled.sender and not errors:
        try:
            compiled.sender.check(context.request(compiled))
        except BadArgument as error:
            return [str(error)]
    return errors


def bind(context: CallContext) -> None:
    """Sets each bound argument, in place of any spelling of it that the model sent."""
    compiled = context.compiled
    args = context.args
    say = context.snapshot.say
    if not compiled.tool.bind:
        return
    scope = {**context.scope(), "args": dict(args)}
    for name, template in compiled.tool.bind.items():
        try:
            value = template.render(scope, ABSENT)
        except ExpressionError as error:
            raise Stop("param_error", say("template_failed", why=error), stage="arguments") from None
        sent = [args.pop(key) for key in _spellings(args, name)]
        if value is not ABSENT:
            args[name] = compiled.arguments.coerce(name, value, context.snapshot.now)
        if sent and sent[0] != args.get(name):
            context.action.repairs.append(repair_record((name,), sent[0], args.get(name), "bound"))


def check_scope(context: CallContext) -> None:
    for compiled in context.compiled.ruling:
        name = compiled.tool.permission.scope_arg
        if name is None or not (compiled is context.compiled or context.compiled.arguments.root.names(name)):
            continue
        own = _own_value(context, compiled)
        if name not in context.args or any(as_text(context.args[key]) != own for key in _spellings(context.args, name)):
            raise denial(context, context.snapshot.say("why_scope_arg", arg=name, value=own))


def _changes_of_meaning(context: CallContext) -> list[str]:
    """What would be sent as something other than what was asked for."""
    compiled = context.compiled
    say = context.snapshot.say
    errors = []
    if compiled.sender and compiled.sender.heeds_null:
        for kind, paths in _dropped(context).items():
            errors += [_naming(context)(f"{kind}_refused", path=path) for path in paths]
    if compiled.is_stored and compiled.tool.writes:
        errors += [
            say("never_sent", path=name)
            for name in context.snapshot.registry.index.unsent(compiled)
            if name in context.args
        ]
    if not context.call.reference and (name := secret_arguments.holds_mask(context.args, compiled, context.snapshot)):
        errors.append(say("mask_given", path=name))
    return errors


def _dropped(context: CallContext) -> dict[str, list[str]]:
    """The paths that the repair left out, by whether they were `null` or `empty`."""
    paths: dict[str, list[str]] = {}
    for each in context.action.repairs:
        if each.get("kind") == "dropped":
            paths.setdefault("null" if each["from"] is None else "empty", []).append(each["path"])
    return paths


def _naming(context: CallContext) -> StandInTranslator:
    """Names each argument as the caller knows it: by the substitute that it used, or that every listing shows."""
    used = {each["from"] for each in context.action.repairs if each.get("kind") == "name"}
    shown = {
        name: stand_in
        for stand_in, name in context.compiled.stand_ins.items()
        if stand_in in used or not (name in context.args or LISTABLE.fullmatch(name))
    }
    return StandInTranslator(context.snapshot.say, shown)


def _repair_again(context: CallContext) -> None:
    """Which branch of a union is meant may show only once the gateway's own arguments are there."""
    again = context.compiled.arguments.repair(context.args, context.snapshot.say, context.snapshot.now)
    context.args = again.args
    context.action.args = again.args
    context.action.repairs += again.repairs
    bind(context)


def _fill_scope(context: CallContext) -> None:
    name = context.compiled.tool.permission.scope_arg
    if name is None:
        return
    # The schema's default is not something that the caller asked for.
    others = [each for each in context.action.repairs if (each["path"], each["from"]) != (name, None)]
    if context.args.get(name) is None or len(others) < len(context.action.repairs):
        value = context.compiled.arguments.coerce(name, _own_value(context, context.compiled))
        context.args[name] = value
        context.action.repairs = [*others, repair_record((name,), None, value, "default")]


def _own_value(context: CallContext, compiled: CompiledTool) -> str | None:
    user = context.call.caller.user
    if user is None:
        return None
    return user.name if compiled.tool.permission.scope == "personal" else user.department


def _spellings(args: dict[str, Any], name: str) -> list[str]:
    """Many systems ignore case and separators in a name, so every such spelling counts as the name."""
    return [key for key in args if fold(key) == fold(name)]
