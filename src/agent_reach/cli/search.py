"""Commands that find tools, and teach search."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsAgent, AsJson, AsUser, ConfigPath, with_gateway
from agent_reach.cli.printing import show, show_json
from agent_reach.core.errors import BadRequest

if TYPE_CHECKING:
    from agent_reach.app.gateway import Gateway
    from agent_reach.core.caller import Caller

commands = typer.Typer()


@commands.command()
def search(
    query: str,
    limit: Annotated[int, typer.Option(help="The most tools to list.")] = 5,
    trace_id: str | None = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Find the tools that fit a question, best first."""
    import msgspec

    found = with_gateway(
        config,
        user,
        agent,
        lambda gateway, who: gateway.tool_search.search(who, query, limit, trace_id=trace_id, wait=True),
    )
    if as_json:
        show_json(msgspec.to_builtins(found))
        return
    if not found.match:
        show("No tool fits. The nearest:" if found.tools else "No tool fits.")
    width = max((len(hit.name) for hit in found.tools), default=0)
    for hit in found.tools:
        show(f"{hit.name:{width}}  {hit.score:.3f}  {' '.join(hit.why.split())}")


@commands.command()
def examples(
    accepted: Annotated[bool, typer.Option("--accepted", help="List the accepted ones instead.")] = False,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Let this one count in search.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Forget this one, even if accepted.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """List the questions proposed as examples of tools, or decide one. For admin users."""
    if accepted + (accept is not None) + (dismiss is not None) > 1:
        raise BadRequest("give only one of --accepted, --accept and --dismiss")
    chosen = dismiss if accept is None else accept
    status = "accepted" if accepted else "proposed"

    async def work(gateway: "Gateway", admin: "Caller") -> list[dict[str, Any]]:
        if chosen is None:
            return await gateway.learning.examples(admin, status)
        return [await gateway.learning.decide(admin, chosen, accept is not None)]

    found = with_gateway(config, user, agent, work)
    if as_json:
        show_json({"examples": found} if chosen is None else found[0])
        return
    for each in found:
        show(f"{each['status']}  {each['id']}  {each['tool']}  {each['seen']}×  {each['query']}")
    if not found:
        show(f"No examples are {status}.")
