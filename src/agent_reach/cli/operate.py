"""Commands that list, decide and resolve calls, and show traces."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_reach.cli.common import (
    DEFAULT_CONFIG,
    AsAgent,
    AsJson,
    AsUser,
    ConfigPath,
    TraceId,
    find_trace,
    with_gateway,
)
from agent_reach.cli.printing import as_json_text, finish_with, show, show_call, show_json
from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import decode

if TYPE_CHECKING:
    from agent_reach.app.gateway import Gateway
    from agent_reach.core.caller import Caller

commands = typer.Typer()
ActionId = Annotated[str, typer.Argument(metavar="ID")]
Note = Annotated[str | None, typer.Option(help="Kept with the call.")]


@commands.command()
def pending(
    unknown: Annotated[
        bool, typer.Option("--unknown", help="List the writes that wait to be resolved instead.")
    ] = False,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """List the calls that wait for a person."""

    async def every_page(gateway: "Gateway", caller: "Caller") -> list[dict[str, Any]]:
        calls = []
        cursor = None
        while True:
            page, cursor = await gateway.call_records.page(caller, "unknown" if unknown else "pending", 500, cursor)
            calls += [action.details() for action in await gateway.call_records.with_earlier_writes(caller, page)]
            if cursor is None:
                return calls

    calls = with_gateway(config, user, agent, every_page)
    if as_json:
        show_json({"calls": calls, "next": None})
        return
    for call in calls:
        show_call(call, in_full=True)
    if not calls:
        show("Nothing is waiting.")


@commands.command()
def approve(
    action_id: ActionId,
    note: Note = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Say yes to a pending call, and run it."""
    action = with_gateway(
        config, user, agent, lambda gateway, person: gateway.approvals.decide(person, action_id, True, note)
    )
    finish_with(action.details(), as_json, ("ok",))


@commands.command()
def reject(
    action_id: ActionId,
    note: Note = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Say no to a pending call."""
    action = with_gateway(
        config, user, agent, lambda gateway, person: gateway.approvals.decide(person, action_id, False, note)
    )
    finish_with(action.details(), as_json, ("rejected",))


@commands.command()
def resolve(
    action_id: ActionId,
    applied: Annotated[bool, typer.Option("--applied/--not-applied", help="Whether the write took effect.")],
    output: Annotated[str, typer.Option(help="What it gave, as JSON.")] = "null",
    note: Note = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Resolve a write whose outcome is unknown."""
    try:
        value = decode(output)
    except ValueError as error:
        raise BadRequest(f"--output must be JSON: {error}") from None
    action = with_gateway(
        config, user, agent, lambda gateway, who: gateway.resolutions.resolve(who, action_id, applied, value, note)
    )
    finish_with(action.details(), as_json, ("ok", "error"))


@commands.command()
def trace(
    trace_id: TraceId,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Show a trace: who asked for what, why, and with which result."""

    async def find(gateway: "Gateway", caller: "Caller") -> dict[str, Any]:
        found_id = await find_trace(gateway, caller, trace_id)
        return (await gateway.call_records.trace(caller, found_id, max_bytes=math.inf)).details()

    found = with_gateway(config, user, agent, find)
    if as_json:
        show_json(found)
        return
    for call in found["calls"]:
        show_call(call, in_full=True)
        show(f"  {' → '.join(map(_timeline_step, call['timeline']))}")
    for event in found["events"]:
        show(as_json_text(event))


def _timeline_step(mark: dict[str, Any]) -> str:
    name = f"{mark['stage']} {mark['check']}" if "check" in mark else mark["stage"]
    return f"{name}{'' if mark['ok'] else ' ✗'} {mark['latency_ms']:g} ms"
