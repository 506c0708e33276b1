"""Tools that admins register while the gateway runs. They are kept in the store, so every process has them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from agent_reach.auth import rights
from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.registry import NameTaken
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, ConfigError, Conflict, NotFound
from agent_reach.core.jsontext import dumps
from agent_reach.credentials.secret_settings import secrets_in, url_passwords
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.registered_tools import RegisteredTools

log = logging.getLogger("agent_reach")
SOURCE = "registered"
ADMINS_ONLY = "only a user with the role admin may change the registry"


class Registration:
    """Adds, replaces and removes registered tools, and keeps this process's registry in step with the store."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._stored = RegisteredTools(runtime.journal.database)
        self._declarations: dict[str, dict[str, Any]] = {}
        #: By revision, so that a change compiles only the tool that changed.
        self._built: dict[str, CompiledTool] = {}
        self._changing = asyncio.Lock()

    async def put(self, admin: Caller, name: str, declaration: Any) -> CompiledTool:
        """Adds the tool, or replaces the one of that name and version."""
        rights.require_admin(admin, ADMINS_ONLY)
        if not isinstance(declaration, dict) or declaration.get("name", name) != name:
            raise BadRequest(f'the body must be a tool named "{name}"')
        declaration = {**declaration, "name": name}
        if _holds_a_secret(declaration) or self._runtime.secrets.scrub(declaration) is not declaration:
            raise BadRequest("a registered tool is stored as it is, so it cannot hold a secret; name a credential")
        async with self._changing:
            await self._sync()
            compiled = self._compile_and_check(admin, declaration)
            await self._stored.put(compiled.tool, declaration, admin.user_name)
            await self._sync()
        return compiled

    async def delete(self, admin: Caller, name: str) -> None:
        """Removes `name@version`, or every version of a bare name."""
        rights.require_admin(admin, ADMINS_ONLY)
        check_label("name", name)
        bare, _, version = name.partition("@")
        _refuse_configured_name(self._runtime.snapshot, bare)
        async with self._changing:
            await self._sync()
            kept = [
                each
                for each in self._compiled_tools
                if each.tool.name != bare or version not in ("", each.tool.version)
            ]
            try:
                self._check_without(kept)
            except ConfigError as error:
                raise Conflict(f"another tool refers to it: {error}") from None
            if not await self._stored.remove(bare, version or None, admin.user_name):
                raise NotFound(f'there is no registered tool named "{name}"')
            await self._sync()

    def declaration(self, admin: Caller, full_name: str) -> dict[str, Any] | None:
        """A registered tool as it was declared; None for one from any other source."""
        rights.require_admin(admin, ADMINS_ONLY)
        found = (revision for revision, compiled in self._built.items() if compiled.tool.full_name == full_name)
        return self._declarations.get(next(found, ""))

    async def sync(self) -> None:
        """Loads the changes that any process has made."""
        async with self._changing:
            await self._sync()

    @asynccontextmanager
    async def moving_to(self, snapshot: ConfigSnapshot) -> AsyncIterator[None]:
        """Compiles the tools into a new snapshot before the block puts it in force, so that they are never missing."""
        async with self._changing:
            built = await asyncio.to_thread(_install, snapshot, self._declarations, {})
            yield
            self._built = built

    @property
    def _compiled_tools(self) -> list[CompiledTool]:
        return self._runtime.snapshot.registry.sources.get(SOURCE, [])

    def _check_without(self, kept: list[CompiledTool]) -> None:
        registry = self._runtime.snapshot.registry
        # A live source that might offer the same name is no reason to break a reference that works.
        for broken in set(registry.trial({SOURCE: kept}).dangling) - set(registry.index.dangling):
            raise ConfigError(broken)

    def _compile_and_check(self, admin: Caller, declaration: dict[str, Any]) -> CompiledTool:
        registry = self._runtime.snapshot.registry
        _refuse_configured_name(self._runtime.snapshot, declaration["name"])
        try:
            compiled = _build(self._runtime.snapshot.builder.untrusted(), declaration)
            others = [each for each in self._compiled_tools if each.tool.full_name != compiled.tool.full_name]
            index = registry.trial({SOURCE: [*others, compiled]})
            targets = [(key, index.target(reference, key)) for key, reference in compiled.tool.references()]
        except NameTaken as error:
            raise Conflict(str(error)) from None
        except ConfigError as error:
            raise BadRequest(str(error)) from None
        for key, target in targets:  # which would run on the configuration's authority
            if not rights.may_call(admin, target):
                raise BadRequest(f"{key}: you may not call {target.tool.name}, so your tool cannot refer to it")
        return compiled

    async def _sync(self) -> None:
        if await self._stored.revisions() != self._declarations.keys():
            declarations = await self._stored.declarations()
            self._built = _install(self._runtime.snapshot, declarations, self._built)
            self._declarations = declarations


def _holds_a_secret(declaration: dict[str, Any]) -> bool:
    written = (each for key in ("execution", "bind") for each in secrets_in(declaration.get(key)))
    return bool(url_passwords(dumps(declaration))) or any(len(each) >= MIN_LENGTH for each in written)


def _build(builder: Builder, declaration: dict[str, Any]) -> CompiledTool:
    return builder.build(declaration, f"the registered tool {declaration['name']}")


def _refuse_configured_name(snapshot: ConfigSnapshot, name: str) -> None:
    holder = snapshot.registry.index.find(name)
    if holder and not holder.builtin and holder not in snapshot.registry.sources.get(SOURCE, []):
        raise Conflict(f'"{name}" belongs to the configuration and cannot be changed here')


def _install(
    snapshot: ConfigSnapshot, declarations: dict[str, dict[str, Any]], known: dict[str, CompiledTool]
) -> dict[str, CompiledTool]:
    """Compiles the stored tools into the snapshot's registry. One that the configuration now rules out is skipped."""
    built = {}
    builder = snapshot.builder.untrusted().for_stored()
    for revision, declaration in declarations.items():
        try:
            _refuse_configured_name(snapshot, declaration["name"])
            built[revision] = known.get(revision) or _build(builder, declaration)
        except (ConfigError, Conflict) as error:
            log.warning("a registered tool is left out: %s", error)
    compiled_tools = list(built.values())
    while True:
        try:
            snapshot.registry.update({SOURCE: compiled_tools})
            return built
        except ConfigError as error:
            log.warning("a registered tool is left out: %s", error)
            culprit = next(
                (each for each in compiled_tools if str(error).startswith(f"{each.place}:")), compiled_tools[-1]
            )
            compiled_tools = [each for each in compiled_tools if each is not culprit]
