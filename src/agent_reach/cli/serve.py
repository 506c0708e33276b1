"""Commands that keep running."""

import gc
import logging
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsAgent, AsUser, ConfigPath, load, run
from agent_reach.core.allocator import keep_heap_small
from agent_reach.core.errors import ReachError

if TYPE_CHECKING:
    import socket

    from agent_reach.app.gateway import Gateway

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: int = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes. Several need PostgreSQL.")] = 1,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Serve the gateway over HTTP. SIGTERM lets calls in flight finish."""
    from agent_reach.app.gateway import Gateway
    from agent_reach.auth.first_start import create_people, tokens_file
    from agent_reach.config.loader import load_config
    from agent_reach.doors.server import listen

    loaded = load_config(config)
    if tokens := tokens_file(loaded):
        create_people(tokens)
    gateway = Gateway(loaded)
    if workers > 1 and not gateway.database.is_remote:
        raise ReachError("--workers needs store: postgresql://…, since SQLite takes one writer at a time")
    listener = listen(host, port)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    notice = f"Agent-Reach is serving at {url}{_how_to_connect(tokens, url) if tokens else ''}\n"
    ready = partial(print, notice, end="", flush=True)  # one write, so that no line of the log lands inside it
    if workers == 1:
        _serve(gateway, listener, ready)
        return
    from agent_reach.doors.workers import supervise

    if not loaded.settings.redis:
        print("warning: without redis, rates, caps, breakers and the cache hold for each worker alone", file=sys.stderr)
    supervise(workers, partial(_work, config, listener), ready)


def _work(config: Path, listener: "socket.socket", ready: Callable[[], object]) -> None:
    _serve(load(config), listener, ready, shares_port=True)


def _serve(
    gateway: "Gateway", listener: "socket.socket", ready: Callable[[], object], shares_port: bool = False
) -> None:
    from agent_reach.doors.server import serving, until_signalled

    async def until_stopped() -> None:
        async with serving(gateway, listener, shares_port=shares_port):
            _tune_interpreter()
            await until_signalled(ready)

    with _logged(gateway):
        run(until_stopped())


def _tune_interpreter() -> None:
    # Otherwise the garbage collector would keep walking every tool, and every row of a large reply as it is read.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    sys.setswitchinterval(0.001)  # each system call of the loop waits this long for a thread that is busy


@commands.command()
def mcp(
    tools: Annotated[str, typer.Option(help='"search" lists only the built-in tools, which find the rest.')] = "all",
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
) -> None:
    """Serve MCP on standard input and output."""
    if tools not in ("all", "search"):
        raise ReachError('--tools must be "all" or "search"')
    gateway = load(config)
    settings = gateway.snapshot.settings
    if settings.names_people and user is None and agent is None:
        raise ReachError("the configuration names people, so say who this client is with --user or --agent")
    from agent_reach.doors.mcp.stdio import serve_stdio

    with _logged(gateway):
        run(serve_stdio(gateway, user, agent, tools == "search"))


@contextmanager
def _logged(gateway: "Gateway") -> Iterator[None]:
    from agent_reach.doors.logs import JsonLog

    keep_heap_small()
    log = JsonLog(sys.stderr, gateway.secrets)
    logging.basicConfig(handlers=[log], level=logging.WARNING)
    logging.getLogger("agent_reach").setLevel(logging.INFO)
    gateway.runtime.observers.append(log.call)
    try:
        yield
    finally:
        log.close()


def _how_to_connect(tokens: Path, url: str) -> str:
    return (
        '\nThe configuration lists nobody, so there is one user, "admin", and one agent, "agent".'
        f"\nTheir tokens are in {shlex.quote(str(tokens))}, which only you can read. With either:"
        f'\n  curl -H "Authorization: Bearer TOKEN" {url}/v1/tools'
    )


@commands.command()
def demo(
    config: Annotated[Path | None, typer.Option(help="A configuration whose `model` makes the calls.")] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Then keep running, with calls in the console's inbox.")
    ] = False,
) -> None:
    """Tell the whole story on a bundled shop, with no key and no service."""
    from agent_reach.config.loader import load_config
    from agent_reach.demo.story import tell

    run(tell(load_config(config).settings.model if config else None, serve))
