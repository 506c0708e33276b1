"""Which tool was meant, and whether the caller may call it."""

from dataclasses import replace
from functools import partial

from agent_reach.catalog import nearness
from agent_reach.catalog.entry import Entry
from agent_reach.core.call import Call
from agent_reach.core.text import cut, inline
from agent_reach.pipeline import rights
from agent_reach.pipeline.flight import Flight, Stop
from agent_reach.pipeline.setup import Setup


def unwrap(call: Call, setup: Setup) -> Call:
    """`reach_call` is only another way to name a tool. One that is malformed stays, to be refused like any call."""
    arguments = setup.registry.index.latest[call.tool].arguments
    fixed = arguments.mend(call.args, setup.say, setup.now)
    if fixed.errors or arguments.validate(fixed.args, setup.say):
        return call
    return replace(call, tool=fixed.args["tool"].replace("\0", " "), args=fixed.args.get("args"))


def resolve(flight: Flight) -> None:
    flight.entry = entry = flight.setup.registry.index.find(flight.call.tool) or _guess(flight)
    tool = entry.tool
    action = flight.action
    action.tool = tool.name
    action.version = tool.version
    action.risk = tool.risk
    action.approver_roles = tool.permission.approver_roles
    action.execution = entry.execution_hash
    action.audited = tool.writes or tool.permission.audit_level == "high"
    action.pinned = "@" in flight.call.tool


def permit(flight: Flight) -> None:
    refuse = rights.scope_refusal if flight.call.reference else rights.refusal
    if why := refuse(flight.call.caller, flight.entry, flight.setup.say):
        raise denial(flight, why)


def denial(flight: Flight, why: str) -> Stop:
    return Stop("denied", flight.setup.say("denied", tool=flight.action.tool, why=why), stage="permission")


def _guess(flight: Flight) -> Entry:
    setup = flight.setup
    name = flight.call.tool
    say = setup.say
    index = setup.registry.index
    shown = cut(inline(flight.action.tool), 80)
    allowed = partial(rights.may_call, flight.call.caller)
    # What the configuration or a task names is never guessed at.
    entry = (
        None if flight.call.origin else nearness.guess(index, name, setup.settings.semantic_router.threshold, allowed)
    )
    if entry:
        flight.action.flags.append("guessed_name")
        flight.notes.append(say("guessed", name=shown, tool=entry.tool.name))
        return entry
    clauses = [say("unknown_tool", name=shown)]
    if nearest := nearness.suggest(index, name, allowed):
        clauses.append(say("nearest", names=say("comma").join(nearest)))
    raise Stop("unknown_tool", say("and").join(clauses), stage="name")
