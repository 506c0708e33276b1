"""Repair, `bind`, validation and scope."""

from typing import Any

from agent_reach.arguments.choices import told
from agent_reach.arguments.walk import repair
from agent_reach.catalog.entry import Entry
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import as_text
from agent_reach.core.names import fold
from agent_reach.core.reply import BadArgument
from agent_reach.core.templates import ABSENT
from agent_reach.core.text import cut, inline
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.flight import Flight, Stop
from agent_reach.pipeline.stages.name import denial


def prepare(flight: Flight) -> None:
    entry = flight.entry
    action = flight.action
    say = flight.setup.say
    fixed = entry.arguments.mend(flight.call.args, say, flight.setup.now)
    action.args = fixed.args
    action.repairs = fixed.repairs
    action.garbled = bool(fixed.errors)
    try:
        if isinstance(fixed.args, dict):
            flight.args = fixed.args
            fixed.errors += _changes_of_meaning(flight)
            _fill_scope(flight)
            bind(flight)
            if entry.arguments.root.branches and (entry.tool.bind or entry.tool.permission.scope_arg):
                _mend_again(flight)
            fixed.errors += validate(flight)
    finally:
        secret_arguments.record(flight, action.args)
    if fixed.errors:
        secret_arguments.record_refusal(flight)
        raise bad_arguments(flight, fixed.errors)


def choices(flight: Flight) -> list[str]:
    """What the summary says of the repairs that chose a meaning."""
    say = flight.setup.say
    notes = told(flight.action.repairs, say)
    if flight.entry.tool.writes and (dropped := _dropped(flight)):
        notes.append(say("null_dropped", paths=cut(inline(say("comma").join(dropped)), 200)))
    return notes


def bad_arguments(flight: Flight, errors: list[str]) -> Stop:
    say = flight.setup.say
    known = flight.entry.shown_schema["properties"]
    if known and any(name not in known and name not in flight.entry.tool.bind for name in flight.args):
        errors = [*errors, say("expected_names", names=say("comma").join(known))]
    return Stop("param_error", say("and").join(errors), stage="arguments")


def validate(flight: Flight) -> list[str]:
    entry = flight.entry
    args = flight.args
    if entry.tool.bind:  # a bound argument need not be in the schema
        args = {
            name: value
            for name, value in args.items()
            if name not in entry.tool.bind or entry.arguments.root.names(name)
        }
    errors = entry.arguments.validate(args, flight.setup.say)
    if entry.sender and not errors:
        try:
            entry.sender.check(flight.request(entry))
        except BadArgument as error:
            return [str(error)]
    return errors


def bind(flight: Flight) -> None:
    """Sets each bound argument, in place of any spelling of it that the model sent."""
    entry = flight.entry
    args = flight.args
    say = flight.setup.say
    if not entry.tool.bind:
        return
    scope = {**flight.scope(), "args": dict(args)}
    for name, template in entry.tool.bind.items():
        try:
            value = template.render(scope, ABSENT)
        except ExpressionError as error:
            raise Stop("param_error", say("template_failed", why=error), stage="arguments") from None
        sent = [args.pop(key) for key in _spellings(args, name)]
        if value is not ABSENT:
            args[name] = entry.arguments.coerce(name, value, flight.setup.now)
        if sent and sent[0] != args.get(name):
            flight.action.repairs.append(repair((name,), sent[0], args.get(name), "bound"))


def check_scope(flight: Flight) -> None:
    for entry in flight.entry.ruling:
        name = entry.tool.permission.scope_arg
        if name is None or not (entry is flight.entry or flight.entry.arguments.root.names(name)):
            continue
        own = _own_value(flight, entry)
        if name not in flight.args or any(as_text(flight.args[key]) != own for key in _spellings(flight.args, name)):
            raise denial(flight, flight.setup.say("why_scope_arg", arg=name, value=own))


def _changes_of_meaning(flight: Flight) -> list[str]:
    """What would be sent as something other than what was asked for."""
    entry = flight.entry
    say = flight.setup.say
    errors = []
    if entry.sender and entry.sender.heeds_null:
        errors += [say("null_refused", path=path) for path in _dropped(flight)]
    if entry.is_stored and entry.tool.writes:
        errors += [
            say("never_sent", path=name) for name in flight.setup.registry.index.unsent(entry) if name in flight.args
        ]
    if not flight.call.reference and (name := secret_arguments.holds_mask(flight.args, entry, flight.setup)):
        errors.append(say("mask_given", path=name))
    return errors


def _dropped(flight: Flight) -> list[str]:
    return [each["path"] for each in flight.action.repairs if each.get("kind") == "dropped"]


def _mend_again(flight: Flight) -> None:
    """Which branch of a union is meant may show only once the gateway's own arguments are there."""
    again = flight.entry.arguments.mend(flight.args, flight.setup.say, flight.setup.now)
    flight.args = flight.action.args = again.args
    flight.action.repairs += again.repairs
    bind(flight)


def _fill_scope(flight: Flight) -> None:
    name = flight.entry.tool.permission.scope_arg
    if name is None:
        return
    # The schema's default is not something that the caller asked for.
    others = [each for each in flight.action.repairs if (each["path"], each["from"]) != (name, None)]
    if flight.args.get(name) is None or len(others) < len(flight.action.repairs):
        flight.args[name] = value = flight.entry.arguments.coerce(name, _own_value(flight, flight.entry))
        flight.action.repairs = [*others, repair((name,), None, value, "default")]


def _own_value(flight: Flight, entry: Entry) -> str | None:
    user = flight.call.caller.user
    if user is None:
        return None
    return user.name if entry.tool.permission.scope == "personal" else user.department


def _spellings(args: dict[str, Any], name: str) -> list[str]:
    """Many systems ignore case and separators in a name, so every such spelling counts as the name."""
    return [key for key in args if fold(key) == fold(name)]
