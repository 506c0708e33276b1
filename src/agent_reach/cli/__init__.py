"""The `agent-reach` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import sys

import typer

from agent_reach.cli import calls, chat, evaluate, operate, project, record, search, secrets, serve, tasks
from agent_reach.core.errors import ReachError
from agent_reach.core.terminal import harmless

app = typer.Typer(
    help="The gateway between an LLM agent and the systems it acts on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (project, serve, calls, chat, search, operate, record, tasks, secrets, evaluate):
    app.add_typer(group.commands)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app()
    except ReachError as error:
        sys.exit(harmless(f"error: {error}"))
