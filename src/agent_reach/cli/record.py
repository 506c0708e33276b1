"""Commands for metrics, replay and the audit chain."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from agent_reach.cli.common import (
    DEFAULT_CONFIG,
    AsAgent,
    AsJson,
    AsUser,
    ConfigPath,
    TraceId,
    find_trace,
    run,
    with_gateway,
    with_passive_gateway,
)
from agent_reach.cli.printing import as_json_text, report, show, show_json
from agent_reach.core.action import timestamp
from agent_reach.core.errors import ReachError

if TYPE_CHECKING:
    from agent_reach.app.gateway import Gateway
    from agent_reach.core.caller import Caller
    from agent_reach.store.audit import Audit

T = TypeVar("T")
commands = typer.Typer()
audit = typer.Typer(no_args_is_help=True)
commands.add_typer(audit, name="audit", help="Check, seal or export the audit chain.")
_RATES = ("success", "repair", "intercept", "fallback", "rejection")


@commands.command()
def stats(
    window: Annotated[str | None, typer.Option(help="A length of time, such as 15m or 7d.")] = None,
    since: Annotated[str | None, typer.Option(help="A time, such as 2026-01-13T10:00.")] = None,
    until: str | None = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Show rates and latency, in all and by tool."""
    found = with_gateway(
        config, user, agent, lambda gateway, caller: gateway.metrics.summary(caller, window, since, until)
    )
    if as_json:
        show_json(found)
        return
    show("".join(f"{head:>10}" for head in ("calls", *_RATES, "p50 ms", "p99 ms")) + "  tool")
    for name, each in [("(all)", found), *found["by_tool"].items()]:
        rates = (each[f"{rate}_rate"] for rate in _RATES)
        cells = [each["calls"], *(None if rate is None else f"{rate:.1%}" for rate in rates)]
        cells += [each["latency_ms"]["p50"], each["latency_ms"]["p99"]]
        show("".join(f"{'-' if cell is None else cell:>10}" for cell in cells) + f"  {name}")


@commands.command()
def replay(
    trace_id: TraceId,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Put a trace's calls to today's configuration, and show what would differ. Nothing is sent."""
    from agent_reach.services.replay import replay

    async def work(gateway: "Gateway", caller: "Caller") -> dict[str, Any]:
        return await replay(gateway.runtime, caller, await find_trace(gateway, caller, trace_id))

    found = with_passive_gateway(config, user, agent, work)
    if as_json:
        show_json(found)
        return
    for call in found["calls"]:
        show(f"{call['verdict']:8} {call['tool']}  {call['action_id']}  was {call['status']}")
        lines = [f"args: {as_json_text(call['args'])}"] if call["args"] else []
        for change in call["changes"]:
            lines += change["text"].split("\n")
            if change["what"] == "summary":
                lines += [f"  {side}: {as_json_text(change[side])}" for side in ("then", "now")]
        for line in [*lines, *call["notes"]]:
            show(f"  {line}")
    for note in [*found["notes"], "Nothing was sent."]:
        show(note)


@audit.command()
def verify(
    head: Annotated[str | None, typer.Option(help="A head printed earlier, which must still be in the chain.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Check that no record was changed, and print the chain's head, to keep elsewhere."""
    from agent_reach.store.audit.walk import BrokenChain

    try:
        walk = _with_audit(config, lambda chain: chain.verify(head))
    except BrokenChain as error:
        if as_json:
            show_json({"intact": False, "problem": str(error)})
        else:
            show(f"The audit chain is broken: {error}.")
        raise typer.Exit(1) from None
    vouch = walk.trust.vouch
    if as_json:
        sealed = {"seq": vouch.seq, "at": timestamp(vouch.at)} if vouch else None
        found = {"records": walk.records, "seq": walk.seq, "head": walk.head}
        show_json({"intact": True, **found, "unchecked": walk.unchecked, "sealed": sealed})
        return
    show(f"The audit chain is intact: {walk.records} records.\nhead {walk.head}")
    if vouch and vouch.seq:
        show(f"The records up to {vouch.seq} were sealed as they stood at {timestamp(vouch.at)}.")
    if walk.unchecked:
        show(
            f"Of {walk.unchecked} records only the hashes were checked, since they were not sealed with this node's"
            " key. Give every node the same REACH_SECRET_KEY."
        )


@audit.command()
def seal(
    head: Annotated[str, typer.Argument(help="The hash of the last record to seal.")],
    config: ConfigPath = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Accept records that were written under another secret key, as after changing it.

    Run `audit verify` with that key first, and give the head that it printed. If the key is lost, give the hash of the
    last line of `audit export`, which takes the records on trust.
    """
    seq = _with_audit(config, lambda chain: chain.seal(head))
    report(as_json, {"seq": seq, "head": head}, f"Sealed the records up to {seq} with this key.")


@audit.command()
def export(
    after: Annotated[int, typer.Option(min=0, help="Only the records after this seq.")] = 0,
    config: ConfigPath = DEFAULT_CONFIG,
    _: AsJson = False,
) -> None:
    """Print the records as JSON lines, oldest first."""

    async def work(chain: "Audit") -> None:
        async for line in chain.export(after):
            print(line)

    _with_audit(config, work)


def _with_audit(config: Path, work: Callable[["Audit"], Awaitable[T]]) -> T:
    """Opens the store alone: a gateway would add records of its own, and needs every secret."""
    from agent_reach.config.loader import find_store
    from agent_reach.credentials.cipher import audit_key_of
    from agent_reach.store.audit import Audit
    from agent_reach.store.database import Database
    from agent_reach.store.engines import store_url

    store, folder = find_store(config)
    database = Database(store_url(store, folder), audit_key_of(folder))
    if not (database.is_remote or Path(str(database.url.database)).exists()):
        raise ReachError(f"there is no store at {database.url.database}")

    async def opened() -> T:
        await database.open()
        try:
            return await work(Audit(database))
        finally:
            await database.close()

    return run(opened())
