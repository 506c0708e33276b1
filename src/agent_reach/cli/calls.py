"""Commands that use the tools."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_reach.cli.common import (
    DEFAULT_CONFIG,
    AsAgent,
    AsJson,
    AsUser,
    ConfigPath,
    with_gateway,
    with_passive_gateway,
)
from agent_reach.cli.printing import finish_with, show, show_json

if TYPE_CHECKING:
    from agent_reach.app.gateway import Gateway
    from agent_reach.catalog.compiled_tool import CompiledTool
    from agent_reach.core.action import Action
    from agent_reach.core.caller import Caller

commands = typer.Typer()


@commands.command()
def tools(
    format: Annotated[
        str, typer.Option(help="The form of the JSON: mcp, openai, responses, anthropic or gemini.")
    ] = "mcp",
    policy: Annotated[
        bool, typer.Option("--policy", help="Show each tool's risk, gate and roles, and what gave them.")
    ] = False,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """List the tools that the caller may call."""
    from agent_reach.catalog.formats import list_tools

    if policy:
        _show_policy(config, user, agent, as_json)
        return

    async def find(gateway: "Gateway", caller: "Caller") -> list["CompiledTool"]:
        return [compiled for compiled in gateway.tools(caller) if not compiled.builtin]

    compiled_tools = with_gateway(config, user, agent, find)
    if as_json:
        show_json({"tools": list_tools(compiled_tools, format)})
        return
    width = max((len(compiled.tool.full_name) for compiled in compiled_tools), default=0)
    for tool in (compiled.tool for compiled in compiled_tools):
        show(f"{tool.full_name:{width}}  {tool.risk:9}  {tool.gate:7}  {' '.join(tool.description.split())[:80]}")
    if not compiled_tools:
        show("There are no tools.")


def _show_policy(config: Path, user: str | None, agent: str | None, as_json: bool) -> None:
    from agent_reach.auth.rights import may_call
    from agent_reach.cli.policy import show_policy

    async def list_all(gateway: "Gateway", caller: "Caller") -> None:
        """The owner is also shown the tools that nobody may call."""
        snapshot = gateway.snapshot
        listed = [each for each in snapshot.registry.index.compiled_tools if not each.builtin]
        show_policy(
            [each for each in listed if caller.is_owner or may_call(caller, each)], snapshot.say, as_json=as_json
        )

    with_passive_gateway(config, user, agent, list_all)


@commands.command()
def call(
    tool: str,
    args: Annotated[str, typer.Argument(metavar="[JSON]")] = "{}",
    session: str | None = None,
    trace_id: str | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Call a tool. Exits with 1 unless the call is ok or pending."""
    from agent_reach.core.call import Call
    from agent_reach.core.jsontext import decode

    try:
        given = decode(args)
    except ValueError:
        given = args  # the pipeline repairs it, or says what is wrong

    async def send(gateway: "Gateway", caller: "Caller") -> "Action":
        return await gateway.call(Call(tool, given, caller, session, trace_id, reason, idempotency_key))

    finish_with(with_gateway(config, user, agent, send).details(), as_json)
