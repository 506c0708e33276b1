"""The command that validates a configuration."""

import logging

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, load
from agent_reach.cli.printing import show, show_json
from agent_reach.core.errors import ReachError

commands = typer.Typer()


@commands.command()
def check(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Validate a configuration, and point out what is weak in it. It sends nothing and writes nothing."""
    from agent_reach.services.lint import advise

    importers = logging.getLogger("agent_reach.importers")
    importers.disabled = True  # their warnings are among those shown below
    try:
        gateway = load(config)
    except ReachError as error:
        if as_json:
            show_json({"valid": False, "problem": str(error)})
        raise
    finally:
        importers.disabled = False
    snapshot = gateway.snapshot
    checks = [each.name for each in gateway.runtime.checks]
    warnings = list(advise(snapshot))
    count = sum(not compiled.builtin for compiled in snapshot.registry.index.compiled_tools)
    if as_json:
        show_json({"valid": True, "tools": count, "warnings": warnings, **({"checks": checks} if checks else {})})
        return
    for warning in warnings:
        show(f"warning: {warning}")
    if checks:
        show(f"Every call must pass these installed checks: {', '.join(checks)}.")
    show(f"{config} is valid: {count} tool{'' if count == 1 else 's'}.")
