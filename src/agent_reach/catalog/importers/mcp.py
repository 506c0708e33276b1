"""`{mcp: {url | command}}`: the tools of an MCP server, for as long as it lists them."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.selection import Selection
from agent_reach.catalog.live_source import LiveSource, Publish
from agent_reach.channels.mcp.address import McpAddress
from agent_reach.channels.mcp.sender import McpKeys, McpSender
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import encode, fingerprint
from agent_reach.core.model import Text
from agent_reach.core.tool import Risk

if TYPE_CHECKING:
    from agent_reach.channels.mcp.link import McpLink

log = logging.getLogger("agent_reach")
MAX_TOOL_BYTES = 1 << 20
MAX_DESCRIPTION = 8000


class McpEntry(Selection):
    """A registry entry that imports the tools of an MCP server."""

    mcp: McpAddress
    credential: Text | None = None


def source(declaration: dict[str, Any], builder: Builder, place: str) -> LiveSource:
    return McpSource(McpEntry.parse(declaration), builder, place)


class McpSource(LiveSource):
    """A live source that publishes an MCP server's tools again each time its listing changes."""

    def __init__(self, entry: McpEntry, builder: Builder, place: str) -> None:
        self._entry = entry
        self._builder = builder
        self._place = place
        context = builder.context
        address = entry.mcp
        if entry.credential and not address.url:
            raise ConfigError("credential: goes with a url; give a command its secrets in mcp.env")
        self._credential = context.credential(entry.credential)
        if self._credential and self._credential.is_per_user:
            raise ConfigError(
                f'credential: "{entry.credential}" has users, but all callers share one session with an MCP server; '
                "name a credential without users"
            )
        context.secrets.add_from(address.model_dump())
        for value in address.secrets():
            context.secrets.add(value)
        self._server = fingerprint(address.model_dump(), entry.credential)
        self._link: McpLink | None = None
        self._stopped = False
        self._listing: list[Any] | None = None
        self._risks: dict[str, Risk] = {}
        self._aliases = self._check_overrides()

    def might_offer(self, name: str) -> bool:
        entry = self._entry
        own = name.removeprefix(entry.prefix)
        return name in self._aliases or (name.startswith(entry.prefix) and entry.apply({"name": own}) is not None)

    async def run(self, publish: Publish) -> None:
        module = await asyncio.to_thread(import_module, "agent_reach.channels.mcp.link")
        if not self._stopped:
            self._link = module.McpLink(self._entry.mcp, self._credential, self._builder.context, self._place)
            await self._started().run(partial(self._listed, publish))

    def stop(self) -> None:
        self._stopped = True
        if self._link:
            self._link.stop()

    def hurry(self) -> None:
        if self._link:
            self._link.hurry()

    def _started(self) -> "McpLink":
        assert self._link, "no tool is published before the source runs"
        return self._link

    def _check_overrides(self) -> set[str]:
        """Tries each override on an empty tool, so that a mistake shows with no server running. Gives their names."""
        aliases: set[str] = set()
        for name in self._entry.overrides:
            if not name.startswith(self._entry.prefix):
                raise ConfigError(f'overrides: "{name}" lacks the prefix "{self._entry.prefix}"')
            if compiled := self._build({"name": name.removeprefix(self._entry.prefix)}, f"overrides.{name}"):
                aliases.update((compiled.tool.name, *compiled.tool.aliases))
        return aliases

    async def _listed(self, publish: Publish, tools: list[Any] | None) -> None:
        if tools is None or tools == self._listing:
            return publish(None)
        named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
        if len(named) < len(tools):
            self._warn(f"{self._place}: a tool with no name is left out")
        compiled_tools = await asyncio.to_thread(self._build_all, named)
        self._listing = tools
        self._risks.clear()
        self._risks.update({tool["name"]: _risk(tool) for tool in reversed(named)})
        return publish(compiled_tools)

    def _build_all(self, tools: list[dict[str, Any]]) -> list[CompiledTool]:
        compiled_tools = []
        for tool in tools:
            try:
                compiled_tools.append(self._build_leniently(tool))
            except Exception as error:  # whatever one tool holds, the others stay
                self._warn(f"{self._place}: the tool {tool['name'][:100]!r} is left out: {error}")
        try:
            self._entry.check_overrides([tool["name"] for tool in tools])
        except ConfigError as error:
            self._warn(f"{self._place}: {error}")
        return [compiled for compiled in compiled_tools if compiled]

    def _build_leniently(self, tool: dict[str, Any]) -> CompiledTool | None:
        """Builds the tool, and drops its output schema if that cannot be used."""
        if len(encode(tool)) > MAX_TOOL_BYTES:
            raise ConfigError(f"it is larger than {MAX_TOOL_BYTES >> 20} MiB")
        place = f"{self._place} ({tool['name'][:100]!r})"
        with suppress(ConfigError):
            compiled = self._build(tool, place)
            if not (compiled and compiled.tool.result.select):  # the schema describes what comes before `select`
                return compiled
        return self._build({**tool, "outputSchema": None}, place)

    def _build(self, tool: dict[str, Any], place: str) -> CompiledTool | None:
        name = tool["name"]
        description = tool.get("description") or tool.get("title") or ""
        declaration = self._entry.apply(
            {
                "name": name,
                "description": str(description)[:MAX_DESCRIPTION],
                "input_schema": tool.get("inputSchema"),
                "output_schema": tool.get("outputSchema"),
            }
        )
        if declaration is None:
            return None
        execution = declaration.get("execution") or {}
        if not isinstance(execution, dict):
            raise ConfigError(f"{place}: execution: must be a mapping of keys to values")
        declaration["execution"] = {**execution, "channel": "mcp", "server": self._server, "tool": name}
        sender = McpSender(name, _risk(tool), self._started, self._risks, self._builder.context.say)
        compiled = self._builder.build(declaration, place, sender=sender, keys=McpKeys)
        sender.configure_for(compiled.tool)
        return compiled

    def _warn(self, text: str) -> None:
        log.warning("%s", self._builder.context.secrets.text(text)[:1000])


def _risk(tool: dict[str, Any]) -> Risk:
    """A tool is a read only if `readOnlyHint` says so and `destructiveHint` does not contradict it."""
    hints = tool.get("annotations")
    if not isinstance(hints, dict) or hints.get("destructiveHint"):
        return "write"
    return "read" if hints.get("readOnlyHint") is True else "write"
