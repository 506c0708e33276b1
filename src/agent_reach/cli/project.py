"""Commands that write and check a configuration."""

import shlex
from importlib.resources import files

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, load
from agent_reach.cli.printing import show, show_json
from agent_reach.core.errors import ReachError

commands = typer.Typer()


@commands.command()
def init(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Write a starter configuration."""
    text = (files("agent_reach.cli") / "starter.yaml").read_text("utf-8")
    if config.suffix.lower() == ".json":
        import json

        from agent_reach.config.documents import parse_yaml

        text = json.dumps(parse_yaml(text), ensure_ascii=False, indent=2)
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ReachError(f"{config} was not written: {error.strerror}") from None
    option = "" if config == DEFAULT_CONFIG else f" --config {shlex.quote(str(config))}"
    show(f"Wrote {config}. Edit its tools, then:\n  agent-reach check{option}\n  agent-reach serve{option}")


@commands.command()
def check(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Validate a configuration, and point out what is weak in it. It sends nothing and writes nothing."""
    from agent_reach.pipeline.advice import advise

    setup = load(config).setup
    warnings = list(advise(setup))
    count = sum(not entry.builtin for entry in setup.registry.index.entries)
    if as_json:
        show_json({"valid": True, "tools": count, "warnings": warnings})
        return
    for warning in warnings:
        show(f"warning: {warning}")
    show(f"{config} is valid: {count} tool{'' if count == 1 else 's'}.")
