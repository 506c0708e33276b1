"""What an MCP server offers beside its tools: resources, their templates, and prompts."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.channels.mcp.documents import DocumentSender, MayRead
from agent_reach.channels.mcp.lists import LISTS
from agent_reach.channels.mcp.server import McpServer
from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import encode
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Failure, NotSent, Refused

if TYPE_CHECKING:
    from agent_reach.channels.mcp.pool import McpPool

#: How long a request waits for the server to come up, and then for its listing.
CONNECT_S = 3
LISTING_S = 10
MAX_ITEM_BYTES = 64 << 10
MAX_URI = 8192
Item = dict[str, Any]


class Offers:
    """One server's resources and prompts, under its own names. Each caller is told what their own session lists."""

    def __init__(
        self,
        server: McpServer,
        pool: Callable[[], "McpPool"],
        has_started: asyncio.Event,
        tool_for: Callable[[str, str], CompiledTool],
        credential_name: str | None,
        say: Translator,
    ) -> None:
        self.server = server
        self.namespace = server.namespace
        self.tool_for = tool_for
        self._pool = pool
        self._has_started = has_started
        self._credential_name = credential_name
        self._say = say

    async def listing(self, caller: Caller, key: str, *, fresh: bool) -> list[Item]:
        """The items that have a name. Without `fresh`, the session's last listing will do. Raises a Failure."""
        try:
            async with asyncio.timeout(CONNECT_S + LISTING_S):
                await self._has_started.wait()
                with suppress(_SessionLost):
                    return await self._listing(caller, key, fresh=fresh)
                return await self._listing(caller, key, fresh=fresh)
        except TimeoutError:
            raise NotSent("unreachable", self._say("source_down"), transient=True) from None

    async def names_of(self, caller: Caller, uri: str, *, may_list_again: bool = True) -> list[str]:
        """The names of the resources and templates that this address may mean, in any spelling. Raises a Failure."""
        for fresh in (False, True) if may_list_again else (False,):
            resources = await self.listing(caller, "resources", fresh=fresh)
            if names := [each["name"] for each in resources if each["uri"] == uri]:
                break
            templates = await self.listing(caller, "resourceTemplates", fresh=fresh)
            if names := await asyncio.to_thread(_names_like, resources, templates, uri):
                break
        return names

    def reading(self, compiled: CompiledTool, method: str, params: dict[str, Any], may_read: MayRead) -> CompiledTool:
        """The tool that sends this one request. `may_read` judges each further address that its result holds."""
        sender = DocumentSender(self._pool, method, params, may_read, self._say)
        sender.credential_name = self._credential_name
        return replace(compiled, sender=sender)

    @asynccontextmanager
    async def watching(self, caller: Caller, uri: str, updated: Callable[[], None]) -> AsyncIterator[asyncio.Event]:
        """Gives an event that is set when the session ends, and the subscription with it. Raises a Failure."""
        async with self._pool().connection_for(caller, CONNECT_S) as connection:
            pass  # a subscription does not keep a person's session from making room for a call
        async with connection.subscriptions.watching(uri, updated):
            yield connection.ended

    async def _listing(self, caller: Caller, key: str, *, fresh: bool) -> list[Item]:
        async with self._pool().connection_for(caller, CONNECT_S) as connection:
            if fresh or key not in connection.listed:
                try:
                    items = await connection.list_all(key)
                except Failure as failure:
                    raise _SessionLost(failure.code, failure.message) if failure.resend else failure from None
                connection.listed[key] = await asyncio.to_thread(_usable, items, LISTS[key].identifier)
            return connection.listed[key]


class _SessionLost(Refused):
    """The server no longer knows the session, so the listing is asked for in the next."""


def _usable(items: list[Any], key: str) -> list[Item]:
    """For a worker thread, so it is here that the SDK, which is slow to import, is first loaded for `_fits`."""
    if items and key == "uriTemplate":
        import_module("mcp.shared.uri_template")
    return [each for each in map(_named, items) if _is_usable(each, key)]


def _named(item: Any) -> Any:
    """Some servers give a resource no name."""
    is_nameless = isinstance(item, dict) and not item.get("name")
    return {**item, "name": item.get("uri") or item.get("uriTemplate")} if is_nameless else item


def _is_usable(item: Any, key: str) -> bool:
    has_names = isinstance(item, dict) and isinstance(item.get(key), str) and isinstance(item.get("name"), str)
    return has_names and len(encode(item)) <= MAX_ITEM_BYTES


def _names_like(resources: list[Item], templates: list[Item], uri: str) -> list[str]:
    plain = _plainly(uri)
    alike = [each["name"] for each in resources if _plainly(each["uri"]) == plain]
    return [*alike, *(each["name"] for each in templates if _fits(each["uriTemplate"], uri))]


def _plainly(uri: str) -> list[str]:
    """Without what many servers take no notice of: case, escapes, dots, doubled slashes, the query and the fragment."""
    steps: list[str] = []
    for step in unquote(uri.partition("#")[0].partition("?")[0]).casefold().replace("\\", "/").split("/"):
        if step == "..":
            del steps[-1:]
        elif step.strip() not in ("", "."):
            steps.append(step.strip())
    return steps


def _fits(template: str, uri: str) -> bool:
    from mcp.shared.uri_template import UriTemplate

    try:
        return uri == template or UriTemplate.parse(template).match(uri) is not None
    except ValueError:
        return False
