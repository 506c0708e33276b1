"""Commands that keep running."""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, ConfigPath, run

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: int = 8000,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Serve the gateway over HTTP. SIGTERM lets calls in flight finish."""
    from agent_reach.config.first_start import create_people, tokens_file
    from agent_reach.config.loader import load_config
    from agent_reach.doors.logs import JsonLog
    from agent_reach.doors.server import listen, serving, until_signalled
    from agent_reach.gateway import Gateway

    loaded = load_config(config)
    if tokens := tokens_file(loaded):
        create_people(tokens)
    gateway = Gateway(loaded)
    log = JsonLog(sys.stderr, gateway.secrets)
    logging.basicConfig(handlers=[log], level=logging.WARNING)
    logging.getLogger("agent_reach").setLevel(logging.INFO)
    gateway.pipeline.observers.append(log.call)
    listener = listen(host, port)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

    async def until_stopped() -> None:
        async with serving(gateway, listener):
            print(f"Agent-Reach is serving at {url}{_how_to_connect(tokens, url) if tokens else ''}", flush=True)
            await until_signalled()

    try:
        run(until_stopped())
    finally:
        log.close()


def _how_to_connect(tokens: Path, url: str) -> str:
    return (
        '\nThe configuration lists nobody, so there is one user, "admin", and one agent, "agent".'
        f"\nTheir tokens are in {shlex.quote(str(tokens))}, which only you can read. With either:"
        f'\n  curl -H "Authorization: Bearer TOKEN" {url}/v1/tools'
    )


@commands.command()
def demo() -> None:
    """Tell the whole story on a bundled shop, with no key and no service."""
    from agent_reach.demo.story import tell

    run(tell())
