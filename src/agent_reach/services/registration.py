"""Tools that admins register while the gateway runs. They are kept in the store, so every process has them."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from agent_reach.auth import rights
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.registry import NameTaken
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, ConfigError, Conflict, NotFound
from agent_reach.core.jsontext import dumps
from agent_reach.core.mistakes import Mistake
from agent_reach.credentials.secret_settings import secrets_in, url_passwords
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.stored_tools import SOURCE, BrokenTool, Installed, build, install, refuse_configured_name
from agent_reach.store.registered_tools import RegisteredTools, StoredTool

ADMINS_ONLY = "only a user with the role admin may change the registry"


class Registration:
    """Adds, replaces and removes registered tools, and keeps this process's registry in step with the store."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._table = RegisteredTools(runtime.journal.database)
        self._installed = Installed()
        self._changing = asyncio.Lock()

    async def put(self, admin: Caller, name: str, declaration: Any, *, over: str | None = None) -> CompiledTool:
        """Adds the tool, or replaces the one of that name and version.

        `over` is the only revision that it may replace, or empty if it may replace none.
        """
        rights.require_admin(admin, ADMINS_ONLY)
        if not isinstance(declaration, dict) or declaration.get("name", name) != name:
            raise BadRequest(f'the body must be a tool named "{name}"')
        declaration = {**declaration, "name": name}
        if path := next(self._keys_with_secrets(declaration), None):
            raise BadRequest.of(Mistake(path, "key_secret"))
        async with self._changing:
            await self._sync()
            compiled = self._compile_and_check(admin, declaration)
            await self._table.put(compiled.tool, declaration, admin.user_name, over)
            await self._sync()
        return compiled

    async def delete(self, admin: Caller, name: str) -> None:
        """Removes `name@version`, or every version of a bare name."""
        rights.require_admin(admin, ADMINS_ONLY)
        check_label("name", name)
        bare, _, version = name.partition("@")
        async with self._changing:
            await self._sync()
            if not self.versions(admin, bare):  # a broken tool may have lost its name to the configuration
                refuse_configured_name(self._runtime.snapshot, bare)
            kept = [
                each
                for each in self._compiled_tools
                if each.tool.name != bare or version not in ("", each.tool.version)
            ]
            try:
                self._check_without(kept)
            except ConfigError as error:
                raise Conflict(f"another tool refers to it: {error}") from None
            if not await self._table.remove(bare, version or None, admin.user_name):
                raise NotFound(f'there is no registered tool named "{name}"')
            await self._sync()

    def stored(self, admin: Caller, full_name: str) -> StoredTool | None:
        """A registered tool as it was declared, even if it is broken. None for one from any other source."""
        versions = self.versions(admin, full_name.partition("@")[0])
        return next((each for each in versions if each.full_name == full_name), None)

    def versions(self, admin: Caller, name: str) -> list[StoredTool]:
        rights.require_admin(admin, ADMINS_ONLY)
        return [each for each in self._installed.stored if each.name == name]

    def broken(self, admin: Caller) -> list[BrokenTool]:
        rights.require_admin(admin, ADMINS_ONLY)
        return self._installed.broken

    def referrers(self, admin: Caller, name: str) -> list[str]:
        """The other tools that refer to this one, and so keep it from being removed."""
        rights.require_admin(admin, ADMINS_ONLY)
        index = self._runtime.snapshot.registry.index
        if all(each.tool.name != name for each in self._compiled_tools):
            return []
        tools = (each.tool for each in index.compiled_tools if each.tool.name != name)
        targets = ((tool.name, index.find(each.tool)) for tool in tools for _, each in tool.references())
        return sorted({referrer for referrer, target in targets if target and target.tool.name == name})

    async def sync(self) -> None:
        """Loads the changes that any process has made."""
        async with self._changing:
            await self._sync()

    @asynccontextmanager
    async def moving_to(self, snapshot: ConfigSnapshot) -> AsyncIterator[None]:
        """Compiles the tools into a new snapshot before the block puts it in force, so that they are never missing."""
        async with self._changing:
            installed = await asyncio.to_thread(install, snapshot, self._installed.stored, {})
            yield
            self._installed = installed

    @property
    def _compiled_tools(self) -> list[CompiledTool]:
        return self._runtime.snapshot.registry.sources.get(SOURCE, [])

    def _keys_with_secrets(self, declaration: dict[str, Any]) -> Iterator[tuple[str, ...]]:
        for key, value in declaration.items():
            if self._holds_a_secret({key: value}):
                parts = value if key == "execution" and isinstance(value, dict) else {}
                yield from ((key, name) for name, each in parts.items() if self._holds_a_secret({key: {name: each}}))
                yield (key,)

    def _holds_a_secret(self, keys: dict[str, Any]) -> bool:
        written = (each for key in ("execution", "bind") for each in secrets_in(keys.get(key)))
        is_known = self._runtime.secrets.scrub(keys) is not keys
        return is_known or bool(url_passwords(dumps(keys))) or any(len(each) >= MIN_LENGTH for each in written)

    def _check_without(self, kept: list[CompiledTool]) -> None:
        registry = self._runtime.snapshot.registry
        # A live source that might offer the same name is no reason to break a reference that works.
        for broken in set(registry.trial({SOURCE: kept}).dangling) - set(registry.index.dangling):
            raise ConfigError(broken)

    def _compile_and_check(self, admin: Caller, declaration: dict[str, Any]) -> CompiledTool:
        registry = self._runtime.snapshot.registry
        name = declaration["name"]
        refuse_configured_name(self._runtime.snapshot, name)
        for each in self._compiled_tools:
            if name in each.tool.aliases and name != each.tool.name:
                raise Conflict.of(Mistake(("name",), "key_alias_taken", {"name": name, "tool": each.tool.name}))
        try:
            compiled = build(self._runtime.snapshot.builder.untrusted(), declaration)
            others = [each for each in self._compiled_tools if each.tool.full_name != compiled.tool.full_name]
            index = registry.trial({SOURCE: [*others, compiled]})
            targets = [(key, index.target(reference, key)) for key, reference in compiled.tool.references()]
        except NameTaken as error:
            raise Conflict(str(error)) from None
        except ConfigError as error:
            raise BadRequest.of(*error.mistakes, text=str(error)) from None
        for key, target in targets:  # which would run on the configuration's authority
            if not rights.may_call(admin, target):
                raise BadRequest(f"{key}: you may not call {target.tool.name}, so your tool cannot refer to it")
        return compiled

    async def _sync(self) -> None:
        if await self._table.revisions() != {each.revision for each in self._installed.stored}:
            self._installed = install(self._runtime.snapshot, await self._table.all(), self._installed.built)
