"""Commands that write and check a configuration."""

import json
import logging
import shlex
import shutil
import sys
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, load
from agent_reach.cli.printing import show, show_json
from agent_reach.core.errors import ReachError

if TYPE_CHECKING:
    from agent_reach.core.tool import Tool

commands = typer.Typer()
MANY_TOOLS = 40


@commands.command()
def init(
    openapi: Annotated[
        str | None, typer.Option(help="An OpenAPI file or URL, whose operations become the tools.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(help="Where that API is. A bare origin keeps the document's base path.")
    ] = None,
    connector: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write this connector's folder, with a test, instead.")
    ] = None,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Write a starter configuration, or a connector."""
    if base_url is not None and not openapi:
        raise ReachError("--base-url goes with --openapi")
    if connector is not None:
        from agent_reach.cli.scaffold import write_connector

        if openapi:
            raise ReachError("give either --connector or --openapi")
        show(write_connector(connector, config))
        return
    if openapi:
        _init_from_openapi(openapi, base_url, config)
        return
    _write(config, (files("agent_reach.cli") / "starter.yaml").read_text("utf-8"))
    option = _config_option(config)
    show(f"Wrote {config}. Edit its tools, then:\n  agent-reach check{option}\n  agent-reach serve{option}")


def _init_from_openapi(source: str, base_url: str | None, config: Path) -> None:
    import yaml

    from agent_reach.catalog.importers.openapi.starter import starter
    from agent_reach.cli.env_file import prepare_env_file

    folder = config.absolute().parent
    draft = starter(source, folder, base_url)
    _write(config, yaml.safe_dump({"reach": draft.settings}, allow_unicode=True, sort_keys=False))
    try:
        to_do = prepare_env_file(folder, draft.variables, draft.optional) if draft.variables else []
        tools = [each.tool for each in load(config).snapshot.registry.index.compiled_tools if not each.builtin]
    except ReachError:
        config.unlink()  # or it would stand in the way of the next try
        raise
    count = len(tools)
    option = _config_option(config)
    show(f"Wrote {config}, with {_tools(count)}. Reads go straight through, and writes wait for your yes.")
    for line in [*draft.notes, *_offer_reads(config, tools), *to_do]:
        show(line)
    show(f"To say yes, run `agent-reach pending{option}`, then `agent-reach approve ID{option}`.")
    show("Add this to your MCP client's settings:\n")
    show_json({"mcpServers": {"agent-reach": _mcp_server(config, count)}})


def _offer_reads(config: Path, tools: list["Tool"]) -> list[str]:
    """Writes the overrides that would let likely reads through, as comments after the entry. Gives what to say."""
    import yaml

    from agent_reach.catalog.policy.likely_reads import looks_like_a_read

    overrides = {tool.name: {"risk": "read"} for tool in tools if looks_like_a_read(tool)}
    if not overrides:
        return []
    found = f"{_tools(len(overrides))} sent by POST, such as {next(iter(overrides))}, may only read, but will wait too."
    if config.suffix.lower() == ".json":
        return [f'{found} Give each that only reads {{"risk": "read"}} in overrides.']
    block = yaml.safe_dump({"overrides": overrides}, allow_unicode=True, default_flow_style=None)
    with config.open("a", encoding="utf-8") as file:
        file.write(
            "    # These are sent by POST, so they wait for a yes. Uncomment overrides, and each that only reads.\n"
        )
        file.writelines(f"    # {line}\n" for line in block.splitlines())
    return [f"{found} To let them through, uncomment them at the end of {config}."]


def _mcp_server(config: Path, count: int) -> dict[str, object]:
    """A client seldom has this environment's PATH, and a model chooses badly among many tools."""
    script = shutil.which("agent-reach", path=Path(sys.executable).parent)
    args = [] if script else ["-m", "agent_reach"]
    args += ["mcp", "--config", str(config.absolute())]
    if count > MANY_TOOLS:
        args += ["--tools", "search"]
    return {"command": script or sys.executable, "args": args}


def _tools(count: int) -> str:
    return "1 tool" if count == 1 else f"{count} tools"


def _config_option(config: Path) -> str:
    return "" if config == DEFAULT_CONFIG else f" --config {shlex.quote(str(config))}"


def _write(config: Path, text: str) -> None:
    """`text` is YAML. A file that is there already is left alone."""
    if config.suffix.lower() == ".json":
        from agent_reach.config.documents import parse_yaml

        text = json.dumps(parse_yaml(text), ensure_ascii=False, indent=2)
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ReachError(f"{config} was not written: {error.strerror}") from None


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
    show(f"{config} is valid: {_tools(count)}.")
